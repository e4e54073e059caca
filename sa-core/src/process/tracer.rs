//! The ptrace calls that stop and release threads. All of them must come from one thread of ours.
//!
//! Threads are seized and interrupted, never sent SIGSTOP, and their stops are only peeked at. So if we are killed, the
//! kernel resumes them and delivers any signal that they were about to take. A process that was stopped stays stopped.

use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace;
use nix::unistd::Pid;

use rustc_hash::{FxHashMap, FxHashSet};

use super::access;
use super::arch::{Arch, Registers};
use super::live::{host_tids, thread_stat, tracer_of};
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_micros(15);
/// How often to look whether the threads that have not stopped are asleep in the kernel.
const SLEEPER_INTERVAL: Duration = Duration::from_millis(10);

pub enum Refusal {
    /// Another tracer has a thread, and may let go soon.
    Traced(i32),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The threads that we have seized. Dropping it releases those that stopped; the end of our thread releases the rest.
pub struct Tracees {
    pid: i32,
    seen: FxHashSet<i32>,
    running: Vec<i32>,
    /// Each with the signal that it was about to take, or 0.
    stopped: Vec<(i32, i32)>,
}

enum State {
    Running,
    Stopped { signal: i32 },
    Gone,
}

impl Tracees {
    pub fn new(pid: i32) -> Self {
        // By default the kernel may add 50 µs to each of our waits, while the threads stand still.
        let _ = nix::sys::prctl::set_timerslack(1);
        Self { pid, seen: FxHashSet::default(), running: Vec::new(), stopped: Vec::new() }
    }

    /// [`stop`](Self::stop) passes over a thread from now on, or no longer.
    pub fn spare(&mut self, tid: i32, is_spared: bool) {
        if is_spared {
            self.seen.insert(tid)
        } else {
            self.seen.remove(&tid)
        };
    }

    /// Stops the threads `only`, or all of them. `check` ends the wait by failing.
    pub fn stop(&mut self, only: Option<&[i32]>, check: &dyn Fn() -> Result<()>) -> Result<(), Refusal> {
        loop {
            let mut fresh = only.map_or_else(|| host_tids(self.pid), |tids| Ok(tids.to_vec()))?;
            fresh.retain(|tid| self.seen.insert(*tid));
            if fresh.is_empty() {
                return Ok(());
            }
            // Seizing does not stop a thread, so the slower half comes before the stall.
            let first_new = self.running.len();
            for tid in fresh {
                check()?;
                self.seize(tid)?;
            }
            for tid in self.running.iter().skip(first_new) {
                // Some sandboxes lack the request, and waiting for the stop would then have no end.
                if let Err(errno @ (Errno::EIO | Errno::ENOSYS)) = ptrace::interrupt(Pid::from_raw(*tid)) {
                    return Err(Error::io("this kernel cannot stop a thread", &errno.into()).into());
                }
            }
            self.await_stops(check)?;
        }
    }

    pub fn registers(&self) -> FxHashMap<i32, Registers> {
        self.stopped.iter().filter_map(|(tid, _)| Some((*tid, registers(*tid)?))).collect()
    }

    fn seize(&mut self, tid: i32) -> Result<(), Refusal> {
        // Thread ids come from target memory: one that is not this process's must not be touched.
        if !is_thread_of(self.pid, tid) {
            return Ok(());
        }
        for _ in 0..3 {
            match ptrace::seize(Pid::from_raw(tid), ptrace::Options::empty()) {
                Ok(()) => {
                    self.running.push(tid);
                    return Ok(());
                }
                Err(Errno::ESRCH) => return Ok(()),
                Err(_) if matches!(self.kernel_state(tid), None | Some('Z' | 'X')) => return Ok(()),
                Err(_) => {}
            }
            if let Some(tracer) = tracer_of(self.pid, tid) {
                return Err(Refusal::Traced(tracer));
            }
        }
        Err(access::refusal(self.pid).into())
    }

    fn await_stops(&mut self, check: &dyn Fn() -> Result<()>) -> Result<()> {
        let mut looked = Instant::now();
        loop {
            self.collect_stops();
            if self.running.is_empty() {
                return Ok(());
            }
            if looked.elapsed() > SLEEPER_INTERVAL {
                // A thread in uninterruptible sleep may never stop, but it runs none of its own code before it does.
                if self.running.iter().all(|tid| matches!(self.kernel_state(*tid), None | Some('D' | 'Z' | 'X'))) {
                    return Ok(());
                }
                looked = Instant::now();
            }
            check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn collect_stops(&mut self) {
        self.running.retain(|tid| match peek(*tid) {
            State::Running => true,
            State::Stopped { signal } => {
                self.stopped.push((*tid, signal));
                false
            }
            State::Gone => false,
        });
    }

    fn kernel_state(&self, tid: i32) -> Option<char> {
        thread_stat(self.pid, tid).map(|stat| stat.state)
    }
}

impl Drop for Tracees {
    fn drop(&mut self) {
        self.collect_stops();
        for (tid, signal) in &self.stopped {
            // SAFETY: no memory is passed. The wrapper in nix cannot hand back a real-time signal.
            unsafe { libc::ptrace(libc::PTRACE_DETACH, *tid, 0usize, *signal as usize) };
        }
    }
}

fn is_thread_of(pid: i32, tid: i32) -> bool {
    // SAFETY: no memory is passed, and signal 0 is only a test.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, 0) };
    result == 0 || Errno::last() == Errno::EPERM
}

/// Looks at a tracee's state and leaves it there: once a stop is consumed, our death would lose its signal.
fn peek(tid: i32) -> State {
    let options = libc::WSTOPPED | libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` fills in the members that are read.
    let (result, code, pid, status) = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let result = libc::waitid(libc::P_PID, tid as libc::id_t, &raw mut info, options);
        (result, info.si_code, info.si_pid(), info.si_status())
    };
    match (result, pid, code) {
        (0, 0, _) => State::Running,
        // Higher bits mark a ptrace event, which carries no signal to deliver.
        (0, _, libc::CLD_TRAPPED | libc::CLD_STOPPED) => {
            State::Stopped { signal: if status >> 8 == 0 { status } else { 0 } }
        }
        _ => State::Gone,
    }
}

fn registers(tid: i32) -> Option<Registers> {
    let mut bytes = [0u8; 34 * 8];
    let mut vector = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    // SAFETY: the kernel writes at most `iov_len` bytes to `bytes`, and the new length to `vector`.
    let result = unsafe { libc::ptrace(libc::PTRACE_GETREGSET, tid, libc::NT_PRSTATUS as usize, &raw mut vector) };
    Arch::HOST.registers(bytes.get(..vector.iov_len).filter(|_| result == 0)?)
}
