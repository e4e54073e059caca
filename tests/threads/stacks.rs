//! Stacks and locks of threads that stand still, against jstack.

use super::dump_text::{self, Dumped};
use crate::support::*;

/// Compiles `Stacks.outer` with `middle` inlined, before the thread stops in them.
const COMPILED: &str = "-Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Stacks::rest";

fn start(jdk: &Jdk, flags: &str) -> Jvm {
    jdk.fixture("Stacks").flags(COMPILED).flags(flags).start_and_settle()
}

/// Takes out what one release of jstack gets wrong or leaves out.
fn comparable(jdk: &Jdk, mut thread: Dumped) -> Dumped {
    thread
        .lines
        .retain(|line| !line.contains("is initializing") && (jdk.release >= 17 || !line.contains("Class init")));
    if jdk.release <= 11 {
        let is_in_wait = thread.lines.get(1).is_some_and(|top| top.contains("Object.wait("));
        for (index, line) in thread.lines.iter_mut().enumerate().filter(|_| is_in_wait) {
            *line = line.replace("waiting to re-lock in wait()", if index == 2 { "waiting on" } else { "locked" });
        }
    }
    thread
}

fn assert_equal_to_jstack(jdk: &Jdk, jvm: Jvm) {
    // jstack garbles a character that straddles two of its reads.
    let garbled = regex::Regex::new("\"t-[^\"]*\u{fffd}[^\"]*\"").unwrap();
    let expected = garbled.replace_all(&jvm.jstack(), "\"t-ün世\"").into_owned();
    jvm.settle();
    jvm.live_then_core(|target| {
        let text = target.text("threads --synchronizers");
        let (mut ours, mut theirs) = (dump_text::java_threads(&text), dump_text::java_threads(&expected));
        assert!(ours.keys().eq(theirs.keys()), "{:?}\n{:?}", ours.keys(), theirs.keys());
        theirs.retain(|name, _| name.starts_with("t-") || name == "Finalizer");
        assert_eq!(theirs.len(), 23);
        for (name, thread) in theirs {
            assert_eq!(comparable(jdk, ours.remove(&name).unwrap()), comparable(jdk, thread), "in {name}");
        }
        assert_eq!(dump_text::deadlocks(&text), dump_text::deadlocks(&expected));
        assert_eq!(dump_text::deadlocks(&text).len(), 2);
        // One of the VM's threads that is running at the moment has only the kernel's name.
        let theirs = dump_text::vm_threads(&expected);
        assert!(theirs.contains("VM Thread"));
        wait_until("the VM's threads to be named", || {
            let ours = dump_text::vm_threads(&target.text("threads"));
            assert!(target.is_live() || ours.is_superset(&theirs), "{ours:?}\n{theirs:?}");
            ours.is_superset(&theirs)
        });
    });
}

fn frames_and_locks_equal_jstacks(jdk: &Jdk) {
    assert_equal_to_jstack(jdk, start(jdk, ""));
}
on_each_jdk!(frames_and_locks_equal_jstacks);

fn other_locking_schemes_equal_jstacks(jdk: &Jdk) {
    let schemes: &[&str] = match jdk.release {
        8 => &["-XX:BiasedLockingStartupDelay=0 -XX:-UseCompressedOops"],
        11 => &["-XX:-UseBiasedLocking -Xint"],
        17 => &["-XX:+UseBiasedLocking -XX:TieredStopAtLevel=1"],
        21 => &["-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2"],
        _ => &["-XX:+UseCompactObjectHeaders", "-XX:LockingMode=1"],
    };
    for flags in schemes {
        assert_equal_to_jstack(jdk, start(jdk, flags));
    }
}
on_key_jdks!(only [8, 11, 17, 21, 25]: other_locking_schemes_equal_jstacks);

