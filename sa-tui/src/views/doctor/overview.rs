//! `overview`: the first screen, made of the readings that never stop the JVM.

use std::sync::OnceLock;

use sa_core::report;
use schemars::JsonSchema;
use serde::Serialize;

use super::dashboard::Recent;
use super::monitor::Monitor;
use crate::doc::Block;
use crate::views::doctor;
use crate::views::jit::QueueLength;
use crate::views::prelude::*;

const MOST_FINDINGS: usize = 3;

pub struct Overview;

/// The state of a JVM in a few figures. A part that the target lacks, or that could not be read, is null.
#[derive(Serialize, JsonSchema)]
pub struct Summary {
    info: report::Info,
    heap: Option<HeapUse>,
    code_heaps: Option<Vec<report::CodeHeap>>,
    threads: Option<report::ThreadCounts>,
    queues: Option<Vec<QueueLength>>,
    findings: Option<Vec<report::Finding>>,
    #[serde(skip)]
    recent: Option<Recent>,
}

/// The Java heap, without its regions.
#[derive(Serialize, JsonSchema)]
struct HeapUse {
    used: u64,
    capacity: u64,
    spaces: Vec<report::HeapSpace>,
}

impl View for Overview {
    const NAME: &str = "overview";
    const ABOUT: &str = "The state of the JVM on one screen; in the TUI, a dashboard";
    const TABS: &[Tab] = &[Tab { group: "Overview", title: "Overview", order: 0, command: "overview" }];
    type Args = ();
    type Report = Summary;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Summary>> {
        let (target, budget) = (cx.jvm()?, cx.budget);
        let watched = cx.targets.first().filter(|_| cx.page.is_tui() && target.is_live());
        let monitor =
            watched.and_then(|jvm| cx.page.state::<OnceLock<_>>().get_or_init(|| Monitor::start(jvm)).as_ref());
        let recording = monitor.map(Monitor::so_far).transpose()?;
        let jvm = recording.as_ref().unwrap_or(target);
        let mut whole = jvm.info(budget)?;
        (whole.pause_ms, whole.recorded_at) = (whole.pause_ms.or(recording.as_ref().map(|_| 0.0)), None);
        let recent = jvm.period().map(|period| Recent::read(jvm, period.at, budget)).transpose()?;
        let recent = recent.map(|reading| part(&mut whole, "gauges", Ok(reading))).transpose()?.flatten();
        let heap = part(&mut whole, "heap", jvm.heap(budget))?;
        let code_heaps = part(&mut whole, "code cache", jvm.code_heaps(budget))?;
        let is_counted = recent.is_none() || !cx.page.is_tui();
        let threads = is_counted.then(|| part(&mut whole, "threads", jvm.thread_counts(budget))).transpose()?.flatten();
        let compilers = part(&mut whole, "compile queues", jvm.compile_queues(budget))?;
        let diagnosis = part(&mut whole, "diagnosis", jvm.diagnose(budget))?;
        Ok(whole.map(|info| Summary {
            info,
            heap: heap.map(|heap| HeapUse { used: heap.used, capacity: heap.capacity, spaces: heap.spaces }),
            code_heaps,
            threads,
            recent,
            findings: diagnosis.map(|diagnosis| diagnosis.findings),
            queues: compilers.map(|it| it.queues.into_iter().map(QueueLength::from).collect()),
        }))
    }

    fn present(summary: &Arc<Summary>, _: &(), page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if let Some(recent) = &summary.recent {
            return doc.with(verdict(summary)).with(Block::Panels(recent.panels()));
        }
        doc.note(Tone::Plain, headline(&summary.info, page));
        if let Some(signal) = &summary.info.signal {
            let text = Cell::text(format!("{} in thread {}", signal.name, signal.tid)).tone(Tone::Bad);
            doc.push(Fields::new().linked("dumped on", text, Command::new("threads")));
        }
        doc.push(verdict(summary));
        let gauges = [heap(summary), code_cache(summary), summary.threads.as_ref().map(threads)];
        for gauge in gauges.into_iter().flatten() {
            doc.push(gauge);
        }
        if let Some(waiting) = waiting(summary) {
            doc.push(Fields::new().linked("compile queues", waiting, Command::new("queue")));
        }
        doc
    }

    fn table(summary: &Arc<Summary>, _: &()) -> Option<Table> {
        let code = |amount: fn(&report::CodeHeap) -> u64| {
            summary.code_heaps.as_ref().map(|heaps| heaps.iter().map(amount).sum::<u64>())
        };
        let threads = summary.threads.as_ref();
        let fields = Fields::new()
            .field("uptime", summary.info.uptime_seconds.map(Cell::seconds))
            .field("collections", summary.info.collections.map(Cell::count))
            .field("heap used", summary.heap.as_ref().map(|heap| Cell::bytes(heap.used)))
            .field("heap committed", summary.heap.as_ref().map(|heap| Cell::bytes(heap.capacity)))
            .field("code cache used", code(|heap| heap.used).map(Cell::bytes))
            .field("threads", threads.map(|threads| Cell::count(threads.total)))
            .field("threads runnable", threads.map(|threads| Cell::count(threads.runnable)))
            .field("threads blocked", threads.map(|threads| Cell::count(threads.blocked)))
            .field("queued compiles", queued(summary).map(Cell::count));
        Some(Table::new(["name", "value"]).rows(fields.rows))
    }

