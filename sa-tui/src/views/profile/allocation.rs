//! `profile --event alloc`: bytes by class, line and thread.

use sa_core::report::{LineSamples, NamedSamples, Samples};

use crate::views::prelude::*;

pub fn doc(report: &Samples, page: &Page) -> Doc {
    let (mut doc, bytes) = (Doc::new(), report.bytes.unwrap_or(0));
    let summary = format!(
        "{} were allocated in {}, {}/s. They are shared out by {}, from hardware watchpoints.",
        units::bytes(bytes),
        units::seconds(report.duration_seconds),
        units::bytes((bytes as f64 / report.duration_seconds) as u64),
        units::counted(report.samples, "sample", "samples"),
    );
    doc.note(Tone::Dim, summary);
    if page.is_tui() && report.samples > 0 {
        doc.push(super::flames(&report.stacks));
    }
    let shares = |column, rows: &[NamedSamples], tone| {
        let row = |it: &NamedSamples| {
            Row::new(amounts(it.bytes.unwrap_or(0), bytes).into_iter().chain([Cell::text(&it.name).tone(tone)]))
        };
        Table::new(["share", "bytes", column]).rows(rows.iter().map(row)).when_empty("No thread allocated.")
    };
    doc.heading("Lines").push(lines(report));
    doc.heading("Classes").push(shares("class", report.classes.as_deref().unwrap_or_default(), Tone::Class));
    doc.heading("Threads").push(shares("thread", &report.threads, Tone::Plain));
    doc
}

fn amounts(bytes: u64, of_all: u64) -> [Cell; 2] {
    [Cell::bar(units::ratio(bytes, of_all)), Cell::bytes(bytes)]
}

pub fn lines(report: &Samples) -> Table {
    let row = |it: &LineSamples| {
        let place = it.line.map_or(it.method.to_string(), |line| format!("{}:{line}", it.method));
        let cells = [Cell::class(&it.class), Cell::method(&place), it.caller.as_ref().map(Cell::method).into()];
        let row = Row::new(amounts(it.bytes, report.bytes.unwrap_or(0)).into_iter().chain(cells))
            .key(format!("{place} {}", it.class));
        super::method_page(&it.method, it.descriptor.as_deref()).into_iter().fold(row, Row::link)
    };
    let table = Table::new(["share", "bytes", "class", "line", "for"])
        .optional(["for"])
        .when_empty("No allocation was sampled.");
    table.rows(report.lines.iter().flatten().map(row))
}
