//! A steady stream of signals to a JVM, each of which must arrive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, mem};

use nix::libc;
use tempfile::TempDir;

use crate::support::*;

/// A JVM with `fixtures/c/signal_counter.c` in it, and the thread that signals it.
pub struct SignalStorm {
    pub jvm: Jvm,
    dir: TempDir,
    calm: Arc<AtomicBool>,
    sender: Option<JoinHandle<u64>>,
}

impl SignalStorm {
    /// `None`, after a `skip`, without a C compiler.
    pub fn start(jdk: &Jdk, launch: Launch) -> Option<Self> {
        let dir = scratch_dir();
        let counter = dir.path().join("received");
        fs::write(&counter, 0u64.to_ne_bytes()).unwrap();
        let agent = format!("-agentpath:{}={}", c_library(jdk, "signal_counter")?.display(), counter.display());
        let jvm = launch.flag(&agent).start();
        let calm = Arc::new(AtomicBool::new(false));
        let (pid, is_calm) = (jvm.pid as i32, Arc::clone(&calm));
        let sender = thread::spawn(move || {
            let mut sent = 0;
            // SAFETY: a plain system call. nix has no name for real-time signals.
            while !is_calm.load(Ordering::Relaxed) && unsafe { libc::kill(pid, libc::SIGRTMAX() - 1) } == 0 {
                sent += 1;
                thread::sleep(Duration::from_micros(500));
            }
            sent
        });
        Some(Self { jvm, dir, calm, sender: Some(sender) })
    }

    /// Stops sending, asserts that every signal arrived exactly once, and says how many there were.
    pub fn assert_none_lost(&mut self) -> u64 {
        let sent = self.stop_sending();
        let received = || u64::from_ne_bytes(fs::read(self.dir.path().join("received")).unwrap().try_into().unwrap());
        println!("{sent} signals were sent, and {} have arrived so far", received());
        wait_until("the last of the signals", || received() >= sent);
        assert_eq!(received(), sent);
        sent
    }

    fn stop_sending(&mut self) -> u64 {
        self.calm.store(true, Ordering::Relaxed);
        mem::take(&mut self.sender).map_or(0, |sender| sender.join().unwrap())
    }
}

impl Drop for SignalStorm {
    /// The sender must end while the pid is still the JVM's.
    fn drop(&mut self) {
        self.stop_sending();
    }
}
