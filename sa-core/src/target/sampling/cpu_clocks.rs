//! Tells which threads are due for a sample, where the kernel will not take the samples for us.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::target::{Live, Tid};

pub struct CpuClocks<'a> {
    live: &'a Live,
    period: Duration,
    /// By host id, the CPU time that samples have accounted for.
    accounted: FxHashMap<i32, Duration>,
}

impl<'a> CpuClocks<'a> {
    pub fn start(live: &'a Live, period: Duration) -> Result<Self> {
        let accounted = live.host_tids()?.into_iter().filter_map(|tid| Some((tid, live.cpu_time(tid)?))).collect();
        Ok(Self { live, period, accounted })
    }

    /// The threads that are running now and have used whole periods since their last sample, with how many.
    ///
    /// One that has gone to sleep keeps its periods until it is next seen running: its stack now shows only the wait.
    pub fn due(&mut self) -> Result<Vec<(Tid, u64)>> {
        let mut due = Vec::new();
        for host_tid in self.live.host_tids()? {
            let Some(used) = self.live.cpu_time(host_tid) else { continue };
            let accounted = self.accounted.entry(host_tid).or_default();
            let periods = (used.saturating_sub(*accounted).as_nanos() / self.period.as_nanos()) as u32;
            if periods > 0 && self.live.stat(host_tid).is_some_and(|stat| stat.state == 'R') {
                *accounted += self.period * periods;
                due.extend(self.live.own_tid(host_tid).map(|tid| (tid, periods.into())));
            }
        }
        Ok(due)
    }
}
