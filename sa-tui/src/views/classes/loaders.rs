//! `loaders`: the tree of class loaders, and the classes that several of them define.

use std::collections::{BTreeSet, HashMap};

use sa_core::report::{self, DuplicateClass, Loader};

use super::{list, stale};
use crate::render::outline;
use crate::views::prelude::*;

/// Deeper loaders are indented no further.
const DEEPEST_INDENT: usize = 12;
/// The JDK makes one of these for each method that reflection calls often, up to release 21.
const REFLECTION: [&str; 2] = ["jdk.internal.reflect.DelegatingClassLoader", "sun.reflect.DelegatingClassLoader"];

pub struct Loaders;

#[derive(clap::Args)]
pub struct Args {
    /// Only those that a newer one has replaced, each with what pins it; this stops the JVM if there are any
    #[arg(long)]
    stale: bool,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum Report {
    All(report::Loaders),
    Stale(report::StaleLoaders),
}

impl View for Loaders {
    const NAME: &str = "loaders";
    const ABOUT: &str = "The tree of class loaders with their classes and metaspace, and classes loaded more than once";
    const TABS: &[Tab] = &[Tab { group: "Classes", title: "Loaders", order: 510, command: "loaders" }];
    type Args = Args;
    type Report = Report;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Report>> {
        Ok(match args.stale {
            true => cx.jvm()?.stale_loaders(&Default::default(), cx.budget)?.map(Report::Stale),
            false => cx.jvm()?.loaders(cx.budget)?.map(Report::All),
        })
    }

    fn present(report: &Arc<Report>, _: &Args, _: &mut Page) -> Doc {
        let report = match &**report {
            Report::All(report) => report,
            Report::Stale(report) => return stale::doc(report),
        };
        let sum = |of: fn(&Loader) -> Option<u64>| report.loaders.iter().filter_map(of).fold(0, u64::saturating_add);
        let mut doc = Doc::new();
        let metaspace = Some(sum(|loader| loader.metaspace_used)).filter(|bytes| *bytes > 0);
        let summary = format!(
            "{}, {}{}",
            units::counted(report.loaders.len() as u64, "loader", "loaders"),
            units::counted(sum(|loader| Some(loader.classes)), "class", "classes"),
            metaspace.map(|bytes| format!(", {} of metaspace", units::bytes(bytes))).unwrap_or_default(),
        );
        doc.note(Tone::Dim, summary);
        if let replaced @ 1.. = sum(|loader| Some(loader.replaced.into())) {
            let replaced = units::counted(replaced, "loader has", "loaders have");
            doc.note(Tone::Warn, format!("{replaced} been replaced; --stale shows what pins them."));
            doc.relate("stale", Command::new("loaders --stale"));
        }
        doc.push(tree(&report.loaders));
        if !report.duplicates.is_empty() {
            let duplicates = Table::new(["class", "copies", "loaders", "sources"]).optional(["loaders"]);
            doc.heading("Classes loaded more than once").push(duplicates.rows(report.duplicates.iter().map(duplicate)));
        }
        doc
    }

    fn table(report: &Arc<Report>, _: &Args) -> Option<Table> {
        Some(match &**report {
            Report::All(report) => table(report.loaders.iter().map(|loader| row(loader, &loader.name))),
            Report::Stale(report) => stale::table(&report.stale),
        })
    }
}

/// Reflection's loaders under one parent are one row.
fn tree(loaders: &[Loader]) -> Table {
    let (mut shown, mut folded) = (Vec::<(Loader, u64)>::new(), HashMap::new());
    for loader in loaders {
        let is_folded = loader.class.as_deref().is_some_and(|class| REFLECTION.contains(&class));
        let at = if is_folded { *folded.entry(loader.parent).or_insert(shown.len()) } else { shown.len() };
        let Some((sum, count)) = shown.get_mut(at) else {
            shown.push((loader.clone(), 1));
            continue;
        };
        let add = |a: Option<u64>, b: Option<u64>| a?.checked_add(b?);
        (*count, sum.classes) = (*count + 1, sum.classes + loader.classes);
        sum.metaspace_used = add(sum.metaspace_used, loader.metaspace_used);
        sum.metaspace_committed = add(sum.metaspace_committed, loader.metaspace_committed);
    }
    let lines: Vec<_> = shown.iter().map(|(loader, _)| Line::new(loader.depth.min(DEEPEST_INDENT))).collect();
    let rows = shown.iter().zip(&lines).zip(outline::open_levels(&lines)).map(|(((loader, count), line), open)| {
        let note = match count {
            2.. => format!(" × {}", units::count(*count)),
            _ if loader.replaced => " (replaced)".to_owned(),
            _ => String::new(),
        };
        row(loader, &format!("{}{}{note}", outline::branches(line.depth, open).text, loader.name))
    });
    table(rows)
}

fn table(rows: impl Iterator<Item = Row>) -> Table {
    Table::new(["loader", "classes", "hidden", "metaspace", "committed", "id", "type"])
        .optional(["hidden", "committed", "id", "type"])
        .rows(rows)
}

fn row(loader: &Loader, label: &str) -> Row {
    let bytes = |bytes: Option<u64>| bytes.map_or_else(Cell::unknown, Cell::bytes);
    let cells = [
        Cell::text(label),
        Cell::count(loader.classes),
        Cell::count(loader.hidden_classes),
        bytes(loader.metaspace_used),
        bytes(loader.metaspace_committed),
        loader.id.into(),
        loader.class.as_ref().filter(|class| **class != loader.name).map(Cell::dim).into(),
    ];
    let classes = (loader.classes > 0).then(|| list::of_loader(loader.id));
    let object = loader.class.as_ref().zip(loader.object).map(|(class, address)| format!("{class}@{address}"));
    let object = object.into_iter().flat_map(|it| ["inspect", "path"].map(|view| Command::new(view).arg(&it)));
    classes.into_iter().chain(object).fold(Row::new(cells).key(&loader.name), Row::link)
}

fn duplicate(class: &DuplicateClass) -> Row {
    const MOST_NAMED: usize = 3;
    let some = |names: BTreeSet<&str>| {
        let more = if names.len() > MOST_NAMED { ", …" } else { "" };
        Cell::text(names.into_iter().take(MOST_NAMED).collect::<Vec<_>>().join(", ") + more)
    };
    let loaders = some(class.copies.iter().map(|copy| &*copy.loader).collect());
    let sources = some(class.copies.iter().filter_map(|copy| copy.source.as_deref()).collect());
    Row::new([Cell::class(&class.name), Cell::count(class.copies.len()), loaders, sources.tone(Tone::Dim)])
        .link(Command::new("classes").arg(&class.name))
}
