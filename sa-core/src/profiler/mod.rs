//! The sampling profiler. Samples are named as they arrive, so code that is replaced later is still attributed rightly.

pub mod allocation;
mod counts;
mod native;
pub mod phases;
pub mod saved;
pub mod waiting;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::counts::SampleCounts;
pub use self::native::NativeCode;
use crate::base::account::Account;
use crate::base::pattern::Pattern;
use crate::process::Live;
use crate::process::PauseLimit;
use crate::process::sampling::{CpuClocks, PerfSampler, Sample, copy_stack};
use crate::report::{SampledEvent, SampledFrame, Sampler, Samples, Syntax};
use crate::{Budget, Error, Result};

/// The kernel's ring holds at least eight samples for each CPU.
const PERIODS_PER_DRAIN: u32 = 3;
const LONGEST_SLEEP: Duration = Duration::from_millis(50);
const HIGHEST_FREQUENCY: u32 = 10_000;

/// How to sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SampleOptions {
    /// What to sample. The default is CPU time.
    pub event: SampledEvent,
    /// How long to watch. The default is 5 s.
    pub duration: Duration,
    /// Samples for each second of CPU time, from 1 to 10,000. The default is 100.
    pub frequency: u32,
    /// By default perf events where they are allowed, and ptrace where not.
    pub sampler: Option<Sampler>,
    /// Only the threads whose name matches; it may hold `*`.
    pub thread: Option<String>,
    /// For wall-clock time: also count the threads that only wait for work.
    pub idle: bool,
    /// How the instructions of hot regions are written.
    pub syntax: Syntax,
}

impl Default for SampleOptions {
    fn default() -> Self {
        Self {
            event: SampledEvent::Cpu,
            duration: Duration::from_secs(5),
            frequency: 100,
            sampler: None,
            thread: None,
            idle: false,
            syntax: Syntax::Intel,
        }
    }
}

impl SampleOptions {
    pub(crate) fn check(&self) -> Result<()> {
        let is_valid = (1..=HIGHEST_FREQUENCY).contains(&self.frequency);
        is_valid.then_some(()).ok_or_else(|| {
            Error::Unsupported(format!("the frequency must be from 1 to {HIGHEST_FREQUENCY} samples a second"))
        })
    }

    pub(crate) fn threads(&self) -> Pattern {
        Pattern::new(self.thread.as_deref().unwrap_or("*"))
    }
}

/// A piece of machine code, as it was when it was sampled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code {
    pub name: Arc<str>,
    pub module: Arc<str>,
    pub compile_id: Option<u32>,
    pub is_generated: bool,
    pub is_osr: bool,
}

/// A Java method and a bytecode of it; -1 for its entry and exit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub method: Arc<str>,
    pub descriptor: Arc<str>,
    pub bci: i32,
}

/// What a sample was doing.
pub struct Named {
    pub thread: Arc<str>,
    pub code: Code,
    /// Innermost first, and never empty.
    pub frames: Vec<SampledFrame>,
    pub is_complete: bool,
    /// Where in its Java method the sampled code was, and where in each that this is inlined into; innermost first.
    pub places: Vec<Place>,
}

