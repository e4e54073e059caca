//! Collections, from the VM's event logs: the heap as it was printed before and after each, and the VM operations.

use std::collections::BTreeMap;

use super::survey::Collector;
use crate::Result;
use crate::analysis::doctor::EXPLICIT_REQUEST;
use crate::report::{Collection, CollectionKind, Event};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::compiler::events::Follower;
use crate::sources::hotspot::counters::perfdata::PerfData;

/// Only a request from Java code or from a tool starts these.
const REQUESTED: [&str; 5] =
    ["G1CollectFull", "GenCollectFull", "ParallelGCSystemGC", "SerialGCCollect", "ParallelGCCollect"];
const MARKING: [&str; 6] =
    ["G1PauseRemark", "G1PauseCleanup", "G1Concurrent", "CGC_Operation", "CMS_Initial_Mark", "CMS_Final_Remark"];

#[derive(Clone, Debug, PartialEq)]
enum Record {
    Heap { is_before: bool, full_so_far: u64, used: Option<u64> },
    Operation { name: String, cause: Option<String>, is_end: bool },
}

struct Operation<'a> {
    name: &'a str,
    cause: Option<&'a String>,
    start: f64,
    end: f64,
}

/// By the bits of their times, which sort as the times do.
#[derive(Default)]
pub struct History {
    records: BTreeMap<u64, Record>,
    /// What the VM's counters gave as the cause while a record was the newest.
    causes: BTreeMap<u64, String>,
}

pub fn follow(probe: &Probe<'_>) -> Result<Follower> {
    // Up to JDK 16, operations are among the general events.
    Follower::new(probe, |name, all| {
        name.starts_with("GC Heap") || name == if all.contains(&"VM Operations") { "VM Operations" } else { "Events" }
    })
}

impl History {
    /// `counters` were read after the events.
    pub fn add(&mut self, events: &[Event], counters: &PerfData) {
        let timed = events.iter().filter(|event| event.time.is_finite() && event.time > 0.0);
        self.records.extend(timed.filter_map(|event| Some((event.time.to_bits(), Record::parse(&event.text)?))));
        let mut causes = ["sun.gc.cause", "sun.gc.lastCause"].into_iter().filter_map(|name| counters.text(name));
        let of_collection = |record: &Record| match record {
            Record::Operation { name, .. } => is_concurrent(name),
            Record::Heap { .. } => true,
        };
        let newest = self.records.iter().rfind(|(_, record)| of_collection(record));
        if let Some(((time, _), cause)) = newest.zip(causes.find(|cause| !["", "No GC"].contains(cause))) {
            self.causes.entry(*time).or_insert_with(|| cause.to_owned());
        }
    }

    pub fn newest(&self) -> f64 {
        self.records.last_key_value().map_or(0.0, |(time, _)| f64::from_bits(*time))
    }

    fn operations(&self) -> Vec<Operation<'_>> {
        let (mut open, mut ended) = (Vec::<Operation<'_>>::new(), Vec::new());
        for (time, record) in &self.records {
            let (Record::Operation { name, cause, is_end }, time) = (record, f64::from_bits(*time)) else { continue };
            match open.iter().rposition(|it| it.name == name) {
                Some(at) if *is_end => ended.push(Operation { end: time, ..open.remove(at) }),
                _ if *is_end => {}
                _ => open.push(Operation { name, cause: cause.as_ref(), start: time, end: time }),
            }
        }
        ended.sort_by(|a, b| a.start.total_cmp(&b.start));
        ended
    }

