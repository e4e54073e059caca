//! Running programs under a time limit, so that none outlives the tests.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use serde_json::Value;

use super::{PATIENCE, scratch_dir, words};

/// Starts a process that dies with this one, and that its siblings may trace.
pub fn spawn(mut command: Command) -> Child {
    type Request = (Command, Sender<Result<Child, String>>);
    // The death signal comes when the parent *thread* ends, so one thread that never ends is every child's parent.
    static PARENT: LazyLock<Sender<Request>> = LazyLock::new(|| {
        let (requests, inbox) = mpsc::channel::<Request>();
        thread::spawn(move || {
            for (mut command, reply) in inbox {
                let _ = reply.send(command.spawn().map_err(|error| format!("cannot start {command:?}: {error}")));
            }
        });
        requests
    });

    let this_process = libc::c_ulong::from(std::process::id());
    let prepare = move || {
        // SAFETY: plain system calls, which are safe between fork and exec.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            // Lifts Yama's `ptrace_scope` 1 for our descendants; without Yama it fails, and is not needed.
            libc::prctl(libc::PR_SET_PTRACER, this_process);
            // A shell ignores these in background jobs, and children would inherit that.
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        Ok(())
    };
    // SAFETY: see above.
    unsafe { command.pre_exec(prepare) };
    let (reply, answer) = mpsc::channel();
    PARENT.send((command, reply)).unwrap();
    answer.recv().unwrap().unwrap_or_else(|message| panic!("{message}"))
}

/// A command without the variables through which a user's settings reach every JVM.
pub(super) fn clean_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH"] {
        command.env_remove(variable);
    }
    command
}

pub(super) fn set_limit(command: &mut Command, resource: Resource, limit: u64) {
    // SAFETY: a plain system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || setrlimit(resource, limit, limit).map_err(io::Error::from)) };
}

