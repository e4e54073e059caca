//! `timeline`: a recording's gauges and findings over time.

use sa_core::report::{self, GaugeKind, GaugeSample, Period, TimedFinding};

use super::gauges::{self, Axis, clock_time};
use crate::views::doctor;
use crate::views::prelude::*;

/// With the page that says more of each.
const USUAL: [(&str, &str); 14] = [
    ("cpu", "profile"),
    ("throttled", "profile"),
    ("resident", "memory"),
    ("heap_used", "heap"),
    ("heap_after_gc", "histo"),
    ("paused", "gc"),
    ("allocation_rate", "gc"),
    ("threads", "threads --cpu"),
    ("threads_blocked", "threads --locks"),
    ("pool_queued", "pools"),
    ("compile_queue", "queue"),
    ("compilations", "jit"),
    ("traps", "jit"),
    ("classes", "info"),
];

pub struct Timeline;

#[derive(clap::Args)]
pub struct Args {
    /// Chart this gauge, or `all`, and not the usual ones
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = known_gauge)]
    gauge: Vec<String>,
}

fn known_gauge(name: &str) -> Result<String, String> {
    if name.eq_ignore_ascii_case("all") { Ok("all".to_owned()) } else { Ok(gauges::named(name)?.name.to_owned()) }
}

impl Args {
    pub fn chosen(&self, usual: &[&str]) -> Vec<&'static GaugeKind> {
        let named = |name: &str| gauges::named(name).ok();
        match self.gauge.as_slice() {
            [] => usual.iter().copied().filter_map(named).collect(),
            names if names.iter().any(|name| name == "all") => GaugeSample::KINDS.iter().collect(),
            names => names.iter().map(String::as_str).filter_map(named).collect(),
        }
    }
}

impl View for Timeline {
    const NAME: &str = "timeline";
    const ABOUT: &str = "A recording's gauges and findings over time, and how the JVM ended";
    const TABS: &[Tab] = &[Tab { group: "Overview", title: "Timeline", order: 5, command: "timeline" }];
    type Args = Args;
    type Report = report::Timeline;

    fn collect(cx: &mut Context, _: &Args) -> Result<Reading<report::Timeline>> {
        let jvm = cx.jvm()?;
        *cx.page.state() = jvm.period();
        Ok(jvm.timeline(cx.budget)?)
    }

    fn present(report: &Arc<report::Timeline>, args: &Args, page: &mut Page) -> Doc {
        let (mut doc, axis) = (Doc::new(), Axis::new(&report.samples));
        let at = page.state::<Option<Period>>().map_or(f64::MAX, |period| period.at);
        let (slot, is_tui) = (axis.slot_at(at), page.is_tui());
        doc.note(Tone::Plain, headline(&report.samples, axis.sample(slot)));
        let events = events(report);
        if !events.is_empty() {
            doc.push(Listing::verbatim().lines(events));
        }
        let chosen = args.chosen(&USUAL.map(|(name, _)| name));
        let height = if chosen.len() <= 4 { 4 } else { 1 };
        for (kind, tone) in chosen.into_iter().zip(0..) {
            let values = axis.values(kind);
            let peak = gauges::peak(&values);
            if peak.is_nan() && args.gauge.is_empty() {
                continue;
            }
            let now = values.get(slot).copied().unwrap_or(f64::NAN);
            let caption = format!("{:>11}, peak {}", gauges::text(kind, now), gauges::text(kind, peak));
            let mut series =
                Series::new(kind.name, values).whole().caption(caption).tone(Tone::Kind(tone)).height(height);
            series.cursor = (is_tui || slot + 1 < axis.slots()).then_some(slot);
            series.link = USUAL.iter().find(|(name, _)| *name == kind.name).map(|(_, page)| Command::new(page));
            doc.push(series);
        }
        doc.relate("all gauges", Command::new("timeline --gauge all"));
        doc
    }

    fn table(report: &Arc<report::Timeline>, args: &Args) -> Option<Table> {
        let (report, kinds) =
            (Arc::clone(report), args.chosen(&Vec::from_iter(GaugeSample::KINDS.iter().map(|it| it.name))));
        let table = Table::new(["time"].into_iter().chain(kinds.iter().map(|kind| kind.name)).chain(["findings"]));
        Some(table.lazy_rows(report.samples.len(), move |index| {
            let sample = &report.samples[index];
            let lasts =
                |it: &&TimedFinding| it.time <= sample.time && it.until.as_ref().is_none_or(|end| *end > sample.time);
            let findings: Vec<_> =
                report.findings.iter().filter(lasts).map(|it| doctor::word(it.finding.kind)).collect();
            let values = kinds.iter().map(|kind| (kind.of)(sample).map(|value| gauges::cell(kind, value)).into());
            Row::new([Cell::text(&sample.time)].into_iter().chain(values).chain([Cell::text(findings.join(" "))]))
        }))
    }
}

fn headline(samples: &[GaugeSample], shown: Option<&GaugeSample>) -> String {
    let Some((first, last)) = samples.first().zip(samples.last()) else { return "No gauges were recorded.".to_owned() };
    let (start, length) = (gauges::in_format(first.time.parse().ok(), "%F %T"), last.unix_seconds - first.unix_seconds);
    let shown = shown.map(|it| format!("; figures of {}", clock_time(&it.time))).unwrap_or_default();
    format!("{start} to {} ({}){shown}", clock_time(&last.time), units::seconds(length))
}

/// Findings, triggers and the ending, in their order. Each leads to its moment.
fn events(report: &report::Timeline) -> Vec<Line> {
    let timed = |time: &str| Line::new(0).dim(format!("{}  ", clock_time(time)));
    let findings = report.findings.iter().map(|it| {
        let until = it.until.as_ref().map(|end| Span::dim(format!("  (until {})", clock_time(end))));
        let line = timed(&it.time).spans(doctor::headline(&it.finding).spans).spans(until);
        (&it.time, line.link(Command::new("doctor").option("at", &it.time)))
    });
    let notes =
        report.notes.iter().map(|it| (&it.time, timed(&it.time).span(Tone::Keyword, "trigger  ").plain(&it.text)));
    let ending = report.ending.iter().map(|it| {
        let tone = if it.jvm_ended && it.exit_code != Some(0) { Tone::Bad } else { Tone::Plain };
        (&it.time, timed(&it.time).span(tone, it.to_string()))
    });
    let mut events: Vec<_> = findings.chain(notes).chain(ending).collect();
    events.sort_by_key(|(time, _)| *time);
    events.into_iter().map(|(_, line)| line).collect()
}
