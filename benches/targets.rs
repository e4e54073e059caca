//! Snapshots, large cores and sampling.

use std::time::{Duration, Instant};

use crate::frame::{Bench, Goal, Scenario};
use crate::support::*;

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "targets/snapshot", run: snapshot },
    Scenario { name: "targets/large-core", run: large_core },
    Scenario { name: "targets/profile", run: profile },
];

const WARM_UP: Duration = Duration::from_secs(10);
const WINDOW: Duration = Duration::from_millis(1000);
const WINDOWS: usize = 7;

fn snapshot(bench: &mut Bench) {
    let Some(application) = Jdk::any().application() else { return };
    let (jvm, folder) = (application.start(), scratch_dir());
    std::thread::sleep(WARM_UP);
    let path = folder.path().join("application.rsa");
    let ours = bench.measure("rsa snapshot", Some(&jvm), || jvm.rsa("snapshot -o").arg(&path));
    bench.stalls_at_most(&ours, 50.0);
    bench.goal("size of the snapshot", path.metadata().unwrap().len() as f64 / 1e6, "MB", Goal::AtMost(30.0));
}

fn large_core(bench: &mut Bench) {
    let jvm = Jdk::any().fixture("Idle").flags("-Xms10g -Xmx10g -XX:+UseSerialGC").start();
    let Some(core) = jvm.into_core() else { return };
    let ours = bench.measure("rsa info, 10 GB core", None, || core.rsa("info"));
    bench.takes_at_most(&ours, 100.0);
}

/// Windows with and without the profiler alternate, so that a drift in the machine's speed touches both alike.
fn profile(bench: &mut Bench) {
    let jvm = Jdk::any().fixture("Split").start();
    std::thread::sleep(2 * WINDOW);
    let rate_during = |wait: &dyn Fn()| {
        let rounds = || (jvm.ask("rounds").parse::<f64>().unwrap(), Instant::now());
        let (before, start) = rounds();
        wait();
        let (after, end) = rounds();
        (after - before) / (end - start).as_secs_f64()
    };
    for sampler in ["perf", "ptrace"] {
        let command = format!("profile --frequency 100 --sampler {sampler} --duration {}ms", WINDOW.as_millis());
        let loss = || 1.0 - rate_during(&|| drop(jvm.text(&command))) / rate_during(&|| std::thread::sleep(WINDOW));
        let mut losses: Vec<_> = std::iter::repeat_with(loss).take(WINDOWS).collect();
        losses.sort_by(f64::total_cmp);
        bench.goal(
            &format!("throughput lost to {sampler} at 100 Hz"),
            100.0 * losses[WINDOWS / 2],
            "%",
            Goal::AtMost(2.0),
        );
    }
}
