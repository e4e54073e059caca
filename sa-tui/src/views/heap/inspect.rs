//! `inspect`: one object, as a tree that unfolds.

use sa_core::report::{FieldValue, InspectedField, InspectedKind, Inspection};

use super::{object_links, object_name, relate_object};
use crate::views::prelude::*;

pub struct Inspect;

#[derive(clap::Args)]
pub struct Args {
    /// An address, CLASS@ADDRESS, a class or CLASS.staticField, then any number of `.field` and `[index]`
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
}

impl View for Inspect {
    const NAME: &str = "inspect";
    const ABOUT: &str = "An object, a class's static fields or a structure of the VM";
    type Args = Args;
    type Report = Inspection;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Inspection>> {
        if let Some(count) = args.words {
            let start =
                args.object.parse().map_err(|_| Error::Usage("--words needs an address, such as 0x7f00".to_owned()))?;
            return Ok(cx.jvm()?.words(start, count, cx.budget)?);
        }
        let subject =
            args.as_type.as_ref().map_or_else(|| args.object.clone(), |name| format!("{name}@{}", args.object));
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

    fn present(report: &Arc<Inspection>, _: &Args, _: &mut Page) -> Doc {
        let (mut doc, mut heading) = (Doc::new(), Fields::new());
        if let Some(class) = &report.class {
            let is_java = matches!(report.kind, InspectedKind::Object | InspectedKind::Class);
            let link = is_java.then(|| Command::new("classes").arg(class));
            heading = heading.linked(if is_java { "class" } else { "type" }, Cell::class(class), link);
        }
        let value = report.text.as_ref().map(|text| Cell::text(text).tone(Tone::Literal));
        for (name, cell) in
            [("address", report.address.map(Cell::from)), ("size", report.size.map(Cell::bytes)), ("value", value)]
        {
            if let Some(cell) = cell {
                heading = heading.field(name, cell);
            }
        }
        doc.push(heading);
        match (report.kind, &report.class, report.address) {
            (InspectedKind::Object, Some(class), Some(address)) => {
                relate_object(&mut doc, &object_name(class, address), false, Self::NAME)
            }
            (InspectedKind::Class, _, Some(mirror)) => relate_object(&mut doc, &mirror.to_string(), false, Self::NAME),
            _ => {}
        }

        let mut tree = Listing::tree();
        tree.lines.extend(report.fields.iter().map(|field| line(0, field, report.kind)));
        let depth = usize::from(!report.fields.is_empty());
        if let Some(length) = report.length.filter(|_| depth > 0) {
            tree.push(Line::new(0).span(Tone::Heading, units::counted(length, "element", "elements")));
        }
        tree.lines.extend(report.elements.iter().map(|element| line(depth, element, report.kind)));
        if let Some(more @ 1..) = report.length.map(|length| length.saturating_sub(report.elements.len() as u64)) {
            tree.push(Line::new(depth).dim(format!("{} more; --elements N reads them", units::count(more))));
        }
        if !tree.lines.is_empty() {
            doc.push(tree);
        }
        doc
    }
}

fn line(depth: usize, field: &InspectedField, owner: InspectedKind) -> Line {
    let is_description =
        field.address.is_some() && matches!(field.value, FieldValue::Text(_)) && field.text.contains("@0x");
    let tone = if is_description { Tone::Class } else { Tone::Literal };
    let mut line = Line::new(depth).key(&field.name).plain(&field.name).dim(" = ").span(tone, &field.text);
    match (field.address, &field.class) {
        (Some(address), Some(class)) => {
            let object = object_name(class, address);
            if !is_description && owner != InspectedKind::Vm {
                line = line.dim(format!("  {address}"));
            }
            let links =
                object_links(&object, false).into_iter().take(if owner == InspectedKind::Vm { 1 } else { usize::MAX });
            line = links.fold(line, Line::link).children_from(Command::new("inspect").arg(object));
        }
        (Some(address), None) => line = line.link(Command::new("whatis").arg(address)),
        (None, _) => line = field.type_name.iter().fold(line, |line, name| line.dim(format!("  {name}"))),
    }
    field
        .key_address
        .into_iter()
        .fold(line, |line, key| line.link_as("inspect the key", Command::new("inspect").arg(key)))
}
