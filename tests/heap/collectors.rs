//! `heap` and `histo` against jcmd, on every collector and layout.

use super::zoo::{self, EPSILON, PARSABLE};
use crate::support::*;

/// The counts are jcmd's on a settled heap, while a thread allocates hard, and in a core.
fn check(jdk: &Jdk, flags: &str) {
    let jvm = zoo::start(jdk, flags);
    let expected = zoo::kept_by_jcmd(&jvm);
    let agrees = |target: &dyn Target| {
        for command in ["histo", "histo --live"] {
            assert_eq!(zoo::kept(&target.json(command)), expected, "{command}");
        }
        assert_eq!(target.json("props")["properties"]["file.separator"], "/");
    };
    agrees(&jvm);
    if flags != EPSILON {
        jvm.ask("churn");
        let mut complete = 0;
        wait_until("complete histograms under load", || {
            let report = jvm.json_maybe_partial(if complete == 0 { "histo --live" } else { "histo" });
            if report["warnings"].items().is_empty() {
                assert_eq!(zoo::kept(&report), expected);
                complete += 1;
            } else {
                println!("{}", report["warnings"]);
            }
            complete == 4
        });
        jvm.ask("rest");
        // Waits for a concurrent cycle, and leaves ZGC's references stale.
        jvm.ask("gc");
        jvm.settle();
    }
    jvm.live_then_core(|target| {
        agrees(target);
        let (heap, histogram) = (target.json("heap"), target.json("histo"));
        let spaces = heap["spaces"].items();
        assert!(spaces.iter().all(|space| space["used"].number() <= space["capacity"].number()));
        assert!(spaces.iter().map(|space| space["used"].number()).sum::<u64>() >= histogram["bytes"].number() * 9 / 10);
    });
}

fn serial_parallel_and_g1(jdk: &Jdk) {
    PARSABLE.iter().for_each(|flags| check(jdk, flags));
}

fn concurrent_collectors(jdk: &Jdk) {
    zoo::concurrent_collectors(jdk).iter().for_each(|flags| check(jdk, flags));
}

fn epsilon(jdk: &Jdk) {
    check(jdk, EPSILON);
}

fn layouts(jdk: &Jdk) {
    let mut layouts = vec!["-XX:-UseCompressedOops", "-XX:ObjectAlignmentInBytes=32"];
    layouts.extend(zoo::other_headers(jdk));
    let collectors = [&PARSABLE[..], &zoo::concurrent_collectors(jdk)].concat();
    // Each layout on each collector takes minutes, so that is left to `RSA_EXHAUSTIVE`.
    let is_exhaustive = std::env::var_os("RSA_EXHAUSTIVE").is_some();
    for (row, layout) in layouts.iter().enumerate() {
        for (column, collector) in collectors.iter().enumerate() {
            let is_chosen = (column + row + jdk.release as usize).is_multiple_of(3) || layout.contains("+UseCompact");
            if is_exhaustive || is_chosen {
                check(jdk, &format!("{collector} {layout}"));
            }
        }
    }
}

/// Without C2, and without buffers, the ends of spans are elsewhere.
fn every_class_equals_jcmd(jdk: &Jdk) {
    for flags in ["-XX:+UseG1GC -Xint", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1", "-XX:+UseParallelGC -XX:-UseTLAB"] {
        let jvm = zoo::start(jdk, flags);
        // jcmd counts the fillers that it puts into allocation buffers.
        let comparable = |counts: zoo::Counts| {
            let is_filler = |class: &str| class == "[I" || class == "java.lang.Object" || class.contains("Filler");
            Vec::from_iter(
                counts
                    .into_iter()
                    .filter(|(class, _)| !is_filler(class) && !class.contains("$$Lambda") && !class.contains('/')),
            )
        };
        let mut attempts = 0;
        wait_until("a heap that has settled", || {
            let (theirs, ours) = (comparable(zoo::counts_by_jcmd(&jvm)), comparable(zoo::counts(&jvm.json("histo"))));
            assert!(theirs.len() > 100, "{theirs:?}");
            attempts += 1;
            if attempts == 5 {
                assert_eq!(ours, theirs);
            }
            ours == theirs
        });
    }
}

fn dead_objects_of_unloaded_classes_are_passed_over(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseG1GC -XX:+ExplicitGCInvokesConcurrent -XX:G1MixedGCLiveThresholdPercent=1");
    jvm.ask("litter");
    // A full collection, which makes everything old and keeps its order.
    jvm.jcmd("GC.class_histogram");
    assert_eq!(zoo::counts(&jvm.json("histo"))["Zoo$Guest"].0, 20_001);
    jvm.ask("discard");
    wait_until("the guests' class to be unloaded", || {
        jvm.ask("gc");
        zoo::counts_by_jcmd(&jvm)["Zoo$Guest"].0 == 1
    });
    let expected = zoo::kept_by_jcmd(&jvm);
    jvm.settle();
    jvm.live_then_core(|target| {
        let histogram = target.json("histo");
        assert_eq!(zoo::kept(&histogram), expected);
        assert_eq!(zoo::counts(&histogram)["Zoo$Guest"].0, 1);
        assert!(zoo::counts(&histogram)["[J"].0 >= 20_000);
    });
}

fn regions_add_up_and_nothing_stops(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseG1GC -Xms256m");
    jvm.ask("gc");
    jvm.settle();
    let heap = jvm.json("heap");
    assert_eq!((heap["capacity"].number(), heap["regions"].items().len()), (256 << 20, 256));
    assert_eq!(heap["regions"].items().iter().map(|region| region["used"].number()).sum::<u64>(), heap["used"]);
    assert!(heap["spaces"].row("name", "humongous")["used"].number() >= 2_400_000);
    assert_eq!(jvm.json("histo")["pause_ms"], 0.0);
    assert!(jvm.text("heap").contains("256 regions"));
}

/// A core can be taken at any instant, so its counts are right or come with a warning. Some must have none.
fn a_busy_core_is_right_or_warns(jdk: &Jdk) {
    for flags in ["-XX:+UseG1GC", "-XX:+UseSerialGC"] {
        let jvm = zoo::start(jdk, &format!("{flags} -Xmn4m"));
        let expected = zoo::kept_by_jcmd(&jvm);
        jvm.ask("churn");
        let is_whole = |target: &dyn Target| {
            let report = target.json_maybe_partial("histo");
            let is_whole = report["warnings"].items().is_empty();
            assert!(!is_whole || zoo::kept(&report) == expected, "{report}");
            is_whole
        };
        let (mut stops, mut whole) = (0, 0);
        wait_until("histograms without a warning, between collections", || {
            jvm.stop();
            (stops, whole) = (stops + 1, whole + usize::from(is_whole(&jvm)));
            jvm.resume();
            stops >= 10 && whole >= 2
        });
        if let Some(core) = jvm.into_core() {
            is_whole(&core);
        }
    }
}

on_each_jdk!(serial_parallel_and_g1, every_class_equals_jcmd, regions_add_up_and_nothing_stops);
on_key_jdks!(concurrent_collectors, layouts, dead_objects_of_unloaded_classes_are_passed_over);
on_key_jdks!(since 11: epsilon);
on_each_jdk!(only [8, 25, 27, 28]: a_busy_core_is_right_or_warns);
