//! `jit` and `events` against troubles that the fixture plants.

use std::fs;

use super::{heated, speculating};
use crate::support::*;

fn a_deoptimisation_loop_is_reported_first(jdk: &Jdk) {
    let flags = "-XX:CompileCommand=exclude,Profiled::trap -XX:CompileCommand=exclude,Profiled::bulky -XX:+CITime";
    let jvm = heated(jdk, flags);
    jvm.ask("trap 6");
    jvm.settle();
    jvm.live_then_core(|target| {
        let jit = target.json("jit");
        let first = &jit["deoptimizations"][0];
        assert_eq!((first["method"].string(), first["reason"].string()), ("Profiled::fickle", "unstable_if"));
        let counts: Vec<_> = first["sites"].items().iter().map(|site| site["count"].number()).collect();
        assert_eq!((first["count"].number(), counts), (6, vec![1; 6]), "{first}");
        assert!(first["recent"].number() >= 4, "{first}");
        assert_eq!(jit["recompiled"][0]["method"], "Profiled::fickle");
        assert_eq!(jit["recompiled"][0]["decompiles"], 6);
        assert!(jit["traps"].row("reason", "unstable_if")["count"].number() >= 6);
        assert!(jit["not_compilable"].row("method", "Profiled::bulky")["inferred_cause"].string().contains("excluded"));

        let nmethods: u64 = jit["compilers"].items().iter().map(|it| it["nmethods"].number()).sum();
        assert!(jit["enabled"] == true && nmethods >= 20, "{jit}");
        assert!(!target.is_live() || jit["totals"]["compiles"].number() >= nmethods, "{jit}");
        let timed = jit["tiers"].row("level", 4);
        assert_eq!(timed["compiles"].as_u64().is_some_and(|count| count >= 7), jdk.release >= 17, "{timed}");
        assert_eq!(jit["threads"].row("name", "C2 CompilerThread0")["cpu_seconds"].is_number(), target.is_live());

        let branch = target.json("mdo Profiled::fickle")["methods"][0]["sites"].row("kind", "BranchData").clone();
        assert_eq!(branch["trap"], "unstable_if");
        assert!(target.text("jit").contains("unstable_if"));
    });
}
on_key_jdks!(a_deoptimisation_loop_is_reported_first);

fn what_the_jvm_does_not_count_is_worked_out(jdk: &Jdk) {
    let flags =
        "-Xbatch -Xmn128m -XX:-UseCodeCacheFlushing -XX:+UnlockDiagnosticVMOptions -XX:LogEventsBufferEntries=2000";
    let jvm = speculating(jdk, flags, "relink nulls");
    jvm.ask("relink 16");
    jvm.ask("nulls 3");
    jvm.settle();
    let jit = jvm.json("jit");
    let relinked = &jit["recompiled"][0];
    assert!(relinked["method"] == "Speculating::linked" && relinked["decompiles"] == 16, "{relinked}");
    assert!(jvm.json("doctor")["findings"].row("kind", "deoptimization-loop").to_string().contains("::linked"));
    let nulls = jit["deoptimizations"].row("method", "Speculating::length");
    // The interpreter runs the bytecode again, and the JVM counts its exception as a trap too.
    assert_eq!(nulls["sites"], serde_json::json!([{"bci": 1, "count": 6}]), "{nulls}");
    assert_eq!(nulls["recent"], 3);

    let tiers = jit["tiers"].items();
    let timed: f64 = tiers.iter().map(|tier| tier["recent_seconds"].as_f64().unwrap()).sum();
    assert!(jit["tiers"].row("level", 4)["recent_compiles"].number() >= 17, "{tiers:?}");
    assert!(timed > 0.0 && timed <= 1.5 * jit["totals"]["seconds"].as_f64().unwrap(), "{jit}");
    assert!(jvm.text("jit").contains("-XX:+CITime"));
}
on_key_jdks!(what_the_jvm_does_not_count_is_worked_out);

fn a_full_code_cache_is_named_as_the_cause(jdk: &Jdk) {
    let jvm = jdk.with_full_code_cache();
    assert!(jvm.output().contains("CodeCache is full"), "{}", jvm.output());
    let jit = jvm.json_maybe_partial("jit");
    assert!(jit["enabled"] == false && jit["restriction"].string().contains("code cache"), "{jit}");
}
on_key_jdks!(only [17, 25, 27, 28]: a_full_code_cache_is_named_as_the_cause);

fn events_equal_those_of_the_crash_log(jdk: &Jdk) {
    let jvm = heated(jdk, "-XX:+UseSerialGC");
    jvm.ask("trap 2");
    jvm.ask("gc");
    jvm.settle();
    let report = jvm.json("events");
    jvm.signal(Signal::SIGILL);
    let crash_log = jvm.dir().join(format!("hs_err_pid{}.log", jvm.pid));
    jvm.wait_for_exit();
    let crash_log = String::from_utf8_lossy(&fs::read(crash_log).unwrap()).into_owned();
    for log in ["Compilation events", "Deoptimization events", "GC Heap"] {
        let events: Vec<_> = report["events"].items().iter().filter(|it| it["log"].string().starts_with(log)).collect();
        let heading = format!("{} ({} events)", events[0]["log"].string(), events.len());
        let (_, mut rest) = crash_log.split_once(&heading).unwrap_or_else(|| panic!("no {heading} in:\n{crash_log}"));
        for event in events {
            for part in [&format!("Event: {:.3} ", event["time"].as_f64().unwrap()), event["text"].string()] {
                rest = rest.split_once(part).unwrap_or_else(|| panic!("{event} is not next in:\n{rest}")).1;
            }
        }
    }
}
on_key_jdks!(events_equal_those_of_the_crash_log);

fn watching_streams_what_is_compiled(jdk: &Jdk) {
    let jvm = jdk.fixture("Profiled").flags("-Xbatch").start();
    let log = jvm.dir().join("watched.json");
    let watcher = jvm.rsa("jit --watch --format json").stdout(fs::File::create(&log).unwrap()).start();
    let has = |text: &str| fs::read_to_string(&log).unwrap().contains(text);
    wait_until("the first report", || has("queues"));
    jvm.ask("trap 1");
    wait_until("the changes", || has("Profiled::fickle") && has("made_not_entrant"));
    watcher.signal(Signal::SIGINT);
    let outcome = watcher.finish();
    assert!(!outcome.timed_out && !outcome.panicked(), "{outcome}");
    jvm.assert_runs_on();
}
on_one_jdk!(watching_streams_what_is_compiled);
