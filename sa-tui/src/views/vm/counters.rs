//! `counters`: PerfData and Graal's benchmark counters in groups, with shares and rates.

use std::collections::HashMap;
use std::time::Instant;

use sa_core::report::{self, Counter, CounterGroup, CounterValue};

use crate::context::wait_while;
use crate::views::prelude::*;

/// Unless told otherwise, text leaves out what Graal's own report does: rows under 1%, in a group of ten or more.
const USUAL_CUTOFF: f64 = 1.0;
const SMALLEST_GROUP_TO_CUT: usize = 10;

pub struct Counters;

#[derive(clap::Args)]
pub struct Args {
    /// Only the counters whose name or group holds this, in any letter case
    #[arg(value_name = "TEXT")]
    text: Option<String>,
    /// Read twice, this far apart, and rank by the change; as in 1s or 500ms
    #[arg(long, value_name = "TIME", value_parser = interval)]
    interval: Option<Duration>,
    /// Print again after every interval, until Ctrl-C
    #[arg(long, requires = "interval")]
    watch: bool,
    /// Leave out the rows with less than this share of their group [default: 1 for Graal's counters as text, else 0]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    cutoff: Option<f64>,
    /// Keep at most this many rows of each group
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if interval.is_zero() { Err("it must be longer than 0".to_owned()) } else { Ok(interval) }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("it must be a number from 0 to 100")
}

/// The last reading in full, and when it was taken.
#[derive(Default)]
struct Baseline(Option<(report::Counters, Instant)>);

impl View for Counters {
    const NAME: &str = "counters";
    const ABOUT: &str = "PerfData and Graal's benchmark counters in groups, with shares and rates";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Counters", order: 705, command: "counters" }];
    type Args = Args;
    type Report = report::Counters;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let jvm = cx.jvm()?;
        let mut baseline = cx.page.state::<Baseline>().0.take().filter(|_| jvm.is_live());
        let mut earlier_pause = 0.0;
        if let (Some(interval), None) = (args.interval, &baseline) {
            if !jvm.is_live() {
                return Err(Error::Failed("--interval needs a running JVM, and this is a file".to_owned()));
            }
            let (start, first) = (Instant::now(), jvm.counters(cx.budget)?);
            wait_while(interval.saturating_sub(start.elapsed()), cx.budget, || jvm.is_alive())?;
            (baseline, earlier_pause) = (Some((first.report, start)), first.pause_ms.unwrap_or_default());
        }
        let (now, mut reading) = (Instant::now(), jvm.counters(cx.budget)?);
        reading.pause_ms = reading.pause_ms.map(|pause| pause + earlier_pause);
        cx.page.state::<Baseline>().0 = Some((reading.report.clone(), now));
        if let Some((earlier, then)) = baseline {
            reading.report.compare_with(&earlier, now - then);
        }
        if args.interval.is_some() {
            reading.report.rank_by_change();
        }
        narrow(&mut reading.report, args)?;
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if report.groups.is_empty() {
            doc.note(Tone::Plain, "This JVM keeps no counters: it runs with -XX:-UsePerfData.");
        }
        for group in &report.groups {
            let format = Format { unit: group.unit, ticks_per_second: report.ticks_per_second };
            let is_cut = group.source == "graal" && args.cutoff.is_none() && args.text.is_none();
            let cutoff = if group.counters >= SMALLEST_GROUP_TO_CUT { USUAL_CUTOFF } else { 0.0 };
            let is_shown = |counter: &&Counter| {
                let percent = 100.0 * counter.share.unwrap_or(1.0);
                !is_cut || (percent > 0.0 && percent >= cutoff)
            };
            let shown: Vec<_> = report.counters.iter().filter(|it| it.group == group.name).filter(is_shown).collect();
            doc.heading(title(group, shown.len(), format));
            let is_timed = group.unit != "text" && (page.is_tui() || report.interval_seconds.is_some());
            doc.push(group_table(group, &shown, format, is_timed, page));
        }
        doc
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        let is_timed = report.interval_seconds.is_some();
        let width = if is_timed { 6 } else { 4 };
        let rows = report.counters.iter().map(|counter| {
            let cells = [
                Cell::text(&counter.name),
                Format { unit: "other", ticks_per_second: None }.value(&counter.value),
                Cell::text(&counter.group),
                counter.share.map(Cell::share).into(),
                counter.change.map(Cell::count_change).into(),
                counter.rate.map(Cell::number).into(),
            ];
            Row::new(cells.into_iter().take(width)).key(format!("{} {}", counter.group, counter.name))
        });
        Some(Table::new(["name", "value", "group", "share", "change", "rate"].into_iter().take(width)).rows(rows))
    }

    fn refresh(args: &Args) -> Option<Duration> {
        args.interval.or(EVERY_SECOND)
    }

    fn watch(args: &Args) -> Option<Duration> {
        args.interval.filter(|_| args.watch)
    }
}

