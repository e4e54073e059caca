//! `loaders --stale`: the loaders that should be gone, by what pins them.

use sa_core::report::{StaleLoader, StaleLoaders};

use super::list;
use crate::views::heap::{object_links, object_name, steps};
use crate::views::prelude::*;

pub fn doc(report: &StaleLoaders) -> Doc {
    let mut doc = Doc::new();
    let sum = |of: fn(&StaleLoader) -> u64| units::bytes(report.stale.iter().map(of).sum());
    let mut summary = match report.stale.len() as u64 {
        0 => "No loader is stale.".to_owned(),
        count => format!(
            "{} {} of heap and {} of metaspace.",
            units::counted(count, "stale loader holds", "stale loaders hold"),
            sum(|it| it.retained),
            sum(|it| it.metaspace_used.unwrap_or(0)),
        ),
    };
    if report.collectable > 0 {
        let others = units::counted(report.collectable, "replaced loader awaits", "replaced loaders await");
        summary += &format!(" {others} only a collection.");
    }
    doc.note(Tone::Plain, summary);
    if !report.stale.is_empty() {
        doc.push(table(&report.stale));
    }
    if !report.running.is_empty() {
        doc.heading("Replaced, but a thread still runs their code").push(table(&report.running));
    }
    let mut explained = Vec::new();
    for loader in report.stale.iter().chain(&report.running) {
        if !explained.contains(&&loader.pin) {
            explained.push(&loader.pin);
            doc.heading(format!("The way through {}", loader.pin.as_deref().unwrap_or("a root")));
            doc.push(Listing::verbatim().lines(steps::lines(loader.root.as_ref(), &loader.path, 0)));
        }
    }
    doc
}

pub fn table(loaders: &[StaleLoader]) -> Table {
    let row = |it: &StaleLoader| {
        let name = object_name(&it.class, it.address, &it.handle);
        let pin = it.thread.as_ref().map(|thread| format!("thread {thread:?}")).or(it.pin.clone());
        let cells = [
            Cell::bytes(it.retained),
            Cell::count(it.classes),
            it.metaspace_used.map(Cell::bytes).into(),
            pin.into(),
            Cell::class(&name),
        ];
        let [inspect, path, ..] = object_links(&name, true);
        Row::new(cells).key(it.id).link(path).link(inspect).link(list::of_loader(it.id))
    };
    Table::new(["retained", "classes", "metaspace", "pinned by", "loader"])
        .optional(["metaspace"])
        .rows(loaders.iter().map(row))
}
