//! `suspended`: coroutines and chains of futures that wait, as logical stacks.

use sa_core::report::{self, StackFrame, SuspendedGroup};

use crate::views::heap::{object_links, object_name};
use crate::views::prelude::*;

pub struct Suspended;

impl View for Suspended {
    const NAME: &str = "suspended";
    const ABOUT: &str = "Kotlin coroutines and chains of CompletableFuture that wait, as logical stacks";
    const TABS: &[Tab] = &[Tab { group: "Threads", title: "Suspended", order: 150, command: "suspended" }];
    type Args = ();
    type Report = report::Suspended;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.suspended(cx.budget)?)
    }

    fn cost(_: &()) -> Option<&'static str> {
        Some("This stops the JVM while its heap is copied.")
    }

    fn table(report: &Arc<Self::Report>, _: &()) -> Option<Table> {
        let row = |it: &SuspendedGroup| {
            let stack: Vec<_> = it.frames.iter().map(|frame| frame.place()).collect();
            Row::new([Cell::text(stack.join(" ← ")), Cell::count(it.count), it.kind.into()])
        };
        Some(Table::new(["stack", "count", "kind"]).rows(report.groups.iter().map(row)))
    }

    fn present(report: &Arc<Self::Report>, _: &(), page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if report.groups.is_empty() {
            doc.note(Tone::Plain, "No coroutine is suspended, and nothing waits for a CompletableFuture.");
        }
        for group in report.groups.iter().take(page.top().unwrap_or(usize::MAX)) {
            let (count, word) = match group.kind {
                "future" => (units::counted(group.count, "incomplete future", "incomplete futures"), "then"),
                _ => (units::counted(group.count, "suspended coroutine", "suspended coroutines"), "at"),
            };
            let links =
                object_links(&object_name(&group.example.class, group.example.address, &group.example.handle), false);
            let title = links.into_iter().fold(Line::new(0).span(Tone::Strong, count), Line::link);
            let line = |frame: &Arc<StackFrame>| {
                let source = frame
                    .file
                    .as_ref()
                    .map(|file| frame.line.map_or(format!(" ({file})"), |line| format!(" ({file}:{line})")));
                Line::new(1)
                    .dim(format!("\t{word} "))
                    .span(Tone::Method, &*frame.method)
                    .dim(source.unwrap_or_default())
            };
            doc.push(Listing::verbatim().lines([title].into_iter().chain(group.frames.iter().map(line))));
        }
        doc
    }
}