    /// Those that have ended, in order, and the end and the milliseconds of each pause.
    pub fn collections(&self, collector: Collector, has_forgotten: bool) -> (Vec<Collection>, Vec<(f64, f64)>) {
        let (operations, mut collections) = (self.operations(), self.between_prints());
        let pause_of = |operation: &Operation<'_>| (operation.end, (operation.end - operation.start) * 1e3);
        if !collector.must_be_traced() {
            for collection in &mut collections {
                let last_begun = operations.partition_point(|it| it.start <= collection.time).checked_sub(1);
                let around = last_begun.and_then(|at| operations.get(at)).filter(|it| it.end >= collection.time);
                let requested = around.filter(|it| REQUESTED.contains(&it.name)).map(|_| EXPLICIT_REQUEST.to_owned());
                collection.cause = around.and_then(|it| it.cause.cloned()).or(collection.cause.take()).or(requested);
                collection.pause_ms = Some(collection.duration_ms);
            }
            // Some releases print the heap around these too.
            for operation in operations.iter().filter(|it| MARKING.contains(&it.name)) {
                let (pause_ms, within) = (Some(pause_of(operation).1), operation.start..=operation.end);
                match collections.iter_mut().find(|it| within.contains(&it.time)) {
                    Some(printed) => (printed.kind, printed.cause) = (CollectionKind::Marking, None),
                    None => collections
                        .push(Collection { pause_ms, ..bare(CollectionKind::Marking, operation.start, operation.end) }),
                }
            }
            collections.sort_by(|a, b| a.time.total_cmp(&b.time));
            let pauses = collections.iter().map(|it| (end(it), it.duration_ms)).collect();
            return (collections, pauses);
        }
        let operations: Vec<_> = operations.into_iter().filter(|it| is_concurrent(it.name)).collect();
        if !self.records.values().any(|record| matches!(record, Record::Heap { .. })) {
            collections = self.between_operations(&operations);
        }
        let young = if collector == Collector::GenerationalZ {
            CollectionKind::ConcurrentYoung
        } else {
            CollectionKind::Concurrent
        };
        // Where the ring of operations has lost a cycle's first pause, their sum is unknown.
        let oldest = self
            .records
            .iter()
            .find(|(_, it)| matches!(it, Record::Operation { .. }))
            .map_or(f64::MAX, |(time, _)| f64::from_bits(*time));
        collections.iter_mut().for_each(|cycle| {
            (cycle.kind, cycle.pause_ms) = (young, (cycle.time >= oldest || !has_forgotten).then_some(0.0))
        });
        for operation in &operations {
            // A young cycle can run within a whole one.
            let begun = collections.partition_point(|it| it.time <= operation.start);
            let Some(cycle) = collections.iter_mut().take(begun).rev().take(1000).find(|it| end(it) >= operation.start)
            else {
                continue;
            };
            cycle.pause_ms = cycle.pause_ms.map(|sum| sum + pause_of(operation).1);
            cycle.cause = operation.cause.cloned().or(cycle.cause.take());
            let kinds = [
                ("Full", CollectionKind::Full),
                ("Degenerated", CollectionKind::Degenerated),
                ("Old", CollectionKind::Concurrent),
            ];
            cycle.kind =
                kinds.iter().find(|(word, _)| operation.name.contains(word)).map_or(cycle.kind, |(_, kind)| *kind);
        }
        (collections, operations.iter().map(pause_of).collect())
    }

    fn cause_within(&self, start: f64, end: f64) -> Option<String> {
        self.causes.range(start.to_bits()..=end.max(start).to_bits()).next_back().map(|(_, cause)| cause.clone())
    }

    /// Each print after a collection belongs to the latest print before one.
    fn between_prints(&self) -> Vec<Collection> {
        let (mut open, mut collections, mut full_before) = (Vec::new(), Vec::new(), None);
        for (time, record) in &self.records {
            let (&Record::Heap { is_before, full_so_far, used }, time) = (record, f64::from_bits(*time)) else {
                continue;
            };
            if is_before {
                open.push((time, used, full_before.unwrap_or(full_so_far).min(full_so_far)));
            } else if let Some((start, heap_before, earlier)) = open.pop() {
                let kind = if full_so_far > earlier { CollectionKind::Full } else { CollectionKind::Young };
                collections.push(Collection {
                    cause: self.cause_within(start, time),
                    heap_before,
                    heap_after: used,
                    ..bare(kind, start, time)
                });
            }
            // Some collectors count a collection before they print the heap.
            full_before = (!is_before).then_some(full_so_far);
        }
        collections.sort_by(|a, b| a.time.total_cmp(&b.time));
        collections
    }

