//! `queue` against a backlog that stands still, because the compilers are held in mid-compilation.

use std::fs;

use nix::libc;
use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use regex::Regex;

use crate::support::*;

const C2_AT_WORK: &str = "total";
const FOR_C2: [&str; 4] = ["fickle", "branch", "loop", "anyShape"];
const C1_AT_WORK: &str = "bulky";
const FOR_C1: [&str; 2] = ["choose", "cast"];

/// One thread of a fixture, stopped while the others run.
struct Held(Pid);

impl Held {
    fn new(tid: u64) -> Self {
        let tid = Pid::from_raw(tid as i32);
        ptrace::seize(tid, ptrace::Options::empty()).unwrap();
        ptrace::interrupt(tid).unwrap();
        waitpid(tid, Some(WaitPidFlag::__WALL)).unwrap();
        Self(tid)
    }

    fn is_asleep(&self) -> bool {
        let call = fs::read_to_string(format!("/proc/{}/syscall", self.0)).unwrap();
        [libc::SYS_futex, libc::SYS_restart_syscall].iter().any(|number| call.starts_with(&format!("{number} ")))
    }

    fn step(&self, instructions: usize) {
        for _ in 0..instructions {
            ptrace::step(self.0, None).unwrap();
            waitpid(self.0, Some(WaitPidFlag::__WALL)).unwrap();
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = ptrace::detach(self.0, None);
    }
}

fn enqueue(jvm: &Jvm, compiler: &str, methods: &[&str]) {
    methods.iter().for_each(|method| drop(jvm.ask(&format!("{compiler} {method}"))));
}

fn hold_both_compilers(jvm: &Jvm) {
    jvm.ask("hold");
    enqueue(jvm, "c1", &[C1_AT_WORK]);
    enqueue(jvm, "c2", &[C2_AT_WORK]);
    jvm.settle();
    enqueue(jvm, "c1", &FOR_C1);
    enqueue(jvm, "c2", &FOR_C2);
    jvm.settle();
}

/// JDK 8 cannot hold its own compilers. So C2 is caught asleep, when it has no lock, and led into its task by steps.
///
/// The thread must be let go before the JVM is ended, which would otherwise wait for us as we wait for it.
fn hold_c2_from_outside(jvm: &Jvm) -> Held {
    let c2 = || jvm.json_maybe_partial("queue")["threads"].row("compiler", "C2").clone();
    let tid = c2()["tid"].number();
    let held = wait_for_some("C2 to be caught asleep", || Some(Held::new(tid)).filter(Held::is_asleep));
    enqueue(jvm, "c2", &[C2_AT_WORK]);
    // Of methods that have never run, it takes the first.
    enqueue(jvm, "c2", &FOR_C2);
    wait_until("C2 to take a task", || {
        held.step(5000);
        c2()["compile_id"].is_number()
    });
    held
}

fn ids(tasks: &Value) -> Vec<u64> {
    tasks.items().iter().map(|task| task["compile_id"].number()).collect()
}

/// Asserts one compiler's thread and queue, and gives the id, level and method of each task.
#[track_caller]
fn assert_backlog(report: &Value, compiler: &str, at_work: &str, waiting: &[&str]) -> Vec<(u64, u64, String)> {
    let active = report["active"].row("thread", format!("{compiler} CompilerThread0"));
    let tasks = [active].into_iter().chain(report["queues"].row("compiler", compiler)["tasks"].items());
    let tasks: Vec<_> =
        tasks.map(|it| (it["compile_id"].number(), it["level"].number(), it["method"].string().to_owned())).collect();
    let level = if compiler == "C1" { 3 } else { 4 };
    let expected = [&at_work].into_iter().chain(waiting).map(|name| (level, format!("Profiled::{name}")));
    assert!(tasks.is_sorted() && tasks.iter().map(|it| (it.1, it.2.clone())).eq(expected), "{report}");
    tasks
}

fn a_backlog_equals_the_jvms_own_list(jdk: &Jdk) {
    let jvm = jdk.backlog();
    let held = (jdk.release == 8).then(|| hold_c2_from_outside(&jvm));
    if held.is_none() {
        hold_both_compilers(&jvm);
    }
    let live = jvm.json("queue");
    let waiting = &live["queues"].row("compiler", "C2")["tasks"];
    let mut ours = assert_backlog(&live, "C2", C2_AT_WORK, &FOR_C2);
    assert_eq!(waiting[0]["seconds"].is_number(), jdk.release > 8);
    if jdk.release > 8 {
        ours.extend(assert_backlog(&live, "C1", C1_AT_WORK, &FOR_C1));
        let (printed, task) = (jvm.jcmd("Compiler.queue"), Regex::new(r"(\d+) [ %s!bn]+ ([1-4]) +(\S+)").unwrap());
        let theirs = task.captures_iter(&printed);
        let mut theirs: Vec<_> =
            theirs.map(|it| (it[1].parse().unwrap(), it[2].parse().unwrap(), it[3].to_owned())).collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{printed}");
    }
    assert!(jvm.text("queue").contains("Profiled::fickle"));

    // A held thread takes the pending stop as soon as it is let go.
    jvm.signal(Signal::SIGSTOP);
    let is_stopped = |state: &String| state.starts_with(['T', 't']);
    wait_until("the JVM to stop", || jvm.thread_status("State").iter().all(is_stopped));
    drop(held);
    if let Some(core) = jvm.gcore() {
        let dumped = core.json("queue");
        assert_eq!(ids(&dumped["queues"].row("compiler", "C2")["tasks"]), ids(waiting));
        assert_eq!(ids(&dumped["active"]), ids(&live["active"]));
    }
}
on_each_jdk!(a_backlog_equals_the_jvms_own_list);

fn an_interpreter_has_no_queues(jdk: &Jdk) {
    jdk.fixture("Idle").flags("-Xint").start().live_then_core(|target| {
        assert!(target.json("queue")["queues"].items().is_empty());
        let jit = target.json("jit");
        assert!(jit["enabled"] == false && jit["restriction"].string().contains("-Xint"), "{jit}");
    });
}
on_each_jdk!(an_interpreter_has_no_queues);