/// Drops the rows that the arguments exclude. Shares and totals stay those of whole groups.
fn narrow(report: &mut report::Counters, args: &Args) -> Result<()> {
    if let Some(text) = &args.text {
        let wanted = text.to_lowercase();
        report.counters.retain(|it| [&it.name, &it.group].iter().any(|name| name.to_lowercase().contains(&wanted)));
        report.groups.retain(|group| report.counters.iter().any(|counter| counter.group == group.name));
        if report.counters.is_empty() {
            return Err(Error::Failed(format!("no counter has {text} in its name or group")));
        }
    }
    let mut kept = HashMap::<String, usize>::new();
    report.counters.retain(|counter| {
        let kept = kept.entry(counter.group.clone()).or_default();
        *kept += 1;
        counter.share.zip(args.cutoff).is_none_or(|(share, cutoff)| 100.0 * share >= cutoff)
            && args.rows.is_none_or(|rows| *kept <= rows)
    });
    Ok(())
}

fn title(group: &CounterGroup, shown: usize, format: Format) -> String {
    let mut facts = Vec::from_iter(group.total.map(|total| format!("total {}", format.amount(total).value.display())));
    facts.extend(group.change.map(|change| format!("change {}", format.change(change).value.display())));
    facts.extend((shown < group.counters).then(|| format!("{shown} of {} rows", group.counters)));
    if facts.is_empty() { group.name.clone() } else { format!("{}: {}", group.name, facts.join(", ")) }
}

fn group_table(group: &CounterGroup, counters: &[&Counter], format: Format, is_timed: bool, page: &mut Page) -> Table {
    let (has_shares, has_trends) = (group.total.is_some(), is_timed && page.is_tui());
    let present = [true, true, has_shares, is_timed, is_timed, has_trends];
    let rows = counters.iter().map(|counter| {
        let key = format!("{} {}", counter.group, counter.name);
        // What only rises is best seen by its rate, and what also falls by its level.
        let point = if counter.kind == "variable" { counter.number().map(|it| it as f64) } else { counter.rate };
        let trend = point.filter(|_| has_trends && counter.kind != "constant").map(|point| page.trend(&key, point));
        let is_moving = counter.change.is_some_and(|change| change != 0) || !page.is_tui();
        let cells = [
            Cell::text(&counter.name),
            format.value(&counter.value),
            counter.share.map(if page.is_tui() { Cell::share } else { Cell::bar }).into(),
            counter.change.filter(|_| is_moving).map(|change| format.change(change)).into(),
            counter.rate.filter(|_| is_moving).map(|rate| format.rate(rate)).into(),
            trend.map(Cell::sparkline).into(),
        ];
        Row::new(those(cells, present)).key(key)
    });
    let table = Table::new(those(["counter", "value", "share", "change", "per second", "trend"], present));
    table.optional(["share", "change"]).when_empty("No row reaches the cut-off.").rows(rows)
}

fn those<T, const N: usize>(items: [T; N], present: [bool; N]) -> impl Iterator<Item = T> {
    items.into_iter().zip(present).filter_map(|(item, is_present)| is_present.then_some(item))
}

/// How the amounts of one unit are shown.
#[derive(Clone, Copy)]
struct Format {
    unit: &'static str,
    ticks_per_second: Option<i64>,
}

impl Format {
    fn seconds(self, ticks: f64) -> Option<Cell> {
        let hertz = self.ticks_per_second.filter(|_| self.unit == "ticks" && ticks >= 0.0)?;
        Some(Cell::seconds(ticks / hertz as f64))
    }

    fn value(self, value: &CounterValue) -> Cell {
        match value {
            CounterValue::Number(number) => self.amount(*number),
            CounterValue::Text(text) => Cell::text(text),
            _ => Cell::unknown(),
        }
    }

    fn amount(self, amount: i64) -> Cell {
        self.seconds(amount as f64).unwrap_or_else(|| match self.unit {
            _ if amount < 0 => Cell::id(amount),
            "bytes" => Cell::bytes(amount),
            _ => Cell::count(amount),
        })
    }

    fn change(self, change: i64) -> Cell {
        let plain = if self.unit == "bytes" { Cell::bytes_change } else { Cell::count_change };
        self.seconds(change as f64).unwrap_or_else(|| plain(change))
    }

    fn rate(self, rate: f64) -> Cell {
        self.seconds(rate).unwrap_or_else(|| match self.unit {
            "bytes" => Cell::bytes_change(rate as i64).tone(Tone::Plain),
            _ => Cell::number(rate),
        })
    }
}
