//! Thread dumps.

use crate::frame::{Bench, Measured, Scenario};
use crate::support::{Jdk, Jvm};

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "threads/1000", run: thousand },
    Scenario { name: "threads/10000", run: ten_thousand },
    Scenario { name: "threads/virtual", run: million_virtual },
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
