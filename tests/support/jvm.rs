//! A running fixture.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use nix::sys::resource::{RLIM_INFINITY, Resource};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid, User};
use tempfile::TempDir;

use super::process::set_limit;
use super::{Jdk, PATIENCE, Target, kernel_cores_available, scratch_dir, spawn, wait_for_some, wait_until};

/// A JVM that a test started. It is killed when dropped.
pub struct Jvm {
    pub jdk: &'static Jdk,
    pub pid: u32,
    child: Mutex<Child>,
    stdin: Mutex<ChildStdin>,
    console: Arc<Console>,
    pub(super) dir: Arc<TempDir>,
}

/// What the JVM has written to stdout and stderr.
#[derive(Default)]
struct Console {
    transcript: Mutex<Transcript>,
    changed: Condvar,
}

#[derive(Default)]
struct Transcript {
    lines: Vec<String>,
    /// Lines before this one have been waited past.
    unread: usize,
    ended: bool,
}

impl Console {
    fn record(&self, output: PipeReader) {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            lock(&self.transcript).lines.push(String::from_utf8_lossy(&line).into_owned());
            self.changed.notify_all();
        }
        lock(&self.transcript).ended = true;
        self.changed.notify_all();
    }
}

/// One test's failure must not become that of the others which share its JVM.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Jvm {
    pub(super) fn start(jdk: &'static Jdk, mut command: Command) -> Self {
        let dir = Arc::new(scratch_dir());
        let (output, writer) = io::pipe().unwrap();
        command.current_dir(dir.path()).stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        set_limit(&mut command, Resource::RLIMIT_CORE, if kernel_cores_available() { RLIM_INFINITY } else { 0 });
        let mut child = spawn(command);
        let console = Arc::new(Console::default());
        let recorder = Arc::clone(&console);
        thread::spawn(move || recorder.record(output));
        let stdin = Mutex::new(child.stdin.take().unwrap());
        Self { jdk, pid: child.id(), child: Mutex::new(child), stdin, console, dir }
    }

    /// The working directory, which is removed with the JVM and its cores.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Waits for the next line that holds `marker`, and gives what follows it there.
    #[track_caller]
    pub fn wait_for(&self, marker: &str) -> String {
        let mut rest = None;
        let keep_waiting = |transcript: &mut Transcript| {
            while let (None, Some(line)) = (&rest, transcript.lines.get(transcript.unread)) {
                rest = line.split_once(marker).map(|(_, rest)| rest.to_owned());
                transcript.unread += 1;
            }
            rest.is_none() && !transcript.ended
        };
        drop(self.console.changed.wait_timeout_while(lock(&self.console.transcript), PATIENCE, keep_waiting));
        let Some(rest) = rest else { panic!("{marker:?} never came from {}:\n{}", self.jdk, self.last_output()) };
        rest
    }

    /// Writes a line to stdin.
    pub fn send(&self, command: &str) {
        self.write_line(&mut lock(&self.stdin), command);
    }

    /// Sends a command to `Fixture.serve`, and waits for its answer.
    #[track_caller]
    pub fn ask(&self, command: &str) -> String {
        // Held until the answer comes, so that tests which share the JVM get their own.
        let mut stdin = lock(&self.stdin);
        self.write_line(&mut stdin, command);
        self.wait_for(&format!("fixture answer to {command}: "))
    }

    fn write_line(&self, stdin: &mut ChildStdin, line: &str) {
        if let Err(error) = stdin.write_all(format!("{line}\n").as_bytes()) {
            panic!("cannot send {line:?} ({error}) to {}:\n{}", self.jdk, self.last_output());
        }
    }

    /// All of stdout and stderr so far.
    pub fn output(&self) -> String {
        lock(&self.console.transcript).lines.join("\n")
    }

    fn last_output(&self) -> String {
        let lines = &lock(&self.console.transcript).lines;
        lines[lines.len().saturating_sub(40)..].join("\n")
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid as i32), signal).unwrap();
    }

    /// Sends SIGSTOP, and waits until every thread has obeyed.
    pub fn stop(&self) {
        self.signal(Signal::SIGSTOP);
        wait_until("the JVM to stop", || self.is_stopped());
    }

    pub fn resume(&self) {
        self.signal(Signal::SIGCONT);
        wait_until("the JVM to resume", || self.is_free());
    }

    /// Waits until every thread sleeps, the compilers' too. For a fixture that does nothing between commands.
    ///
    /// An answer, or a thread's Java state, comes a little before the thread that gives it has come to rest.
    pub fn settle(&self) {
        wait_until("every thread of the JVM to sleep", || {
            // Threads are looked at one by one, so a second look must show that none has woken since the first.
            let look = || self.thread_fields(["State", "voluntary_ctxt_switches"]);
            let first = look();
            first.iter().all(|[state, _]| state.starts_with('S')) && first == look()
        });
    }

    /// Every thread is stopped by a signal.
    pub fn is_stopped(&self) -> bool {
        self.thread_status("State").iter().all(|state| state.starts_with('T'))
    }

    /// No thread is stopped or traced.
    pub fn is_free(&self) -> bool {
        !self.is_traced() && !self.thread_status("State").iter().any(|state| state.starts_with(['T', 't']))
    }

    pub fn is_traced(&self) -> bool {
        self.thread_status("TracerPid").iter().any(|tracer| tracer != "0")
    }

    /// One field of each thread's status file.
    pub fn thread_status(&self, field: &str) -> Vec<String> {
        self.thread_fields([field]).into_iter().flatten().collect()
    }

    fn thread_fields<const N: usize>(&self, fields: [&str; N]) -> Vec<[String; N]> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap().flatten();
        let files = tasks.filter_map(|task| fs::read(task.path().join("status")).ok());
        let values = |status: &str| {
            let value = |field| status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
            let values = fields.iter().filter_map(|field| Some(value(*field)?.trim().to_owned()));
            values.collect::<Vec<_>>().try_into().ok()
        };
        files.filter_map(|status| values(&String::from_utf8_lossy(&status))).collect()
    }

    /// Asserts that no thread is held, and that the program still answers.
    #[track_caller]
    pub fn assert_runs_on(&self) {
        wait_until("every thread of the JVM to be let go", || self.is_free());
        assert_eq!(self.ask("echo alive"), "alive");
    }

    /// Waits until the JVM has ended and all its output is in.
    pub fn wait_for_exit(&self) -> ExitStatus {
        let status = wait_for_some("the JVM to exit", || lock(&self.child).try_wait().unwrap());
        wait_until("the JVM's last output", || lock(&self.console.transcript).ended);
        status
    }
}

impl Target for Jvm {
    fn argument(&self) -> OsString {
        self.pid.to_string().into()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
        // A JVM that is killed cannot remove these itself.
        let _ = fs::remove_file(format!("/tmp/.java_pid{}", self.pid));
        if let Ok(Some(user)) = User::from_uid(Uid::effective()) {
            let _ = fs::remove_file(format!("/tmp/hsperfdata_{}/{}", user.name, self.pid));
        }
    }
}
