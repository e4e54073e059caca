//! Puts PerfData and Graal's counters into groups.

use std::collections::BTreeMap;

use super::graal;
use super::perfdata::{PerfCounter, PerfData, PerfValue};
use crate::Result;
use crate::report::{Counter, CounterGroup, CounterValue, Counters};
use crate::sources::hotspot::Probe;

pub fn read(probe: &Probe<'_>) -> Result<Counters> {
    let mut perf_data = probe.reread(|| PerfData::read(probe))?;
    perf_data.add_header(probe)?;
    let ticks_per_second = perf_data.number("sun.os.hrt.frequency").filter(|hertz| *hertz > 0);
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for counter in probe.row("counters", "of Graal", || graal::counters(probe))?.unwrap_or_default() {
        grouped.entry(("graal", false, counter.group.clone(), "events")).or_default().push(counter);
    }
    for (counter, unit) in perf_data.counters.into_iter().map(from_perf_data) {
        grouped.entry(("perfdata", unit == "text", counter.group.clone(), unit)).or_default().push(counter);
    }
    let mut report = Counters { counters: Vec::new(), groups: Vec::new(), interval_seconds: None, ticks_per_second };
    for ((source, _, name, unit), mut counters) in grouped {
        counters.sort_by(|a, b| a.name.cmp(&b.name));
        let sum = counters.iter().filter(|it| it.accumulates()).filter_map(Counter::number).reduce(i64::saturating_add);
        let total = sum.filter(|_| matches!(unit, "bytes" | "ticks" | "events"));
        report.groups.push(CounterGroup { name, source, unit, counters: counters.len(), total, change: None });
        report.counters.extend(counters);
    }
    report.rank(Counter::number);
    Ok(report)
}

/// A share makes sense only among counters of one unit, so that is part of the group.
fn from_perf_data(PerfCounter { name, value, units, variability }: PerfCounter) -> (Counter, &'static str) {
    let (value, unit) = match (value, units) {
        (PerfValue::Text(text), _) => (CounterValue::Text(text), "text"),
        (PerfValue::Number(number), 2) => (CounterValue::Number(number), "bytes"),
        (PerfValue::Number(number), 3) => (CounterValue::Number(number), "ticks"),
        (PerfValue::Number(number), 4) => (CounterValue::Number(number), "events"),
        (PerfValue::Number(number), 6) => (CounterValue::Number(number), "hertz"),
        (PerfValue::Number(number), _) => (CounterValue::Number(number), "other"),
    };
    let kind = match variability {
        1 => "constant",
        2 => "monotonic",
        _ => "variable",
    };
    let subsystem = name.split('.').take(2).collect::<Vec<_>>().join(".");
    let group = format!("{subsystem} ({unit})");
    (Counter { name, value, group, kind, share: None, cumulative: None, change: None, rate: None }, unit)
}
