//! The fixture `Zoo`, and the ways to run it.

use std::collections::BTreeMap;

use crate::support::*;

/// Instances and bytes, by class.
pub type Counts = BTreeMap<String, (u64, u64)>;

pub const PARSABLE: [&str; 3] = ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"];
pub const EPSILON: &str = "-XX:+UseEpsilonGC";

/// The flags of the other collectors that this build has, but for Epsilon.
pub fn concurrent_collectors(jdk: &Jdk) -> Vec<&'static str> {
    let mut all = Vec::new();
    all.extend((jdk.release <= 11).then_some("-XX:+UseConcMarkSweepGC"));
    all.extend((jdk.release >= 11).then_some("-XX:+UseZGC"));
    all.extend((jdk.release == 21).then_some("-XX:+UseZGC -XX:+ZGenerational"));
    if jdk.release >= 17 && jdk.shenandoah().is_some() {
        all.push("-XX:+UseShenandoahGC");
        all.extend((jdk.release >= 25).then_some("-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational"));
    }
    all
}

/// The flags of the object headers that this release has beside its default.
pub fn other_headers(jdk: &Jdk) -> &'static [&'static str] {
    match jdk.release {
        ..25 => &["-XX:-UseCompressedClassPointers"],
        25..27 => &["-XX:-UseCompressedClassPointers", "-XX:+UseCompactObjectHeaders"],
        _ => &["-XX:-UseCompactObjectHeaders"],
    }
}

pub fn start(jdk: &Jdk, flags: &str) -> Jvm {
    println!("with {flags}");
    // Soft references are kept for as long as there is room.
    let always = "-XX:+UnlockExperimentalVMOptions -XX:SoftRefLRUPolicyMSPerMB=100000000";
    jdk.fixture("Zoo").flags(always).flags(flags).start_and_settle()
}

fn is_kept(class: &str) -> bool {
    class.contains("Zoo$Kept")
}

pub fn counts(histogram: &Value) -> Counts {
    let rows = histogram["classes"].items().iter();
    sum(rows.map(|row| (row["name"].string(), row["instances"].number(), row["bytes"].number())))
}

pub fn kept(histogram: &Value) -> Counts {
    counts(histogram).into_iter().filter(|(class, _)| is_kept(class)).collect()
}

pub fn counts_by_jcmd(jvm: &Jvm) -> Counts {
    let text = jvm.jcmd("GC.class_histogram -all");
    sum(text.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, instances, bytes, class, ..] => Some((class, instances.parse().ok()?, bytes.parse().ok()?)),
        _ => None,
    }))
}

pub fn kept_by_jcmd(jvm: &Jvm) -> Counts {
    let kept: Counts = counts_by_jcmd(jvm).into_iter().filter(|(class, _)| is_kept(class)).collect();
    assert_eq!(kept["Zoo$KeptNode"].0, 20_000);
    kept
}

fn sum<'a>(rows: impl Iterator<Item = (&'a str, u64, u64)>) -> Counts {
    let mut counts = Counts::new();
    for (class, instances, bytes) in rows {
        let total = counts.entry(class.to_owned()).or_default();
        *total = (total.0 + instances, total.1 + bytes);
    }
    counts
}
