//! `gc`: collections, pauses and allocation.

use sa_core::report::{self, Collection, CollectionKind, ThreadAllocation};

use crate::views::prelude::*;

const LIVE_WINDOW: Duration = Duration::from_secs(1);
/// A minute of samples, for the TUI's charts.
const CHARTED: usize = 600;
const USUAL_COLLECTIONS: usize = 15;
const USUAL_THREADS: usize = 10;

pub struct Gc;

#[derive(clap::Args)]
pub struct Args {
    /// How long to watch a running JVM
    #[arg(long, default_value = "5s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Show each second, until interrupted
    #[arg(long, conflicts_with = "duration")]
    watch: bool,
}

/// The heap in use and the longest pause, at each sample of the runs so far.
#[derive(Default)]
struct Chart(Vec<(f64, f64)>);

impl View for Gc {
    const NAME: &str = "gc";
    const ABOUT: &str = "Collections with their causes and pauses, and how fast each thread allocates";
    const TABS: &[Tab] = &[Tab { group: "Memory", title: "GC", order: 192, command: "gc --watch" }];
    type Args = Args;
    type Report = report::Gc;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<report::Gc>> {
        Ok(cx.jvm()?.gc(if args.watch { LIVE_WINDOW } else { args.duration }, cx.budget)?)
    }

    fn table(report: &Arc<report::Gc>, _: &Args) -> Option<Table> {
        Some(collections(&report.collections))
    }

    fn refresh(args: &Args) -> Option<Duration> {
        Self::watch(args)
    }

    fn watch(args: &Args) -> Option<Duration> {
        args.watch.then_some(LIVE_WINDOW / 100)
    }

    fn present(report: &Arc<report::Gc>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new().with(figures(report));
        let (height, Chart(points)) = (if page.is_tui() { 4 } else { 2 }, page.state());
        points.drain(..if args.watch { points.len().saturating_sub(CHARTED) } else { points.len() });
        points.extend(report.samples.iter().map(|it| (it.used as f64, it.pause_ms)));
        if let Some(last) = report.samples.last() {
            let (used, pauses): (Vec<_>, Vec<_>) = points.iter().copied().unzip();
            let longest = format!("longest {}", units::seconds(pauses.iter().copied().fold(0.0, f64::max) / 1e3));
            let fitted = |series: Series| if args.watch { series } else { series.whole() };
            doc.push(fitted(Series::new("Heap used", used).caption(units::bytes(last.used)).height(height)));
            doc.push(fitted(Series::new("Pauses", pauses).caption(longest).tone(Tone::Warn).height(height / 2)));
        }
        let is_brief = page.top().is_none() && (args.watch || std::io::IsTerminal::is_terminal(&std::io::stdout()));
        let shown = if is_brief { USUAL_COLLECTIONS } else { page.top().unwrap_or(usize::MAX) };
        let latest = &report.collections[report.collections.len().saturating_sub(shown)..];
        let heading = if latest.len() < report.collections.len() { "The latest collections" } else { "Collections" };
        doc.heading(heading).push(collections(latest));
        let busy = report.threads.iter().filter(|it| it.allocation_rate != Some(0.0)).take(if is_brief {
            USUAL_THREADS
        } else {
            usize::MAX
        });
        let table = Table::new(["a second", "share", "in all", "thread"]).when_empty("No thread allocated.");
        doc.heading("Allocation").push(table.rows(busy.map(|it| thread(it, report.allocation_rate))));
        doc.relate("who allocates", Command::new("profile --event alloc"));
        doc
    }
}

fn figures(report: &report::Gc) -> Fields {
    let (time, rate) =
        (|ms: f64| units::seconds(ms / 1e3), |bytes: f64| format!("{}/s", units::bytes(bytes.abs() as u64)));
    let listed = |parts: [Option<String>; 2]| {
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())
    };
    let count = report.collections.iter().filter(|it| it.watched).count() as u64;
    let watched = report.paused_share.map(|_| {
        format!("{} in {}", units::counted(count, "collection", "collections"), units::seconds(report.duration_seconds))
    });
    let paused = [
        report.paused_share.map(|share| format!("{} of the watch", units::percent(share))),
        report.lifetime_paused_share.map(|share| format!("{} since the start", units::percent(share))),
    ];
    let pauses = report.pauses.as_ref().map(|it| {
        let [p50, p90, p99, max] = [it.p50_ms, it.p90_ms, it.p99_ms, it.max_ms].map(time);
        format!("median {p50}, 90% {p90}, 99% {p99}, longest {max}, of {}", units::count(it.count))
    });
    let trend =
        report.live_trend.map(|slope| format!("{} by {}", if slope < 0.0 { "falling" } else { "rising" }, rate(slope)));
    let to_safepoint = [
        report.time_to_safepoint_ms.map(|ms| format!("{} on average", time(ms))),
        report.longest_time_to_safepoint_ms.map(|ms| format!("at most {}", time(ms))),
    ];
    Fields::new()
        .field("collector", listed([Some(report.collector.clone()), watched]))
        .field("paused", listed(paused))
        .field("pauses", pauses)
        .field("allocation", report.allocation_rate.map(rate))
        .field("promotion", report.promotion_rate.map(rate))
        .field("after collections", listed([report.live_bytes.map(units::bytes), trend]))
        .field("humongous", report.humongous_bytes.filter(|bytes| *bytes > 0).map(units::bytes))
        .field("to a safepoint", listed(to_safepoint))
}

fn collections(collections: &[Collection]) -> Table {
    let row = |it: &Collection| {
        let is_long = matches!(it.kind, CollectionKind::Full | CollectionKind::Degenerated);
        let cells = [
            Cell::text(format!("{:.3}", it.time)),
            Cell::text(it.kind).tone(if is_long { Tone::Bad } else { Tone::Plain }),
            it.pause_ms.map_or_else(Cell::unknown, |ms| Cell::seconds(ms / 1e3)),
            it.heap_before.map(Cell::bytes).into(),
            it.heap_after.map(Cell::bytes).into(),
            it.cause.as_ref().into(),
        ];
        Row::new(cells)
    };
    Table::new(["uptime", "kind", "pause", "before", "after", "cause"]).rows(collections.iter().map(row))
}

fn thread(it: &ThreadAllocation, of_all: Option<f64>) -> Row {
    let share = it.allocation_rate.zip(of_all).map(|(own, all)| Cell::bar(own / all));
    let row = Row::new([
        it.allocation_rate.map(|rate| Cell::bytes(rate as u64)).into(),
        share.into(),
        Cell::bytes(it.allocated),
        Cell::text(&it.name),
    ]);
    it.id.into_iter().fold(row, |row, id| row.key(id).link(Command::new("threads").option("id", id)))
}
