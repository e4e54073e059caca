//! Each finding, on a JVM that has been given that trouble; and none on a healthy one.

use crate::support::*;

on_key_jdks!(a_healthy_jvm, a_deadlock_and_a_convoy, a_full_heap);
on_key_jdks!(only [8, 17, 25, 27, 28]: a_stuck_safepoint, gc_thrash, a_deoptimization_loop, a_megamorphic_site);
on_one_jdk!(a_full_code_cache, a_healthy_application, a_crash, no_compiler, a_compiler_far_behind, a_loader_leak);

pub fn ailing(jdk: &Jdk, flags: &str, ailment: &str) -> Jvm {
    let jvm = jdk.fixture("Ailments").flags(flags).start();
    // A JVM that hangs or dies of its ailment may never answer.
    if ailment == "safepoint" || flags.contains("Crash") {
        jvm.send(ailment);
    } else {
        jvm.ask(ailment);
    }
    jvm
}

/// Waits for the finding, and checks that it names `subject` and that its next command runs.
#[track_caller]
pub fn assert_finds(target: &dyn Target, kind: &str, subject: &str) -> Value {
    let finding = wait_for_some(kind, || {
        let report = target.json_maybe_partial("doctor");
        assert!(!target.is_live() || report["pause_ms"] == 0.0);
        let mut findings = report["findings"].as_array().unwrap().iter();
        let found = findings.find(|it| it["kind"] == kind && it.to_string().contains(subject)).cloned();
        assert!(found.is_some() || target.is_live(), "no {kind} in {report}");
        found
    });
    assert!(!finding["evidence"].as_array().unwrap().is_empty());
    target.rsa(finding["next"].as_str().unwrap()).run().exits_with_one_of(&[0, 3]);
    finding
}

/// An examination that fails finds nothing too, so the report must be whole.
#[track_caller]
fn assert_healthy(jvm: &Jvm) {
    jvm.settle();
    assert_eq!(kinds(&jvm.json("doctor")), [""; 0]);
}

/// Without those that are about the machine which runs the tests.
pub fn kinds(report: &Value) -> Vec<&str> {
    report["findings"]
        .column("kind")
        .into_iter()
        .filter(|kind| !["memory-limit-near", "cpu-throttled"].contains(kind))
        .collect()
}

fn a_healthy_jvm(jdk: &Jdk) {
    for collector in ["Serial", "G1"] {
        // On a busy machine G1 would shrink eden, and collect often enough to be thrashing.
        assert_healthy(&ailing(jdk, &format!("-Xmx64m -Xmn24m -XX:+Use{collector}GC"), "litter"));
    }
}

fn a_healthy_application(jdk: &Jdk) {
    let Some(jvm) = jdk.application().map(Launch::start) else { return };
    // The compilers catch up first: on a busy machine they really are far behind.
    jvm.ask("pause");
    assert_healthy(&jvm);
    jvm.ask("resume");
    // A row may be torn while it works, but no examination may fail.
    let report = jvm.json_maybe_partial("doctor");
    assert!(kinds(&report).is_empty(), "{report}");
    assert!(!report["warnings"].to_string().contains("could not be examined"), "{report}");
}

fn a_deadlock_and_a_convoy(jdk: &Jdk) {
    let jvm = ailing(jdk, "", "convoy");
    jvm.ask("deadlock");
    jvm.settle();
    jvm.live_then_core(|target| {
        assert_finds(target, "deadlock", "left");
        assert_finds(target, "lock-convoy", "19 threads queue for one java.util.ArrayList");
        assert_eq!(kinds(&target.json("doctor")), ["deadlock", "lock-convoy"]);
    });
}

fn a_stuck_safepoint(jdk: &Jdk) {
    let jvm = ailing(jdk, "-Xbatch -XX:-TieredCompilation -XX:+UseSerialGC -XX:-UseCountedLoopSafepoints", "safepoint");
    assert_finds(&jvm, "stuck-safepoint", "counter");
}

fn a_crash(jdk: &Jdk) {
    if let Some(core) = ailing(jdk, "-Xmx16m -XX:+CrashOnOutOfMemoryError", "fill").crash_core() {
        let finding = assert_finds(&core, "crash", "OutOfMemory");
        assert_eq!(finding["evidence"].items().last().unwrap(), "called from Ailments::fill");
    }
}

fn a_full_heap(jdk: &Jdk) {
    for collector in ["Serial", "G1"] {
        assert_finds(&ailing(jdk, &format!("-Xmx64m -XX:+Use{collector}GC"), "fill"), "heap-nearly-full", "MiB");
    }
}

fn gc_thrash(jdk: &Jdk) {
    assert_finds(&ailing(jdk, "", "thrash"), "gc-thrash", "collections");
}

fn a_full_code_cache(jdk: &Jdk) {
    let jvm = jdk.with_full_code_cache();
    assert_finds(&jvm, "code-cache-full", "has filled up");
}

fn no_compiler(jdk: &Jdk) {
    assert_finds(&jdk.fixture("Idle").flags("-Xint").start(), "compiler-off", "-Xint");
}

fn a_compiler_far_behind(jdk: &Jdk) {
    if jdk.release == 8 {
        return skip("the test of a compiler that is far behind, since JDK 8 cannot hold its compilers");
    }
    let jvm = jdk.backlog();
    jvm.ask("hold");
    jvm.ask("crowd 2001");
    assert_finds(&jvm, "compiler-behind", "methods wait for C2");
}

fn a_deoptimization_loop(jdk: &Jdk) {
    let jvm = ailing(jdk, "-Xbatch -XX:CompileCommand=exclude,Ailments::deoptimize", "deoptimize");
    assert_finds(&jvm, "deoptimization-loop", "Ailments::fickle");
}

fn a_megamorphic_site(jdk: &Jdk) {
    assert_finds(&ailing(jdk, "-Xbatch", "megamorphic"), "megamorphic-site", "Ailments::dispatch");
}

fn a_loader_leak(jdk: &Jdk) {
    assert_finds(&ailing(jdk, "", "loaders"), "loader-leak", "199 class loaders have been replaced");
}
