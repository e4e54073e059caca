//! Samples every thread by the clock. One that has used no CPU since it was last read is where it was, and is not read again.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use types_db::layout::threads as layouts;

use crate::analysis::library::virtual_threads::Registry;
use crate::process::Live;
use crate::process::sampling::CpuClock;
use crate::profiler::waiting::WaitCounts;
use crate::report::{self, SampledEvent, Samples, ThreadOptions};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::threads::describe::{Described, Identity};
use crate::sources::hotspot::threads::gather::Gatherer;
use crate::sources::hotspot::threads::list::java_threads;
use crate::sources::hotspot::threads::unmounted::Tracked;
use crate::sources::hotspot::threads::{JavaThread, owners};
use crate::{Addr, Error, Result, SampleOptions};

/// Unmounted virtual threads have no clock, so all are read again. That gets one part in this many of the time.
const UNMOUNTED_FRACTION: u32 = 10;

/// A thread, or a carrier's virtual thread, as it was last read.
struct Seen {
    described: Described,
    /// Those that are not yet counted.
    samples: u64,
}

struct Platform {
    clock: Option<CpuClock>,
    used: Option<Duration>,
    seen: Option<Seen>,
}

struct Profile<'a, 'vm> {
    probe: &'a Probe<'vm>,
    live: &'a Live,
    is_wanted: &'a (dyn Fn(&report::JavaThread) -> bool + Sync),
    platform: FxHashMap<Addr, Platform>,
    unmounted: Vec<Seen>,
    counts: WaitCounts,
}

pub fn run(probe: &Probe<'_>, live: &Live, options: &SampleOptions) -> Result<Samples> {
    let (pattern, is_of_locks) = (options.threads(), options.event == SampledEvent::Lock);
    // Any thread may be the holder of a lock.
    let is_wanted = |thread: &report::JavaThread| is_of_locks || pattern.matches(&thread.name);
    let counts_now = |thread: &report::JavaThread| match is_of_locks {
        true => thread.waits_for.as_ref().is_some_and(|wait| wait.kind.is_lock()) && pattern.matches(&thread.name),
        false => (options.idle || !thread.idle) && pattern.matches(&thread.name) && !thread.frames.is_empty(),
    };
    let has_virtual_threads = probe.layout::<layouts::JavaThread>()?.virtual_thread.is_some();
    let registry = has_virtual_threads.then(|| Registry::find(probe)).transpose()?;
    let counts = WaitCounts::new(options.event);
    let mut profile =
        Profile { probe, live, is_wanted: &is_wanted, platform: FxHashMap::default(), unmounted: Vec::new(), counts };
    let (start, period, random) = (Instant::now(), Duration::from_secs(1) / options.frequency, RandomState::new());
    let (mut ticks, mut unmounted_due) = (0, start);
    probe.budget.begin("Sampling", options.duration.as_millis() as u64);
    let mut sample = || -> Result<()> {
        while period * ticks < options.duration {
            // A random moment of each period keeps the samples from falling into step with the application.
            let due = period * ticks + period.mul_f64((random.hash_one(ticks) % 1024) as f64 / 1024.0);
            std::thread::sleep(due.saturating_sub(start.elapsed()));
            probe.budget.reach(start.elapsed().as_millis() as u64)?;
            // A stack that cannot be read is counted as such, and is no reason to doubt the rest.
            probe.tentatively(|| {
                profile.read_platform()?;
                if let Some(registry) = registry.as_ref().filter(|_| unmounted_due <= Instant::now()) {
                    let began = Instant::now();
                    profile.read_unmounted(registry)?;
                    unmounted_due = began + began.elapsed() * UNMOUNTED_FRACTION;
                }
                Ok(None::<()>)
            })?;
            // A late tick stands for those that were missed.
            let weight = ((start.elapsed().min(options.duration).as_nanos() / period.as_nanos()) as u32)
                .saturating_sub(ticks)
                .max(1);
            ticks += weight;
            all(&mut profile.platform, &mut profile.unmounted)
                .filter(|it| counts_now(&it.described.thread))
                .for_each(|it| it.samples += u64::from(weight));
            if is_of_locks {
                probe.tentatively(|| profile.count_holders(&counts_now, weight.into()).map(|()| None::<()>))?;
            }
        }
        Ok(())
    };
    match sample() {
        Err(error @ Error::PauseExpired) => probe.warn("sampling", format_args!("sampling ended early: {error}")),
        Err(error) if !matches!(error, Error::Cancelled) && !live.is_alive() => {
            probe.warn("sampling", format_args!("sampling ended early: {}", Error::Exited))
        }
        outcome => outcome?,
    }
    all(&mut profile.platform, &mut profile.unmounted)
        .for_each(|it| profile.counts.add(&it.described.thread, it.samples));
    Ok(Samples {
        duration_seconds: start.elapsed().as_secs_f64(),
        frequency: options.frequency,
        ..profile.counts.finish()
    })
}

