//! `loaders`: the tree of class loaders, and the classes that several of them define.

use std::collections::BTreeSet;

use sa_core::report::{self, DuplicateClass, Loader};

use super::list;
use crate::views::prelude::*;

/// Deeper loaders are indented no further.
const DEEPEST_INDENT: usize = 12;

pub struct Loaders;

impl View for Loaders {
    const NAME: &str = "loaders";
    const ABOUT: &str = "The tree of class loaders with their classes and metaspace, and classes loaded more than once";
    const TABS: &[Tab] = &[Tab { group: "Classes", title: "Loaders", order: 510, command: "loaders" }];
    type Args = ();
    type Report = report::Loaders;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.loaders(cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        let sum = |of: fn(&Loader) -> Option<u64>| report.loaders.iter().filter_map(of).fold(0, u64::saturating_add);
        let mut doc = Doc::new();
        let metaspace = Some(sum(|loader| loader.metaspace_used)).filter(|bytes| *bytes > 0);
        let summary = format!(
            "{}, {}{}",
            units::counted(report.loaders.len() as u64, "loader", "loaders"),
            units::counted(sum(|loader| Some(loader.classes)), "class", "classes"),
            metaspace.map(|bytes| format!(", {} of metaspace", units::bytes(bytes))).unwrap_or_default(),
        );
        doc.note(Tone::Dim, summary).push(table(report, true));
        if !report.duplicates.is_empty() {
            let duplicates = Table::new(["class", "copies", "loaders", "sources"]).optional(["loaders"]);
            doc.heading("Classes loaded more than once").push(duplicates.rows(report.duplicates.iter().map(duplicate)));
        }
        doc
    }

    fn table(report: &Arc<Self::Report>, _: &()) -> Option<Table> {
        Some(table(report, false))
    }
}

fn table(report: &report::Loaders, is_indented: bool) -> Table {
    let rows = report.loaders.iter().map(|loader| {
        let indent = match loader.depth.min(DEEPEST_INDENT).checked_sub(1) {
            Some(levels) if is_indented => format!("{}└ ", "  ".repeat(levels)),
            _ => String::new(),
        };
        let bytes = |bytes: Option<u64>| bytes.map_or_else(Cell::unknown, Cell::bytes);
        let cells = [
            Cell::text(format!("{indent}{}", loader.name)),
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
    });
    Table::new(["loader", "classes", "hidden", "metaspace", "committed", "id", "type"])
        .optional(["hidden", "committed", "id", "type"])
        .rows(rows)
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
