//! The CPU time of a live JVM's threads.

use std::fs::File;
use std::io::Read;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;

use crate::target::{Target, Tid};

pub struct CpuClocks<'t> {
    target: &'t Target,
    tasks: Option<File>,
}

impl<'t> CpuClocks<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, tasks: target.live().and_then(|live| File::open(live.proc_path("task")).ok()) }
    }

    pub fn milliseconds(&self, tid: Tid) -> Option<f64> {
        let in_ticks = || Some(self.target.task(tid)?.cpu_time?.as_secs_f64() * 1e3);
        self.nanoseconds(tid).map(|nanoseconds| (nanoseconds / 1000) as f64 / 1e3).or_else(in_ticks)
    }

    /// `schedstat` is both finer and cheaper than `stat`, but a kernel may lack it.
    fn nanoseconds(&self, tid: Tid) -> Option<u64> {
        let path = format!("{}/schedstat", self.target.live()?.host_tid(tid)?);
        let file = openat(self.tasks.as_ref()?, path.as_str(), OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty());
        let mut text = [0; 64];
        let length = File::from(file.ok()?).read(&mut text).ok()?;
        str::from_utf8(text.get(..length)?).ok()?.split(' ').next()?.parse().ok()
    }
}
