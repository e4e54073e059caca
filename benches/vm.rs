//! The fixed cost of opening a JVM.

use crate::frame::{Bench, Scenario};
use crate::support::Jdk;

pub const SCENARIOS: &[Scenario] = &[Scenario { name: "vm/flags", run: flags }];

fn flags(bench: &mut Bench) {
    let jvm = Jdk::any().fixture("Idle").start();
    bench.rsa(&jvm, "flags");
    bench.jcmd(&jvm, "VM.flags -all");
    bench.jhsdb(&jvm, "jinfo --flags");
}
