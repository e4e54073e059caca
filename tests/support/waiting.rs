//! Waiting for conditions.

use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take before it counts as hung, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `attempt` yields a value.
#[track_caller]
pub fn wait_for_some<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for_some(what, || holds().then_some(()));
}
