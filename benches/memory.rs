//! Resident memory, and the cost of the allocation profile.

use std::time::{Duration, Instant};

use crate::frame::{Bench, Goal, Scenario};
use crate::heap::{G1, hoard};
use crate::support::*;

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "memory/2gb", run: resident },
    Scenario { name: "memory/allocation-profile", run: allocation_profile },
];

fn resident(bench: &mut Bench) {
    let jvm = hoard(&format!("{G1} -XX:+AlwaysPreTouch -Xms2200m"), "map", 40_000_000);
    let ours = bench.rsa(&jvm, "memory");
    let report = jvm.json("memory");
    bench.goal("the process", report["resident"].number() as f64 / 1e9, " GB", Goal::AtLeast(2.0));
    bench.takes_at_most(&ours, 200.0);
    bench.goal("rsa memory: pause", report["pause_ms"].as_f64().unwrap(), " ms", Goal::AtMost(0.0));
}

fn allocation_profile(bench: &mut Bench) {
    let jvm = Jdk::any().fixture("Producer").flags("-XX:+UseG1GC -Xms1g -Xmx1g").start();
    jvm.ask("start steady");
    let loss = lost_throughput(&jvm, "profile --event alloc", || jvm.ask("allocated").parse().unwrap());
    println!(
        "         the thread allocates {:.1} GB/s",
        jvm.json("gc --duration 1s")["allocation_rate"].as_f64().unwrap() / 1e9
    );
    bench.goal("rsa profile --event alloc: lost throughput", loss, "%", Goal::AtMost(2.0));
}

/// The percentage by which `progress` grows more slowly while `command` runs: the median of seconds with and without in turn.
pub fn lost_throughput(jvm: &Jvm, command: &str, progress: impl Fn() -> u64) -> f64 {
    let rate = || {
        let (start, before) = (Instant::now(), progress());
        std::thread::sleep(Duration::from_secs(1));
        (progress() - before) as f64 / start.elapsed().as_secs_f64()
    };
    rate();
    let mut losses = [(); 9].map(|()| {
        let (alone, running) = (rate(), jvm.rsa(command).line("--duration 1700ms").start());
        // Opening the JVM is no part of the steady cost.
        std::thread::sleep(Duration::from_millis(500));
        let watched = rate();
        running.finish().exits_with_one_of(&[0, 3]);
        100.0 * (1.0 - watched / alone)
    });
    losses.sort_by(f64::total_cmp);
    losses[losses.len() / 2]
}
