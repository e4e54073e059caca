//! `profile --event wall` and `--event lock`.

use super::{virtual_waits, waits};
use crate::support::*;

on_key_jdks!(only [8, 27]: time_by_the_clock, a_lock_and_its_holder);
on_each_jdk!(only [21, 27]: virtual_threads_by_the_clock);

/// Of all samples, in percent.
fn share(report: &Value, list: &str, method: &str) -> f64 {
    100.0 * report[list].row("method", method)["total_samples"].number() as f64 / report["samples"].number() as f64
}

/// A whole report with samples. A busy machine can let a short profile pass without any.
fn by_the_clock(jvm: &Jvm, options: &str) -> Value {
    let report = wait_for_some("a sample", || {
        Some(jvm.json_maybe_partial(&format!("profile --event wall {options}"))).filter(|it| it["samples"] != 0)
    });
    assert!(report["warnings"].items().is_empty(), "{}", report["warnings"]);
    report
}

fn assert_split(jvm: &Jvm) {
    let report = by_the_clock(jvm, "--thread split-* --duration 300ms");
    assert_eq!(["Waits::fetch", "Waits::store"].map(|it| share(&report, "methods", it).round()), [70.0, 30.0]);
    assert_eq!(report["pause_ms"], 0.0);
}

fn time_by_the_clock(jdk: &Jdk) {
    let jvm = waits(jdk, &["split"]);
    assert_split(&jvm);
    let has_spare = |options| {
        let report = by_the_clock(&jvm, &format!("--duration 100ms {options}"));
        report["threads"].column("name").contains(&"spare-1")
    };
    assert_eq!(["", "--idle"].map(has_spare), [false, true]);
    let folder = scratch_dir();
    for file in ["wall.html", "wall.pb.gz", "wall.folded"] {
        by_the_clock(&jvm, &format!("--duration 100ms -o '{}'", folder.path().join(file).display()));
    }
    let folded = std::fs::read_to_string(folder.path().join("wall.folded")).unwrap();
    assert!(folded.contains("Waits::fetch;Waits::hang"), "{folded}");
}

fn virtual_threads_by_the_clock(jdk: &Jdk) {
    assert_split(&virtual_waits(jdk, &["split"]));
}

fn a_lock_and_its_holder(jdk: &Jdk) {
    let jvm = waits(jdk, &[]);
    jvm.ask("hold");
    let held = || jvm.ask("held").split(' ').map(|nanos| nanos.parse().unwrap()).collect::<Vec<f64>>();
    // With 2,000 independent looks, five points are almost five standard deviations.
    let (before, mut looks, mut reindexing) = (held(), 0, 0);
    while looks < 2000 {
        let report = jvm.json_maybe_partial("profile --event lock --frequency 300 --duration 2s --thread clerk-0");
        assert_eq!(report["states"].column("name"), ["java.lang.Object"]);
        let [first, second] =
            ["Waits::reindex", "Waits::audit"].map(|it| report["holders"].row("method", it)["samples"].number());
        (looks, reindexing) = (looks + first + second, reindexing + first);
    }
    let after = held();
    let truth = (after[0] - before[0]) / (after[0] + after[1] - before[0] - before[1]);
    assert!((reindexing as f64 / looks as f64 - truth).abs() < 0.05, "{reindexing} of {looks} against {truth}");
}
