//! `inspect`: one object, as a tree that unfolds.

use sa_core::report::{FieldValue, InspectedField, InspectedKind, Inspection};

use super::{LoaderArgs, note_bare_address, object_links, object_name, relate_object, shown_address};
use crate::views::prelude::*;

pub struct Inspect;

#[derive(clap::Args)]
pub struct Args {
    /// An object as `objects` prints it, an address, a class or CLASS.staticField; then any `.field` and `[index]`
    object: String,
    /// Read the address as this structure of the VM
    #[arg(long = "as", value_name = "TYPE", conflicts_with = "words")]
    as_type: Option<String>,
    /// Read this many raw words at the address
    #[arg(long, value_name = "N")]
    words: Option<u64>,
    /// The most elements to read of an array or a collection
    #[arg(long, value_name = "N", default_value_t = 1000)]
    elements: usize,
    #[command(flatten)]
    loader: LoaderArgs,
}

impl View for Inspect {
    const NAME: &str = "inspect";
    const ABOUT: &str = "An object, a class's static fields or a structure of the VM";
    type Args = Args;
    type Report = Inspection;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Inspection>> {
        if let Some(count) = args.words {
            let start = super::place(&args.object)
                .map_err(|_| Error::Usage("--words needs an address, such as 0x7f00".to_owned()))?;
            return Ok(cx.jvm()?.words(start, count, cx.budget)?);
        }
        let subject = match &args.as_type {
            Some(name) => format!("{name}@{}", args.object),
            None => args.loader.bind(cx, &args.object)?,
        };
        let elements = args.elements.min(cx.page.top().unwrap_or(usize::MAX));
        Ok(cx.jvm()?.inspect(&subject, elements, cx.budget)?)
    }

    fn table(report: &Arc<Inspection>, _: &Args) -> Option<Table> {
        let row = |field: &InspectedField| {
            Row::new([
                Cell::text(&field.name),
                field.type_name.as_ref().into(),
                Cell::text(&field.text),
                field.address.into(),
            ])
        };
        Some(
            Table::new(["name", "type", "value", "address"])
                .rows(report.fields.iter().chain(&report.elements).map(row)),
        )
    }

    fn present(report: &Arc<Inspection>, args: &Args, page: &mut Page) -> Doc {
        let (mut doc, mut heading, is_text) = (Doc::new(), Fields::new(), !page.is_tui());
        note_bare_address(&mut doc, page, &args.object, &report.handle);
        if let Some(class) = &report.class {
            let is_java = matches!(report.kind, InspectedKind::Object | InspectedKind::Class);
            let link = is_java.then(|| Command::new("classes").arg(class));
            heading = heading.linked(if is_java { "class" } else { "type" }, Cell::class(class), link);
        }
        let value = report.text.as_ref().map(|text| Cell::text(text).tone(Tone::Literal));
        let address = report.address.map(|address| shown_address(address, &report.handle, is_text));
        for (name, cell) in [("address", address), ("size", report.size.map(Cell::bytes)), ("value", value)] {
            if let Some(cell) = cell {
                heading = heading.field(name, cell);
            }
        }
        doc.push(heading);
        match (report.kind, &report.class, report.address) {
            (InspectedKind::Object, Some(class), Some(address)) => {
                relate_object(&mut doc, &object_name(class, address, &report.handle), false, Self::NAME)
            }
            (InspectedKind::Class, _, Some(mirror)) => {
                relate_object(&mut doc, &object_name("java.lang.Class", mirror, &report.handle), false, Self::NAME)
            }
            _ => {}
        }

        let mut tree = Listing::tree();
        tree.lines.extend(report.fields.iter().map(|field| line(0, field, report, is_text)));
        let depth = usize::from(!report.fields.is_empty());
        if let Some(length) = report.length.filter(|_| depth > 0) {
            tree.push(Line::new(0).span(Tone::Heading, units::counted(length, "element", "elements")));
        }
        tree.lines.extend(report.elements.iter().map(|element| line(depth, element, report, is_text)));
        if let Some(more @ 1..) = report.length.map(|length| length.saturating_sub(report.elements.len() as u64)) {
            let why = match report.elements.len() {
                read if page.top() == Some(read) => "--top sets how many are shown",
                read if read == args.elements => "--elements N reads them",
                _ => "they cannot be reached",
            };
            tree.push(Line::new(depth).dim(format!("{} more; {why}", units::count(more))));
        }
        if !tree.lines.is_empty() {
            doc.push(tree);
        }
        doc
    }
}

fn line(depth: usize, field: &InspectedField, owner: &Inspection, is_text: bool) -> Line {
    let is_description =
        field.address.is_some() && matches!(field.value, FieldValue::Text(_)) && field.text.contains("@0x");
    let tone = if is_description { Tone::Class } else { Tone::Literal };
    // A description is the class and the address, and so the start of the handle.
    let checked = field.handle.as_ref().filter(|handle| is_text && is_description && handle.starts_with(&field.text));
    let mut line = Line::new(depth).plain(&field.name).dim(" = ").span(tone, checked.unwrap_or(&field.text));
    let is_vm = owner.kind == InspectedKind::Vm;
    match (field.address, &field.class) {
        (Some(address), Some(_)) if !is_description && !is_vm => {
            line = line.dim(format!("  {}", shown_address(address, &field.handle, is_text).value.display()));
        }
        (None, _) => line = field.type_name.iter().fold(line, |line, name| line.dim(format!("  {name}"))),
        _ => {}
    }
    if is_text { line } else { linked(line.key(&field.name), field, owner) }
}

fn linked(mut line: Line, field: &InspectedField, owner: &Inspection) -> Line {
    match (field.address, &field.class) {
        (Some(address), Some(class)) => {
            let object = object_name(class, address, &field.handle);
            let count = if owner.kind == InspectedKind::Vm { 1 } else { usize::MAX };
            let links = object_links(&object, false).into_iter().take(count);
            line = links.fold(line, Line::link).children_from(Command::new("inspect").arg(object));
        }
        (Some(address), None) => line = line.link(Command::new("whatis").arg(address)),
        (None, _) => {}
    }
    // A key was read at the same moment as its map.
    let moment = owner.handle.as_ref().and_then(|handle| handle.get(handle.rfind("/gc")?..)).unwrap_or_default();
    let key = field.key_address.map(|key| Command::new("inspect").arg(format!("{key}{moment}")));
    key.into_iter().fold(line, |line, key| line.link_as("inspect the key", key))
}
