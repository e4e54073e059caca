//! Thread dumps.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::frame::{Bench, Goal, Measured, Scenario};
use crate::memory::lost_throughput;
use crate::support::{Jdk, Jvm, Target};

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "threads/1000", run: thousand },
    Scenario { name: "threads/10000", run: ten_thousand },
    Scenario { name: "threads/virtual", run: million_virtual },
    Scenario { name: "threads/wall-profile", run: wall_profile },
];

fn beside_jcmd(bench: &mut Bench, threads: u32) -> (Jvm, Measured) {
    let jvm = Jdk::any().fixture("Crowd").flags("-XX:+UseG1GC").arg(threads.to_string()).start();
    let (ours, jcmd) = (bench.rsa(&jvm, "threads"), bench.jcmd(&jvm, "Thread.print"));
    bench.faster(&ours, &jcmd, 10.0);
    bench.stalls_less(&ours, &jcmd, 5.0);
    (jvm, ours)
}

fn thousand(bench: &mut Bench) {
    let (jvm, ours) = beside_jcmd(bench, 1000);
    if jvm.jdk.has_working_jhsdb() {
        let jhsdb = bench.jhsdb(&jvm, "jstack");
        bench.faster(&ours, &jhsdb, 200.0);
    }
}

fn ten_thousand(bench: &mut Bench) {
    beside_jcmd(bench, 10_000);
}

fn million_virtual(bench: &mut Bench) {
    let Some(jdk) = Jdk::all().iter().find(|jdk| jdk.release >= 21) else { return println!("  needs JDK 21 or later") };
    let jvm = jdk
        .fixture("Fibers")
        .flags("-Xmx3g -XX:+UseG1GC -Djdk.virtualThreadScheduler.parallelism=8")
        .arg("1000000")
        .start();
    bench.rsa(&jvm, "threads --virtual --group");
    bench.jcmd(&jvm, "Thread.dump_to_file -overwrite threads.txt");
}

fn wall_profile(bench: &mut Bench) {
    let jvm = Jdk::any().fixture("Crowd").flags("-XX:+UseG1GC").arg("1000").start();
    let doctor = bench.rsa(&jvm, "doctor");
    bench.takes_at_most(&doctor, 2000.0);
    jvm.ask("spin");
    let used = || getrusage(UsageWho::RUSAGE_CHILDREN).map(|it| it.user_time() + it.system_time()).unwrap();
    let before = used();
    jvm.rsa("profile --event wall --duration 10s").run().exits(0);
    let cores = (used() - before).num_milliseconds() as f64 / 10_000.0;
    bench.goal("rsa profile --event wall: CPU", 100.0 * cores, "% of a core", Goal::AtMost(25.0));
    let loss = lost_throughput(&jvm, "profile --event wall", || jvm.ask("turns").parse().unwrap());
    bench.goal("rsa profile --event wall: lost throughput", loss, "%", Goal::AtMost(1.0));
}
