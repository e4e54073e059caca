//! The VM's and the compiler's counters.

use std::cmp::Reverse;
use std::time::Duration;

use rustc_hash::FxHashMap;

report! {
    /// Counters, by group; then those that add up before the others, each largest first.
    pub struct Counters {
        /// The counters of every group.
        pub counters: Vec<Counter>,
        /// In the order of their counters.
        pub groups: Vec<CounterGroup>,
        /// The time that changes and rates are measured over.
        pub interval_seconds: Option<f64>,
        /// How many `ticks` make a second.
        pub ticks_per_second: Option<i64>,
    }

    /// One counter.
    pub struct Counter {
        /// As `jcmd PerfCounter.print` or Graal names it.
        pub name: String,
        /// As they print it.
        pub value: CounterValue,
        /// The `name` of its group.
        pub group: String,
        /// `constant`, `monotonic` or `variable` for PerfData; `static` or `dynamic` for Graal.
        pub kind: &'static str,
        /// Of its group's total, from 0 to 1. Only what adds up over time has one: no level, limit or timestamp.
        pub share: Option<f64>,
        /// Of a dynamic Graal counter, whose value Graal restarts at each of its reports: the count since the VM began.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cumulative: Option<i64>,
        /// Over the interval. A timestamp has none.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub change: Option<i64>,
        /// The change per second, of what adds up over time.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub rate: Option<f64>,
    }

    /// What a counter holds.
    #[derive(PartialEq, Eq)]
    #[serde(untagged)]
    pub enum CounterValue {
        /// A quantity, in its group's unit.
        Number(i64),
        /// A name or a setting.
        Text(String),
    }

    /// Counters of one subsystem and one unit.
    pub struct CounterGroup {
        /// As in `sun.gc (bytes)`, or `Allocation (dynamic)` for Graal.
        pub name: String,
        /// `perfdata` or `graal`.
        pub source: &'static str,
        /// `bytes`, `ticks`, `events`, `hertz`, `text` or `other`.
        pub unit: &'static str,
        /// How many counters it has.
        pub counters: usize,
        /// The sum of those that add up over time, if there are any.
        pub total: Option<i64>,
        /// The sum of the changes of those.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub change: Option<i64>,
    }
}

impl Counter {
    /// The value, unless it is text.
    pub fn number(&self) -> Option<i64> {
        if let CounterValue::Number(number) = self.value { Some(number) } else { None }
    }

    /// Whether it counts what has happened so far. A level, a limit or a time has no rate, and no part in a total.
    pub(crate) fn accumulates(&self) -> bool {
        /// What counts the loading of classes adds up, though some of it is declared variable.
        const LOADING: [&str; 4] = ["sun.cls.", "sun.classloader.", "sun.urlClassLoader.", "sun.zip."];
        match self.kind {
            "constant" => false,
            "variable" => LOADING.iter().any(|start| self.name.starts_with(start)),
            _ => !self.is_timestamp(),
        }
    }

    /// PerfData has no unit for a point in time, so only the name tells.
    fn is_timestamp(&self) -> bool {
        const ENDINGS: [&str; 7] = [
            ".lastEntryTime",
            ".lastExitTime",
            ".hrt.ticks",
            ".perfdata.timestamp",
            ".createVmBeginTime",
            ".createVmEndTime",
            ".vmInitDoneTime",
        ];
        self.name.starts_with("sun.") && ENDINGS.iter().any(|ending| self.name.ends_with(ending))
    }
}

impl Counters {
    /// Fills in changes and rates. A counter that `earlier` lacks has risen from 0.
    pub fn compare_with(&mut self, earlier: &Self, elapsed: Duration) {
        let level = |counter: &Counter| counter.cumulative.or(counter.number());
        let before: FxHashMap<_, _> = earlier.counters.iter().map(|it| ((&it.group, &it.name), level(it))).collect();
        for counter in &mut self.counters {
            let before = before.get(&(&counter.group, &counter.name)).copied().flatten().unwrap_or(0);
            counter.change = level(counter).filter(|_| !counter.is_timestamp()).map(|now| now.wrapping_sub(before));
            counter.rate =
                counter.change.filter(|_| counter.accumulates()).map(|change| change as f64 / elapsed.as_secs_f64());
        }
        self.interval_seconds = Some(elapsed.as_secs_f64());
        for (group, counters) in self.by_group() {
            let changes = counters.iter().filter(|it| it.accumulates()).filter_map(|it| it.change);
            group.change = group.total.map(|_| changes.fold(0, i64::saturating_add));
        }
    }

    /// Orders each group by the size of the changes, and makes the shares theirs.
    pub fn rank_by_change(&mut self) {
        self.rank(|counter| counter.change);
    }

    pub(crate) fn rank(&mut self, measure: impl Fn(&Counter) -> Option<i64>) {
        let size = |counter: &Counter| measure(counter).map(i64::unsigned_abs);
        for (group, counters) in self.by_group() {
            let part = |counter: &Counter| size(counter).filter(|_| counter.accumulates());
            counters.sort_by_key(|counter| Reverse((part(counter), size(counter))));
            let whole: f64 = counters.iter().filter_map(part).map(|size| size as f64).sum();
            for counter in counters {
                counter.share = group.total.and(part(counter)).map(|size| size as f64 / whole.max(1.0));
            }
        }
    }

    fn by_group(&mut self) -> impl Iterator<Item = (&mut CounterGroup, &mut [Counter])> {
        let mut runs = self.counters.chunk_by_mut(|a, b| a.group == b.group).peekable();
        self.groups.iter_mut().filter_map(move |group| {
            let run = runs.next_if(|run| run.first().is_some_and(|counter| counter.group == group.name))?;
            Some((group, run))
        })
    }
}