    /// Shenandoah up to JDK 21 prints no heap. Its cycles are then the runs of pauses that begin with the first of marking.
    fn between_operations(&self, operations: &[Operation<'_>]) -> Vec<Collection> {
        let begins = |operation: &Operation<'_>| ["Init Mark", "Full"].iter().any(|word| operation.name.contains(word));
        let cycles = operations.chunk_by(|_, next| !begins(next)).filter_map(|pauses| {
            let (start, end) = (pauses.first()?.start, pauses.last()?.end);
            Some(Collection { cause: self.cause_within(start, end), ..bare(CollectionKind::Concurrent, start, end) })
        });
        cycles.collect()
    }
}

pub fn end(collection: &Collection) -> f64 {
    collection.time + collection.duration_ms / 1e3
}

fn bare(kind: CollectionKind, start: f64, end: f64) -> Collection {
    let duration_ms = (end - start) * 1e3;
    Collection {
        time: start,
        kind,
        cause: None,
        pause_ms: None,
        duration_ms,
        heap_before: None,
        heap_after: None,
        watched: false,
    }
}

fn is_concurrent(operation: &str) -> bool {
    ["ZMark", "ZRelocate", "XMark", "XRelocate", "ZOperation", "Shenandoah"]
        .iter()
        .any(|start| operation.starts_with(start))
}

impl Record {
    fn parse(text: &str) -> Option<Self> {
        if let Some((_, operation)) = text.strip_prefix("Executing ").and_then(|rest| rest.split_once("VM operation: "))
        {
            let (is_end, operation) = operation.strip_suffix(" done").map_or((false, operation), |rest| (true, rest));
            let (name, cause) =
                operation.split_once(" (").map_or((operation, None), |(name, cause)| (name, cause.strip_suffix(')')));
            return Some(Self::Operation { name: name.to_owned(), cause: cause.map(str::to_owned), is_end });
        }
        let (title, body) = text.split_once('\n')?;
        let full_so_far = title.split_once("(full ")?.1.split(')').next()?.parse().ok()?;
        let of_heap = body
            .lines()
            .filter(|line| !["Metaspace", "class space"].iter().any(|it| line.trim_start().starts_with(it)));
        let used = of_heap.filter_map(bytes_used).reduce(u64::saturating_add);
        Some(Self::Heap { is_before: title.to_lowercase().contains("before"), full_so_far, used })
    }
}

/// From `used 123K`, or Shenandoah's `123K used`. A space within a generation has only a percentage.
fn bytes_used(line: &str) -> Option<u64> {
    let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let at = words.iter().position(|word| *word == "used")?;
    let size = |word: &&str| {
        let (digits, unit) = word.split_at_checked(word.len().checked_sub(1)?)?;
        digits.parse::<u64>().ok()?.checked_mul(1 << (10 * "BKMG".find(unit)?))
    };
    words.get(at + 1).and_then(size).or_else(|| words.get(at.checked_sub(1)?).and_then(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collections(collector: Collector, records: &[(f64, &str)]) -> Vec<Collection> {
        let event =
            |(time, text): &(f64, &str)| Event { log: "".into(), time: *time, thread: None, text: text.to_string() };
        let mut history = History::default();
        history.add(&Vec::from_iter(records.iter().map(event)), &PerfData::default());
        history.collections(collector, true).0
    }

    #[test]
    fn a_young_cycle_within_a_whole_one_keeps_its_own_pauses() {
        let (before, after) = (
            "{heap Before GC invocations=1 (full 1):\n ZHeap used 8M,",
            "{heap After GC invocations=1 (full 1):\n ZHeap used 2M,",
        );
        let (old, young) = (
            "Executing safepoint VM operation: ZMarkEndOld (Proactive)",
            "Executing safepoint VM operation: ZMarkEndYoung (Timer)",
        );
        let (old_done, young_done) = (format!("{old} done"), format!("{young} done"));
        let records = [
            (0.5, &*young_done),
            (1.0, before),
            (2.0, before),
            (2.25, young),
            (2.5, &young_done),
            (3.0, after),
            (4.0, old),
            (4.5, &old_done),
            (5.0, after),
        ];
        let found = collections(Collector::GenerationalZ, &records);
        let found = found
            .iter()
            .map(|it| (it.kind, it.cause.as_deref().unwrap(), it.pause_ms.unwrap(), it.heap_after.unwrap()));
        let expected = [
            (CollectionKind::Concurrent, "Proactive", 500.0, 2 << 20),
            (CollectionKind::ConcurrentYoung, "Timer", 250.0, 2 << 20),
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn generations_add_up_and_nothing_else_counts() {
        let text = "{Heap before GC invocations=2 (full 0):\n Young total 9K, used 5K [0x1]\n  eden space 4K, 100% used [0x1]\n \
            Old total 9K, used 2K [0x2]\n Metaspace used 7K, capacity 9K\n  class space used 1K, capacity 9K";
        assert_eq!(Record::parse(text), Some(Record::Heap { is_before: true, full_so_far: 0, used: Some(7 << 10) }));
        assert_eq!(bytes_used("  128M max, 128M soft max, 37M committed, 11M used"), Some(11 << 20));
    }
}
