//! The overview's panels, from the last minutes of a recording.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sa_core::report::{GaugeSample, JavaThread, PoolLoad, Samples, ThreadDump, ThreadOptions};
use sa_core::{Budget, Inspector, SampleOptions, When};

use super::monitor::KEPT;
use crate::doc::Panel;
use crate::views::jit::links;
use crate::views::prelude::*;
use crate::views::recording::gauges::{self, Axis};
use crate::views::threads::{UNBOUNDED, thread_page};

const HOT_SECONDS: f64 = 10.0;
const MOST_ROWS: usize = 20;

pub struct Recent {
    samples: Vec<GaugeSample>,
    threads: Option<ThreadDump>,
    profile: Option<Samples>,
}

impl Recent {
    /// Threads and samples come a moment after the first gauges, and samples not at all without perf events.
    pub fn read(recording: &Inspector, at: f64, budget: &Budget) -> Result<Reading<Self>> {
        let last = |seconds: f64| recording.at(When::between(at - seconds, at));
        let threads = recording.threads(&ThreadOptions::default(), budget).ok().map(|it| it.report);
        let profile = last(HOT_SECONDS)?.sample(&SampleOptions::default(), budget).ok().map(|it| it.report);
        Ok(last(KEPT.as_secs_f64())?.timeline(budget)?.map(|it| Self { samples: it.samples, threads, profile }))
    }

    pub fn panels(&self) -> Vec<Panel> {
        let (axis, unknown) = (Axis::new(&self.samples), GaugeSample::default());
        let now = self.samples.last().unwrap_or(&unknown);
        let chart = |label: &str, gauge: &str, tone: Tone| {
            let (kind, values) = gauges::named(gauge).map(|kind| (kind, axis.values(kind))).expect("a known gauge");
            let caption = values.last().filter(|it| !it.is_nan()).map(|last| gauges::text(kind, *last));
            Series::new(label, values).caption(caption.unwrap_or_default()).tone(tone)
        };
        let (cpu, memory, heap) = (cpu(now, &chart), memory(now, &chart), heap(now, &chart));
        let (threads, jit) = (threads(now, &chart), jit(now, &chart));
        vec![cpu, memory, heap, self.allocation(&chart), threads, jit, self.hot_threads(), self.hot_methods()]
    }

    fn ranked(&self, by: fn(&JavaThread) -> Option<f64>) -> Vec<(f64, &JavaThread)> {
        let threads = self.threads.iter().flat_map(|dump| &dump.threads);
        let mut ranked: Vec<_> = threads.filter_map(|it| Some((by(it).filter(|value| *value > 0.0)?, it))).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate(MOST_ROWS);
        ranked
    }

    fn allocation(&self, chart: Chart<'_>) -> Panel {
        let rate = chart("", "allocation_rate", Tone::Kind(4));
        let row = |(rate, thread): (f64, &JavaThread)| thread_row(thread, Cell::bytes(rate as u64), None);
        let rows = self.ranked(|it| it.allocation_rate).into_iter().take(3).map(row).collect();
        Panel { rows, charts: vec![rate.clone()], ..Panel::new("Allocation", rate.caption, "gc --watch") }
    }

    fn hot_threads(&self) -> Panel {
        let java = self.ranked(|it| it.cpu_share).into_iter().map(|(share, it)| {
            let place =
                it.own_frame().filter(|_| !it.idle).map(|frame| Cell::method(links::without_package(&frame.method)));
            (share, thread_row(it, Cell::share(share), place))
        });
        let others = self.threads.iter().flat_map(|dump| &dump.other_threads).filter_map(|it| {
            let (share, name) = (it.cpu_share?, it.name.as_deref()?);
            Some((share, Row::new([Cell::share(share), Cell::dim(name), Cell::empty()])))
        });
        let mut rows: Vec<_> = java.chain(others).filter(|(share, _)| *share >= 0.0005).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_measured = self.threads.iter().flat_map(|dump| &dump.threads).any(|it| it.cpu_share.is_some());
        let caption = if is_measured && rows.is_empty() { "none uses a CPU" } else { "share of a CPU" };
        Panel {
            rows: rows.into_iter().map(|(_, row)| row).collect(),
            ..Panel::new("Hottest threads", caption, "threads --cpu")
        }
    }

    fn hot_methods(&self) -> Panel {
        let Some(profile) = &self.profile else {
            return Panel::new("Hottest methods", "no samples yet", "profile --watch");
        };
        // Time in the JDK and the VM counts for the application's method that asked for it.
        let mut own = BTreeMap::<_, u64>::new();
        for (frame, samples) in profile.stacks.iter().filter_map(|it| Some((it.own_frame()?, it.samples))) {
            *own.entry((&frame.method, &frame.descriptor)).or_default() += samples;
        }
        let mut own = Vec::from_iter(own);
        own.sort_by_key(|(_, samples)| Reverse(*samples));
        let row = |((method, descriptor), samples): ((&Arc<str>, &Option<Arc<str>>), u64)| {
            let cells = [Cell::share(units::ratio(samples, profile.samples)), Cell::method(method)];
            descriptor.as_ref().map_or(Row::new(cells.clone()), |it| links::method_row(cells, "annotate", method, it))
        };
        let rows = own.into_iter().take(MOST_ROWS).map(row).collect();
        let caption =
            format!("{} in {:.0} s", units::counted(profile.samples, "sample", "samples"), profile.duration_seconds);
        Panel { rows, ..Panel::new("Hottest methods", caption, "profile --watch") }
    }
}