/// A program to run to its end, with its output kept.
#[must_use]
pub struct Run {
    command: Command,
    stdout: Option<Stdio>,
    time_limit: Duration,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = clean_command(program);
        command.stdin(Stdio::null());
        Self { command, stdout: None, time_limit: PATIENCE }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.configure(|command| command.args(arguments))
    }

    /// Adds arguments as they are typed in a shell.
    pub fn line(self, arguments: &str) -> Self {
        self.args(words(arguments))
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.configure(|command| command.env(name, value))
    }

    pub fn current_dir(self, folder: impl AsRef<Path>) -> Self {
        self.configure(|command| command.current_dir(folder))
    }

    pub fn stdin(self, input: impl AsRef<[u8]>) -> Self {
        let mut file = anonymous_file();
        file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.configure(|command| command.stdin(file))
    }

    /// Sends the output elsewhere than into the [`Outcome`].
    pub fn stdout(self, destination: impl Into<Stdio>) -> Self {
        Self { stdout: Some(destination.into()), ..self }
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Sets a resource limit, as `ulimit` does.
    pub fn limit(mut self, resource: Resource, limit: u64) -> Self {
        set_limit(&mut self.command, resource, limit);
        self
    }

    pub fn configure(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    /// The same run of another build, if this is one of `program`, without an option that the other lacks.
    pub fn by_another_build(&self, program: &OsStr, other: &OsStr, lacking: &str) -> Option<Self> {
        let run =
            Self::new(other).args(self.command.get_args().filter(|it| *it != lacking)).time_limit(self.time_limit);
        let run = self.command.get_current_dir().into_iter().fold(run, Self::current_dir);
        (self.command.get_program() == program).then_some(run)
    }

    pub fn start(mut self) -> Running {
        let (stdout, stderr) = (anonymous_file(), anonymous_file());
        self.command.stdout(self.stdout.unwrap_or_else(|| stdout.try_clone().unwrap().into()));
        self.command.stderr(stderr.try_clone().unwrap());
        let parts = [self.command.get_program()].into_iter().chain(self.command.get_args());
        let command = parts.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let started = Instant::now();
        #[expect(clippy::zombie_processes, reason = "`Running` reaps it with wait4, which also tells its peak memory")]
        let child = spawn(self.command);
        let pid = Pid::from_raw(child.id() as i32);
        Running { pid, command, stdout, stderr, started, time_limit: self.time_limit, reaped: false }
    }

    pub fn run(self) -> Outcome {
        self.start().finish()
    }

    /// The output of a run that must succeed.
    #[track_caller]
    pub fn text(self) -> String {
        self.run().exits(0).stdout
    }
}

fn anonymous_file() -> File {
    tempfile::tempfile_in(scratch_dir()).unwrap()
}

/// A started [`Run`], which is killed when dropped.
pub struct Running {
    pub pid: Pid,
    command: String,
    stdout: File,
    stderr: File,
    started: Instant,
    time_limit: Duration,
    reaped: bool,
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill(self.pid, signal).unwrap();
    }

    pub fn has_ended(&self) -> bool {
        let state = waitid(Id::Pid(self.pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT | WaitPidFlag::WNOHANG);
        state.unwrap().pid().is_some()
    }

    pub fn is_overdue(&self) -> bool {
        self.started.elapsed() > self.time_limit
    }

    /// Waits for the end, or brings it about at the time limit.
    pub fn finish(mut self) -> Outcome {
        let (pid, time_left) = (self.pid, self.time_limit.saturating_sub(self.started.elapsed()));
        let (ended, watch) = mpsc::channel::<()>();
        let watchdog = thread::spawn(move || {
            watch.recv_timeout(time_left) == Err(RecvTimeoutError::Timeout) && kill(pid, Signal::SIGKILL).is_ok()
        });
        // The pid stays ours until the watchdog can no longer use it.
        waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).unwrap();
        let wall = self.started.elapsed();
        drop(ended);
        let watchdog_fired = watchdog.join().unwrap();
        let (status, usage) = self.reap();
        let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        Outcome {
            command: mem::take(&mut self.command),
            code: status.code(),
            signal: status.signal().and_then(|number| Signal::try_from(number).ok()),
            timed_out: watchdog_fired && status.code().is_none(),
            stdout: contents(&mut self.stdout),
            stderr: contents(&mut self.stderr),
            wall,
            cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
            peak_bytes: usage.ru_maxrss as u64 * 1024,
        }
    }

    fn reap(&mut self) -> (ExitStatus, libc::rusage) {
        self.reaped = true;
        let mut status = 0;
        // SAFETY: `rusage` is plain integers, and both pointers are valid for the call.
        unsafe {
            let mut usage = mem::zeroed();
            libc::wait4(self.pid.as_raw(), &mut status, 0, &mut usage);
            (ExitStatus::from_raw(status), usage)
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.reaped {
            let _ = kill(self.pid, Signal::SIGKILL);
            self.reap();
        }
    }
}

fn contents(file: &mut File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// How a [`Run`] ended. It displays as a summary for a failure message.
pub struct Outcome {
    pub command: String,
    pub code: Option<i32>,
    pub signal: Option<Signal>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        self.exits_with_one_of(&[code])
    }

    /// Asserts the exit code, and that no panic was caught on the way.
    #[track_caller]
    pub fn exits_with_one_of(self, codes: &[i32]) -> Self {
        assert!(self.code.is_some_and(|code| codes.contains(&code)), "expected exit code {codes:?} from {self}");
        assert!(!self.panicked(), "a panic in {self}");
        self
    }

    pub fn panicked(&self) -> bool {
        self.stderr.contains("panicked") || self.stderr.contains("internal error")
    }

    /// Asserts that stderr holds `phrase`.
    #[track_caller]
    pub fn complains(self, phrase: &str) -> Self {
        assert!(self.stderr.contains(phrase), "expected {phrase:?} on stderr of {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("bad JSON ({error}) from {self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`, which ", self.command)?;
        match (self.code, self.signal) {
            _ if self.timed_out => writeln!(f, "was still running after {:.0?}", self.wall)?,
            (Some(code), _) => writeln!(f, "exited with {code}")?,
            (None, signal) => writeln!(f, "was ended by {}", signal.map_or("a signal", Signal::as_str))?,
        }
        if let Ok(report) = serde_json::from_str::<Value>(&self.stdout) {
            writeln!(f, "--- warnings\n{:.3000}", report["warnings"].to_string())?;
        }
        write!(f, "--- stderr\n{:.3000}\n--- stdout\n{:.1500}", self.stderr, self.stdout)
    }
}
