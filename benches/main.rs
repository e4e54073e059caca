//! Runs rsa beside jhsdb and jcmd, and holds the figures against the project's goals.
//!
//! `cargo bench` runs every scenario, and `cargo bench -- FILTER…` those whose name holds one of the filters.
//! `RSA_BENCH_CAP` (`60s` by default) is the time after which a tool is ended; ratios against it are then lower bounds.
//!
//! ```ignore
//! pub const SCENARIOS: &[Scenario] = &[Scenario { name: "threads/1000", run: thousand_threads }];
//!
//! fn thousand_threads(bench: &mut Bench) {
//!     let jvm = Jdk::any().fixture("Crowd").arg("1000").start();
//!     let ours = bench.rsa(&jvm, "threads");
//!     let jcmd = bench.jcmd(&jvm, "Thread.print");
//!     bench.faster(&ours, &jcmd, 10.0);
//!     bench.stalls_less(&ours, &jcmd, 5.0);
//! }
//! ```

#[path = "../tests/support/mod.rs"]
mod support;

mod classes;
mod frame;
mod growth;
mod heap;
mod heap_dumps;
mod jit;
mod launch;
mod memory;
mod recorder;
mod targets;
mod threads;
mod ui;
mod vm;

use frame::Bench;

fn main() {
    let filters: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let areas = [
        vm::SCENARIOS,
        threads::SCENARIOS,
        heap::SCENARIOS,
        heap_dumps::SCENARIOS,
        launch::SCENARIOS,
        memory::SCENARIOS,
        jit::SCENARIOS,
        classes::SCENARIOS,
        targets::SCENARIOS,
        ui::SCENARIOS,
        growth::SCENARIOS,
        recorder::SCENARIOS,
    ];
    let (chosen, others): (Vec<_>, Vec<_>) = areas
        .into_iter()
        .flatten()
        .partition(|scenario| filters.is_empty() || filters.iter().any(|filter| scenario.name.contains(filter)));
    if chosen.is_empty() {
        let names: Vec<_> = others.iter().map(|scenario| scenario.name).collect();
        eprintln!("no such scenario; there are: {}", names.join(", "));
        std::process::exit(2);
    }
    let mut bench = Bench::new();
    for scenario in chosen {
        bench.run(scenario);
    }
    bench.print_summary();
}
