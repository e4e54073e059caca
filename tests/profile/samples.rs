//! The sampling profiler, against programs whose use of the CPU is known.

use std::fs;

use crate::support::*;

on_key_jdks!(perf_measures_a_known_split);
on_each_jdk!(only [8, 25, 27, 28]: ptrace_measures_a_known_split);
on_one_jdk!(
    replaced_code_keeps_its_samples,
    files_hold_the_stacks,
    the_hottest_region_is_the_loop,
    a_real_application,
    a_file_is_refused
);

/// The standard error that the runs aim at. A share may be off by four times as much, which is three points.
const STANDARD_ERROR: f64 = 0.0075;
/// The standard error that is accepted after `USUAL_RUNS`, on a busy machine. That allows six points.
const LARGEST_ERROR: f64 = 0.015;
const FEWEST_RUNS: usize = 8;
const USUAL_RUNS: usize = 40;
const MOST_RUNS: usize = 600;

fn samples_of(report: &Value, list: &str, key: &str, name: &str) -> u64 {
    let rows = report[list].as_array().unwrap().iter();
    rows.filter(|row| row[key] == name).map(|row| row["samples"].as_u64().unwrap()).sum()
}

fn warm_split(jdk: &Jdk, flags: &str) -> Jvm {
    let jvm =
        jdk.fixture("Split").flags("-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=200").flags(flags).start();
    wait_until("the loops are hot", || jvm.ask("rounds").parse::<u64>().unwrap() > 500);
    jvm
}

/// The samples of the heavy loop, and of both.
fn split_once(jvm: &Jvm, sampler: &str) -> Option<(f64, f64)> {
    let report = jvm.json_maybe_partial(&format!("profile --duration 500ms --frequency 4000 --sampler {sampler}"));
    let [heavy, light] = ["Split::heavy", "Split::light"].map(|it| samples_of(&report, "methods", "method", it));
    assert_eq!(report["sampler"], sampler);
    assert!(heavy + light == 0 || (report["pause_ms"] == 0.0) == (sampler == "perf"));
    (heavy + light > 0).then_some((heavy as f64, (heavy + light) as f64))
}

/// Samples are not independent, least of all on a busy machine, so the spread of the runs says when there are enough.
fn assert_split(jvm: &Jvm, sampler: &str) {
    let mut runs = Vec::new();
    let (share, error) = loop {
        runs.push(wait_for_some("a sample of the loops", || split_once(jvm, sampler)));
        let total: f64 = runs.iter().map(|(_, all)| all).sum();
        let share = runs.iter().map(|(heavy, _)| heavy).sum::<f64>() / total;
        let spread = runs.iter().map(|(heavy, all)| (heavy - share * all).powi(2)).sum::<f64>().sqrt() / total;
        let error = spread.max((0.7 * 0.3 / total).sqrt());
        if runs.len() >= FEWEST_RUNS && error <= if runs.len() < USUAL_RUNS { STANDARD_ERROR } else { LARGEST_ERROR } {
            break (share, error);
        }
        assert!(runs.len() < MOST_RUNS, "the runs do not agree: {share} ± {error} from {runs:?}");
    };
    println!("{share:.3} ± {error:.3} in {} runs", runs.len());
    if error > STANDARD_ERROR {
        // A thread that waits for a CPU is found at one place until its next time slice.
        note(&format!("the {sampler} split within 3 points; this busy machine allowed only {:.1}", 400.0 * error));
    }
    assert!((share - 0.7).abs() <= 4.0 * error.max(STANDARD_ERROR), "{share} from {runs:?}");
    jvm.assert_runs_on();
}

/// Profiles for ever longer, since a busy machine gives the JVM less time, until `pick` has what it needs.
#[track_caller]
fn profile_until<T>(jvm: &Jvm, what: &str, mut pick: impl FnMut(Value) -> Option<T>) -> T {
    let profile = |seconds| jvm.json_maybe_partial(&format!("profile --duration {seconds}s --frequency 1000"));
    [1, 2, 4, 8, 16, 32, 64].into_iter().find_map(|seconds| pick(profile(seconds))).expect(what)
}

fn perf_measures_a_known_split(jdk: &Jdk) {
    let jvm = warm_split(jdk, "-XX:CompileCommand=dontinline,Split::*");
    if has_perf_events(&jvm) {
        assert_split(&jvm, "perf");
    }
}

fn ptrace_measures_a_known_split(jdk: &Jdk) {
    assert_split(&warm_split(jdk, "-XX:CompileCommand=dontinline,Split::*"), "ptrace");
}

