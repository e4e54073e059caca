//! The tracing thread's side of a pause: it keeps the deadline, and watches the threads that were left asleep.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::arch::Registers;
use super::job_control::NoSuspension;
use super::tracer::{Refusal, Tracees};
use super::{PauseLimit, Sleeper};
use crate::base::budget::lock;

/// How often a held pause looks for cancellation, Ctrl-Z and sleepers that woke.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// What the tracing thread shares with the guard.
#[derive(Default)]
pub struct State {
    pub is_held: AtomicBool,
    pub registers: Mutex<FxHashMap<i32, Registers>>,
    /// The threads that were selected and are not stopped.
    pub sleepers: Mutex<Vec<Sleeper>>,
}

pub enum Order {
    /// It is done when the sender is dropped.
    Sleepers(Vigil, mpsc::Sender<()>),
    Release,
}

/// What to do about a pause's sleepers. Each is looked at first: one that has run is stopped, and that disturbs the
/// pause's budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vigil {
    /// Go on looking at them.
    Begin,
    End,
    StopAll,
}

/// Stops the threads, and holds them.
pub struct Keeper<'a> {
    pub tracees: &'a mut Tracees,
    pub only: Option<&'a [i32]>,
    pub state: &'a State,
    pub limit: &'a PauseLimit,
    pub start: Instant,
}

impl Keeper<'_> {
    pub fn stop(&mut self) -> Result<(), Refusal> {
        lock(&self.state.sleepers).iter().for_each(|sleeper| self.tracees.spare(sleeper.host_tid, true));
        self.tracees.stop(self.only, &|| self.limit.check(self.start))?;
        *lock(&self.state.registers) = self.tracees.registers();
        Ok(())
    }

    /// Returns when the threads are to be let go.
    pub fn hold(&mut self, inbox: &mpsc::Receiver<Order>, job_control: &NoSuspension) -> Result<(), Refusal> {
        let mut vigil = Vigil::End;
        while self.limit.check(self.start).is_ok() && !job_control.is_requested() {
            match inbox.recv_timeout(self.limit.left.saturating_sub(self.start.elapsed()).min(WATCH_INTERVAL)) {
                Ok(Order::Sleepers(new, _done)) => {
                    vigil = new;
                    self.look_at_sleepers(vigil)?;
                }
                Err(mpsc::RecvTimeoutError::Timeout) if vigil == Vigil::Begin => self.look_at_sleepers(vigil)?,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Ok(Order::Release) | Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(())
    }

    fn look_at_sleepers(&mut self, vigil: Vigil) -> Result<(), Refusal> {
        let ends = |sleeper: &mut Sleeper| vigil == Vigil::StopAll || !sleeper.is_excused && sleeper.has_run();
        let ended: Vec<_> = lock(&self.state.sleepers).extract_if(.., ends).collect();
        if ended.is_empty() {
            return Ok(());
        }
        // A stop wakes a thread, so after one it cannot be told whether it had run before.
        self.limit.budget.disturb();
        ended.iter().for_each(|sleeper| self.tracees.spare(sleeper.host_tid, false));
        self.stop()
    }
}
