//! Adds up what the parsers find.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::timeline::{Step, Timeline};
use super::{Compilation, Place, Vm, names};
use crate::report::{CompileGroup, CompileTimes, JitLog, LogLine, LongCompile, QueuePeak, StartupEnd};

const LONGEST: usize = 20;
const SHOWN_LINES: usize = 20;
const SHOWN_CHARACTERS: usize = 200;
/// Past this many levels, reasons or threads, new ones share a row.
const MOST_GROUPS: usize = 500;

/// Methods as the log spells them.
pub type Methods = FxHashMap<Box<str>, Outcome>;

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// The highest level's rank, and its index among the log's levels.
    pub level: Option<(usize, usize)>,
    pub compiled: u64,
    pub failed: u64,
    pub time_us: Option<u64>,
}

impl Outcome {
    pub fn add(&mut self, other: Self) {
        self.level = self.level.max(other.level);
        self.compiled += other.compiled;
        self.failed += other.failed;
        self.time_us = sum(self.time_us, other.time_us);
    }
}

pub fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::saturating_add)
}

#[derive(Default)]
struct Groups(Vec<CompileGroup>);

impl Groups {
    fn add(&mut self, name: &str, time_us: Option<u64>) -> usize {
        let find = |name| self.0.iter().position(|group| group.name == name);
        let name = if self.0.len() < MOST_GROUPS || find(name).is_some() { name } else { "others" };
        let index = find(name).unwrap_or_else(|| {
            self.0.push(CompileGroup { name: name.to_owned(), count: 0, time: None });
            self.0.len() - 1
        });
        if let Some(group) = self.0.get_mut(index) {
            group.count += 1;
            add_time(&mut group.time, time_us);
        }
        index
    }
}

fn add_time(times: &mut Option<CompileTimes>, time_us: Option<u64>) {
    let Some(us) = time_us else { return };
    let times = times.get_or_insert(CompileTimes { timed: 0, total_us: 0, mean_us: 0.0, min_us: us, max_us: us });
    times.timed += 1;
    times.total_us = times.total_us.saturating_add(us);
    times.mean_us = times.total_us as f64 / times.timed as f64;
    times.min_us = times.min_us.min(us);
    times.max_us = times.max_us.max(us);
}

/// A run by its clock and by its lines, since only the end shows whether it has a clock.
#[derive(Default)]
struct Timelines {
    by_time: Timeline,
    by_line: Timeline,
}

impl Timelines {
    fn update(&mut self, at: Place, change: impl Fn(&mut Step)) {
        self.by_time.update(at.ms.unwrap_or(0), &change);
        self.by_line.update(at.line, &change);
    }
}

#[derive(Default)]
pub struct Statistics {
    /// The line being read, and the last time seen.
    pub now: Place,
    pub made_not_entrant: u64,
    duration_ms: Option<u64>,
    osr: u64,
    time: Option<CompileTimes>,
    levels: Groups,
    failures: Groups,
    threads: Groups,
    longest: Vec<LongCompile>,
    timelines: Timelines,
    queue_peak: Option<QueuePeak>,
    startup: Option<StartupEnd>,
    unrecognised: u64,
    unrecognised_lines: Vec<LogLine>,
    methods: Option<Methods>,
}

impl Statistics {
    pub fn new(keeps_methods: bool) -> Self {
        Self { methods: keeps_methods.then(Methods::default), ..Self::default() }
    }

    pub fn set_clock(&mut self, ms: u64) {
        self.now.ms = Some(ms);
        self.duration_ms = self.duration_ms.max(self.now.ms);
    }

    /// Compilations may come in any order, and later than their lines.
    pub fn compilation(&mut self, it: Compilation<'_>) {
        let mut outcome = Outcome { time_us: it.time_us, ..Outcome::default() };
        if let Some(reason) = it.failure {
            self.failures.add(reason, it.time_us);
            outcome.failed = 1;
        } else {
            let index = self.levels.add(it.level, it.time_us);
            outcome.level = self.methods.is_some().then(|| (names::rank(it.level), index));
            outcome.compiled = 1;
            add_time(&mut self.time, it.time_us);
            self.osr += u64::from(it.is_osr);
            if let Some(startup) = self.startup.as_mut().filter(|startup| it.at.line <= startup.line) {
                startup.compiled += 1;
            }
        }
        if let Some(thread) = it.thread {
            self.threads.add(thread, it.time_us);
        }
        self.timelines.update(it.at, |step| step.compilations += 1);
        self.rank_by_time(it);
        if let Some(methods) = &mut self.methods {
            match methods.get_mut(it.method) {
                Some(known) => known.add(outcome),
                None => drop(methods.insert(it.method.into(), outcome)),
            }
        }
    }