fn replaced_code_keeps_its_samples(jdk: &Jdk) {
    let jvm = jdk.fixture("Replaced").flags("-Xbatch -XX:-TieredCompilation -XX:ReservedCodeCacheSize=8m").start();
    profile_until(&jvm, "one run sees several copies of the class", |report| {
        let instructions = report["instructions"].as_array().unwrap().iter();
        let compiled = instructions.filter(|it| it["code"] == "Replaced$Spinner::spin");
        let ids: std::collections::BTreeSet<_> = compiled.map(|it| it["compile_id"].as_u64().unwrap()).collect();
        assert_eq!(samples_of(&report, "modules", "name", "code cache"), 0, "some samples have no name");
        (ids.len() >= 3).then_some(())
    });
}

fn the_hottest_region_is_the_loop(jdk: &Jdk) {
    let jvm = warm_split(jdk, "-XX:CompileCommand=dontinline,Split::*");
    // With a few dozen samples the lighter loop can lead by chance.
    let region = profile_until(&jvm, "enough samples", |report| {
        (report["regions"][0]["samples"].as_u64() > Some(300)).then(|| report["regions"][0].clone())
    });
    assert_eq!(region["code"], "Split::heavy");
    let instructions = region["listing"]["instructions"].as_array().unwrap();
    assert_eq!(instructions.iter().filter_map(|it| it["samples"].as_u64()).sum::<u64>(), region["samples"]);
    assert!(instructions.iter().any(|it| it["text"].string().contains("mul") && it["loop_depth"].as_u64() > Some(0)));
}

fn files_hold_the_stacks(jdk: &Jdk) {
    let (jvm, folder) = (warm_split(jdk, "-XX:CompileCommand=dontinline,Split::*"), scratch_dir());
    let write = |name: &str| {
        let path = folder.path().join(name);
        let run = || jvm.rsa("profile --duration 300ms --format json -o").arg(&path).run();
        let is_useful =
            |it: &Outcome| it.code == Some(0) && samples_of(&it.json(), "methods", "method", "Split::heavy") > 0;
        (wait_for_some("a sample of the hot method", || Some(run()).filter(is_useful)).json(), path)
    };

    let (report, path) = write("stacks.txt");
    let collapsed = fs::read_to_string(path).unwrap();
    let counts = collapsed.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
    assert_eq!(counts.sum::<u64>(), report["samples"]);
    assert!(collapsed.contains(";Split::work;Split::round;Split::heavy "), "{collapsed}");

    assert!(fs::read_to_string(write("flames.SVG").1).unwrap().contains("<title>Split::heavy ("));

    let (_, path) = write("cpu.pb.gz");
    if let Some(protoc) = program("protoc") {
        let decoded = Run::new("sh").args(["-c", r#"gzip -dc "$0" | "$1" --decode_raw"#]).arg(path).arg(protoc).text();
        assert!(
            ["6: \"Split::heavy\"", "6: \"splitter\"", "12: 10000000"].iter().all(|it| decoded.contains(it)),
            "{decoded}"
        );
    }
}

fn a_real_application(jdk: &Jdk) {
    let Some(application) = jdk.application() else { return };
    // Flat out and hardly warm, so that the compilers have most of their work before them.
    let jvm = application.arg("2").start();
    jvm.ask("pace 0");
    let (mut samples, mut incomplete, mut names) = (0, 0, String::new());
    wait_until("the application and a compiler have been sampled", || {
        let report = jvm.json_maybe_partial("profile --duration 1s --frequency 500");
        samples += report["samples"].as_u64().unwrap();
        incomplete += report["incomplete_stacks"].as_u64().unwrap();
        names += &[("threads", "name"), ("modules", "name"), ("methods", "method")]
            .map(|(list, key)| report[list].column(key).join(" "))
            .join(" ");
        samples > 500
            && [jdk.application_package(), "CompilerThread", "libjvm.so", "compiled tier"]
                .iter()
                .all(|it| names.contains(it))
    });
    assert!(incomplete * 10 < samples, "{incomplete} of {samples} stacks are incomplete");
}

fn a_file_is_refused(jdk: &Jdk) {
    let (jvm, folder) = (jdk.fixture("Idle").start(), scratch_dir());
    let path = folder.path().join("idle.rsa");
    jvm.rsa("snapshot --max-pause 10m -o").arg(&path).run().exits(0);
    path.rsa("profile").run().exits(1).complains("needs a live JVM");
}
