//! Virtual threads, against `jcmd Thread.dump_to_file`.

use std::collections::{HashMap, HashSet};

use super::methods;
use crate::support::*;

const NAMELESS: u64 = 3000;

fn start(jdk: &Jdk, flags: &str) -> Jvm {
    let fibers = jdk.fixture("Fibers").flags("-Djdk.virtualThreadScheduler.parallelism=8");
    fibers.flags(flags).arg(NAMELESS.to_string()).start()
}

/// Each thread's id, and its frames as `Class.method:line`.
fn jcmds_stacks(jvm: &Jvm) -> Vec<(i64, Vec<String>)> {
    let path = jvm.dir().join("threads.json");
    jvm.jcmd(&format!("Thread.dump_to_file -format=json {}", path.display()));
    let dump: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let frame = |text: &Value| {
        let (method, place) = text.string().rsplit('/').next().unwrap().split_once('(').unwrap();
        format!("{method}:{}", place.trim_end_matches(')').split_once(':').map_or("null", |(_, line)| line))
    };
    let threads = dump["threadDump"]["threadContainers"].items().iter().flat_map(|it| it["threads"].items());
    let threads = threads.filter(|it| it["name"] == "" || it["name"].string().starts_with("v-"));
    // The id is a string up to JDK 26.
    threads
        .map(|it| {
            (it["tid"].to_string().trim_matches('"').parse().unwrap(), it["stack"].items().iter().map(frame).collect())
        })
        .collect()
}

fn assert_equal_to_jcmds(target: &dyn Target, expected: &[(i64, Vec<String>)]) -> Value {
    assert_same_stacks(target.json("threads --virtual"), expected)
}

fn assert_same_stacks(report: Value, expected: &[(i64, Vec<String>)]) -> Value {
    let threads = report["threads"].items().iter().filter(|thread| thread["virtual"] == true);
    let threads: HashMap<_, _> = threads.map(|it| (it["id"].as_i64().unwrap(), it)).collect();
    assert_eq!((threads.len(), expected.len()), (NAMELESS as usize + 9, NAMELESS as usize + 9));
    for (id, expected) in expected {
        let frame = |it: &Value| format!("{}:{}", it["method"].string().replace("::", "."), it["line"]);
        let frames: Vec<_> = threads[id]["frames"].items().iter().map(frame).collect();
        // The running one's own line may be another by now.
        let skipped = usize::from(threads[id]["name"] == "v-running");
        assert_eq!(frames[skipped..], expected[skipped..], "{}", threads[id]["name"]);
    }
    report
}

fn virtual_threads_equal_jcmds(jdk: &Jdk) {
    let jvm = start(jdk, "");
    let expected = jcmds_stacks(&jvm);
    assert_equal_to_jcmds(&jvm, &expected);
    // A collection compresses the references in the chunks.
    jvm.ask("gc");
    jvm.live_then_core(|target| {
        let report = assert_equal_to_jcmds(target, &expected);
        let thread = |name: &str| report["threads"].row("name", name);
        let carrier = report["threads"].row("id", thread("v-running")["carrier"]["id"].clone());
        assert_eq!(
            (carrier["carrying"]["name"].string(), methods(carrier)[0]),
            ("v-running", "jdk.internal.vm.Continuation::run")
        );
        assert_eq!(thread("v-pinned")["pinned"], "native frame");
        assert_eq!(thread("v-monitor")["pinned"].as_str(), (jdk.release < 24).then_some("monitor"));
        assert_eq!(
            ["v-deep", "v-sleeper", "v-stuck-1"].map(|it| thread(it)["state"].string()),
            ["WAITING", "TIMED_WAITING", "BLOCKED"]
        );
        let locks = thread("v-monitor")["frames"].items().iter().filter_map(|frame| frame["locks"].get(0));
        assert_eq!(locks.map(|lock| lock["class"].string()).collect::<Vec<_>>(), ["Fibers$Account"]);
        let deadlocks: Vec<_> = report["deadlocks"].items().iter().map(|it| it["threads"].to_string()).collect();
        assert_eq!(deadlocks, [r#"["v-dead-1","v-dead-2"]"#, r#"["v-stuck-1","v-stuck-2"]"#]);

        // Both are found with no search of the heap, and although no thread is stopped.
        let locks = target.json("threads --locks");
        let mut found: Vec<_> = locks["deadlocks"].items().iter().map(|it| it["threads"].to_string()).collect();
        found.sort();
        assert_eq!(found, deadlocks);

        let groups = &target.json("threads --virtual --group")["groups"];
        assert_eq!((groups[0]["count"].number(), &groups[0]["virtual"]), (NAMELESS, &true.into()));
        let plain = target.text("threads");
        assert!(
            plain.contains("   Mounted virtual thread #") && plain.contains("\tat Fibers.sleepThenSpin(Fibers.java:")
        );
        assert!(!plain.contains("v-deep"));
    });
}
on_each_jdk!(since 21: virtual_threads_equal_jcmds);

fn chunks_are_read_under_zgc(jdk: &Jdk) {
    let jvm = start(jdk, "-XX:+UseZGC");
    let expected = jcmds_stacks(&jvm);
    // Each cycle leaves more old copies behind.
    for _ in 0..3 {
        assert_eq!(assert_equal_to_jcmds(&jvm, &expected)["deadlocks"].items().len(), 2);
        jvm.ask("gc");
    }
}
on_each_jdk!(only [21, 25, 27, 28]: chunks_are_read_under_zgc);

/// ZGC leaves a stack that was put away during a cycle with the addresses of before it.
fn locks_that_have_moved_are_followed(jdk: &Jdk) {
    for cycle in ["Minor", "Major"] {
        let jvm = jdk.fixture("Movers").flags("-XX:+UseZGC -Xmx128m").arg(cycle).start();
        let (mut held, mut all) = (Vec::new(), Vec::new());
        wait_until("the locks to stand still", || {
            let locks = || {
                Vec::from_iter(
                    jvm.json("objects 'Movers$Lock'")["objects"].column("address").into_iter().map(str::to_owned),
                )
            };
            all = locks();
            let report = jvm.json("threads --virtual");
            let frames = report["threads"].items().iter().flat_map(|thread| thread["frames"].items());
            let holders = frames.filter(|frame| frame["method"] == "Movers::hold");
            held = holders.map(|frame| frame["locks"][0]["object"].string().to_owned()).collect();
            all == locks()
        });
        let (held, all) = (HashSet::<String>::from_iter(held), HashSet::from_iter(all));
        assert_eq!((held.len().to_string(), held.difference(&all).count()), (jvm.ask("count"), 0));

        jvm.ask("reuse");
        let (mut held, mut moved) = (Value::Null, Value::Null);
        wait_until("the lock to stand still", || {
            let address = || jvm.json("inspect Movers.moved")["address"].clone();
            moved = address();
            let report = jvm.json("threads sleeper");
            held = report["threads"][0]["frames"].row("method", "Movers::hold")["locks"][0]["object"].clone();
            moved == address()
        });
        assert_eq!(held, moved);
    }
}
on_each_jdk!(only [25, 27, 28]: locks_that_have_moved_are_followed);

fn an_older_jvm_has_none(jdk: &Jdk) {
    let report = jdk.fixture("Idle").start().json("threads --virtual");
    assert!(report["threads"].items().iter().all(|thread| thread["virtual"] == false));
    assert_eq!(report["threads"][0]["name"], "main");
}
on_each_jdk!(only [17]: an_older_jvm_has_none);
