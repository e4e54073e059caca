//! The caller's hold on a reading: limits going in, progress coming out.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Error, Result};

/// Limits, cancellation and progress of a reading. Clones share the last two, so another thread can watch and cancel.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    pub(crate) max_pause: Option<Duration>,
    pub(crate) freeze: bool,
    pub(crate) less_memory: bool,
    /// Caches fewer blocks of the target's memory. For the recorder, which runs for days.
    pub(crate) small_cache: bool,
    shared: Arc<Shared>,
    /// A thread has run during a pause, so what is being read is void.
    disturbed: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
struct Shared {
    cancelled: AtomicBool,
    step: Mutex<Option<(String, u64)>>,
    done: AtomicU64,
    notices: Mutex<Vec<String>>,
}

/// How far the current step of a long reading has come.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done.
    pub label: String,
    /// Units of work done.
    pub done: u64,
    /// Units of work in all; 0 if that is unknown.
    pub total: u64,
}

impl Budget {
    /// Bounds how long the target stands still during one reading, in all.
    ///
    /// The default is 2 s, and no limit for readings that copy or trace the whole heap.
    #[must_use]
    pub fn with_max_pause(self, limit: Duration) -> Self {
        Self { max_pause: Some(limit), ..self }
    }

    /// Holds the whole JVM still while it is read, for a picture of one instant.
    #[must_use]
    pub fn with_freeze(self, freeze: bool) -> Self {
        Self { freeze, ..self }
    }

    /// Works on a running JVM's heap where it lies, which stops the JVM for much longer than copying it does.
    #[must_use]
    pub fn with_less_memory(self, less_memory: bool) -> Self {
        Self { less_memory, ..self }
    }

    /// Makes the reading end with [`Error::Cancelled`], and releases the target.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.shared.cancelled.load(Relaxed)
    }

    /// The current step, if the reading is a long one.
    pub fn progress(&self) -> Option<Progress> {
        let (label, total) = lock(&self.shared.step).clone()?;
        Some(Progress { label, done: self.shared.done.load(Relaxed), total })
    }

    /// What the user should hear before the work is done, such as how long a pause will be.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.shared.notices))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() || self.disturbed.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// A clone that is not disturbed by another reading's pause.
    pub(crate) fn for_one_reading(&self) -> Self {
        Self { disturbed: Arc::default(), ..self.clone() }
    }

    /// Makes the work end as if it were cancelled, until [`take_disturbance`](Self::take_disturbance).
    pub(crate) fn disturb(&self) {
        self.disturbed.store(true, Relaxed);
    }

    pub(crate) fn take_disturbance(&self) -> bool {
        self.disturbed.swap(false, Relaxed)
    }

    pub(crate) fn begin(&self, label: impl Into<String>, total: u64) {
        self.shared.done.store(0, Relaxed);
        *lock(&self.shared.step) = Some((label.into(), total));
    }

    /// Counts work of the current step, and fails once the reading is cancelled.
    pub(crate) fn advance(&self, units: u64) -> Result<()> {
        self.shared.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// As [`advance`](Self::advance), with the work done in all.
    pub(crate) fn reach(&self, done: u64) -> Result<()> {
        self.shared.done.store(done, Relaxed);
        self.check()
    }

    pub(crate) fn announce(&self, notice: String) {
        lock(&self.shared.notices).push(notice);
    }
}

/// Locks data that stays valid even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
