//! Samples a JVM from its first instruction. What is taken before its tables can be read is named once they can.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::HotSpotCode;
use crate::process::arch::Registers;
use crate::process::sampling::{PerfSampler, Sample};
use crate::process::{Live, Target, Tid};
use crate::profiler::phases::{self, UNKNOWN};
use crate::profiler::{self, Code, Named, Namer, SampleCounts};
use crate::report::{SampledFrame, SampledKind, Sampler, Samples};
use crate::sources::hotspot::{Probe, Vm};
use crate::{Budget, Error, Reading, Result, SampleOptions};

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
/// Samples that wait for their names, of up to 60 KiB each.
const MOST_UNNAMED: usize = 2048;
/// A JVM's memory is gone when it exits, so its last moments have no names.
const MOST_UNKNOWN_PERCENT: u64 = 20;

struct Kept {
    pid: i32,
    tid: Tid,
    registers: Registers,
    stack: Vec<u8>,
}

fn open(pid: i32) -> Option<Vm> {
    Vm::open(Target::Live(Live::open(pid).ok()?)).ok()
}

fn no_jvm() -> Error {
    Error::Access("the command started no HotSpot JVM, or one that ended before it could be read".to_owned())
}

pub fn follow(
    launch: impl FnOnce() -> Result<i32>,
    is_done: &dyn Fn() -> bool,
    options: &SampleOptions,
    budget: &Budget,
) -> Result<Reading<Samples>> {
    let period = Duration::from_secs(1) / options.frequency;
    let perf = (options.sampler != Some(Sampler::Ptrace)).then(|| PerfSampler::start(None, period));
    let mut reading = match perf {
        Some(Ok(perf)) => launch().and_then(|_| with_perf(perf, is_done, options, budget))?,
        Some(Err(refusal)) if options.sampler.is_some() => return Err(Error::Access(refusal.to_string())),
        _ => once_readable(launch()?, is_done, options, budget)?,
    };
    reading.report.phases = Some(phases::split(&reading.report.stacks));
    Ok(reading)
}

fn once_readable(
    pid: i32,
    is_done: &dyn Fn() -> bool,
    options: &SampleOptions,
    budget: &Budget,
) -> Result<Reading<Samples>> {
    let start = Instant::now();
    let vm = loop {
        match open(pid) {
            Some(vm) => break vm,
            None if is_done() || start.elapsed() > options.duration => return Err(no_jvm()),
            None => budget.check().map(|()| std::thread::sleep(BETWEEN_LOOKS))?,
        }
    };
    let (probe, live) = (Probe::new(&vm, budget), vm.target.live().ok_or(Error::Exited)?);
    let mut code = HotSpotCode::new(&probe, options.syntax);
    let missed = start.elapsed().as_millis();
    probe.warn("sampling", format_args!("without perf events, the first {missed} ms have no samples"));
    let mut samples = profiler::run_until(live, &mut code, options, budget, Some(is_done))?;
    code.attach_listings(&mut samples);
    Ok(vm.target.reading(&probe.account, samples))
}

fn with_perf(
    mut perf: PerfSampler<'_>,
    is_done: &dyn Fn() -> bool,
    options: &SampleOptions,
    budget: &Budget,
) -> Result<Reading<Samples>> {
    let (start, (sender, receiver), mut dropped) = (Instant::now(), mpsc::sync_channel(MOST_UNNAMED), 0);
    // Opening the JVM takes longer than the kernel's ring lasts, so names are found on a thread of their own.
    let (duration_seconds, mut reading) = std::thread::scope(|scope| {
        let naming = scope.spawn(move || name_all(&receiver, options, budget));
        let mut is_last = false;
        while !is_last {
            std::thread::sleep(BETWEEN_LOOKS);
            is_last = is_done() || start.elapsed() >= options.duration || budget.is_cancelled() || naming.is_finished();
            perf.drain(|&Sample { pid, tid, registers, stack, .. }| {
                dropped += u64::from(sender.try_send(Kept { pid, tid, registers, stack: stack.to_vec() }).is_err());
                Ok(())
            })?;
        }
        drop(sender);
        let seconds = start.elapsed().as_secs_f64();
        naming.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|reading| (seconds, reading))
    })?;
    let lost = perf.lost + dropped;
    reading
        .warnings
        .extend((lost > 0).then(|| format!("{lost} samples were lost because rsa fell behind; lower the frequency")));
    Ok(reading.map(|samples| Samples {
        duration_seconds,
        frequency: options.frequency,
        omits_kernel_time: !perf.sees_kernel,
        ..samples
    }))
}

/// A script may start other programs first. The first JVM that can be read is followed.
fn await_jvm(samples: &Receiver<Kept>, early: &mut Vec<Kept>) -> Result<Vm> {
    loop {
        early.drain(..early.len().saturating_sub(MOST_UNNAMED));
        let before = early.len();
        early.push(samples.recv().map_err(|_| no_jvm())?);
        early.extend(samples.try_iter());
        if let Some(vm) = BTreeSet::from_iter(early.iter().skip(before).map(|it| it.pid)).into_iter().find_map(open) {
            return Ok(vm);
        }
    }
}

fn name_all(samples: &Receiver<Kept>, options: &SampleOptions, budget: &Budget) -> Result<Reading<Samples>> {
    let mut batch = Vec::new();
    let vm = await_jvm(samples, &mut batch)?;
    let (probe, live) = (Probe::new(&vm, budget), vm.target.live().ok_or(Error::Exited)?);
    let (mut code, mut counts) = (HotSpotCode::new(&probe, options.syntax), SampleCounts::default());
    let (threads, mut unknown) = (options.threads(), 0);
    while !batch.is_empty() {
        code.refresh();
        for Kept { pid, tid, registers, stack } in batch.drain(..).filter(|it| it.pid == live.pid()) {
            let named = code.name(&Sample { pid, tid, registers, stack: &stack, weight: 1 });
            let named = named.ok().filter(|it| it.is_complete || live.is_alive()).unwrap_or_else(|| {
                unknown += 1;
                let frames = vec![SampledFrame::other(UNKNOWN.into(), SampledKind::Unknown)];
                let code = Code::native("unknown".into(), None);
                Named { thread: UNKNOWN.into(), code, frames, is_complete: true, places: Vec::new() }
            });
            if threads.matches(&named.thread) {
                counts.add(named, registers.pc, 1);
            }
        }
        budget.check()?;
        batch.extend(samples.recv().into_iter().chain(samples.try_iter()));
    }
    let mut report = counts.finish();
    code.attach_listings(&mut report);
    if unknown * 100 > report.samples * MOST_UNKNOWN_PERCENT {
        probe.warn("sampling", format_args!("the JVM ended before {unknown} of its samples could be named"));
    }
    Ok(vm.target.reading(&probe.account, report))
}
