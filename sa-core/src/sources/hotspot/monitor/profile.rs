//! A profile with no end, in entries of a few seconds. One run of the sampler lasts throughout: a thread that uses
//! little would never reach its period in a short one.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use super::{Monitor, Outbox};
use crate::base::account::Account;
use crate::base::budget::lock;
use crate::model::recording::{Sampled, StackSample};
use crate::process::sampling::{PerfSampler, Sample};
use crate::profiler::{self, Named, Namer};
use crate::report::{Sampler, Syntax};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::samples::HotSpotCode;
use crate::{Error, Result, SampleOptions};

/// Samples a second, of a JVM that keeps every CPU busy.
const USUAL_RATE: u32 = 10;
const RATE_WHILE_WATCHED: u32 = 80;
const INTERVALS_PER_ENTRY: u32 = 5;
const LONGEST_ENTRY: Duration = Duration::from_secs(30);
const NAMES_LAST: Duration = Duration::from_secs(30);

/// Threads are renamed, and their ids are used again.
struct Forgetful<'a, 'vm>(HotSpotCode<'a, 'vm>, Instant);

impl Namer for Forgetful<'_, '_> {
    fn refresh(&mut self) {
        self.0.refresh();
        if self.1.elapsed() > NAMES_LAST {
            self.0.start_afresh();
            self.1 = Instant::now();
        }
    }

    fn name(&mut self, sample: &Sample<'_>) -> Result<Named> {
        self.0.name(sample)
    }

    fn account(&self) -> &Account {
        self.0.account()
    }
}

pub fn sample(monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let cpus = std::thread::available_parallelism().map_or(1, |cpus| cpus.get() as u32);
    let rate = if monitor.options.is_watched { RATE_WHILE_WATCHED } else { USUAL_RATE };
    let frequency = monitor.options.frequency.unwrap_or((rate / cpus.max(2)).max(1));
    if frequency == 0 {
        return Ok(());
    }
    match with(Sampler::Perf, frequency, monitor, outbox) {
        Err(Error::Access(_)) if monitor.may_stop_a_thread() => with(Sampler::Ptrace, frequency, monitor, outbox),
        outcome => outcome,
    }
}

fn with(sampler: Sampler, frequency: u32, monitor: &Monitor<'_>, outbox: &Outbox) -> Result<()> {
    let options = SampleOptions { duration: Duration::MAX, frequency, sampler: Some(sampler), ..Default::default() };
    options.check()?;
    let omits_kernel_time =
        sampler == Sampler::Perf && PerfSampler::start(None, Duration::from_secs(1)).is_ok_and(|it| !it.sees_kernel);
    let budget = &monitor.stacks.clone().with_max_pause(Duration::MAX).for_one_reading();
    let probe = Probe::new(monitor.vm, budget);
    let mut namer = Forgetful(HotSpotCode::new(&probe, Syntax::Intel), Instant::now());
    namer.0.start_afresh();
    let (samples, sent_at) = (RefCell::new(Vec::new()), Cell::new(Instant::now()));
    let send = || {
        sent_at.set(Instant::now());
        outbox.send(Sampled { frequency, sampler, omits_kernel_time, samples: samples.take() }, Vec::new());
    };
    let intervals = if monitor.options.is_watched { 1 } else { INTERVALS_PER_ENTRY };
    let send_if_due = || {
        (sent_at.get().elapsed() >= LONGEST_ENTRY.min(monitor.options.interval * intervals)).then(send);
        false
    };
    let keep = &mut |Named { thread, code, frames, is_complete, .. }, sample: &Sample<'_>| {
        let (time, weight) = (monitor.clock.now_ms(), sample.weight as u32);
        samples.borrow_mut().push(StackSample { time, weight, thread, module: code.module, is_complete, frames });
    };
    let outcome = profiler::stream(monitor.live, &mut namer, &options, budget, Some(&send_if_due), keep);
    lock(&monitor.latest).pause_ms += probe.account.paused().as_secs_f64() * 1e3;
    if !matches!(outcome, Err(Error::Access(_))) {
        send();
    }
    outcome.map(drop)
}
