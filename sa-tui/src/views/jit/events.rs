//! `events`: the VM's own logs of what happened last.

use sa_core::report;

use crate::views::prelude::*;

pub struct Events;

#[derive(clap::Args)]
pub struct Args {
    /// Only the logs whose name holds this, such as 'deopt' or 'gc'
    #[arg(value_name = "LOG")]
    log: Option<String>,
}

impl View for Events {
    const NAME: &str = "events";
    const ABOUT: &str = "The VM's logs of recent compilations, deoptimisations, collections and exceptions";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Events", order: 740, command: "events" }];
    type Args = Args;
    type Report = report::Events;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let mut reading = cx.jvm()?.events(cx.budget)?;
        if let Some(wanted) = args.log.as_ref().map(|log| log.to_lowercase().replace("optimis", "optimiz")) {
            reading.report.events.retain(|event| event.log.to_lowercase().contains(&wanted));
        }
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let mut logs: Vec<_> = report.events.iter().map(|event| &event.log).collect();
        logs.sort();
        logs.dedup();
        let mut doc = Doc::new();
        if logs.is_empty() {
            doc.note(Tone::Dim, "No events are logged.");
            return doc;
        }
        let mut listing = Listing::verbatim();
        for log in logs {
            let events: Vec<_> = report.events.iter().filter(|event| event.log == *log).collect();
            listing.push(Line::new(0).span(Tone::Heading, &**log).dim(format!("  {}", events.len())).key(log));
            for event in &events[events.len().saturating_sub(page.top().unwrap_or(usize::MAX))..] {
                let mut lines = event.text.lines();
                let first = Line::new(1).dim(format!("{:>10.3}  ", event.time)).plain(lines.next().unwrap_or_default());
                listing.push(first.folded(true));
                listing.lines.extend(lines.map(|line| Line::new(2).plain(format!("{:12}{line}", ""))));
            }
        }
        doc.with(listing)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        let row = |event: &report::Event| {
            Row::new([Cell::text(&event.log), Cell::seconds(event.time), event.thread.into(), Cell::text(&event.text)])
                .key(&event.text)
        };
        Some(Table::new(["log", "time", "thread", "text"]).rows(report.events.iter().map(row)))
    }

    fn refresh(_: &Args) -> Option<Duration> {
        EVERY_SECOND
    }
}
