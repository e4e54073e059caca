//! Why a JVM hangs, and why it died: real crashes against their hs_err files.

use regex::Regex;

use super::{methods, natives};
use crate::support::*;

/// The report's `crash`, and the hs_err file.
fn crash(jdk: &Jdk, how: &str) -> Option<(Value, String)> {
    let jvm = natives(jdk)?.small().flags("-XX:+CrashOnOutOfMemoryError -XX:ErrorFile=hs_err.log").start();
    jvm.send(how);
    let core = jvm.crash_core()?;
    let log = String::from_utf8_lossy(&std::fs::read(core.dir().join("hs_err.log")).unwrap()).into_owned();
    let crash = core.json("threads")["crash"].clone();
    assert_eq!(crash["thread"], how);
    assert_eq!(crash["tid"].to_string(), found(&log, &format!(r#"(?m)^Current thread .*"{how}".* id=(\d+)"#)));
    Some((crash, log))
}

#[track_caller]
fn found<'a>(log: &'a str, pattern: &str) -> &'a str {
    Regex::new(pattern)
        .unwrap()
        .captures(log)
        .unwrap_or_else(|| panic!("no {pattern} in\n{log}"))
        .get(1)
        .unwrap()
        .as_str()
}

fn faults_agree_with_hs_err(jdk: &Jdk) {
    for (how, address, java_frame) in [("jni", "0x4560", "Natives::fault"), ("unsafe", "0x1238", "Natives::run")] {
        let Some((crash, log)) = crash(jdk, how) else { return };
        let hex = |pattern: &str| format!("{:#x}", u64::from_str_radix(found(&log, pattern), 16).unwrap());
        assert_eq!(crash["signal"], found(&log, r"#  (SIG\w+) \(0x"));
        assert_eq!(crash["signal_code"], found(&log, r"si_code: \d+ \((\w+)\)"));
        assert_eq!([crash["fault_address"].string(), &hex(r"si_addr: 0x(\w+)")], [address, address]);
        assert_eq!(crash["pc"], hex(r"at pc=0x(\w+)"));
        assert!(crash["registers"].items().len() > 16);
        for register in crash["registers"].items() {
            let name = register["name"].string().to_uppercase();
            assert_eq!(register["value"], hex(&format!(r"\b{name} ?=0x(\w+)")), "{name}");
        }
        let code = &crash["frames"][0]["code"];
        let place = format!("{}+{:#x}", code["library"].string(), code["offset"].number());
        assert_eq!(place, found(&log, r"Problematic frame:\n# \w +\[(.*?)\]"));
        assert!(
            crash["instruction"].string().starts_with("mov ") && methods(&crash).contains(&java_frame),
            "{crash:#}"
        );
    }
}
on_key_jdks!(faults_agree_with_hs_err);

fn an_abort_has_the_vms_message(jdk: &Jdk) {
    let Some((crash, log)) = crash(jdk, "oom") else { return };
    assert_eq!(crash["message"], found(&log, r"#  (fatal error: OutOfMemory encountered.*)"));
    // JDK 8 records the place too, but leaves it out of the file.
    if jdk.release > 8 {
        assert_eq!(crash["source"], found(&log, r"Internal Error \((?:.*/)?(.*?)\)"));
    }
    assert!(crash["signal"].is_null() && methods(&crash).contains(&"Natives::run"), "{crash:#}");
    assert!(!methods(&crash).iter().any(|method| method.contains("abort")), "{crash:#}");
}
on_key_jdks!(an_abort_has_the_vms_message);

fn a_stuck_safepoint_names_the_thread(jdk: &Jdk) {
    let flags = "-Xbatch -XX:-TieredCompilation -XX:+UseSerialGC -XX:-UseCountedLoopSafepoints";
    let Some(launch) = natives(jdk) else { return };
    let jvm = launch.flags(flags).flags("-XX:CompileCommand=dontinline,Natives::count").start();
    jvm.send("loop");
    let is_stuck = |report: &Value| {
        let looping = report["threads"].items().iter().find(|thread| thread["name"] == "loop");
        let is_late = report["safepoint"]["waiting_for"].as_array().is_some_and(|late| late.len() == 1);
        is_late
            && looping
                .is_some_and(|it| it["frames"][0]["method"] == "Natives::count" && it["cpu_ms"].as_f64() > Some(500.0))
    };
    wait_until("the safepoint to be stuck", || is_stuck(&jvm.json_maybe_partial("threads")));
    jvm.live_then_core(|target| {
        let safepoint = &target.json("threads")["safepoint"];
        assert_eq!(
            (safepoint["state"].string(), safepoint["waiting_for"].column("name")),
            ("synchronizing", vec!["loop"])
        );
        // A periodic clean-up may have come before the collection.
        assert!(
            safepoint["operation"]
                .as_str()
                .is_none_or(|name| Regex::new("Collect|Cleanup|Revoke").unwrap().is_match(name)),
            "{safepoint}"
        );
        assert!(target.text("threads").starts_with("Safepoint: the VM is stopping its threads"));
    });
}
on_key_jdks!(a_stuck_safepoint_names_the_thread);

fn uninterruptible_sleep_does_not_hang_rsa(jdk: &Jdk) {
    let Some(jvm) = natives(jdk).map(Launch::start) else { return };
    jvm.ask("disk");
    wait_until("a thread to be in state D", || {
        let is_in_call = jvm.text("threads").contains("Natives.sleepUninterruptibly");
        is_in_call && jvm.thread_status("State").iter().any(|state| state.starts_with('D'))
    });
    for command in ["threads disk --native", "threads disk --freeze"] {
        assert!(
            methods(&jvm.json(&format!("{command} --max-pause 60s"))["threads"][0])
                .contains(&"Natives::sleepUninterruptibly")
        );
    }
    jvm.assert_runs_on();
}
on_one_jdk!(uninterruptible_sleep_does_not_hang_rsa);