/// What the profiler needs of a kind of VM.
pub trait Namer {
    /// Called before each batch of samples: what was read for the last may be out of date.
    fn refresh(&mut self);
    fn name(&mut self, sample: &Sample<'_>) -> Result<Named>;
    fn account(&self) -> &Account;
}

pub fn run(live: &Live, namer: &mut dyn Namer, options: &SampleOptions, budget: &Budget) -> Result<Samples> {
    run_until(live, namer, options, budget, None)
}

/// With `is_done`, the JVM's exit is the expected end, and no warning.
pub fn run_until(
    live: &Live,
    namer: &mut dyn Namer,
    options: &SampleOptions,
    budget: &Budget,
    is_done: Option<&dyn Fn() -> bool>,
) -> Result<Samples> {
    let mut counts = SampleCounts::default();
    let sink = &mut |named, sample: &Sample<'_>| counts.add(named, sample.registers.pc, sample.weight);
    let Manner { sampler, perf_refusal, omits_kernel_time, duration_seconds } =
        stream(live, namer, options, budget, is_done, sink)?;
    let frequency = options.frequency;
    Ok(Samples { duration_seconds, frequency, sampler, perf_refusal, omits_kernel_time, ..counts.finish() })
}

/// How samples were taken.
pub struct Manner {
    sampler: Sampler,
    perf_refusal: Option<String>,
    omits_kernel_time: bool,
    duration_seconds: f64,
}

/// Hands each sample to `sink` as soon as it is named.
pub fn stream(
    live: &Live,
    namer: &mut dyn Namer,
    options: &SampleOptions,
    budget: &Budget,
    is_done: Option<&dyn Fn() -> bool>,
    sink: &mut dyn FnMut(Named, &Sample<'_>),
) -> Result<Manner> {
    // Its pid may by now be another's.
    if !live.is_alive() {
        return Err(Error::Exited);
    }
    let period = Duration::from_secs(1) / options.frequency;
    let perf = (options.sampler != Some(Sampler::Ptrace))
        .then(|| PerfSampler::start(Some(live), period).map_err(|it| it.to_string()));
    let omits_kernel_time = matches!(&perf, Some(Ok(perf)) if !perf.sees_kernel);
    let cpu_before = cpu_ticks(live);
    let mut run = Run {
        live,
        namer,
        budget,
        period,
        duration: options.duration,
        start: Instant::now(),
        sink,
        threads: options.threads(),
        is_done,
    };
    budget.begin("Sampling", options.duration.as_millis() as u64);
    let (sampler, perf_refusal, outcome) = match perf {
        Some(Ok(perf)) => (Sampler::Perf, None, run.with_perf(perf)),
        Some(Err(refusal)) if options.sampler.is_some() => return Err(Error::Access(refusal)),
        refused => (Sampler::Ptrace, refused.and_then(Result::err), run.with_ptrace()),
    };
    match outcome {
        Err(Error::Exited) if is_done.is_some() => {}
        Err(error @ (Error::PauseExpired | Error::Exited)) => run.warn(format!("sampling ended early: {error}")),
        outcome => outcome?,
    }
    if omits_kernel_time && let Some(percent) = kernel_percent(cpu_before, cpu_ticks(live)) {
        run.warn(format!(
            "the JVM spent {percent}% of its CPU time in the kernel, and that is left out: sampling it needs \
             CAP_PERFMON, kernel.perf_event_paranoid of 1 or less, or --sampler ptrace"
        ));
    }
    Ok(Manner { sampler, perf_refusal, omits_kernel_time, duration_seconds: run.start.elapsed().as_secs_f64() })
}

/// The time that a process has run its own code, and the kernel's.
fn cpu_ticks(live: &Live) -> Option<(u64, u64)> {
    live.process().stat().ok().map(|stat| (stat.utime, stat.stime))
}

/// The kernel's share of the time in between, if it is large enough to mislead.
fn kernel_percent(before: Option<(u64, u64)>, after: Option<(u64, u64)>) -> Option<u64> {
    const LEAST_TICKS: u64 = 5;
    const LEAST_PERCENT: u64 = 10;
    let (own, kernel) = (after?.0.saturating_sub(before?.0), after?.1.saturating_sub(before?.1));
    (kernel >= LEAST_TICKS).then(|| 100 * kernel / (own + kernel)).filter(|percent| *percent >= LEAST_PERCENT)
}

struct Run<'a> {
    live: &'a Live,
    namer: &'a mut dyn Namer,
    budget: &'a Budget,
    period: Duration,
    duration: Duration,
    start: Instant,
    sink: &'a mut dyn FnMut(Named, &Sample<'_>),
    threads: Pattern,
    is_done: Option<&'a dyn Fn() -> bool>,
}

impl Run<'_> {
    /// Sleeps, and tells whether sampling goes on.
    fn wait(&mut self, interval: Duration) -> Result<bool> {
        let before = self.start.elapsed();
        std::thread::sleep(interval.min(LONGEST_SLEEP).min(self.duration.saturating_sub(before)));
        self.budget.reach(self.start.elapsed().as_millis() as u64)?;
        if !self.live.is_alive() {
            return Err(Error::Exited);
        }
        self.namer.refresh();
        Ok(before < self.duration && !self.is_done.is_some_and(|is_done| is_done()))
    }

    fn warn(&self, message: String) {
        self.namer.account().warn("sampling", message);
    }

    fn record(&mut self, sample: &Sample<'_>) -> Result<()> {
        let named = self.namer.name(sample)?;
        // Its names may be missing only because the process has just ended.
        if !named.is_complete && !self.live.is_alive() {
            return Err(Error::Exited);
        }
        if self.threads.matches(&named.thread) {
            (self.sink)(named, sample);
        }
        Ok(())
    }

    fn with_perf(&mut self, mut perf: PerfSampler<'_>) -> Result<()> {
        let mut drain_until_the_end = || {
            while self.wait(self.period * PERIODS_PER_DRAIN)? {
                perf.drain(|sample| self.record(sample))?;
            }
            Ok(())
        };
        let outcome = drain_until_the_end();
        if perf.lost > 0 {
            self.warn(format!("{} samples were lost because rsa fell behind; lower the frequency", perf.lost));
        }
        outcome
    }

    fn with_ptrace(&mut self) -> Result<()> {
        let live = self.live;
        let (mut clocks, mut stack, random) = (CpuClocks::start(live, self.period)?, Vec::new(), RandomState::new());
        // Uneven waits keep the samples from falling into step with the application.
        let uneven = |period: Duration| period.mul_f64(0.5 + (random.hash_one(Instant::now()) % 1024) as f64 / 1024.0);
        while self.wait(uneven(self.period))? {
            for (tid, weight) in clocks.due()? {
                if self.start.elapsed() > self.duration {
                    break;
                }
                // The stops are many and short, so only a limit that the user set applies to their sum.
                let limit = PauseLimit::new(self.namer.account(), self.budget, Duration::MAX);
                if let Some(registers) = copy_stack(live, tid, &limit, &mut stack)? {
                    self.record(&Sample { pid: live.pid(), tid, registers, stack: &stack, weight })?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
pub use self::counts::tests::tallied;
