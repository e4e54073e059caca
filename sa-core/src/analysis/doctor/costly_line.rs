//! One line takes much of the CPU for a cause that its samples show.

use super::{Cost, Evidence, MOST_OF_A_KIND, percent, quoted};
use crate::report::{Finding, FindingKind};

/// A tenth of a CPU, at the doctor's frequency.
const FEWEST_SAMPLES: u64 = 25;
const LEAST_PERCENT: u64 = 15;

/// The lines that are costly for `cause`, each with its share of the Java code's CPU time.
pub fn lines(evidence: &Evidence, cause: FindingKind) -> impl Iterator<Item = (&Cost, u64)> {
    let shares = evidence
        .costs
        .iter()
        .flatten()
        .flat_map(|all| all.lines.iter().map(|it| (it, percent(it.samples, all.samples))));
    let costly =
        shares.filter(move |(it, share)| it.cause == cause && it.samples >= FEWEST_SAMPLES && *share >= LEAST_PERCENT);
    costly.take(MOST_OF_A_KIND)
}

pub fn describe((cost, share): (&Cost, u64), what: &str, mut facts: Vec<String>) -> Finding {
    let (method, line) = (&cost.place.method, cost.place.line.map(|line| format!(":{line}")).unwrap_or_default());
    facts.splice(..0, cost.detail.clone());
    let next = format!("annotate {} --profile 3s", quoted(&format!("{method}{}", cost.place.descriptor)));
    Finding::new(cost.cause, format!("{method}{line} takes {share}% of the Java code's CPU time {what}"), facts, next)
}

fn with_advice(evidence: &Evidence, cause: FindingKind, what: &str, advice: &str) -> Vec<Finding> {
    lines(evidence, cause).map(|line| describe(line, what, vec![advice.to_owned()])).collect()
}

pub fn traps(evidence: &Evidence) -> Vec<Finding> {
    let finding = |line: (&Cost, u64)| {
        let all = evidence.jit.iter().flat_map(|jit| &jit.deoptimizations);
        let own = all.filter(|it| it.method == line.0.place.method && it.descriptor == line.0.place.descriptor);
        let reason = own.max_by_key(|it| (it.recent, it.count)).map(|it| format!("the reason is {}", it.reason));
        let advice =
            "each trap rebuilds the frame for the interpreter; test for that case before it happens".to_owned();
        describe(line, "in uncommon traps", reason.into_iter().chain([advice]).collect())
    };
    lines(evidence, FindingKind::TrapStorm).map(finding).collect()
}

pub fn exceptions(evidence: &Evidence) -> Vec<Finding> {
    let advice = "each one records its stack and unwinds it; test for that case instead";
    with_advice(evidence, FindingKind::ExceptionStorm, "making and throwing exceptions", advice)
}

pub fn type_checks(evidence: &Evidence) -> Vec<Finding> {
    let advice =
        "a class remembers one interface, and it is tested for several in turn; JDK 23 and later do not search";
    with_advice(evidence, FindingKind::TypeCheckScan, "searching interfaces for a type check", advice)
}

pub fn method_handles(evidence: &Evidence) -> Vec<Finding> {
    let advice = "only a handle that is a constant is inlined; keep it in a static final field";
    with_advice(evidence, FindingKind::OpaqueMethodHandle, "inside a method handle", advice)
}
