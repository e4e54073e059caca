//! `queue` against a backlog that stands still, because the C2 thread is held in mid-compilation.

use std::time::{Duration, Instant};

use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use regex::Regex;

use crate::support::*;

const PATIENCE_WITH_A_LOCK: Duration = Duration::from_secs(20);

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
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = ptrace::detach(self.0, None);
    }
}

/// False if the held thread has a lock that the JVM needs, which then takes another try.
fn gets_through(jvm: &Jvm, commands: &[&str]) -> bool {
    commands.iter().chain(&["gc", "echo through"]).for_each(|command| jvm.send(command));
    let start = Instant::now();
    let is_through = || jvm.output().contains("echo through: through");
    wait_until("an answer", || is_through() || start.elapsed() > PATIENCE_WITH_A_LOCK);
    is_through()
}

/// The report once only C2 has work, unless the held thread has a lock that C1 needs.
fn after_c1(jvm: &Jvm) -> Option<Value> {
    let start = Instant::now();
    wait_for_some("C1 to finish", || {
        let report = jvm.json_maybe_partial("queue");
        let is_done = report["queues"][0]["tasks"].items().is_empty() && report["active"].items().len() == 1;
        (is_done || start.elapsed() > PATIENCE_WITH_A_LOCK).then(|| is_done.then_some(report))
    })
}

/// The thread must be let go before the JVM is ended, which would otherwise wait for us as we wait for it.
fn with_backlog(jdk: &Jdk) -> Option<(Jvm, Held)> {
    // By default a long queue raises the thresholds.
    let flags = "-XX:CICompilerCount=2 -XX:Tier3DelayOn=9999 -XX:Tier4LoadFeedback=9999";
    let jvm = jdk.fixture("Profiled").flags(flags).small().start();
    jvm.jcmd("VM.version");
    let c2 = || jvm.json_maybe_partial("queue")["threads"].row("compiler", "C2").clone();
    let tid = c2()["tid"].number();
    jvm.send("flood");
    let mut tries = (0..200).map(|_| Held::new(tid));
    let held = tries.find(|_| c2()["compile_id"].is_number())?;
    if gets_through(&jvm, &["heat", "heat", "heat", "trap 1"]) && after_c1(&jvm).is_some() {
        Some((jvm, held))
    } else {
        None
    }
}

fn ids(tasks: &Value) -> Vec<u64> {
    tasks.items().iter().map(|task| task["compile_id"].number()).collect()
}

fn a_backlog_equals_the_jvms_own_list(jdk: &Jdk) {
    let (jvm, held) = (0..20).find_map(|_| with_backlog(jdk)).expect("a backlog");
    let printed = (jdk.release > 8).then(|| jvm.jcmd("Compiler.queue")).map(|_| jvm.jcmd("Compiler.queue"));
    let live = after_c1(&jvm).expect("C1 to finish");
    let waiting = &live["queues"].row("compiler", "C2")["tasks"];
    assert_eq!(waiting.row("method", "Profiled::fickle")["level"], 4);
    assert!(ids(waiting).is_sorted() && live["warnings"].items().is_empty(), "{live}");
    assert_eq!(live["active"][0]["thread"], "C2 CompilerThread0");
    assert_eq!(waiting[0]["seconds"].is_number(), jdk.release > 8);
    if let Some(printed) = printed {
        let task = Regex::new(r"(\d+) [ %s!bn]+ 4 +(\S+)").unwrap();
        let theirs: Vec<_> =
            task.captures_iter(&printed).map(|it| (it[1].parse().unwrap(), it[2].to_owned())).collect();
        let tasks = live["active"].items().iter().chain(waiting.items());
        let ours: Vec<_> = tasks.map(|it| (it["compile_id"].number(), it["method"].string().to_owned())).collect();
        assert_eq!(ours, theirs, "{printed}");
    }
    assert!(jvm.text("queue").contains("Profiled::fickle"));

    // The held thread takes the pending stop as soon as it is let go.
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
