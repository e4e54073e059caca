//! `profile --event wall` and `--event lock`.

use sa_core::report::{MethodSamples, NamedSamples, SampledEvent, Samples};

use crate::views::prelude::*;

pub fn doc(report: &Samples, page: &Page) -> Doc {
    let (mut doc, is_of_locks) = (Doc::new(), report.event == SampledEvent::Lock);
    let threads = units::number(report.samples as f64 / f64::from(report.frequency) / report.duration_seconds);
    let (samples, time) =
        (units::counted(report.samples, "sample", "samples"), units::seconds(report.duration_seconds));
    let doing = if is_of_locks { "waited for a lock" } else { "were counted" };
    doc.note(
        Tone::Dim,
        format!("{samples} in {time} at {} Hz: on average {threads} threads {doing}.", report.frequency),
    );
    if report.samples == 0 {
        doc.note(
            Tone::Plain,
            if is_of_locks {
                "No thread waited for a lock."
            } else {
                "Every thread was idle; --idle counts those too."
            },
        );
        return doc;
    }
    if page.is_tui() {
        doc.push(super::flames(&report.stacks));
    }
    let amounts = |samples| {
        [Cell::bar(units::ratio(samples, report.samples)), Cell::seconds(samples as f64 / f64::from(report.frequency))]
    };
    let named = |column, rows: &[NamedSamples]| {
        Table::new(["share", "time", column])
            .rows(rows.iter().map(|it| Row::new(amounts(it.samples).into_iter().chain([Cell::text(&it.name)]))))
    };
    let methods = |rows: &[MethodSamples]| {
        let row = |it: &MethodSamples| {
            let row = Row::new(amounts(it.samples).into_iter().chain([Cell::method(&it.method)]));
            it.descriptor
                .iter()
                .fold(row, |row, descriptor| row.link(Command::new("method").arg(format!("{}{descriptor}", it.method))))
        };
        Table::new(["share", "time", "first frame outside the JDK"])
            .rows(rows.iter().filter(|it| it.samples > 0).map(row))
    };
    doc.heading(if is_of_locks { "Who waited" } else { "Methods" }).push(methods(&report.methods));
    if let Some(holders) = &report.holders {
        doc.heading("What the holder did meanwhile").push(methods(holders));
    }
    if let Some(stacks) = report.holder_stacks.as_ref().filter(|_| page.is_tui()) {
        doc.push(super::flames(stacks));
    }
    let (heading, column) = if is_of_locks { ("Locks", "class") } else { ("States", "state") };
    doc.heading(heading).push(named(column, report.states.as_deref().unwrap_or_default()));
    doc.heading("Threads").push(named("thread", &report.threads));
    doc
}
