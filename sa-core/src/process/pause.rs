//! A guard that holds threads still. Its own thread traces them and owns the deadline, so the limit holds even when the
//! reader is stuck.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::arch::Registers;
use super::job_control::NoSuspension;
use super::keeper::{Keeper, Order, State, Vigil};
use super::live::thread_stat;
use super::tracer::{Refusal, Tracees};
use super::{Live, Sleeper, Target, Tid, access};
use crate::base::account::Account;
use crate::base::budget::lock;
use crate::{Budget, Error, Result};

/// Another copy of rsa lets go within moments; a debugger does not.
const OTHER_TRACER_PATIENCE: Duration = Duration::from_millis(500);
/// If it takes longer, the JVM has been resumed.
const RETURN_TO_STOP: Duration = Duration::from_secs(1);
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
    state: Arc<State>,
    /// A container's threads are listed anew at most once, however many of those asked for have ended.
    has_relisted: AtomicBool,
    has_sleepers: bool,
    orders: mpsc::Sender<Order>,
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
    /// What the account's pauses have left of the budget's limit, or of `default_limit` if it has none.
    pub fn new(account: &Account, budget: &Budget, default_limit: Duration) -> Self {
        let left = budget.max_pause.unwrap_or(default_limit).saturating_sub(account.paused());
        Self { left, budget: budget.clone(), spent_nanos: account.pause_clock() }
    }

    pub(super) fn check(&self, start: Instant) -> Result<()> {
        if self.budget.is_cancelled() {
            return Err(Error::Cancelled);
        }
        if start.elapsed() >= self.left { Err(Error::PauseExpired) } else { Ok(()) }
    }

    /// Runs `hold`, which stops threads, and lets them go. The calling thread must end after this, and the guard against
    /// Ctrl-Z outlast it: a thread that never stopped is let go only by its tracer's end.
    fn trace<T>(&self, pid: i32, _: &NoSuspension, hold: impl FnOnce(&mut Tracees, Instant) -> T) -> T {
        let is_stopped = || thread_stat(pid, pid).is_some_and(|stat| stat.state == 'T');
        let was_stopped = is_stopped();
        let (start, mut tracees) = (Instant::now(), Tracees::new(pid));
        let result = hold(&mut tracees, start);
        drop(tracees);
        self.spent_nanos.fetch_add(start.elapsed().as_nanos() as u64, SeqCst);
        // On its way back to SIGSTOP's stop a thread waits for a CPU, and until then the JVM would be taken to run.
        let released = Instant::now();
        while was_stopped && !is_stopped() && released.elapsed() < RETURN_TO_STOP {
            std::thread::sleep(Duration::from_micros(100));
        }
        result
    }
}

impl Target {
    /// Stops the selected threads, but for the `sleepers` among them.
    pub fn pause(&self, selection: Selection<'_>, sleepers: &[Sleeper], limit: &PauseLimit) -> Result<Pause<'_>> {
        let hold = self.live().map(|live| patiently(live, || Hold::take(live, selection, sleepers, limit.clone())));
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
        patiently(self, || {
            let job_control = NoSuspension::new();
            let trace = || {
                limit.trace(self.pid(), &job_control, |tracees, start| {
                    tracees.stop(Some(&[host_tid]), &|| limit.check(start))?;
                    Ok(tracees.registers().remove(&host_tid).map(&mut read).transpose()?)
                })
            };
            std::thread::scope(|scope| {
                let tracer = tracer_thread().spawn_scoped(scope, trace).map_err(no_thread)?;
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
        if self.hold.as_ref().is_none_or(|hold| hold.state.is_held.load(SeqCst)) {
            Ok(())
        } else {
            Err(Error::PauseExpired)
        }
    }

    /// `None` for a thread that is gone, was not selected, sleeps uninterruptibly, or was excused and has run.
    pub fn registers(&self, tid: Tid) -> Option<Registers> {
        match (&self.hold, self.target) {
            (Some(hold), Target::Live(live)) => {
                let relisted = || (!hold.has_relisted.swap(true, SeqCst)).then(|| live.host_tid(tid)).flatten();
                let host_tid = live.known_host_tid(tid).or_else(relisted)?;
                let stopped = lock(&hold.state.registers).get(&host_tid).copied();
                let asleep = || lock(&hold.state.sleepers).iter().find(|it| it.tid == tid).copied();
                stopped.or_else(|| asleep().filter(|it| !it.is_excused || !it.has_run()).map(|it| it.registers))
            }
            _ => self.target.task(tid)?.registers,
        }
    }

    pub fn sleepers(&self) -> Vec<Sleeper> {
        self.hold.as_ref().map(|hold| lock(&hold.state.sleepers).clone()).unwrap_or_default()
    }

    /// Lets these sleepers wake and run. Only [`Vigil::StopAll`] stops them.
    pub fn excuse(&self, tids: &[Tid]) {
        if let Some(hold) = &self.hold {
            lock(&hold.state.sleepers).iter_mut().for_each(|sleeper| sleeper.is_excused = tids.contains(&sleeper.tid));
        }
    }

    /// Returns when it is done.
    pub fn mind_sleepers(&self, vigil: Vigil) {
        if let Some(hold) = self.hold.as_ref().filter(|hold| hold.has_sleepers) {
            let (done, waiting) = mpsc::channel();
            let _ = hold.orders.send(Order::Sleepers(vigil, done));
            let _ = waiting.recv();
        }
    }
}

impl Hold {
    fn take(live: &Live, selection: Selection<'_>, sleepers: &[Sleeper], limit: PauseLimit) -> Result<Self, Refusal> {
        let only: Option<Vec<i32>> = match selection {
            Selection::All => None,
            Selection::Only(tids) => Some(tids.iter().filter_map(|tid| live.host_tid(*tid)).collect()),
        };
        let ((orders, inbox), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        let state = Arc::new(State { sleepers: sleepers.to_vec().into(), ..State::default() });
        let (pid, shared) = (live.pid(), state.clone());

        // Ctrl-Z is put off on a thread that outlasts the tracer.
        let outlast = move || {
            let (job_control, limit, answer) = (&NoSuspension::new(), &limit, &answer);
            let trace = move || {
                limit.trace(pid, job_control, |tracees, start| {
                    let mut keeper = Keeper { tracees, only: only.as_deref(), state: &shared, limit, start };
                    let outcome = keeper.stop();
                    let is_held = outcome.is_ok();
                    shared.is_held.store(is_held, SeqCst);
                    let _ = answer.send(outcome);
                    if is_held {
                        let _ = keeper.hold(&inbox, job_control);
                        shared.is_held.store(false, SeqCst);
                    }
                });
            };
            std::thread::scope(|scope| match tracer_thread().spawn_scoped(scope, trace) {
                Ok(tracer) => drop(tracer.join()),
                Err(error) => drop(answer.send(Err(no_thread(error).into()))),
            });
        };
        let tracer = Some(std::thread::Builder::new().spawn(outlast).map_err(no_thread)?);
        let hold = Self { state, has_relisted: false.into(), has_sleepers: !sleepers.is_empty(), orders, tracer };
        answered.recv().map_err(|_| Error::Access("the thread that stops the JVM has failed".to_owned()))??;
        Ok(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Release);
        let _ = self.tracer.take().map(JoinHandle::join);
    }
}
