//! Samples a thread when it writes to a word, through the CPU's debug registers. Nothing is written to the process.
//!
//! A watchpoint belongs to its descriptor, so the kernel takes it away however rsa ends.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::libc;
use rustc_hash::FxHashMap;

use super::Sample;
use super::perf::{self, Attributes, EXCLUDE_KERNEL, RING_SIZES, Refusal, TYPE_SOFTWARE};
use super::ring::Ring;
use crate::process::{Live, Tid};
use crate::{Addr, Result};

const COUNT_NOTHING: u64 = 9;
const TYPE_BREAKPOINT: u32 = 5;
const ON_WRITE: u32 = 2;
const DISABLED: u64 = 1;
const IOC_ENABLE: libc::Ioctl = 0x2400;
const IOC_DISABLE: libc::Ioctl = 0x2401;

pub struct Watchpoints<'a> {
    live: &'a Live,
    /// For each CPU, its number and the event that owns its ring.
    cpus: Vec<(i32, OwnedFd)>,
    rings: Vec<Ring>,
    /// For each thread, an event on each CPU.
    events: FxHashMap<Tid, Vec<OwnedFd>>,
    record: Vec<u8>,
    pub lost: u64,
}

fn explain(error: io::Error) -> Refusal {
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => Refusal::Forbidden(error),
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::ENOSPC) => Refusal::NoWatchpoints(error),
        _ => Refusal::Other(error),
    }
}

impl<'a> Watchpoints<'a> {
    pub fn new(live: &'a Live) -> Result<Self, Refusal> {
        perf::allow_many_descriptors();
        // The rings are our own thread's, so that they outlast any of the process's.
        let idle = Attributes::new(TYPE_SOFTWARE, COUNT_NOTHING, 0, DISABLED | EXCLUDE_KERNEL);
        let open = |cpu| perf::open_event(&idle, 0, cpu).map(|event| (cpu, event)).map_err(explain);
        let cpus = perf::online_cpus()?.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let map = |size| cpus.iter().map(|(_, event)| Ring::map(event, size)).collect::<io::Result<Vec<_>>>();
        let rings = map(RING_SIZES[0]).or_else(|_| map(RING_SIZES[1])).map_err(Refusal::LockedMemory)?;
        Ok(Self { live, cpus, rings, events: FxHashMap::default(), record: Vec::new(), lost: 0 })
    }

    /// Prepares to watch `word` for a thread, unless that is done already or the thread has ended.
    pub fn add(&mut self, tid: Tid, word: Addr) -> Result<(), Refusal> {
        let Some(host_tid) = (!self.events.contains_key(&tid)).then(|| self.live.host_tid(tid)).flatten() else {
            return Ok(());
        };
        let mut attributes = Attributes::new(TYPE_BREAKPOINT, 0, 1, DISABLED | EXCLUDE_KERNEL);
        (attributes.watched_access, attributes.watched_address, attributes.watched_length) = (ON_WRITE, word.0, 8);
        let open = |(cpu, owner): &(i32, OwnedFd)| {
            let event = perf::open_event(&attributes, host_tid, *cpu)?;
            perf::redirect(&event, owner.as_raw_fd()).map(|()| event)
        };
        match self.cpus.iter().map(open).collect::<io::Result<_>>() {
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(()),
            events => events.map(|events| _ = self.events.insert(tid, events)).map_err(explain),
        }
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(Tid) -> bool) {
        self.events.retain(|tid, _| is_kept(*tid));
    }

    pub fn arm(&self, is_armed: bool) {
        for event in self.events.values().flatten() {
            // SAFETY: it takes no argument. It fails only for a thread that has ended.
            unsafe { libc::ioctl(event.as_raw_fd(), if is_armed { IOC_ENABLE } else { IOC_DISABLE }, 0) };
        }
    }

    pub fn drain(&mut self, visit: impl FnMut(&Sample<'_>) -> Result<()>) -> Result<()> {
        self.lost += perf::drain(Some(self.live), &self.rings, &mut self.record, visit)?;
        Ok(())
    }
}
