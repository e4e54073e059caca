//! A healthy JVM that never rests: each reading must be whole, right and without a warning.
//!
//! `RSA_BUSY_ROUNDS` asks for a longer search.

use crate::heap::zoo;
use crate::support::*;

fn rounds(usual: usize) -> usize {
    std::env::var("RSA_BUSY_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

fn no_class_is_lost_while_loaders_are_unloaded(jdk: &Jdk) {
    let jvm = jdk.fixture("Unloading").flags("-Xbatch").start();
    let (mut done, enough) = (0, rounds(10));
    wait_until("readings through several rounds of unloading", || {
        for _ in 0..enough.div_ceil(10) {
            assert_eq!(jvm.json("classes java.lang.String")["classes"].column("name"), ["java.lang.String"]);
            jvm.json("sites")["sites"].row("method", "Unloading::profiled");
            jvm.json("loaders")["loaders"].row("name", "bootstrap");
            done += 1;
        }
        done >= enough && jvm.ask("rounds").parse::<u32>().unwrap() >= 5
    });
}
on_key_jdks!(no_class_is_lost_while_loaders_are_unloaded);

fn objects_are_read_where_they_are(jdk: &Jdk) {
    let moving = zoo::concurrent_collectors(jdk).into_iter().filter(|flags| !flags.contains("ConcMarkSweep"));
    for collector in moving.chain(["-XX:+UseG1GC"]) {
        println!("with {collector}");
        let jvm = jdk.fixture("Rollers").flags("-XX:+UnlockExperimentalVMOptions -Xmx64m").flags(collector).start();
        for _ in 0..rounds(20) {
            let report = jvm.json("inspect Rollers.ALL --elements 2000");
            let strays: Vec<_> =
                report["elements"].items().iter().filter(|it| it["class"] != "Rollers$Roller").collect();
            assert!(report["elements"].items().len() == 2000 && strays.is_empty(), "{strays:?}");
        }
    }
}
on_key_jdks!(since 11: objects_are_read_where_they_are);

fn allocations_in_flight_are_no_damage(jdk: &Jdk) {
    for collector in ["-XX:+UseG1GC", "-XX:+UseParallelGC"] {
        let jvm = jdk.fixture("Gusher").flags("-Xms128m -Xmx128m").flags(collector).start();
        for _ in 0..rounds(4) {
            for command in ["histo", "retained --top 10000"] {
                let report = jvm.json(command);
                assert!(report["classes"].row("name", "Gusher$Kept")["instances"].number() >= 1000);
            }
        }
    }
}
on_each_jdk!(only [8, 27]: allocations_in_flight_are_no_damage);
