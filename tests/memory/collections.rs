//! `gc`, against the JVM's own log and counts.

use std::fs;

use regex::Regex;

use super::{MIB, assert_near, collectors};
use crate::support::*;

on_key_jdks!(
    remembered_collections_are_those_of_the_log,
    a_watch_sees_each_collection,
    threads_allocate_what_the_jvm_counts
);

fn logging(jdk: &Jdk, collector: &str) -> Jvm {
    let log = if jdk.release == 8 { "-Xloggc:gc.log" } else { "-Xlog:gc:gc.log" };
    jdk.fixture("Producer")
        .flags("-Xmx128m -Xms128m")
        .flags("-XX:+PerfDisableSharedMem")
        .flags(collector)
        .flags(log)
        .start()
}

#[derive(Debug)]
struct Logged {
    line: String,
    sizes: [u64; 2],
    milliseconds: Option<f64>,
}

/// The lines of the log that have the heap before and after.
fn logged(jvm: &Jvm) -> Vec<Logged> {
    let sizes = Regex::new(r"(\d+)([KM])(?:\(\d+%\))?->(\d+)([KM])\S* ?(?:([\d.]+) ?(ms|secs))?").unwrap();
    let parse = |line: &str| {
        let found = sizes.captures(line)?;
        let size = |at: usize| found[at].parse::<u64>().unwrap() << if &found[at + 1] == "K" { 10 } else { 20 };
        let milliseconds =
            found.get(5).map(|time| time.as_str().parse::<f64>().unwrap() * if &found[6] == "ms" { 1.0 } else { 1e3 });
        Some(Logged { line: line.to_owned(), sizes: [size(1), size(3)], milliseconds })
    };
    fs::read_to_string(jvm.dir().join("gc.log")).unwrap().lines().filter_map(parse).collect()
}

fn remembered_collections_are_those_of_the_log(jdk: &Jdk) {
    for collector in collectors(jdk) {
        let is_concurrent = collector.contains("ZGC") || collector.contains("Shenandoah");
        let jvm = logging(jdk, &format!("{collector} {}", if is_concurrent { "" } else { "-Xmn16m" }));
        jvm.ask(if is_concurrent { "litter 2" } else { "litter 40" });
        jvm.ask("gc");
        jvm.settle();
        let log = logged(&jvm);
        let check = |target: &dyn Target| {
            let report = target.json("gc --duration 0s");
            let (ours, last) = (report["collections"].items(), report["collections"].items().last().unwrap());
            assert_eq!(
                [&last["kind"], &last["cause"]],
                [if is_concurrent { "concurrent" } else { "full" }, "System.gc()"],
                "{report}"
            );
            assert!(
                last["pause_ms"].as_f64().unwrap() > 0.0
                    && last["pause_ms"].as_f64() <= last["duration_ms"].as_f64().map(|ms| ms + 1e-6)
            );
            // A concurrent cycle is logged phase by phase, and Parallel 8 empties the young generation before a full one.
            let compared = if is_concurrent { 1 } else { 3 };
            for (ours, theirs) in
                ours.iter().rev().zip(log.iter().rev()).take(compared).filter(|it| it.0["heap_after"].is_u64())
            {
                let near = |key: &str, at: usize| ours[key].number().abs_diff(theirs.sizes[at]) <= 2 * MIB;
                assert!(
                    near("heap_after", 1) && (is_concurrent || near("heap_before", 0)),
                    "{ours} against {theirs:?}"
                );
                assert!(
                    is_concurrent || (ours["kind"] == "full") == theirs.line.contains("Full"),
                    "{ours} against {theirs:?}"
                );
            }
            // Each takes its own times, and the machine may do anything in between; but not every time.
            let differences = ours
                .iter()
                .rev()
                .zip(log.iter().rev())
                .filter_map(|(a, b)| Some((a["pause_ms"].as_f64()? - b.milliseconds?).abs()));
            assert!(is_concurrent || differences.fold(f64::MAX, f64::min) < 1.0, "{report} against {log:?}");
        };
        if collector.contains("G1") { jvm.live_then_core(check) } else { check(&jvm) }
    }
}

fn a_watch_sees_each_collection(jdk: &Jdk) {
    let jvm = logging(jdk, "-XX:+UseG1GC");
    jvm.ask("start collections");
    let report = wait_for_some("a watch of more collections than the VM remembers", || {
        let report = jvm.json_maybe_partial("gc --duration 1s");
        assert_eq!(report["too_fast"], !report["warnings"].items().is_empty());
        Some(report).filter(|it| {
            it["too_fast"] == false && it["collections"].items().iter().filter(|it| it["watched"] == true).count() > 10
        })
    });
    jvm.ask("stop");
    let (ours, log) = (report["collections"].items(), logged(&jvm));
    assert!(ours.iter().all(|it| it["kind"] == "full") && report["pause_ms"] == 0.0);
    let uptime =
        |it: &Logged| it.line.trim_start_matches('[').split(['s', ':']).next().unwrap().parse::<f64>().unwrap();
    // JDK 8 logs when a collection begins, and later ones when it ends. They are 20 ms apart or more.
    let time = |it: &Value| {
        it["time"].as_f64().unwrap() + if jdk.release == 8 { 0.0 } else { it["pause_ms"].as_f64().unwrap() / 1e3 }
    };
    let nearest =
        |it: &Value| (0..log.len()).min_by_key(|at| ((uptime(&log[*at]) - time(it)).abs() * 1e6) as u64).unwrap();
    assert_eq!(nearest(ours.last().unwrap()) - nearest(&ours[0]) + 1, ours.len());
    let paused: f64 =
        ours.iter().filter(|it| it["watched"] == true).map(|it| it["pause_ms"].as_f64().unwrap() / 1e3).sum();
    assert!(
        (report["paused_share"].as_f64().unwrap() - (paused / report["duration_seconds"].as_f64().unwrap()).min(1.0))
            .abs()
            < 1e-6
    );
}

fn threads_allocate_what_the_jvm_counts(jdk: &Jdk) {
    let jvm = logging(jdk, "-XX:+UseSerialGC");
    jvm.ask("start objects");
    let counted = || jvm.ask("allocated").parse::<u64>().unwrap();
    let (before, report, after) = (counted(), jvm.json_maybe_partial("gc --duration 500ms"), counted());
    let producer = report["threads"].row("name", "producer");
    let watched = (producer["allocation_rate"].as_f64().unwrap() * report["duration_seconds"].as_f64().unwrap()) as u64;
    // Either count can be off by a buffer while the thread runs.
    let (first, last) = (producer["allocated"].number() - watched, producer["allocated"].number());
    assert!(before <= first + 16 * MIB && last <= after + 16 * MIB, "{before} {first} {last} {after}");

    jvm.ask("stop");
    jvm.settle();
    let (expected, report) = (counted(), jvm.json("gc --duration 10ms"));
    assert_near(report["threads"].row("name", "producer")["allocated"].number(), expected, 1, "allocated");
    assert_eq!(
        jvm.json("threads")["threads"].row("name", "producer")["allocated"],
        report["threads"].row("name", "producer")["allocated"]
    );
}
