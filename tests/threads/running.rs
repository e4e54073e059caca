//! Threads that are caught at any instruction.

use super::methods;
use crate::support::*;

const DUMPS_PER_RUN: usize = 100;

fn start_busy(jdk: &Jdk, flags: &str) -> Jvm {
    let commands =
        ["quiet", "dontinline,Busy*::*2", "dontinline,Busy::mixed3", "exclude,Busy::slow*", "exclude,Busy::mixed2"];
    let commands = commands.map(|command| format!("'-XX:CompileCommand={command}'")).join(" ");
    jdk.fixture("Busy").flags(&commands).flags(flags).start()
}

/// Whether the stack is whole. A whole one must be the thread's own chain of calls; a cut one must have no frame of it.
fn check(thread: &Value) -> bool {
    let (family, mut frames) = (thread["name"].string().strip_prefix("busy-").unwrap(), methods(thread));
    frames.reverse();
    if !thread["cut"].is_null() {
        assert!(frames.is_empty(), "{thread:#}");
        return false;
    }
    assert!(frames.len() > 2 && frames[0] == "Fixture$1::run" && frames[1].contains("$$Lambda"), "{thread:#}");
    let is_next = |(depth, method): &(usize, &&str)| method.ends_with(&format!("::{family}{}", depth + 1));
    let own = frames[2..].iter().enumerate().take_while(is_next).count();
    let rest = &frames[2 + own..];
    let rest = if own == 1 { rest.strip_prefix(&["Busy::note"]).unwrap_or(rest) } else { rest };
    let calls_the_jdk = own == 2 && matches!(family, "leaf" | "throw");
    assert!(own > 0 && rest.iter().all(|method| calls_the_jdk && method.starts_with("java.")), "{thread:#}");
    true
}

/// The numbers of whole stacks, and of all.
fn dump_often(jvm: &Jvm, dumps: usize) -> (usize, usize) {
    let (mut whole, mut all) = (0, 0);
    for _ in 0..dumps / DUMPS_PER_RUN {
        let batch = jvm.rsa("batch --format json --max-pause 60s").stdin("threads 'busy-*'\n".repeat(DUMPS_PER_RUN));
        for line in batch.run().exits_with_one_of(&[0, 3]).stdout.lines() {
            let report: Value = serde_json::from_str(line).unwrap();
            assert_eq!((report["threads"].items().len(), report["deadlocks"].items().len()), (8, 0), "{report}");
            let count = report["threads"].items().iter().filter(|thread| check(thread)).count();
            assert!(count == 8 || !report["warnings"].items().is_empty());
            (whole, all) = (whole + count, all + 8);
        }
    }
    assert_eq!(all, dumps * 8);
    (whole, all)
}

fn running_stacks_are_whole_and_true(jdk: &Jdk) {
    let jvm = start_busy(jdk, "");
    let (whole, all) = dump_often(&jvm, DUMPS_PER_RUN);
    assert!(whole + 1 >= all, "{whole} of {all}");
    jvm.assert_runs_on();
    // A core cannot be sampled again, so a few stacks may be cut.
    let Some(core) = jvm.into_core() else { return };
    let report = core.json_maybe_partial("threads 'busy-*'");
    assert!(report["threads"].items().iter().filter(|thread| check(thread)).count() >= 5, "{report:#}");
}
on_each_jdk!(running_stacks_are_whole_and_true);

#[test]
#[ignore = "takes minutes"]
fn of_ten_thousand_dumps_nearly_all_stacks_are_whole() {
    let (whole, all) = dump_often(&start_busy(Jdk::any(), ""), 10_000);
    println!("{whole} of {all} stacks are whole");
    assert!(whole * 1000 >= all * 999);
}

fn c1_code_is_walked_and_cpu_use_needs_no_stop(jdk: &Jdk) {
    let jvm = start_busy(jdk, "-XX:TieredStopAtLevel=3");
    let (whole, all) = dump_often(&jvm, DUMPS_PER_RUN);
    assert!(whole + 1 >= all, "{whole} of {all}");
    wait_until("a busy thread to get some CPU", || {
        let report = jvm.json("threads --cpu");
        let share = |name: &str| report["threads"].row("name", name)["cpu_share"].as_f64().unwrap();
        assert_eq!((report["pause_ms"].as_f64(), share("main")), (Some(0.0), 0.0));
        share("busy-calls") > 0.0
    });
}
on_one_jdk!(c1_code_is_walked_and_cpu_use_needs_no_stop);
