//! `waste`: memory that holds nothing, or nothing new.

use sa_core::report::{self, Wasted};

use super::{GRAPH_COST, note_layout, object_links, object_name};
use crate::views::prelude::*;

pub struct Waste;

impl View for Waste {
    const NAME: &str = "waste";
    const ABOUT: &str = "Empty and sparse collections, zeroed and equal arrays, boxes and equal strings, by field";
    const TABS: &[Tab] = &[Tab { group: "Heap", title: "Waste", order: 250, command: "waste" }];
    const TERMINAL_ROWS: Option<usize> = Some(30);
    type Args = ();
    type Report = report::Waste;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        let mut options = sa_core::GraphOptions::default();
        options.top = cx.page.top();
        Ok(cx.jvm()?.waste(&options, cx.budget)?)
    }

    fn cost(_: &()) -> Option<&'static str> {
        Some(GRAPH_COST)
    }

    fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        let row = |it: &Wasted| {
            let cells = [Cell::bytes(it.bytes), Cell::count(it.objects), Cell::text(it.kind), Cell::class(&it.holder)];
            let [inspect, path, ..] =
                object_links(&object_name(&it.example.class, it.example.address, &it.example.handle), true);
            let row = Row::new(cells).key(format!("{} {}", it.kind, it.holder));
            row.link_as("inspect one", inspect).link_as("the path to one", path)
        };
        let (mut doc, share) = (Doc::new(), units::percent(units::ratio(report.bytes, report.reachable_bytes)));
        let (saved, whole) = (units::bytes(report.bytes), units::bytes(report.reachable_bytes));
        doc.note(Tone::Plain, format!("Up to {saved} could be saved: {share} of the {whole} of reachable objects."));
        note_layout(&mut doc, report.inferred_layout.as_ref());
        doc.with(Table::new(["bytes", "objects", "kind", "holder"]).rows(report.waste.iter().map(row)))
    }
}
