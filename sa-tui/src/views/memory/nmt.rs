//! `nmt`: the VM's native memory by category.

use sa_core::report::{MemoryCategory, NativeMemory};

use crate::views::prelude::*;

pub struct Nmt;

impl View for Nmt {
    const NAME: &str = "nmt";
    const ABOUT: &str = "Native memory by category, where the JVM tracks it";
    const TABS: &[Tab] = &[Tab { group: "Memory", title: "Tracked", order: 194, command: "nmt" }];
    type Args = ();
    type Report = NativeMemory;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<NativeMemory>> {
        Ok(cx.jvm()?.native_memory(cx.budget)?)
    }

    fn present(report: &Arc<NativeMemory>, _: &(), page: &mut Page) -> Doc {
        let sum = |of: fn(&MemoryCategory) -> Option<u64>| {
            report.categories.iter().filter_map(of).fold(0, u64::saturating_add)
        };
        let (committed, reserved) = (sum(|it| it.committed), sum(|it| Some(it.reserved)));
        let mut columns = vec!["category", "committed", "share", "reserved", "malloc", "blocks", "arena", "mapped"];
        columns.extend(page.is_tui().then_some("trend"));
        let rows = report.categories.iter().map(|category| {
            let bytes = |bytes: Option<u64>| bytes.map_or_else(Cell::unknown, Cell::bytes);
            let cells = [
                Cell::text(&category.name),
                bytes(category.committed),
                category.committed.map(|own| Cell::bar(units::ratio(own, committed))).into(),
                Cell::bytes(category.reserved),
                Cell::bytes(category.malloc),
                Cell::count(category.malloc_count),
                Cell::bytes(category.arena),
                bytes(category.mapped_committed),
            ];
            let level = category.committed.unwrap_or(category.reserved) as f64;
            Row::new(cells.into_iter().chain(page.is_tui().then(|| Cell::sparkline(page.trend(&category.name, level)))))
        });
        let table = Table::new(columns)
            .optional(["reserved", "malloc", "blocks", "arena", "mapped"])
            .when_empty("This JVM does not track native memory. Start it with -XX:NativeMemoryTracking=summary.");
        let mut doc = Doc::new();
        if !report.categories.is_empty() {
            let is_partial = report.categories.iter().any(|category| category.committed.is_none());
            let aside = if is_partial { ", thread stacks aside," } else { "" };
            doc.note(
                Tone::Dim,
                format!("{} committed{aside} of {} reserved", units::bytes(committed), units::bytes(reserved)),
            );
        }
        doc.with(table.rows(rows))
    }

    fn refresh(_: &()) -> Option<Duration> {
        EVERY_SECOND
    }
}
