//! Tells which threads are due for a sample, where the kernel will not take the samples for us.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::sync::Once;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::process::live::time_on_cpu;
use crate::process::{Live, Tid};

/// The clock of a thread that runs moves on only at the kernel's tick, commonly this long, and when it is stopped.
const TICK: Duration = Duration::from_millis(4);

pub struct CpuClocks<'a> {
    live: &'a Live,
    period: Duration,
    /// By host id, the CPU time at which the next sample is due.
    next: FxHashMap<i32, Duration>,
    random: RandomState,
}

impl<'a> CpuClocks<'a> {
    pub fn start(live: &'a Live, period: Duration) -> Result<Self> {
        let mut clocks = Self { live, period, next: FxHashMap::default(), random: RandomState::new() };
        let first = |tid| Some((tid, live.cpu_time(tid)? + clocks.phase(tid)));
        clocks.next = live.host_tids()?.into_iter().filter_map(first).collect();
        Ok(clocks)
    }

    /// A first sample is due at a random part of the period, so that threads which use less than one get their share.
    fn phase(&self, host_tid: i32) -> Duration {
        self.period.mul_f64((self.random.hash_one(host_tid) % 1024 + 1) as f64 / 1024.0)
    }

    /// The threads that are running now and are due, each with the periods that its sample stands for.
    ///
    /// One that has gone to sleep keeps its periods until it is next seen running: its stack now shows only the wait.
    pub fn due(&mut self) -> Result<Vec<(Tid, u64)>> {
        let periods_in = |time: Duration| (time.as_nanos() / self.period.as_nanos()) as u32;
        let mut due = Vec::new();
        for host_tid in self.live.host_tids()? {
            let next = self.next.get(&host_tid).copied().unwrap_or_else(|| self.phase(host_tid));
            let Some(overdue) = self.live.cpu_time(host_tid).and_then(|used| used.checked_sub(next)) else { continue };
            if self.live.stat(host_tid).is_some_and(|stat| stat.state == 'R') {
                // At a high frequency many fall due at once. Given to one stop, they would make the result far noisier.
                let periods = (periods_in(overdue) + 1).div_ceil(periods_in(TICK).max(1));
                self.next.insert(host_tid, next + self.period * periods);
                due.extend(self.live.own_tid(host_tid).map(|tid| (tid, periods.into())));
            }
        }
        Ok(due)
    }
}

/// One thread's CPU time, kept open so that a look costs one system call.
pub struct CpuClock(File);

impl CpuClock {
    pub fn open(live: &Live, tid: Tid) -> Option<Self> {
        static RAISED: Once = Once::new();
        RAISED.call_once(super::perf::allow_many_descriptors);
        File::open(live.proc_path(format_args!("task/{}/schedstat", live.host_tid(tid)?))).ok().map(Self)
    }

    /// `None` once the thread has ended, and where the kernel keeps no such statistics.
    pub fn used(&self) -> Option<Duration> {
        time_on_cpu(&self.0)
    }
}
