//! The things that happen to rsa in the middle of its work. After each, the JVM must run on.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::fcntl::{FcntlArg, fcntl};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    Kill,
    Terminate,
    Interrupt,
    Suspend,
    BlockedPipe,
    ClosedPipe,
    SecondCopy,
}

/// What rsa was doing when the disturbance came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Ended,
    Running,
    Holding,
}

/// When a signal is sent.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    AfterStart(Duration),
    /// After rsa was first seen to hold the JVM.
    IntoPause(Duration),
}

impl Moment {
    /// Short delays are as likely as long ones, by order of magnitude, since runs last from 1 ms to seconds.
    pub fn seeded(random: &mut Seeded) -> Self {
        let into_pause = random.below(2) == 0;
        let magnitude = if into_pause { 4 + random.below(11) } else { 11 + random.below(8) };
        let delay = Duration::from_micros(random.below(1 << magnitude));
        if into_pause { Self::IntoPause(delay) } else { Self::AfterStart(delay) }
    }

    /// Waits for the moment, unless rsa ends first.
    pub fn arrive(self, jvm: &Jvm, rsa: &Running) -> Found {
        let (Self::AfterStart(delay) | Self::IntoPause(delay)) = self;
        while matches!(self, Self::IntoPause(_)) && !is_held(jvm) && !rsa.has_ended() && !rsa.is_overdue() {
            thread::sleep(Duration::from_micros(50));
        }
        let due = Instant::now() + delay;
        while let Some(left) = due.checked_duration_since(Instant::now()).filter(|_| !rsa.has_ended()) {
            thread::sleep(left.min(Duration::from_millis(2)));
        }
        Found::now(jvm, rsa)
    }
}

impl Found {
    fn now(jvm: &Jvm, rsa: &Running) -> Self {
        match (is_held(jvm), rsa.has_ended()) {
            (true, _) => Self::Holding,
            (false, false) => Self::Running,
            (false, true) => Self::Ended,
        }
    }
}

/// Quicker than [`Jvm::is_traced`], as it looks at the first thread only.
fn is_held(jvm: &Jvm) -> bool {
    !fs::read_to_string(format!("/proc/{}/status", jvm.pid)).unwrap().contains("TracerPid:\t0\n")
}

impl Disturbance {
    pub const ALL: [Self; 7] = [
        Self::Kill,
        Self::Terminate,
        Self::Interrupt,
        Self::Suspend,
        Self::BlockedPipe,
        Self::ClosedPipe,
        Self::SecondCopy,
    ];

    /// Runs `command` and disturbs it.
    pub fn inflict(self, jvm: &Jvm, command: &str, moment: Moment) -> Found {
        let dir = scratch_dir();
        // With no limit to the pause, only the disturbance can end it. The kernel drops SIGTSTP in some process groups.
        let rsa = || jvm.rsa(command).line("--max-pause 1h").current_dir(&dir).configure(|rsa| rsa.process_group(0));
        let mut found = Found::Running;
        let mut signalled = |signal| {
            let running = rsa().start();
            found = moment.arrive(jvm, &running);
            running.signal(signal);
            running
        };
        let outcome = match self {
            Self::Kill => signalled(Signal::SIGKILL).finish(),
            Self::Terminate => signalled(Signal::SIGTERM).finish(),
            Self::Interrupt => signalled(Signal::SIGINT).finish(),
            Self::Suspend => {
                let running = signalled(Signal::SIGTSTP);
                wait_until("rsa to be suspended", || running.has_ended() || is_suspended(&running));
                jvm.assert_runs_on();
                running.signal(Signal::SIGCONT);
                running.finish()
            }
            Self::BlockedPipe => {
                let (reader, mut writer) = io::pipe().unwrap();
                let capacity = fcntl(&writer, FcntlArg::F_SETPIPE_SZ(1)).unwrap();
                writer.write_all(&vec![0; capacity as usize]).unwrap();
                let running = rsa().stdout(writer).start();
                wait_until("rsa to block on its output", || running.has_ended() || is_writing_to_stdout(&running));
                found = Found::now(jvm, &running);
                jvm.assert_runs_on();
                drop(reader);
                running.finish()
            }
            Self::ClosedPipe => {
                let (reader, writer) = io::pipe().unwrap();
                drop(reader);
                rsa().stdout(writer).run()
            }
            Self::SecondCopy => {
                let first = rsa().start();
                found = moment.arrive(jvm, &first);
                let other_dir = scratch_dir();
                self.check(&rsa().current_dir(&other_dir).run());
                first.finish()
            }
        };
        self.check(&outcome);
        jvm.assert_runs_on();
        found
    }

    fn check(self, outcome: &Outcome) {
        let by_our_signal = match self {
            Self::Kill => outcome.signal == Some(Signal::SIGKILL),
            Self::Terminate => outcome.signal == Some(Signal::SIGTERM) || matches!(outcome.code, Some(130 | 143)),
            Self::Interrupt => outcome.signal == Some(Signal::SIGINT) || outcome.code == Some(130),
            _ => false,
        };
        let by_itself = matches!(outcome.code, Some(0 | 1 | 3));
        assert!((by_our_signal || by_itself) && !outcome.timed_out && !outcome.panicked(), "after {self:?}: {outcome}");
    }
}

fn is_suspended(rsa: &Running) -> bool {
    fs::read_to_string(format!("/proc/{}/status", rsa.pid)).unwrap().contains("State:\tT")
}

fn is_writing_to_stdout(rsa: &Running) -> bool {
    let tasks = fs::read_dir(format!("/proc/{}/task", rsa.pid)).unwrap().flatten();
    let mut calls = tasks.filter_map(|task| fs::read_to_string(task.path().join("syscall")).ok());
    calls.any(|call| call.starts_with(&format!("{} 0x1 ", nix::libc::SYS_write)))
}
