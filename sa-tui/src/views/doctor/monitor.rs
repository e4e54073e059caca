//! A recorder for the dashboard. It writes to memory, so a live JVM is shown just as a recording of it is.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::mpsc;

use nix::sys::memfd::{MFdFlags, memfd_create};
use sa_core::{Budget, Inspector, OpenOptions, RecordOptions};

use crate::request::contain_panic;
use crate::views::prelude::{Arc, Duration};

/// More than the widest chart shows.
pub const KEPT: Duration = Duration::from_secs(260);
const MOST_BYTES: u64 = 16 << 20;

pub struct Monitor {
    file: Arc<File>,
    budget: Budget,
}

impl Monitor {
    /// It returns with the first sample, or `None` for a JVM that cannot be recorded.
    pub fn start(jvm: &Arc<Inspector>) -> Option<Self> {
        let file = Arc::new(File::from(memfd_create("rsa", MFdFlags::MFD_CLOEXEC).ok()?));
        let (monitor, (sampled, first_sample)) = (Self { file, budget: Budget::default() }, mpsc::sync_channel(1));
        let (jvm, file, budget) = (Arc::clone(jvm), Arc::clone(&monitor.file), monitor.budget.clone());
        let mut options = RecordOptions::default();
        (options.is_watched, options.max_size, options.max_age) = (true, MOST_BYTES, Some(KEPT));
        // It stops nothing, so it may be left to itself when rsa ends.
        std::thread::spawn(move || {
            let observe = &mut |_: &_, _: &[_]| {
                let _ = sampled.try_send(());
                Vec::new()
            };
            contain_panic(|| Ok(jvm.record(&file, &options, observe, &budget)?))
        });
        first_sample.recv().ok().map(|()| monitor)
    }

    pub fn so_far(&self) -> sa_core::Result<Inspector> {
        Inspector::open(&PathBuf::from(format!("/proc/self/fd/{}", self.file.as_raw_fd())), &OpenOptions::default())
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.budget.cancel();
    }
}
