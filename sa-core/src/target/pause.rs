//! A guard that holds threads still. Its own thread traces them and owns the deadline, so the limit holds even when the
//! reader is stuck.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::job_control::NoSuspension;
use super::tracer::{Refusal, Tracees};
use super::{Live, Target, Tid, access};
use crate::arch::Registers;
use crate::{Budget, Error, Result};

/// How often a held pause looks for cancellation and Ctrl-Z.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// Another copy of rsa lets go within moments; a debugger does not.
const OTHER_TRACER_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    All,
    Only(&'a [Tid]),
}

/// While this lives and [`check`](Self::check) passes, the selected threads stand still. On a dump it costs nothing.
pub struct Pause<'t> {
    target: &'t Target,
    hold: Option<Hold>,
}

struct Hold {
    registers: FxHashMap<i32, Registers>,
    is_held: Arc<AtomicBool>,
    release: mpsc::Sender<()>,
    tracer: Option<JoinHandle<()>>,
}

impl Target {
    /// Stops threads for at most `limit`, and adds the time that they stood still to `spent_nanos`.
    pub fn pause(
        &self,
        selection: Selection<'_>,
        limit: Duration,
        budget: &Budget,
        spent_nanos: &Arc<AtomicU64>,
    ) -> Result<Pause<'_>> {
        let Some(live) = self.live() else { return Ok(Pause { target: self, hold: None }) };
        let first_try = Instant::now();
        loop {
            match Hold::take(live, selection, limit, budget, spent_nanos) {
                Ok(hold) => return Ok(Pause { target: self, hold: Some(hold) }),
                Err(Refusal::Failed(error)) => return Err(error),
                Err(Refusal::Traced(tracer)) if first_try.elapsed() > OTHER_TRACER_PATIENCE => {
                    return Err(access::already_traced(live.pid(), tracer));
                }
                Err(Refusal::Traced(_)) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}

impl Pause<'_> {
    /// Fails once the threads have been let go. What was read before it passed is of one instant.
    pub fn check(&self) -> Result<()> {
        if self.hold.as_ref().is_none_or(|hold| hold.is_held.load(SeqCst)) { Ok(()) } else { Err(Error::PauseExpired) }
    }

    /// `None` for a thread that is gone, was not selected, or sleeps uninterruptibly.
    pub fn registers(&self, tid: Tid) -> Option<Registers> {
        match (&self.hold, self.target) {
            (Some(hold), Target::Live(live)) => hold.registers.get(&live.host_tid(tid)?).copied(),
            _ => self.target.task(tid)?.registers,
        }
    }
}

impl Hold {
    fn take(
        live: &Live,
        selection: Selection<'_>,
        limit: Duration,
        budget: &Budget,
        spent_nanos: &Arc<AtomicU64>,
    ) -> Result<Self, Refusal> {
        let only: Option<Vec<i32>> = match selection {
            Selection::All => None,
            Selection::Only(tids) => Some(tids.iter().filter_map(|tid| live.host_tid(*tid)).collect()),
        };
        let (release, released) = mpsc::channel();
        let (answer, answered) = mpsc::channel();
        let is_held = Arc::new(AtomicBool::new(true));
        let (pid, budget, spent_nanos, held) = (live.pid(), budget.clone(), spent_nanos.clone(), is_held.clone());

        let trace = move || {
            let job_control = NoSuspension::new();
            let start = Instant::now();
            let check = || {
                budget.check()?;
                if start.elapsed() >= limit { Err(Error::PauseExpired) } else { Ok(()) }
            };
            let mut tracees = Tracees::new(pid);
            let outcome = tracees.stop(only.as_deref(), &check).map(|()| tracees.registers());
            let has_stopped = outcome.is_ok();
            let _ = answer.send(outcome);
            while has_stopped && check().is_ok() {
                let wait = limit.saturating_sub(start.elapsed()).min(WATCH_INTERVAL);
                if released.recv_timeout(wait) != Err(mpsc::RecvTimeoutError::Timeout) || job_control.is_requested() {
                    break;
                }
            }
            held.store(false, SeqCst);
            drop(tracees);
            spent_nanos.fetch_add(start.elapsed().as_nanos() as u64, SeqCst);
        };
        let tracer = std::thread::Builder::new().name("tracer".into()).spawn(trace);
        let tracer = tracer.map_err(|error| Error::io("cannot start a thread", &error))?;

        let mut hold = Self { registers: FxHashMap::default(), is_held, release, tracer: Some(tracer) };
        hold.registers = answered.recv().map_err(|_| Error::Cancelled)??;
        Ok(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let _ = self.release.send(());
        let _ = self.tracer.take().map(JoinHandle::join);
    }
}
