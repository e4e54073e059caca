//! Views of a heap dump, beside the tools that `cargo install hprof-slurp hprof-analyzer` gives.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::frame::{Bench, Goal, Scenario};
use crate::heap::{G1, hoard};
use crate::support::*;

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "heap-dump/20m", run: |bench| views(bench, 20_000_000) },
    Scenario { name: "heap-dump/200m", run: |bench| views(bench, 200_000_000) },
];

fn views(bench: &mut Bench, objects: u64) {
    let folder = scratch_dir();
    let dump = folder.path().join("heap.hprof");
    hoard(G1, "map", objects).jcmd(&format!("GC.heap_dump {}", dump.display()));
    let count = dump.json("histo")["instances"].number() as f64;

    let histo = bench.measure("rsa histo", None, || dump.rsa("histo"));
    bench.goal("rsa histo: private memory", private_bytes(&dump, "histo") / 1e6, " MB", Goal::AtMost(100.0));
    if let Some(slurp) = program("hprof-slurp") {
        let peer = bench.measure("hprof-slurp", None, || Run::new(&slurp).arg(&dump));
        bench.faster(&histo, &peer, 1.0);
    }

    let retained = bench.measure("rsa retained", None, || dump.rsa("retained --top 20"));
    let each = private_bytes(&dump, "retained --top 20") / count;
    bench.goal("rsa retained: private memory for each object", each, " B", Goal::AtMost(30.0));
    if let Some(analyzer) = program("hprof-analyzer") {
        let report = || Run::new(&analyzer).arg(&dump).arg(folder.path().join("report.md"));
        let peer = bench.measure("hprof-analyzer", None, report);
        bench.faster(&retained, &peer, 5.0);
    }
}

/// The most that is resident, without the pages of the mapped file, which the kernel can drop at any time.
fn private_bytes(dump: &Path, command: &str) -> f64 {
    let (running, mut most) = (dump.rsa(command).start(), 0.0f64);
    while !running.has_ended() {
        let status = fs::read_to_string(format!("/proc/{}/status", running.pid)).unwrap_or_default();
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok());
        most = most.max(kibibytes.unwrap_or(0.0) * 1024.0);
        std::thread::sleep(Duration::from_millis(1));
    }
    running.finish().exits(0);
    most
}
