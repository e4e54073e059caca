//! What was done to a JVM at known times is found at those times.

use super::{Recorder, incident, time_of};
use crate::support::*;
use crate::ui::pty::Terminal;

on_key_jdks!(a_leak_a_dry_pool_and_a_deadlock);
on_one_jdk!(gauges_agree_with_the_jvm, a_profile_takes_a_range, the_cursor_moves_every_page, no_collector_is_stopped);

fn a_leak_a_dry_pool_and_a_deadlock(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder = Recorder::start(&jvm, "");
    let mut moments = vec![recorder.await_diagnosis()];
    for harm in ["dry", "deadlock", "leak 55"] {
        jvm.ask(harm);
        jvm.settle();
        moments.push(recorder.await_diagnosis());
    }
    let tick = recorder.await_next("gauges", 2);
    let recording = recorder.stop();
    jvm.assert_runs_on();
    drop(jvm);

    let timeline = recording.file.json("timeline");
    for (kind, [before, after]) in
        ["pool-exhausted", "deadlock", "heap-nearly-full"].iter().zip(moments.array_windows())
    {
        let finding = timeline["findings"].row("kind", *kind);
        let time = finding["time"].string();
        assert!(*time_of(before) < *time && *time <= *time_of(after), "{finding} between {before:?} and {after:?}");
        let is_found = |moment| recording.at(moment, "doctor")["findings"].column("kind").contains(kind);
        assert_eq!([before, after].map(is_found), [false, true], "{kind}");
    }
    let deadlocks = |moment| recording.at(moment, "threads")["deadlocks"].items().len();
    assert_eq!([&moments[1], &moments[2]].map(deadlocks), [0, 1]);
    assert_eq!(recording.at(&moments[1], "pools")["pools"].row("name", "mailer")["queued"], 7);
    assert!(timeline["samples"].row("time", time_of(&tick))["heap_after_gc"].number() > 55 << 20);
    assert!(timeline["samples"].items()[0]["heap_used"].number() < 20 << 20);

    let sides = format!("--at {} --at {} --format json", time_of(&moments[0]), time_of(&moments[3]));
    let grown = rsa("diff threads").args([&recording.file; 2]).line(&sides).run().exits(0).stdout;
    assert!(grown.contains("mailer-2") && grown.contains("added"), "{grown}");
}

fn gauges_agree_with_the_jvm(jdk: &Jdk) {
    let jvm = incident(jdk).flags("-Xint").start();
    let recorder = Recorder::start(&jvm, "");
    jvm.ask("dry");
    jvm.ask("leak 8");
    jvm.settle();
    let counters = jvm.jcmd("PerfCounter.print");
    let counter =
        |name: &str| counters.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')?.parse::<u64>().ok());
    recorder.await_diagnosis();
    recorder.await_next("histo", 2);
    let recording = recorder.stop();
    let timeline = recording.file.json("timeline");
    let last = timeline["samples"].items().last().unwrap();
    let sum = |names: [&str; 2]| names.into_iter().map(counter).sum::<Option<u64>>();
    assert_eq!(last["classes"].as_u64(), sum(["java.cls.loadedClasses", "java.cls.sharedLoadedClasses"]));
    assert_eq!(last["collections"].as_u64(), sum(["sun.gc.collector.0.invocations", "sun.gc.collector.1.invocations"]));
    assert_eq!([&last["heap_max"], &last["pool_active"], &last["pool_queued"]], [64 << 20, 2, 7]);
    assert_eq!(last["threads"], jvm.json("threads")["threads"].items().len());
    assert_eq!(recording.file.json("gc")["collections"].row("kind", "full")["cause"], "System.gc()");
    assert!(recording.file.json("histo")["classes"].row("name", "[J")["instances"].number() >= 1024);
    assert_eq!(recording.file.json("flags")["flags"], jvm.json("flags")["flags"]);
    recording.file.rsa("suspects").run().exits(1).complains("is a recording");
    recording.file.rsa("threads --at +1h").run().exits(1).complains("outside the recording");
    jvm.rsa("threads --at -1m").run().exits(1).complains("needs a recording");
}

fn a_profile_takes_a_range(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder = Recorder::start(&jvm, "--frequency 200");
    let before = recorder.await_next("profile", 2);
    jvm.ask("spin");
    let has_it = |range: String| {
        let profile = recorder.recording.file.json_maybe_partial(&format!("profile --at {range}"));
        profile["methods"].column("method").contains(&"Incident::add")
    };
    wait_until("a sample", || has_it(format!("{}..", time_of(&before))));
    assert!(!has_it(format!("..{}", time_of(&before))));
}

fn the_cursor_moves_every_page(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder = Recorder::start(&jvm, "");
    let healthy = recorder.await_diagnosis();
    jvm.ask("deadlock");
    jvm.settle();
    recorder.await_diagnosis();
    let recording = recorder.stop();
    let mut terminal = Terminal::rsa(&format!("open {}", recording.file.display()));
    terminal.shows("deadlock").keys(&format!(":at {}\r", time_of(&healthy))).shows("No check finds anything wrong");
    terminal.keys(":threads\r").shows("› threads").shows("Fixture.serve").hides("parent");
    terminal.keys(&"}".repeat(30)).shows("parent");
}

/// A thread that is stopped, however briefly, makes a voluntary switch, and these never wake by themselves.
fn no_collector_is_stopped(jdk: &Jdk) {
    for collector in ["-XX:+UseSerialGC", "-XX:+UseZGC"].into_iter().chain(jdk.shenandoah()) {
        let jvm = jdk.fixture("Incident").flags(collector).start_and_settle();
        let switches = || {
            let status = std::fs::read_to_string(format!("/proc/{}/status", jvm.pid)).unwrap();
            status.lines().find(|line| line.starts_with("voluntary_ctxt_switches")).unwrap().to_owned()
        };
        let (before, recorder) = (switches(), Recorder::start(&jvm, ""));
        recorder.await_next("jit", 1 + usize::from(recorder.recording.count("jit") == 0));
        recorder.await_diagnosis();
        recorder.stop().file.json("timeline");
        assert_eq!(switches(), before, "{collector}");
    }
}
