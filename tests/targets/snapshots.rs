//! A snapshot answers as the JVM did, with no JDK; and it is whole and private or not there at all.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::jdk_copy::JdkCopy;
use crate::guarantees::catalogue::{commands, measures_over_time, showcase};
use crate::support::*;

on_key_jdks!(a_stopped_jvm_its_core_and_its_snapshots_agree, a_running_application);
on_key_jdks!(only [17, 25, 27, 28]: under_concurrent_collectors);
on_one_jdk!(the_heap_is_left_out, a_full_disk_leaves_nothing);

/// What tells a process from a file, or depends on the time of asking.
const INCIDENTAL: [&str; 13] = [
    "opened",
    "checked",
    "skipped",
    "pause_ms",
    "time",
    "file",
    "signal",
    "uptime_seconds",
    "cpu_ms",
    "os_priority",
    "cpu_seconds",
    "seconds",
    "other_threads",
];
const HEAP_VIEWS: [&str; 17] = [
    "suspended",
    "holders",
    "query",
    "suspects",
    "waste",
    "duplicates",
    "histo",
    "hprof",
    "inspect",
    "objects",
    "path",
    "referrers",
    "retained",
    "specializations",
    "strings",
    "whatis",
    "threads --native --locals --virtual",
];

fn snapshot_of(target: &dyn Target, folder: &Path, name: &str, options: &str) -> PathBuf {
    let path = folder.join(name);
    target.rsa(&format!("snapshot {options} --max-pause 10m -o")).arg(&path).run().exits(0);
    path
}

fn content(target: &dyn Target, command: &str) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(members) => {
                // A frame's file is its source.
                let is_frame = members.contains_key("method");
                members.retain(|key, _| !INCIDENTAL.contains(&key.as_str()) || (is_frame && key == "file"));
                members.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let folder = scratch_dir();
    let outcome = target.rsa(command).line("--format json --max-pause 10m").current_dir(&folder).run();
    let mut report = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| Value::from(outcome.stderr));
    strip(&mut report);
    report
}

fn first_difference(path: String, a: &Value, b: &Value) -> Option<String> {
    match (a, b) {
        _ if a == b => None,
        (Value::Object(members), Value::Object(others)) => members
            .keys()
            .chain(others.keys())
            .find_map(|key| first_difference(format!("{path}.{key}"), &a[key], &b[key])),
        (Value::Array(items), Value::Array(others)) => {
            (0..items.len().max(others.len())).find_map(|at| first_difference(format!("{path}[{at}]"), &a[at], &b[at]))
        }
        _ => Some(format!("{path}: {:.300} against {:.300}", a.to_string(), b.to_string())),
    }
}

fn a_stopped_jvm_its_core_and_its_snapshots_agree(jdk: &Jdk) {
    let (copy, folder) = (JdkCopy::of(jdk), scratch_dir());
    let jvm = copy.launch(showcase(jdk)).start_and_settle();
    jvm.stop();
    let is_of_one_instant = |command: &String| {
        // A core has no clock, and no record of what was resident. These two are compared in tests of their own.
        !measures_over_time(command) && !["snapshot", "gc", "memory"].iter().any(|view| command.starts_with(view))
    };
    // The whole database would read all of the debug information four times.
    let commands = commands(&jvm).into_iter().filter(is_of_one_instant).filter(|it| it != "types" || jdk.release != 17);
    let expected: Vec<_> = commands.map(|command| (content(&jvm, &command), command)).collect();
    expected.iter().for_each(|(report, command)| assert!(report.is_object(), "{command}: {report}"));
    let mut differences = Vec::new();
    let mut compare = |name: &str, target: &dyn Target, has_heap: bool| {
        for (report, command) in
            expected.iter().filter(|it| has_heap || !HEAP_VIEWS.iter().any(|view| it.1.starts_with(view)))
        {
            differences.extend(first_difference(format!("{name}: {command}: "), report, &content(target, command)));
        }
    };

    let (light, whole) =
        (snapshot_of(&jvm, folder.path(), "light", ""), snapshot_of(&jvm, folder.path(), "whole", "--heap"));
    if jdk.release == 8 {
        // The counters are in a shared file, which JDK 8 does not ask to have dumped.
        fs::write(format!("/proc/{}/coredump_filter", jvm.pid), "0x3b").unwrap();
    }
    let core = jvm.gcore();
    core.iter().for_each(|core| compare("core", core, true));
    let packed = core.map(|core| snapshot_of(&core, folder.path(), "packed", ""));
    drop(jvm);
    copy.remove();
    compare("snapshot", &light, false);
    compare("snapshot with heap", &whole, true);
    packed.iter().for_each(|packed| compare("snapshot of the core", packed, false));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn a_running_application(jdk: &Jdk) {
    let Some(application) = jdk.application() else { return };
    let (jvm, folder) = (application.start(), scratch_dir());
    let snapshot = snapshot_of(&jvm, folder.path(), "application", "");
    jvm.assert_runs_on();
    assert_eq!(snapshot.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(snapshot.json("props")["properties"], jvm.json("props")["properties"]);
    assert!(snapshot.json_maybe_partial("threads").to_string().contains("Fixture::serve"));
    assert!(snapshot.json_maybe_partial("nmethods").to_string().contains(jdk.application_package()));
}

fn under_concurrent_collectors(jdk: &Jdk) {
    for collector in ["-XX:+UseZGC"].into_iter().chain(jdk.shenandoah()) {
        let (jvm, folder) = (showcase(jdk).flags(collector).start_and_settle(), scratch_dir());
        jvm.ask("gc");
        jvm.settle();
        let names = |target: &dyn Target| {
            target.json("threads")["threads"].row("name", "main")["frames"].column("method").join(" ")
        };
        assert_eq!(names(&snapshot_of(&jvm, folder.path(), "light", "")), names(&jvm));
        let books = |target: &dyn Target| target.json("histo --live")["classes"].row("name", "Showcase$Book").clone();
        assert_eq!(books(&snapshot_of(&jvm, folder.path(), "whole", "--heap")), books(&jvm));
    }
}

fn the_heap_is_left_out(jdk: &Jdk) {
    let (jvm, folder) = (showcase(jdk).start_and_settle(), scratch_dir());
    let snapshot = folder.path().join("piped");
    jvm.rsa("snapshot --max-pause 10m -o -").stdout(fs::File::create(&snapshot).unwrap()).run().exits(0);
    let book = jvm.json("objects Showcase$Book")["objects"][0]["address"].string().to_owned();
    for command in
        ["histo", "retained", "objects Showcase$Book", &format!("inspect {book}"), "snapshot --heap -o again"]
    {
        snapshot.rsa(command).current_dir(&folder).run().exits(1).complains("--heap");
    }
}

fn a_full_disk_leaves_nothing(jdk: &Jdk) {
    let (true, Some(unshare)) = (super::is_root(), program("unshare")) else { return };
    let (jvm, folder) = (jdk.fixture("Idle").start(), scratch_dir());
    let script = r#"mount -t tmpfs -o size=1m none "$0" && cd "$0" && "$@"; status=$?; ls -A; exit $status"#;
    let full = Run::new(unshare).args(["--mount", "sh", "-c", script]).arg(folder.path()).args([RSA, "snapshot"]);
    let outcome = full.arg(jvm.argument()).line("-o out.rsa").run().exits(1).complains("No space left");
    assert_eq!(outcome.stdout, "");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    jvm.assert_runs_on();
}
