//! The readings that cost too much for every tick. Their allowances add up to about 1% of a CPU.

use std::mem::take;
use std::time::Instant;

use super::pace::Pace;
use super::{Monitor, Outbox};
use crate::Result;
use crate::analysis::doctor;
use crate::analysis::heap::histogram;
use crate::analysis::threads::pools;
use crate::base::budget::lock;
use crate::model::Scope;
use crate::model::recording::Report;
use crate::report::{Heap, Pools};
use crate::sources::hotspot::collectors::survey::Collector;
use crate::sources::hotspot::evidence::Examination;
use crate::sources::hotspot::{Probe, flags, info};

/// Threads, pools and memory, and the diagnosis.
pub fn examine(monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let mut exam = Examination::new(monitor.vm, &monitor.stacks);
    exam.evidence.is_early = true;
    let diagnosis = Pace::new(if monitor.options.is_watched { 1..=10 } else { 5..=30 }, 4.0);
    let (mut diagnosis, mut memory, mut loads) = (diagnosis, Pace::new(1..=30, 2.0), Pace::new(1..=30, 1.5));
    let (mut memory_warnings, mut dumped_at) = (Vec::new(), Instant::now());
    loop {
        memory.if_due(monitor, || {
            exam.memory()?;
            memory_warnings = take(&mut exam.warnings);
            lock(&monitor.latest).memory.clone_from(&exam.evidence.memory);
            Ok(())
        })?;
        diagnosis.if_due(monitor, || {
            exam.evidence.memory.iter().for_each(|it| outbox.send(it.clone(), memory_warnings.clone()));
            record_threads(&mut exam, &mut dumped_at, monitor, outbox)?;
            diagnose(&mut exam, monitor, outbox)
        })?;
        loads.if_due(monitor, || {
            let read = |dump| monitor.vm.read(&monitor.budget, |probe| pools::read(probe, dump)).ok();
            let pools = exam.evidence.threads.as_ref().and_then(read).map(|it| it.report.pools);
            lock(&monitor.latest).pools = pools;
            Ok(())
        })?;
        Pace::await_any([&diagnosis, &memory, &loads], monitor)?;
    }
}

fn record_threads(
    exam: &mut Examination<'_>,
    dumped_at: &mut Instant,
    monitor: &Monitor<'_>,
    outbox: &Outbox,
) -> Result<()> {
    let earlier = exam.evidence.threads.take();
    exam.threads(!monitor.may_stop_a_thread())?;
    lock(&monitor.latest).pause_ms += exam.pause_ms.take().unwrap_or(0.0);
    let elapsed = std::mem::replace(dumped_at, Instant::now()).elapsed();
    if let Some(dump) = &mut exam.evidence.threads {
        earlier.iter().for_each(|earlier| dump.compare_with(earlier, elapsed));
        outbox.send(dump.clone(), exam.warnings.clone());
    }
    if let Some(backlog) = &exam.evidence.backlog {
        let pools = Pools { pools: backlog.pools.clone() };
        let warnings = exam.warnings.iter().cloned().chain(pools::unread(&pools)).collect();
        outbox.send(pools, warnings);
    }
    Ok(())
}

fn diagnose(exam: &mut Examination<'_>, monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let of_threads = take(&mut exam.warnings);
    exam.totals()?;
    let (it, warnings) = (&mut exam.evidence, take(&mut exam.warnings));
    if let Some(new) = lock(&monitor.latest).metadata.take() {
        (it.loaders, it.jit, it.sites, it.costs, it.is_early) = (new.loaders, new.jit, new.sites, new.costs, false);
    }
    it.heap.iter().for_each(|heap| outbox.send(Heap { regions: Vec::new(), ..heap.clone() }, warnings.clone()));
    it.queues.iter().for_each(|queues| outbox.send(queues.clone(), warnings.clone()));
    outbox.send(doctor::diagnose(it), [of_threads, warnings].concat());
    Ok(())
}

/// What takes a walk of every method or object, and what seldom changes.
pub fn take_stock(monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let is_watched = monitor.options.is_watched;
    let (mut lasting, mut census) = (Pace::new(300..=300, 1.0), Pace::new(60..=3600, 1.0));
    let mut metadata = Pace::new(if is_watched { 10..=120 } else { 30..=600 }, 1.5);
    loop {
        lasting.if_due(monitor, || {
            record(monitor, outbox, info::read)?;
            record(monitor, outbox, flags::all)
        })?;
        metadata.if_due(monitor, || {
            let mut exam = Examination::new(monitor.vm, &monitor.budget);
            let before = (Instant::now(), monitor.live.total_cpu_time());
            exam.metadata()?;
            exam.evidence.jit.iter().for_each(|jit| outbox.send(jit.clone(), exam.warnings.clone()));
            exam.costs(monitor.live, before)?;
            lock(&monitor.latest).metadata = Some(exam.evidence);
            Ok(())
        })?;
        census.if_due(monitor, || if is_watched { Ok(()) } else { record_histogram(monitor, outbox) })?;
        Pace::await_any([&lasting, &metadata, &census], monitor)?;
    }
}

/// One that fails is tried again in its turn.
fn record<T: Into<Report>>(monitor: &Monitor<'_>, outbox: &Outbox, read: fn(&Probe<'_>) -> Result<T>) -> Result<()> {
    monitor.vm.read(&monitor.budget, read).into_iter().for_each(|it| outbox.send(it.report, it.warnings));
    monitor.budget.check()
}

/// Only where it needs no stop, and only if no collection has spoilt it.
fn record_histogram(monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let read = |probe: &Probe<'_>| match Collector::of(probe)?.must_be_traced() {
        true => Ok(None),
        false => probe.if_whole(|| histogram::read(probe, Scope::new(false))),
    };
    let histogram = monitor.vm.read(&monitor.budget, read).ok().and_then(|reading| reading.report);
    histogram.into_iter().for_each(|histogram| outbox.send(histogram, Vec::new()));
    monitor.budget.take_notices();
    monitor.budget.check()
}