fn all<'a>(
    platform: &'a mut FxHashMap<Addr, Platform>,
    unmounted: &'a mut [Seen],
) -> impl Iterator<Item = &'a mut Seen> {
    platform.values_mut().filter_map(|it| it.seen.as_mut()).chain(unmounted)
}

impl Profile<'_, '_> {
    fn read_platform(&mut self) -> Result<()> {
        let (probe, mut before, mut changed) = (self.probe, std::mem::take(&mut self.platform), Vec::new());
        for addr in java_threads(probe)? {
            let mut thread = before.remove(&addr).unwrap_or(Platform { clock: None, used: None, seen: None });
            let mut used = thread.clock.as_ref().and_then(CpuClock::used);
            // Its structure may by now be a new thread's.
            if used.is_none() {
                probe.forget();
                let tid = JavaThread::read(probe, addr).and_then(|it| it.tid(probe)).ok();
                thread.clock = tid.and_then(|tid| CpuClock::open(self.live, tid));
                used = thread.clock.as_ref().and_then(CpuClock::used);
            }
            if used.is_none() || std::mem::replace(&mut thread.used, used) != used {
                thread.seen.take().into_iter().for_each(|it| self.counts.add(&it.described.thread, it.samples));
                changed.push(addr);
            }
            self.platform.insert(addr, thread);
        }
        before.into_values().filter_map(|it| it.seen).for_each(|it| self.counts.add(&it.described.thread, it.samples));
        let gatherer = Gatherer {
            options: &ThreadOptions::default(),
            is_wanted: self.is_wanted,
            is_collection_stuck: false.into(),
        };
        for mut described in gatherer.read(probe, &changed)? {
            let thread = described.thread.address.and_then(|addr| self.platform.get_mut(&addr));
            let described = described.mounted.take().map_or(described, |mounted| *mounted);
            if let Some(thread) = thread {
                thread.seen = Some(Seen { described, samples: 0 });
            }
        }
        Ok(())
    }

    fn read_unmounted(&mut self, registry: &Registry) -> Result<()> {
        self.unmounted.drain(..).for_each(|it| self.counts.add(&it.described.thread, it.samples));
        let tracked =
            self.probe.account.or_warning("virtual", "threads", Tracked::read(self.probe, registry, &[], true))?;
        let mounted: Vec<_> = self
            .platform
            .values()
            .filter_map(|it| it.seen.as_ref())
            .map(|it| &it.described.thread)
            .filter(|it| it.is_virtual)
            .map(|it| it.id)
            .collect();
        let threads = tracked.into_iter().flat_map(|it| it.threads).filter(|it| !mounted.contains(&it.thread.id));
        self.unmounted.extend(threads.map(|described| Seen { described, samples: 0 }));
        Ok(())
    }

    /// A waiter's stack stays the same while its lock passes from hand to hand, so the owner is read anew.
    fn count_holders(&mut self, is_waiter: &dyn Fn(&report::JavaThread) -> bool, weight: u64) -> Result<()> {
        let probe = self.probe;
        let seen: Vec<_> = all(&mut self.platform, &mut self.unmounted).map(|it| &it.described).collect();
        if !seen.iter().any(|it| is_waiter(&it.thread)) {
            return Ok(());
        }
        probe.await_collection_end()?;
        probe.refresh();
        let renewed = |it: &Described| {
            let header = JavaThread::read(probe, it.header.as_ref()?.addr).ok()?;
            let mut now = Identity::of_platform(probe, &header).ok()?.unstopped(probe, &header);
            Some(now.mounted.take().map_or(now, |mounted| *mounted))
        };
        let mut threads: Vec<_> = seen
            .iter()
            .map(|it| is_waiter(&it.thread).then(|| renewed(it)).flatten().unwrap_or_else(|| it.for_finding_owners()))
            .collect();
        owners::resolve(probe, &mut threads)?;
        let mut waiters = FxHashMap::<_, u64>::default();
        for (_, now) in seen.iter().zip(&threads).filter(|(it, _)| is_waiter(&it.thread)) {
            *waiters.entry(now.thread.waits_for.as_ref().and_then(|wait| wait.owner.as_ref()?.id)).or_default() +=
                weight;
        }
        for (id, samples) in waiters {
            self.counts
                .add_holder(seen.iter().map(|it| &it.thread).find(|thread| id.is_some() && thread.id == id), samples);
        }
        Ok(())
    }
}
