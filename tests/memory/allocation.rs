//! `profile --event alloc`, on a program that allocates three bytes in one place for each in another.

use std::fs;

use crate::support::*;

on_key_jdks!(a_known_split_is_measured, each_line_has_its_own_class);
on_one_jdk!(the_flight_recorder_agrees, a_thread_that_starts_later_is_sampled_and_a_kill_leaves_nothing);

/// Gives a share a standard error of one point, if the samples are independent.
const ENOUGH_SAMPLES: u64 = 2000;

fn bytes_of(report: &Value, list: &str, key: &str, name: &str) -> u64 {
    report[list].items().iter().filter(|row| row[key] == name).map(|row| row["bytes"].number()).sum()
}

/// The percentage of the two methods' bytes that is `heavy`'s, which makes `class`.
fn heavy_percent(jvm: &Jvm, class: &str) -> f64 {
    let (mut samples, mut heavy, mut both) = (0, 0, 0);
    wait_until("there are enough samples", || {
        let report = jvm.json_maybe_partial("profile --event alloc --duration 1s --frequency 600");
        let [own, other] = ["Producer::heavy", "Producer::light"].map(|it| bytes_of(&report, "methods", "method", it));
        assert!(
            report["pause_ms"] == 0.0 && own.abs_diff(bytes_of(&report, "classes", "name", class)) <= own / 20,
            "{}",
            report["lines"]
        );
        (samples, heavy, both) = (samples + report["samples"].number(), heavy + own, both + own + other);
        samples >= ENOUGH_SAMPLES
    });
    100.0 * heavy as f64 / both as f64
}

/// Buffers of one size, so that the arrays never fit in one.
fn producing(jdk: &Jdk, shape: &str, flags: &str) -> Jvm {
    let jvm = jdk.fixture("Producer").flags("-XX:+UseSerialGC -XX:TLABSize=256k -XX:-ResizeTLAB").flags(flags).start();
    jvm.ask(&format!("start {shape}"));
    jvm
}

fn a_known_split_is_measured(jdk: &Jdk) {
    for (shape, class) in [("objects", "Producer$Parcel"), ("arrays", "[J")] {
        let percent = heavy_percent(&producing(jdk, shape, ""), class);
        assert!((percent - 75.0).abs() <= 5.0, "{percent}% with {shape}");
    }
}

/// Objects and arrays take different ways through the VM, and each leaves its traces on the stack.
fn each_line_has_its_own_class(jdk: &Jdk) {
    let jvm = jdk.fixture("Producer").start();
    jvm.ask("litter 1");
    jvm.ask("start arrays");
    let (mut samples, mut seen) = (0, std::collections::BTreeSet::new());
    wait_until("there are enough samples, of both methods", || {
        let report = jvm.json_maybe_partial("profile --event alloc --duration 500ms --frequency 600");
        for (method, class) in [("Producer::heavy", "[J"), ("Producer::light", "Producer$Letter")] {
            for line in report["lines"].items().iter().filter(|line| line["method"] == method) {
                assert_eq!(line["class"], class, "{}", report["lines"]);
                seen.insert(method);
            }
        }
        samples += report["samples"].number();
        samples >= ENOUGH_SAMPLES / 4 && seen.len() == 2
    });
}

fn the_flight_recorder_agrees(jdk: &Jdk) {
    if jdk.release < 17 {
        return skip("the comparison with the flight recorder, which needs JDK 17");
    }
    let events = "+jdk.ObjectAllocationInNewTLAB#enabled=true,+jdk.ObjectAllocationOutsideTLAB#enabled=true";
    let jvm = producing(jdk, "arrays", &format!("-XX:StartFlightRecording:name=both,settings=none,{events}"));
    let ours = heavy_percent(&jvm, "[J");
    jvm.jcmd("JFR.dump name=both filename=both.jfr");
    let printed = jdk.quick_tool("jfr").line("print --json --stack-depth 0").arg(jvm.dir().join("both.jfr")).text();
    let events: Value = serde_json::from_str(&printed).unwrap();
    let bytes = |class: &str| {
        let values = events["recording"]["events"].items().iter().map(|event| &event["values"]);
        let of_class = values.filter(|it| it["objectClass"]["name"] == class);
        of_class.map(|it| it["tlabSize"].as_f64().or(it["allocationSize"].as_f64()).unwrap()).sum::<f64>()
    };
    let theirs = 100.0 * bytes("[J") / (bytes("[J") + bytes("Producer$Letter"));
    assert!((ours - theirs).abs() <= 5.0, "{ours}% against {theirs}%");
}

fn a_thread_that_starts_later_is_sampled_and_a_kill_leaves_nothing(jdk: &Jdk) {
    let jvm = jdk.fixture("Producer").start_and_settle();
    let has_events = |pid: nix::unistd::Pid, more_than: usize| {
        let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|it| it.ok()?.path().read_link().ok());
        files.filter(|file| file.to_string_lossy().contains("perf_event")).count() > more_than
    };
    let running = jvm.rsa("profile --event alloc --duration 1h").start();
    wait_until("the rings are open", || has_events(running.pid, 0));
    jvm.ask("start objects");
    let cpus = fs::read_to_string("/proc/stat").unwrap().matches("\ncpu").count();
    wait_until("the new thread has watchpoints", || has_events(running.pid, cpus));
    running.signal(Signal::SIGKILL);
    running.finish();
    jvm.assert_runs_on();

    // A thread has four debug registers, which watchpoints that were left behind would use up.
    let flames = jvm.dir().join("flames.svg");
    for _ in 0..4 {
        wait_until("the profile has samples", || {
            jvm.rsa("profile --event alloc --duration 200ms -o").arg(&flames).run().code == Some(0)
        });
    }
    assert!(fs::read_to_string(flames).unwrap().contains(" bytes, "));
}
