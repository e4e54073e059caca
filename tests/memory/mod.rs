//! Resident memory, collections and allocation.

mod allocation;
mod collections;
mod findings;
mod resident;

use crate::support::*;

const MIB: u64 = 1 << 20;

/// `fixtures/java/Resident.java`. `None`, after a `skip`, without a C compiler.
fn resident(jdk: &Jdk) -> Option<Launch> {
    Some(jdk.fixture("Resident").flags("-Xmx64m -XX:MaxDirectMemorySize=100m").arg(c_library(jdk, "resident")?))
}

/// The flags for each collector of a JDK.
fn collectors(jdk: &Jdk) -> Vec<&'static str> {
    let concurrent =
        if jdk.release >= 17 { crate::heap::zoo::concurrent_collectors(jdk) } else { vec!["-XX:+UseConcMarkSweepGC"] };
    ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"].into_iter().chain(concurrent).collect()
}

#[track_caller]
fn assert_near(ours: u64, theirs: u64, percent: u64, what: impl std::fmt::Display) {
    assert!(ours.abs_diff(theirs) * 100 <= theirs * percent, "{what}: {ours} against {theirs}");
}
