//! A method is compiled and thrown away, over and over.

use super::{Evidence, MOST_OF_A_KIND, quoted};
use crate::report::{Finding, FindingKind, Jit};

/// A method settles after a handful.
const FEWEST_LOOPING_DECOMPILES: u64 = 15;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.jit.iter().flat_map(loops).collect()
}

fn loops(jit: &Jit) -> impl Iterator<Item = Finding> {
    let looping = jit.recompiled.iter().filter(|method| method.decompiles >= FEWEST_LOOPING_DECOMPILES);
    looping.take(MOST_OF_A_KIND).map(|method| {
        let traps =
            jit.deoptimizations.iter().filter(|it| it.method == method.method && it.descriptor == method.descriptor);
        let evidence = traps.map(|trap| {
            let places = if trap.sites.is_empty() { String::new() } else { format!(", at bci {}", trap.sites_text()) };
            format!("{} traps of {}{places}", trap.count, trap.reason)
        });
        let summary = format!("{} has been compiled and thrown away {} times", method.method, method.decompiles);
        let (count, next) = match method.uncounted {
            0 => (format!("its profile counts {} decompiles", method.decompiles), "mdo"),
            times => (format!("{times} times the JVM did not count it, as when a call site changes"), "nmethods"),
        };
        Finding::new(
            FindingKind::DeoptimizationLoop,
            summary,
            evidence.chain([count]).collect(),
            format!("{next} {}", quoted(&method.method)),
        )
    })
}
