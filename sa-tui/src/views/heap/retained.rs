//! `retained`: the dominator tree.

use sa_core::report::{self, RetainedGroup, RetainedNode, RetainedObject};

use super::{
    GRAPH_COST, GraphArgs, LoaderArgs, TUI_ROWS, describe_root, note_bare_address, note_layout, note_limit,
    object_links, object_name, relate_object, shown_address,
};
use crate::views::prelude::*;

pub struct Retained;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum By {
    Tree,
    Object,
    Class,
    Loader,
}

#[derive(clap::Args)]
pub struct Args {
    /// Show only what this object retains
    object: Option<String>,
    /// What to show; JSON holds it all
    #[arg(long, value_enum, default_value_t = By::Tree)]
    by: By,
    #[command(flatten)]
    loader: LoaderArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

impl View for Retained {
    const NAME: &str = "retained";
    const ABOUT: &str = "What keeps the most memory alive: the dominator tree";
    const TABS: &[Tab] = &[Tab { group: "Heap", title: "Retained", order: 230, command: "retained" }];
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Retained;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        if args.object.is_some() && matches!(args.by, By::Class | By::Loader) {
            return Err(Error::Usage(
                "--by class and --by loader are of the whole heap, and take no object".to_owned(),
            ));
        }
        let mut options = args.graph.options(cx.page);
        options.top = options.top.or((cx.page.is_tui() && args.by == By::Object).then_some(TUI_ROWS));
        let object = args.object.as_ref().map(|object| args.loader.bind(cx, object)).transpose()?;
        Ok(cx.jvm()?.retained(object.as_deref(), &options, cx.budget)?)
    }

    fn cost(args: &Args) -> Option<&'static str> {
        (!args.graph.reuse).then_some(GRAPH_COST)
    }

    fn table(report: &Arc<Self::Report>, args: &Args) -> Option<Table> {
        matches!(args.by, By::Tree | By::Object).then(|| objects(report, false))
    }

    fn present(report: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        let (mut doc, total, is_text) = (Doc::new(), report.reachable_bytes, !page.is_tui());
        match &report.subject {
            Some(subject) => {
                if let Some(typed) = args.object.as_ref().filter(|_| !args.graph.reuse) {
                    note_bare_address(&mut doc, page, typed, &subject.handle);
                }
                let object = object_name(&subject.class, subject.address, &subject.handle);
                doc.note(
                    Tone::Plain,
                    format!(
                        "{} at {} retains {}",
                        label(subject),
                        address_of(subject, is_text),
                        units::bytes(subject.retained)
                    ),
                );
                doc.relate("by object", Command::new("retained --reuse --by object").arg(&object));
                relate_object(&mut doc, &object, true, Self::NAME);
            }
            None => {
                let count = units::count(report.reachable_objects);
                doc.note(Tone::Plain, format!("{count} reachable objects, {}", units::bytes(total)));
                for by in ["tree", "object", "class", "loader"] {
                    doc.relate(format!("by {by}"), Command::new("retained --reuse --by").arg(by));
                }
            }
        }
        note_layout(&mut doc, report.inferred_layout.as_ref());
        match args.by {
            By::Tree => {
                let depths = report.tree.iter().skip(1).map(|next| next.depth).chain([0]);
                doc.with(Listing::tree().lines(
                    report.tree.iter().zip(depths).map(|(node, next)| line(node, next > node.depth, total, is_text)),
                ))
            }
            By::Object => {
                let table = objects(report, is_text);
                note_limit(&mut doc, page, table.len());
                doc.with(table)
            }
            By::Class => {
                doc.with(groups("class", &report.classes, total, |it| Some(Command::new("objects").arg(&it.name))))
            }
            By::Loader => doc.with(groups("loader", &report.loaders, total, |it| {
                Some(Command::new("path --reuse").arg(object_name(&it.name, it.address?, &it.handle)))
            })),
        }
    }
}

fn label(object: &RetainedObject) -> String {
    object.mirror_of.as_ref().map_or_else(|| object.class.clone(), |class| format!("class {class}"))
}

fn address_of(object: &RetainedObject, is_text: bool) -> String {
    shown_address(object.address, &object.handle, is_text).value.display()
}

fn line(node: &RetainedNode, is_unfolded: bool, total: u64, is_text: bool) -> Line {
    let share = units::percent(units::ratio(node.retained, total));
    let line =
        Line::new(node.depth as usize).span(Tone::Strong, units::bytes(node.retained)).dim(format!(" {share}  "));
    let Some(object) = &node.object else {
        let (one, many) =
            if node.is_entry { ("other entry", "other entries") } else { ("other object", "other objects") };
        return line.dim(format!("in {}", units::counted(node.children, one, many)));
    };
    let name = object_name(&object.class, object.address, &object.handle);
    let line = node.field.iter().fold(line, |line, field| line.plain(field).dim(" = "));
    let mut line =
        line.key(object.address).span(Tone::Class, label(object)).dim(format!("  {}", address_of(object, is_text)));
    if let Some(root) = node.root.as_ref().filter(|_| object.mirror_of.is_none()) {
        line = line.dim(format!("  from {}", describe_root(root)));
    }
    if node.children > 0 && !is_unfolded {
        line = line.children_from(Command::new("retained --reuse").arg(&name));
    }
    object_links(&name, true).into_iter().fold(line, Line::link)
}

fn objects(report: &Arc<report::Retained>, is_text: bool) -> Table {
    let (rows, total) = (report.objects.clone(), report.reachable_bytes);
    let table = Table::new(["retained", "share", "size", "address", "class"]).optional(["share"]);
    table.lazy_rows(rows.len(), move |index| {
        let Some(it) = rows.get(index) else { return Row::default() };
        let share = Cell::bar(units::ratio(it.retained, total));
        let row = Row::new([
            Cell::bytes(it.retained),
            share,
            Cell::bytes(it.size),
            shown_address(it.address, &it.handle, is_text),
            Cell::class(label(&it)),
        ]);
        object_links(&object_name(&it.class, it.address, &it.handle), true)
            .into_iter()
            .fold(row.key(it.address), Row::link)
    })
}

fn groups(kind: &str, groups: &[RetainedGroup], total: u64, link: impl Fn(&RetainedGroup) -> Option<Command>) -> Table {
    let rows = groups.iter().map(|it| {
        let name = it.address.map_or_else(|| it.name.clone(), |address| format!("{}@{address}", it.name));
        let share = Cell::bar(units::ratio(it.retained, total));
        let row = Row::new([
            Cell::bytes(it.retained),
            share,
            Cell::count(it.instances),
            Cell::bytes(it.bytes),
            Cell::class(name),
        ]);
        link(it).into_iter().fold(row, Row::link)
    });
    Table::new(["retained", "share", "instances", "bytes", kind]).optional(["share"]).rows(rows)
}
