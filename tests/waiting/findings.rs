//! The doctor's findings about waits.

use super::{virtual_waits, waits};
use crate::doctor::{assert_finds, kinds};
use crate::support::*;

on_key_jdks!(only [8, 27]: new_deadlocks_and_convoys, a_pool_that_starves_itself, leaked_pools_and_a_stuck_finalizer);
on_key_jdks!(a_critical_region_blocks_collection);
on_each_jdk!(only [21, 27]: pinned_carriers);
on_key_jdks!(only [17, 27]: tomcat_runs_out_of_connections);
on_one_jdk!(idle_pools_and_short_queues_are_no_finding);

#[track_caller]
fn assert_mentions(finding: &Value, parts: &[&str]) {
    let text = finding.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {finding:#}"));
}

fn new_deadlocks_and_convoys(jdk: &Jdk) {
    waits(jdk, &["upgrade", "join", "abandon", "ownerless"]).live_then_core(|target| {
        assert_mentions(&assert_finds(target, "deadlock", "upgrader"), &["holds for reading"]);
        assert_mentions(&assert_finds(target, "deadlock", "parent"), &["to end", "child"]);
        assert_mentions(&assert_finds(target, "abandoned-lock", "careless"), &["patient"]);
        assert_finds(target, "lock-convoy", "9 threads queue for one java.util.concurrent.Semaphore");
        assert_eq!(kinds(&target.json("doctor")), ["deadlock", "deadlock", "abandoned-lock", "lock-convoy"]);
        assert_eq!(target.json("threads --locks")["locks"].row("kind", "read_lock")["waiters"].items().len(), 13);
    });
}

fn a_pool_that_starves_itself(jdk: &Jdk) {
    waits(jdk, &["starve"]).live_then_core(|target| {
        let finding = assert_finds(target, "pool-exhausted", "All 3 threads of greedy wait for tasks in its own queue");
        assert_mentions(&finding, &["3 of the tasks are Waits$Invoice"]);
    });
}

fn leaked_pools_and_a_stuck_finalizer(jdk: &Jdk) {
    waits(jdk, &["leak", "finalizers"]).live_then_core(|target| {
        assert_finds(target, "thread-leak", "110 threads named pool-*-thread-*");
        assert_finds(target, "thread-leak", "110 threads named Timer-*");
        // The JDK may have objects of its own in the queue.
        let finding = assert_finds(target, "finalizer-stuck", "Waits::hang");
        let count: u32 = finding["summary"].string().split(' ').next().unwrap().parse().unwrap();
        assert!(count >= 19_999, "{finding}");
    });
}

fn a_critical_region_blocks_collection(jdk: &Jdk) {
    let Some(library) = c_library(jdk, "critical") else { return };
    // What says that a collection waits is found by its symbol.
    let jvm = jdk.preferring_debug_info().fixture("Waits").flags("-Xmx32m -XX:+UseParallelGC").start();
    jvm.send(&format!("critical {}", library.display()));
    assert_finds(&jvm, "gc-blocked", "packer");
    jvm.live_then_core(|target| assert_mentions(&assert_finds(target, "gc-blocked", "packer"), &["Waits::pack"]));
}

fn pinned_carriers(jdk: &Jdk) {
    virtual_waits(jdk, &["carriers"]).live_then_core(|target| {
        let finding = assert_finds(target, "carriers-pinned", "All 2 carriers are pinned, and 5 virtual threads");
        assert_mentions(&finding, &["pinning-0", "pinning-1", "Waits::hang"]);
    });
}

fn tomcat_runs_out_of_connections(jdk: &Jdk) {
    for library in ["hikari", "tomcat"] {
        let Some(jvm) = jdk.checkout(library).map(Launch::start_and_settle) else { return };
        let pools = jvm.json("pools");
        let idle = pools["pools"].row("name", "orders");
        assert_eq!([&idle["active"], &idle["maximum"], &idle["queued"]], [0, 3, 0]);
        jvm.ask("jam");
        let summary = "All 3 connections of orders are borrowed, and 9 threads wait for one";
        assert_finds(&jvm, "pool-exhausted", summary);
        jvm.settle();
        jvm.live_then_core(|target| {
            let finding = assert_finds(target, "pool-exhausted", summary);
            assert_mentions(&finding, &["and 2 more", "Waits::hang", "sql SELECT SETTLE(?) FROM DUAL", "wanted by"]);
            assert_eq!(kinds(&target.json("doctor")), ["pool-exhausted"]);
            let (pools, dump) = (target.json("pools"), target.json("threads *exec-*"));
            let workers = pools["pools"].row("class", "org.apache.tomcat.util.threads.ThreadPoolExecutor");
            assert_eq!([&workers["active"], &workers["maximum"]], [12, 12]);
            assert_eq!(dump["threads"].items().len(), 12);
            for thread in dump["threads"].items() {
                assert_eq!(thread["waits_on"].row("kind", "request")["text"], "GET /shop/pay");
            }
        });
    }
}

fn idle_pools_and_short_queues_are_no_finding(jdk: &Jdk) {
    let Some(jvm) = jdk.checkout("hikari").map(Launch::start_and_settle) else { return };
    assert_eq!(kinds(&jvm.json("doctor")), [""; 0]);
    let waiting = waits(jdk, &["readers", "split"]);
    assert_eq!(kinds(&waiting.json("doctor")), [""; 0]);
}