    fn rank_by_time(&mut self, it: Compilation<'_>) {
        let Some(time_us) = it.time_us else { return };
        if self.longest.get(LONGEST - 1).is_some_and(|least| least.time_us >= time_us) {
            return;
        }
        let (method, descriptor) = names::readable(it.method);
        let compile = LongCompile {
            method,
            descriptor: descriptor.map(str::to_owned),
            level: it.level.to_owned(),
            time_us,
            at_ms: it.at.ms,
            failure: it.failure.map(str::to_owned),
            line: it.at.line,
        };
        self.longest.insert(self.longest.partition_point(|other| other.time_us >= time_us), compile);
        self.longest.truncate(LONGEST);
    }

    pub fn queue(&mut self, at: Place, size: u64, inferred: bool) {
        self.timelines.update(at, |step| step.queue = step.queue.max(Some(size)));
        if self.queue_peak.as_ref().is_none_or(|peak| size > peak.size) {
            self.queue_peak = Some(QueuePeak { size, at_ms: at.ms, inferred });
        }
    }

    /// Only the first call counts: OpenJ9 can go back to its start-up state.
    pub fn end_startup(&mut self) {
        let compiled = total(&self.levels);
        self.startup.get_or_insert(StartupEnd { at_ms: self.now.ms, line: self.now.line, compiled });
    }

    pub fn has_started(&self) -> bool {
        self.startup.is_some()
    }

    pub fn unrecognised(&mut self, line: &str) {
        self.unrecognised += 1;
        if self.unrecognised_lines.len() < SHOWN_LINES {
            let text = line.chars().take(SHOWN_CHARACTERS).collect();
            self.unrecognised_lines.push(LogLine { line: self.now.line, text });
        }
    }

    /// An [`Outcome`]'s index is then one into the report's levels.
    pub fn finish(mut self, file: &str, vm: Vm) -> (JitLog, Methods) {
        let (compiled, failed) = (total(&self.levels), total(&self.failures));
        let mut levels: Vec<_> = self.levels.0.into_iter().enumerate().collect();
        levels.sort_by_key(|(_, level)| names::place(&level.name));
        let mut methods = self.methods.unwrap_or_default();
        for (_, index) in methods.values_mut().filter_map(|outcome| outcome.level.as_mut()) {
            *index = levels.iter().position(|(unsorted, _)| unsorted == index).unwrap_or_default();
        }
        self.failures.0.sort_by_key(|reason| (Reverse(reason.count), reason.name.clone()));
        self.threads.0.sort_by_key(|thread| (thread.name.len(), thread.name.clone()));
        let timeline = match self.duration_ms {
            Some(end) => {
                self.timelines.by_time.update(end, |_| ());
                self.timelines.by_time.report("ms")
            }
            None => self.timelines.by_line.report("lines"),
        };
        let log = JitLog {
            file: file.to_owned(),
            vm: format!("{vm:?}"),
            compiled,
            failed,
            osr: self.osr,
            made_not_entrant: (vm == Vm::HotSpot).then_some(self.made_not_entrant),
            time: self.time,
            duration_ms: self.duration_ms,
            startup: self.startup,
            queue_peak: self.queue_peak,
            levels: levels.into_iter().map(|(_, level)| level).collect(),
            failures: self.failures.0,
            threads: self.threads.0,
            longest: self.longest,
            timeline,
            lines: self.now.line,
            unrecognised: self.unrecognised,
            unrecognised_lines: self.unrecognised_lines,
        };
        (log, methods)
    }
}

fn total(groups: &Groups) -> u64 {
    groups.0.iter().map(|group| group.count).sum()
}
