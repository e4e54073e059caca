//! `overview`: the first screen, made of the readings that never stop the JVM.

use sa_core::report;
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::doctor;
use crate::views::doctor::checkups::Checkups;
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
    const ABOUT: &str = "Heap, code cache, threads and compile queues on one screen";
    const TABS: &[Tab] = &[Tab { group: "Overview", title: "Overview", order: 0, command: "overview" }];
    type Args = ();
    type Report = Summary;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Summary>> {
        let (jvm, budget) = (cx.jvm()?, cx.budget);
        let mut whole = jvm.info(budget)?;
        let heap = part(&mut whole, "heap", jvm.heap(budget))?;
        let code_heaps = part(&mut whole, "code cache", jvm.code_heaps(budget))?;
        let threads = part(&mut whole, "threads", jvm.thread_counts(budget))?;
        let compilers = part(&mut whole, "compile queues", jvm.compile_queues(budget))?;
        let reading = match cx.targets.first().filter(|_| cx.page.is_tui() && jvm.is_live()) {
            Some(jvm) => cx.page.state::<Checkups>().latest(jvm),
            None => Some(jvm.diagnose(budget)),
        };
        let diagnosis = reading.map(|reading| part(&mut whole, "diagnosis", reading)).transpose()?.flatten();
        Ok(whole.map(|info| Summary {
            info,
            heap: heap.map(|heap| HeapUse { used: heap.used, capacity: heap.capacity, spaces: heap.spaces }),
            code_heaps,
            threads,
            findings: diagnosis.map(|diagnosis| diagnosis.findings),
            queues: compilers.map(|it| it.queues.into_iter().map(QueueLength::from).collect()),
        }))
    }

    fn present(summary: &Arc<Summary>, _: &(), page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        doc.note(Tone::Plain, headline(&summary.info, page));
        if let Some(signal) = &summary.info.signal {
            let text = Cell::text(format!("{} in thread {}", signal.name, signal.tid)).tone(Tone::Bad);
            doc.push(Fields::new().linked("dumped on", text, Command::new("threads")));
        }
        let gauges = [heap(summary), code_cache(summary), summary.threads.as_ref().map(threads)];
        for gauge in gauges.into_iter().flatten() {
            doc.push(gauge);
        }
        match summary.findings.as_deref() {
            Some([]) => {
                let line =
                    Line::new(0).span(Tone::Good, "No check finds anything wrong.").dim("  `doctor` lists them.");
                doc.push(Listing::verbatim().lines([line.link(Command::new("doctor"))]))
            }
            Some(findings) => doc.push(worst(findings)),
            None => doc.note(Tone::Dim, "No diagnosis yet."),
        };
        if page.is_tui() && summary.info.file.is_none() {
            trends(summary, page, &mut doc);
        } else if let Some(waiting) = waiting(summary) {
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
            whole.pause_ms = whole.pause_ms.zip(reading.pause_ms).map(|(before, more)| before + more);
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

fn worst(findings: &[report::Finding]) -> Listing {
    let others = findings.len().saturating_sub(MOST_FINDINGS);
    let more = (others > 0).then(|| Line::new(0).dim(format!("and {others} more")).link(Command::new("doctor")));
    Listing::verbatim().lines(findings.iter().take(MOST_FINDINGS).map(doctor::headline).chain(more))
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

fn trends(summary: &Summary, page: &mut Page, doc: &mut Doc) {
    doc.heading("Each second");
    let mut chart = |label: &str, value: usize, caption: String, tone: Tone, height: usize| {
        doc.push(Series::new(label, page.trend(label, value as f64)).caption(caption).tone(tone).height(height));
    };
    if let Some(heap) = &summary.heap {
        chart("Heap used", heap.used as usize, units::bytes(heap.used), Tone::Kind(0), 3);
    }
    if let Some(threads) = &summary.threads {
        chart(
            "Runnable",
            threads.runnable as usize,
            units::counted(threads.runnable, "thread", "threads"),
            Tone::Good,
            1,
        );
        chart("Blocked", threads.blocked as usize, units::counted(threads.blocked, "thread", "threads"), Tone::Bad, 1);
    }
    if let Some((queued, caption)) = queued(summary).zip(waiting(summary)) {
        chart("JIT queues", queued, caption, Tone::Kind(3), 2);
    }
}
