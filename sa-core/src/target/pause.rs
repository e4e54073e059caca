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
pub(super) const TRACER_NAME: &str = "rsa-tracer";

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
    /// A container's threads are listed anew at most once, however many of those asked for have ended.
    has_relisted: AtomicBool,
    release: mpsc::Sender<()>,
    tracer: Option<JoinHandle<()>>,
}

/// How long the next pause may last.
#[derive(Clone)]
pub struct PauseLimit {
    pub left: Duration,
    pub budget: Budget,
    /// The time that threads stood still is added to it.
    pub spent_nanos: Arc<AtomicU64>,
}

impl PauseLimit {
    fn check(&self, start: Instant) -> Result<()> {
        self.budget.check()?;
        if start.elapsed() >= self.left { Err(Error::PauseExpired) } else { Ok(()) }
    }

    /// Stops threads, and runs `hold` with the outcome before it lets them go. The calling thread must end after this.
    fn trace<T>(&self, pid: i32, only: Option<&[i32]>, hold: impl FnOnce(Result<Stopped<'_>, Refusal>) -> T) -> T {
        let (job_control, start, mut tracees) = (NoSuspension::new(), Instant::now(), Tracees::new(pid));
        let outcome = self.check(start).map_err(Refusal::from).and_then(|()| tracees.stop(only, &|| self.check(start)));
        let result =
            hold(outcome.map(|()| Stopped { registers: tracees.registers(), start, job_control: &job_control }));
        drop(tracees);
        self.spent_nanos.fetch_add(start.elapsed().as_nanos() as u64, SeqCst);
        result
    }
}

struct Stopped<'a> {
    registers: FxHashMap<i32, Registers>,
    start: Instant,
    job_control: &'a NoSuspension,
}

impl Target {
    pub fn pause(&self, selection: Selection<'_>, limit: &PauseLimit) -> Result<Pause<'_>> {
        let hold = self.live().map(|live| patiently(live, || Hold::take(live, selection, limit.clone())));
        Ok(Pause { target: self, hold: hold.transpose()? })
    }
}

impl Live {
    /// Stops one thread just for `read`. That runs on the tracing thread, since handing over to another and back takes
    /// longer than all the rest; so nothing can cut it short, and it may only be one small read.
    pub(super) fn glimpse<T: Send>(
        &self,
        tid: Tid,
        limit: &PauseLimit,
        mut read: impl FnMut(Registers) -> Result<T> + Send,
    ) -> Result<Option<T>> {
        let Some(host_tid) = self.host_tid(tid) else { return Ok(None) };
        let mut trace = || {
            limit.trace(self.pid(), Some(&[host_tid]), |stopped| {
                Ok(stopped?.registers.remove(&host_tid).map(&mut read).transpose()?)
            })
        };
        patiently(self, || {
            let _until_the_tracer_has_ended = NoSuspension::new();
            std::thread::scope(|scope| {
                let tracer = tracer_thread().spawn_scoped(scope, &mut trace).map_err(no_thread)?;
                tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

/// Repeats `stop` for a while if another tracer is in the way.
fn patiently<T>(live: &Live, mut stop: impl FnMut() -> Result<T, Refusal>) -> Result<T> {
    let first_try = Instant::now();
    loop {
        // Its pid may by now be another's.
        if !live.is_alive() {
            return Err(Error::Exited);
        }
        match stop() {
            Ok(value) => return Ok(value),
            Err(Refusal::Failed(error)) => return Err(error),
            Err(Refusal::Traced(tracer)) if first_try.elapsed() > OTHER_TRACER_PATIENCE => {
                return Err(access::already_traced(live.pid(), tracer));
            }
            Err(Refusal::Traced(_)) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

fn tracer_thread() -> std::thread::Builder {
    std::thread::Builder::new().name(TRACER_NAME.into())
}

fn no_thread(error: std::io::Error) -> Error {
    Error::io("cannot start a thread", &error)
}

impl Pause<'_> {
    /// Fails once the threads have been let go. What was read before it passed is of one instant.
    pub fn check(&self) -> Result<()> {
        if self.hold.as_ref().is_none_or(|hold| hold.is_held.load(SeqCst)) { Ok(()) } else { Err(Error::PauseExpired) }
    }

    /// `None` for a thread that is gone, was not selected, or sleeps uninterruptibly.
    pub fn registers(&self, tid: Tid) -> Option<Registers> {
        match (&self.hold, self.target) {
            (Some(hold), Target::Live(live)) => {
                let relisted = || (!hold.has_relisted.swap(true, SeqCst)).then(|| live.host_tid(tid)).flatten();
                hold.registers.get(&live.known_host_tid(tid).or_else(relisted)?).copied()
            }
            _ => self.target.task(tid)?.registers,
        }
    }
}

impl Hold {
    fn take(live: &Live, selection: Selection<'_>, limit: PauseLimit) -> Result<Self, Refusal> {
        let only: Option<Vec<i32>> = match selection {
            Selection::All => None,
            Selection::Only(tids) => Some(tids.iter().filter_map(|tid| live.host_tid(*tid)).collect()),
        };
        let (release, released) = mpsc::channel();
        let (answer, answered) = mpsc::channel();
        let is_held = Arc::new(AtomicBool::new(true));
        let (pid, held) = (live.pid(), is_held.clone());

        let trace = move || {
            limit.trace(pid, only.as_deref(), |stopped| {
                let Stopped { registers, start, job_control } = match stopped {
                    Ok(stopped) => stopped,
                    Err(refusal) => return drop(answer.send(Err(refusal))),
                };
                let _ = answer.send(Ok(registers));
                while limit.check(start).is_ok() && !job_control.is_requested() {
                    let wait = limit.left.saturating_sub(start.elapsed()).min(WATCH_INTERVAL);
                    if released.recv_timeout(wait) != Err(mpsc::RecvTimeoutError::Timeout) {
                        break;
                    }
                }
                held.store(false, SeqCst);
            });
        };
        // A thread that never stopped is let go only by the tracer's end, so Ctrl-Z waits for that on another thread.
        let outlast = move || {
            let _job_control = NoSuspension::new();
            let _ = tracer_thread().spawn(trace).map(JoinHandle::join);
        };
        let tracer = std::thread::Builder::new().spawn(outlast).map_err(no_thread)?;

        let mut hold = Self {
            registers: FxHashMap::default(),
            is_held,
            has_relisted: false.into(),
            release,
            tracer: Some(tracer),
        };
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
