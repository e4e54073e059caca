//! Who waits for whom and on what: locks, pools, suspended work, and time by the clock.

mod findings;
mod graph;
mod pools;
mod profiles;

use crate::support::*;

/// `fixtures/java/Waits.java` with these scenes, at rest.
fn waits(jdk: &Jdk, scenes: &[&str]) -> Jvm {
    set(jdk.fixture("Waits").small(), scenes)
}

fn virtual_waits(jdk: &Jdk, scenes: &[&str]) -> Jvm {
    set(jdk.fixture("VirtualWaits").small().flags("-Djdk.virtualThreadScheduler.parallelism=2"), scenes)
}

fn set(launch: Launch, scenes: &[&str]) -> Jvm {
    let jvm = launch.start();
    scenes.iter().for_each(|scene| drop(jvm.ask(scene)));
    jvm.settle();
    jvm
}