    fn refresh(_: &()) -> Option<Duration> {
        EVERY_SECOND
    }
}

/// Adds a reading's warnings and pause to the whole. One that failed costs only its own part of the screen.
fn part<T>(whole: &mut Reading<report::Info>, name: &str, reading: sa_core::Result<Reading<T>>) -> Result<Option<T>> {
    match reading {
        Ok(reading) => {
            let known = whole.warnings.clone();
            whole.warnings.extend(reading.warnings.into_iter().filter(|warning| !known.contains(warning)));
            whole.pause_ms = whole.pause_ms.map(|before| before + reading.pause_ms.unwrap_or(0.0));
            Ok(Some(reading.report))
        }
        Err(error @ (sa_core::Error::Cancelled | sa_core::Error::Exited)) => Err(error.into()),
        Err(sa_core::Error::Unsupported(_)) => Ok(None),
        Err(error) => {
            whole.warnings.push(format!("{name}: {error}"));
            Ok(None)
        }
    }
}

/// The TUI's title has the pid and the version already.
fn headline(info: &report::Info, page: &Page) -> String {
    let collection = format!("{} collection", info.vm.gc);
    let facts = [
        info.pid.filter(|_| !page.is_tui()).map(|pid| format!("pid {pid}")),
        Some(if page.is_tui() { info.vm.name.clone() } else { format!("{} {}", info.vm.name, info.vm.version) }),
        info.uptime_seconds.map(|seconds| format!("up {}", units::seconds(seconds))),
        info.collections.map(|count| units::counted(count, &collection, &format!("{collection}s"))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The worst findings, or that there are none.
fn verdict(summary: &Summary) -> Listing {
    let (line, to_doctor) = (Line::new(0), Command::new("doctor"));
    let uptime = summary.info.uptime_seconds.filter(|_| summary.recent.is_some());
    let uptime = uptime.map(|seconds| format!("  Up {}.", units::seconds(seconds))).unwrap_or_default();
    let lines = match summary.findings.as_deref() {
        None => vec![line.dim("No diagnosis yet.").link(to_doctor)],
        Some([]) => vec![line.span(Tone::Good, "No check finds anything wrong.").dim(uptime).link(to_doctor)],
        Some(findings) => {
            let shown = if findings.len() > MOST_FINDINGS { MOST_FINDINGS - 1 } else { findings.len() };
            let more = (shown < findings.len())
                .then(|| line.dim(format!("and {} more", findings.len() - shown)).link(to_doctor));
            findings.iter().take(shown).map(doctor::headline).chain(more).collect()
        }
    };
    Listing::verbatim().lines(lines)
}

fn heap(summary: &Summary) -> Option<Gauge> {
    let heap = summary.heap.as_ref()?;
    let most = summary.info.max_heap.unwrap_or(heap.capacity).max(heap.capacity);
    let mut gauge = Gauge::bytes("Heap", heap.used, most).link(Command::new("heap"));
    if heap.spaces.iter().map(|space| space.used).sum::<u64>() == heap.used && heap.spaces.len() > 1 {
        gauge.parts.clear();
        let spaces = heap.spaces.iter().zip(0..);
        gauge = spaces.fold(gauge, |gauge, (space, kind)| gauge.part(&space.name, space.used, Tone::Kind(kind)));
    }
    Some(gauge)
}

fn code_cache(summary: &Summary) -> Option<Gauge> {
    let heaps = summary.code_heaps.as_ref()?;
    let (used, reserved) = heaps.iter().fold((0, 0), |sums, heap| (sums.0 + heap.used, sums.1 + heap.reserved));
    Some(Gauge::bytes("Code cache", used, reserved).link(Command::new("codecache")))
}

fn threads(counts: &report::ThreadCounts) -> Gauge {
    let states = [
        ("runnable", counts.runnable, Tone::Good),
        ("blocked", counts.blocked, Tone::Bad),
        ("waiting", counts.waiting + counts.timed_waiting, Tone::Kind(0)),
    ];
    let gauge = Gauge::ratio("Threads").caption(units::counted(counts.total, "Java thread", "Java threads"));
    let gauge = states
        .into_iter()
        .fold(gauge, |gauge, (state, count, tone)| gauge.part(format!("{} {state}", units::count(count)), count, tone));
    gauge.link(Command::new("threads"))
}

fn queued(summary: &Summary) -> Option<usize> {
    Some(summary.queues.as_ref()?.iter().map(|queue| queue.length).sum())
}

fn waiting(summary: &Summary) -> Option<String> {
    let lengths: Vec<String> =
        summary.queues.as_ref()?.iter().map(|queue| format!("{} {}", queue.compiler, queue.length)).collect();
    Some(if lengths.is_empty() { "no compiler".to_owned() } else { lengths.join(", ") })
}
