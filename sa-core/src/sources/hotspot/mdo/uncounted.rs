//! Counts that say nothing (`c1/c1_GraphBuilder.cpp`). Under tiered compilation it is C1's code that profiles, and it
//! counts no call of some intrinsics, such as those of `Unsafe`. Which ones differs by release, so the counts around a
//! call decide.

use std::collections::BinaryHeap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::jit::Uncounted;

use super::{Body, Record};
use crate::Result;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{ClassesByName, Instruction, Klass, MemberRef, Method, Operand, opcode};

/// A method is invoked some hundred times before it has a profile.
const WARM_UP: u64 = 500;

/// The bytecodes that may have run far more often than their records say, each with the reason.
pub fn uncounted(probe: &Probe<'_>, method: Method, records: &[Record]) -> Result<FxHashMap<u32, &'static str>> {
    let mut found = FxHashMap::default();
    if records.is_empty() || !probe.is_flag_on("TieredCompilation")? {
        return Ok(found);
    }
    let (skips_switches, code) = (probe.layout::<Uncounted>()?.switches, method.bytecode(probe)?);
    let counters: FxHashMap<_, _> = records.iter().filter(|it| it.total().is_some()).map(|it| (it.bci, it)).collect();
    // How often each place was reached at least, the largest first: from the entry and from all that was counted.
    let mut pending: BinaryHeap<_> = counters.values().filter_map(|it| Some((it.total()?, it.bci))).collect();
    pending.push((method.counts(probe)?.invocations, 0));
    let mut seen = FxHashSet::default();
    while let Some((arrivals @ 1.., bci)) = pending.pop() {
        let Some(instruction) = Instruction::decode(&code, bci).filter(|_| seen.insert(bci)) else { continue };
        let record = counters.get(&bci).copied();
        let is_low = record.and_then(Record::total).is_some_and(|count| count == 0 || count * 4 + WARM_UP < arrivals);
        if skips_switches && matches!(instruction.operand, Operand::Switch { .. }) {
            found.insert(bci, "this JDK's C1 does not count switches");
            pending.extend(successors(&instruction, None, 1));
        } else if is_low && calls_intrinsic(probe, method, &instruction)? {
            found.insert(bci, "C1 does not count calls of this intrinsic");
            pending.extend(successors(&instruction, None, arrivals));
        } else {
            pending.extend(successors(&instruction, record, arrivals));
        }
    }
    Ok(found)
}

/// How often each way out of an instruction was taken, by its record if it has one, and where that leads.
fn successors(instruction: &Instruction, record: Option<&Record>, arrivals: u64) -> Vec<(u64, u32)> {
    let next = instruction.bci + instruction.length;
    let ways = match (&instruction.operand, instruction.mnemonic()) {
        (Operand::Switch { cases, default }, _) => [*default].into_iter().chain(cases.iter().map(|it| it.1)).collect(),
        (Operand::Target(target), "goto" | "goto_w") => vec![*target],
        (Operand::Target(target), _) => vec![*target, next],
        (_, name) if name.ends_with("return") || name == "athrow" || name == "ret" => Vec::new(),
        _ => vec![next],
    };
    let counts = match record.map(|record| &record.body) {
        Some(Body::Branch { taken, not_taken }) => vec![taken.count.into(), (*not_taken).into()],
        Some(Body::Switch(edges)) => edges.iter().map(|edge| edge.count.into()).collect(),
        _ => vec![record.and_then(Record::total).unwrap_or(arrivals); ways.len()],
    };
    counts.into_iter().zip(ways).collect()
}

fn calls_intrinsic(probe: &Probe<'_>, caller: Method, instruction: &Instruction) -> Result<bool> {
    let Some(index) = instruction.pool_index().filter(|_| opcode::is_invoke(instruction.opcode)) else {
        return Ok(false);
    };
    let MemberRef { class: Some(class), name, descriptor, .. } = &caller.pool(probe)?.member(probe, index)? else {
        return Ok(false);
    };
    // A method handle's methods take any descriptor.
    let takes_any = class.starts_with("java.lang.invoke.") && class.ends_with("Handle");
    // An array has `Object`'s methods, and its class need not be loaded.
    let class = if class.starts_with('[') { "java.lang.Object" } else { class };
    for klass in ClassesByName::of(probe)?.get(class) {
        for holder in klass.lineage(probe)? {
            let is_called = |it: &Intrinsic| it.name == *name && (takes_any || *it.descriptor == **descriptor);
            if intrinsics_of(probe, holder)?.iter().any(is_called) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

struct Intrinsic {
    name: String,
    descriptor: Arc<str>,
}

fn intrinsics_of(probe: &Probe<'_>, holder: Klass) -> Result<Rc<[Intrinsic]>> {
    probe.memo(memos::Intrinsics, holder, || {
        let (id, mut found) = (probe.layout::<Uncounted>()?.intrinsic_id, Vec::new());
        for method in if holder.is_array(probe)? { Vec::new() } else { holder.methods(probe)? } {
            if probe.get(method.0, id)? != 0 {
                found.push(Intrinsic {
                    name: method.simple_name(probe)?,
                    descriptor: method.name(probe)?.descriptor.clone(),
                });
            }
        }
        Ok(found.into())
    })
}
