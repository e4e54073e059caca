//! `EventLog`: the rings of recent events that a crash log prints (`utilities/events.hpp`). No table describes them.
//!
//! A log embeds a mutex whose size varies by release and by C library, so its fields are found by their shape. What
//! proves one is that each record points at its own text.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::cursor::c_text;
use crate::report::{Event, Events};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const NEXT_LOG: u64 = 8;
const MAX_LOGS: usize = 64;
const MAX_RECORDS: u32 = 1 << 20;
const NAME_OFFSETS: std::ops::Range<u64> = 64..256;
const LONGEST_RECORD: u64 = 4096;
/// A record is a time, a thread, a pointer to its text, and the text.
const THREAD: u64 = 8;
const TEXT_POINTER: u64 = 16;
const TEXT: u64 = 24;

struct Log {
    addr: Addr,
    name: Arc<str>,
    /// Where its capacity is, which the next index and the count follow.
    capacity_at: Addr,
    records: Addr,
    stride: u64,
}

pub fn read(probe: &Probe<'_>) -> Result<Events> {
    let mut events = Vec::new();
    for log in logs(probe)?.iter() {
        events.extend(probe.row("event log", &log.name, || log.events(probe))?.unwrap_or_default());
    }
    events.sort_by(|a, b| a.time.total_cmp(&b.time));
    Ok(Events { events })
}

/// Reads the logs whose names `is_wanted` takes, again and again.
pub struct Follower {
    logs: Arc<Vec<Log>>,
    /// For each that is wanted: its place in `logs`, where it wrote next at the last look, and the time of its newest record.
    seen: Vec<(usize, u32, Option<f64>)>,
    /// Whether a ring has gone round between two looks.
    pub has_missed: bool,
    /// Whether one had gone round at the first.
    pub has_forgotten: bool,
}

impl Follower {
    pub fn new(probe: &Probe<'_>, is_wanted: impl Fn(&str, &[&str]) -> bool) -> Result<Self> {
        let logs = logs(probe)?;
        let names: Vec<_> = logs.iter().map(|log| &*log.name).collect();
        let seen = names
            .iter()
            .enumerate()
            .filter(|(_, name)| is_wanted(name, &names))
            .map(|(at, _)| (at, u32::MAX, None))
            .collect();
        Ok(Self { logs, seen, has_missed: false, has_forgotten: false })
    }

    /// All the records of each log that has grown, or with `is_last` of every one: the newest may have been half written.
    pub fn look(&mut self, probe: &Probe<'_>, is_last: bool) -> Result<Vec<Event>> {
        let mut all = Vec::new();
        for (index, cursor, newest) in &mut self.seen {
            let Some(log) = self.logs.get(*index) else { continue };
            let next = probe.u32(log.capacity_at.plus(4))?;
            if std::mem::replace(cursor, next) != next || is_last {
                let events = probe.reread(|| log.events(probe))?;
                let (oldest, latest) = (
                    events.iter().map(|it| it.time).reduce(f64::min),
                    events.iter().map(|it| it.time).reduce(f64::max),
                );
                self.has_forgotten |= newest.is_none() && events.len() as u32 == probe.u32(log.capacity_at)?;
                self.has_missed |= newest.is_some() && oldest > *newest;
                *newest = latest.or(*newest);
                all.extend(events);
            }
        }
        Ok(all)
    }
}