fn the_report_says_who_blocks_whom(jdk: &Jdk) {
    start(jdk, "").live_then_core(|target| {
        let report = target.json("threads");
        let thread = |name: &str| report["threads"].row("name", name);
        let kinds = thread("t-compiled")["frames"].items().iter().filter(|it| it["method"].string().starts_with("Stacks::"));
        let kinds: Vec<_> = kinds.map(|frame| frame["kind"].string()).take(2).collect();
        assert_eq!(kinds, ["interpreted", "inlined"]);
        assert_eq!(thread("t-sleeper")["frames"][0]["kind"], "native");
        assert_eq!((&thread("t-sleeper")["state"], &thread("t-sleeper")["virtual"]), (&"TIMED_WAITING".into(), &false.into()));
        assert_eq!(thread("main")["cpu_ms"].as_f64().is_some_and(|ms| ms > 1.0), target.is_live());

        for (waiter, kind, owner) in [
            ("t-blocked", "monitor", "t-holder"),
            ("t-blocked-twice", "monitor", "t-blocked"),
            ("t-blocked-on-class", "monitor", "t-holder"),
            ("t-notified", "monitor", "t-notifier"),
            ("t-reader", "synchronizer", "t-writer"),
            ("t-class-user", "class_initialization", "t-initialiser"),
        ] {
            let wait = &thread(waiter)["waits_for"];
            assert_eq!((wait["kind"].as_str(), wait["owner"]["name"].as_str()), (Some(kind), Some(owner)), "{waiter}");
        }
        assert_eq!(thread("t-class-user")["waits_for"]["mirror_of"], "Stacks$Slow");
        assert!(thread("t-waiter")["waits_for"].is_null() && report["crash"].is_null());
        let mut deadlocks: Vec<_> = report["deadlocks"].items().iter().map(|it| it["threads"].to_string()).collect();
        deadlocks.iter_mut().for_each(|names| names.retain(|it| !"12".contains(it)));
        deadlocks.sort();
        assert_eq!(deadlocks, [r#"["t-dead-","t-dead-"]"#, r#"["t-mixed-","t-mixed-"]"#]);

        let tree = target.text("threads --locks");
        let chain = r#"(?m)^"t-holder" WAITING in Stacks::park:\d+\n(.*\n)*.*─ "t-blocked" BLOCKED.*\n.*holds .*Ledger.*\n.*"t-blocked-twice""#;
        assert!(regex::Regex::new(chain).unwrap().is_match(&tree), "{tree}");
        assert_eq!(tree.matches("again: a deadlock").count(), 2, "{tree}");
    });
}
on_key_jdks!(the_report_says_who_blocks_whom);

fn threads_are_chosen_and_grouped(jdk: &Jdk) {
    let jvm = start(jdk, "");
    let chosen = jvm.json("threads 't-dead-*'");
    assert_eq!(chosen["threads"].column("name"), ["t-dead-1", "t-dead-2"]);
    assert_eq!(
        jvm.json(&format!("threads --id {}", chosen["threads"][1]["id"]))["threads"].column("name"),
        ["t-dead-2"]
    );
    jvm.rsa("threads t-sleper").run().exits(1).complains("t-sleeper");
    jvm.rsa("threads --id 99999").run().exits(1).complains("99999");

    let total: u64 = jvm.json("threads 't-*' --group")["groups"].items().iter().map(|it| it["count"].number()).sum();
    assert_eq!(total, 22);
    let csv = jvm.text("threads t-sleeper --format csv");
    assert!(csv.starts_with("thread,id,state,depth,method,line,kind\nt-sleeper,"), "{csv}");
    assert_eq!(jvm.json("threads 't-*'")["pause_ms"], 0.0, "threads that wait need no stop");
}
on_one_jdk!(threads_are_chosen_and_grouped);

fn a_stopped_jvm_is_read_and_left_stopped(jdk: &Jdk) {
    let jvm = start(jdk, "");
    jvm.stop();
    assert_eq!(jvm.json("threads --native 't-dead-*'")["deadlocks"].items().len(), 2);
    wait_until("the JVM to be stopped again", || jvm.is_stopped());
    jvm.resume();
    jvm.assert_runs_on();
}
on_one_jdk!(a_stopped_jvm_is_read_and_left_stopped);
