//! How soon the TUI shows something true.

#[path = "../tests/ui/pty.rs"]
#[allow(dead_code)]
mod pty;

use std::time::Instant;

use crate::frame::{Bench, Goal, Scenario};
use crate::support::*;

const RUNS: usize = 9;

pub const SCENARIOS: &[Scenario] = &[Scenario { name: "tui/first-screen", run: first_screen }];

/// From the start of the process to an overview with its gauges, on a real application under load.
fn first_screen(bench: &mut Bench) {
    let Some(application) = Jdk::any().application() else { return };
    let jvm = application.start();
    let mut times = [(); RUNS].map(|()| {
        let start = Instant::now();
        let mut terminal = pty::Terminal::rsa(&format!("attach {}", jvm.pid));
        terminal.shows("Code cache");
        start.elapsed()
    });
    times.sort();
    bench.goal("the TUI's first screen", times[RUNS / 2].as_secs_f64() * 1e3, " ms", Goal::AtMost(100.0));
}
