//! What following a launch costs the program.

use std::time::Instant;

use crate::frame::{Bench, Goal, Scenario};
use crate::support::*;

pub const SCENARIOS: &[Scenario] = &[Scenario { name: "launch/javac", run: javac }];

/// The median over runs with and without rsa in turn. The time with it includes its report.
fn javac(bench: &mut Bench) {
    let (javac, classes) = (Jdk::any().home.join("bin/javac"), scratch_dir());
    let seconds = |run: Run| {
        let (run, start) =
            (run.arg("-d").arg(classes.path()).arg(fixtures_dir().join("java/Fixture.java")), Instant::now());
        run.run().exits(0);
        start.elapsed().as_secs_f64()
    };
    let mut delays = [(); 15].map(|()| seconds(rsa("profile --").arg(&javac)) / seconds(Run::new(&javac)));
    delays.sort_by(f64::total_cmp);
    bench.goal("rsa profile -- javac: slower by", 100.0 * (delays[delays.len() / 2] - 1.0), "%", Goal::AtMost(5.0));
}