fn logs(probe: &Probe<'_>) -> Result<Arc<Vec<Log>>> {
    probe.vm.constant(|| {
        if !probe.is_flag_on("LogEvents")? {
            return Ok(Vec::new());
        }
        let head = probe.local_symbol("_ZN6Events5_logsE").ok().map(|head| probe.pointer(head)).transpose()?;
        let mut pending = head.map_or_else(|| pointers_in_library(probe), |head| Ok(vec![head]))?;
        let (mut seen, mut logs) = (FxHashSet::default(), Vec::new());
        while let Some(addr) = pending.pop().filter(|_| logs.len() < MAX_LOGS) {
            probe.budget.check()?;
            if let Some(log) = seen.insert(addr).then(|| Log::at(probe, addr)).flatten() {
                pending.push(probe.pointer(log.addr.plus(NEXT_LOG))?);
                logs.push(log);
            }
        }
        // Whatever lies just before a log can pass for it.
        logs.sort_by_key(|log| (log.records, std::cmp::Reverse(log.addr)));
        logs.dedup_by_key(|log| log.records);
        if logs.is_empty() {
            return Err(Error::Unsupported("this JVM's event logs have a shape that rsa does not know".into()));
        }
        // Each log leads to another, up to the last.
        let mut links = logs.iter().map(|log| probe.pointer(log.addr.plus(NEXT_LOG))).collect::<Result<Vec<_>>>()?;
        links.retain(|link| !logs.iter().any(|log| log.addr == *link));
        if links != [Addr::NULL] {
            probe.account.doubt(format!(
                "event logs are missing: {}",
                Error::corrupt("a log", links.first().copied().unwrap_or_default())
            ));
        }
        Ok(logs)
    })
}

/// Every pointer to the C heap among libjvm.so's variables. Some lead to logs.
fn pointers_in_library(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    const LARGEST_SEGMENT: u64 = 4 << 20;
    let module = &probe.vm.libjvm.module;
    let mut pointers = Vec::new();
    // The variables without a first value are in the anonymous mapping that follows the file's.
    for mapping in probe.target().mappings()? {
        if mapping.is_writable && (module.base..=module.end).contains(&mapping.start) {
            let length = mapping.end.since(mapping.start).min(LARGEST_SEGMENT);
            pointers.extend(probe.pointers(mapping.start, length / 8).unwrap_or_default());
        }
    }
    pointers.retain(|it| it.0 % 8 == 0 && (1 << 16..1 << 56).contains(&it.0) && !is_in_library(probe, *it));
    Ok(pointers)
}

fn is_in_library(probe: &Probe<'_>, addr: Addr) -> bool {
    (probe.vm.libjvm.module.base..probe.vm.libjvm.module.end).contains(&addr)
}

impl Log {
    fn at(probe: &Probe<'_>, addr: Addr) -> Option<Self> {
        let into_library = |at| probe.pointer(at).ok().filter(|target| is_in_library(probe, *target));
        into_library(addr)?;
        NAME_OFFSETS.step_by(8).find_map(|offset| {
            let name = into_library(addr.plus(offset))?;
            // From JDK 14 on, a short name for jcmd follows.
            let capacity_at = addr.plus(offset + if into_library(addr.plus(offset + 8)).is_some() { 16 } else { 8 });
            let capacity = probe.u32(capacity_at).ok().filter(|capacity| (1..=MAX_RECORDS).contains(capacity))?;
            let records = probe.pointer(capacity_at.plus(16)).ok()?;
            let is_record = |at: Addr| probe.pointer(at.plus(TEXT_POINTER)).is_ok_and(|text| text == at.plus(TEXT));
            if !is_record(records) {
                return None;
            }
            let stride = match capacity {
                1 => LONGEST_RECORD,
                _ => (TEXT..LONGEST_RECORD).step_by(8).find(|stride| is_record(records.plus(*stride)))?,
            };
            Some(Self { addr, name: probe.c_string(name).ok()?.into(), capacity_at, records, stride })
        })
    }

    fn events(&self, probe: &Probe<'_>) -> Result<Vec<Event>> {
        let word = |index: u64| probe.u32(self.capacity_at.index(index, 4));
        let (capacity, next, count) = (word(0)?, word(1)?, word(2)?);
        if capacity > MAX_RECORDS
            || next >= capacity
            || count > capacity
            || count < capacity && next.abs_diff(count) > 1
        {
            return Err(Error::corrupt("an event log", self.addr));
        }
        let read = |age: u32| {
            let record = self.records.index(((next + capacity - age) % capacity).into(), self.stride);
            let text = probe.bytes(record.plus(TEXT), self.stride - TEXT)?;
            Ok(Event {
                log: self.name.clone(),
                time: f64::from_bits(probe.u64(record)?),
                thread: probe.pointer(record.plus(THREAD))?.non_null(),
                text: c_text(&text).trim().to_owned(),
            })
        };
        (1..=count).rev().map(read).collect()
    }
}