/// From a label, a gauge's name and a tone.
type Chart<'a> = &'a dyn Fn(&str, &str, Tone) -> Series;

fn thread_row(thread: &JavaThread, figure: Cell, place: Option<Cell>) -> Row {
    let row = Row::new([figure, Cell::thread(thread.reference().name), place.into()]);
    thread.id.into_iter().fold(row, |row, id| row.link(thread_page(id, thread.is_virtual)))
}

fn bytes_of(used: Option<u64>, most: Option<u64>) -> String {
    let most = most.map(|most| format!(" of {}", units::bytes(most)));
    used.map(|used| units::bytes(used) + &most.unwrap_or_default()).unwrap_or_default()
}

fn cpu(now: &GaugeSample, chart: Chart<'_>) -> Panel {
    let limit = now.cpu_limit.map_or("?".to_owned(), units::number);
    let caption = now.cpu.map_or(format!("{limit} CPUs"), |cpu| format!("{cpu:.2} of {limit} CPUs"));
    let throttled = now.throttled.map(|_| chart("throttled", "throttled", Tone::Bad).up_to(Some(1.0)));
    let busy = chart("", "cpu", Tone::Good).up_to(now.cpu_limit.map(|limit| limit.min(1.0)));
    Panel { charts: [busy].into_iter().chain(throttled).collect(), ..Panel::new("CPU", caption, "profile --watch") }
}

fn memory(now: &GaugeSample, chart: Chart<'_>) -> Panel {
    let parts = [
        ("heap", now.memory_heap),
        ("classes", now.memory_metaspace),
        ("malloc", now.memory_malloc.zip(now.memory_malloc_free).map(|(used, free)| used.saturating_add(free))),
        ("direct", now.memory_direct),
        ("stacks", now.memory_stacks),
        ("code", now.memory_code),
        (
            "other",
            [now.memory_gc, now.memory_files, now.memory_other].into_iter().flatten().reduce(u64::saturating_add),
        ),
    ];
    let bar = Gauge { total: now.memory_limit.unwrap_or(0), ..Gauge::ratio("") };
    let bar = parts
        .into_iter()
        .zip(0..)
        .fold(bar, |bar, ((name, bytes), tone)| bar.part(name, bytes.unwrap_or(0), Tone::Kind(tone)));
    let caption = bytes_of(now.resident, now.memory_limit) + if now.memory_limit.is_some() { "" } else { ", no limit" };
    let resident = chart("", "resident", Tone::Kind(3)).up_to(now.memory_limit.map(|limit| limit as f64));
    Panel { charts: vec![resident], gauges: vec![bar], ..Panel::new("Memory", caption, "memory") }
}

fn heap(now: &GaugeSample, chart: Chart<'_>) -> Panel {
    let used = chart("", "heap_used", Tone::Kind(0)).up_to(now.heap_committed.map(|most| most as f64));
    let mut paused = chart("paused", "paused", Tone::Warn).up_to(Some(0.05));
    let collections = now.collections.map(|count| units::counted(count, "collection", "collections"));
    paused.caption = [Some(paused.caption).filter(|it| !it.is_empty()), collections]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ");
    Panel { charts: vec![used, paused], ..Panel::new("Heap", bytes_of(now.heap_used, now.heap_max), "heap") }
}

fn threads(now: &GaugeSample, chart: Chart<'_>) -> Panel {
    let states = [
        ("runnable", now.threads_runnable, Tone::Good),
        ("blocked", now.threads_blocked, Tone::Bad),
        ("waiting", now.threads_waiting, Tone::Kind(0)),
    ];
    let counts = states.iter().filter_map(|(state, count, _)| Some(format!("{} {state}", count.filter(|it| *it > 0)?)));
    let bar = states.iter().fold(Gauge::ratio(""), |bar, (_, count, tone)| bar.part("", count.unwrap_or(0), *tone));
    let row = |it: &PoolLoad| {
        let tone = if it.queued > Some(0) && it.active >= it.maximum { Tone::Bad } else { Tone::Plain };
        let most = it.maximum.filter(|most| *most < UNBOUNDED).map(|most| format!("/{most}")).unwrap_or_default();
        let active = Cell::text(format!("{}{most} busy", it.active.map_or("?".to_owned(), units::count))).tone(tone);
        let queued = it
            .queued
            .filter(|queued| *queued > 0)
            .map(|queued| Cell::text(format!("{} queued", units::count(queued))).tone(tone));
        Row::new([Cell::thread(&it.name), active, queued.into()]).link(Command::new("pools"))
    };
    let (rows, caption) = (Vec::from_iter(now.pools.iter().map(row)), counts.collect::<Vec<_>>().join(", "));
    let (gauges, title) = (vec![bar], "Threads");
    let charts = vec![if rows.is_empty() {
        chart("runnable", "threads_runnable", Tone::Good)
    } else {
        chart("queued", "pool_queued", Tone::Warn)
    }];
    Panel { rows, charts, gauges, ..Panel::new(title, caption, "threads --cpu") }
}

fn jit(now: &GaugeSample, chart: Chart<'_>) -> Panel {
    let cache = now
        .code_used
        .zip(now.code_reserved)
        .map(|(used, most)| Gauge::bytes("Code cache", used, most).caption(units::bytes(used)));
    let charts =
        vec![chart("compiled", "compilations", Tone::Kind(7)), chart("queued", "compile_queue", Tone::Kind(2))];
    let caption = now.classes.map(|count| units::counted(count, "class", "classes")).unwrap_or_default();
    Panel { charts, gauges: Vec::from_iter(cache), ..Panel::new("JIT", caption, "jit") }
}
