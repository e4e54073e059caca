//! What each loop of some machine code holds.

use std::collections::BTreeMap;

use super::loops::Place;
use crate::process::arch::operand::{Operand, number};
use crate::report::{Disassembly, LoopSummary, MachineInstruction};

pub fn add(code: &mut Disassembly, places: &[Place]) {
    let mut bodies = BTreeMap::<usize, Vec<&MachineInstruction>>::new();
    for (instruction, head) in code.instructions.iter().zip(places).filter_map(|(it, place)| Some((it, place.head?))) {
        bodies.entry(head).or_default().push(instruction);
    }
    let summaries: Vec<_> = bodies.into_iter().map(|(head, body)| (head, summary(code, &body))).collect();
    for (head, summary) in summaries {
        if let Some(instruction) = code.instructions.get_mut(head) {
            instruction.loop_summary = Some(summary);
        }
    }
}

pub fn checks_a_range(code: &Disassembly, instruction: &MachineInstruction) -> bool {
    let landing = instruction.target.and_then(|target| code.instructions.get(code.index_of(target)?));
    landing.and_then(|it| it.trap.as_ref()).is_some_and(|trap| trap.reason == "range_check")
}

fn summary(code: &Disassembly, body: &[&MachineInstruction]) -> LoopSummary {
    let count = |fits: &dyn Fn(&MachineInstruction) -> bool| body.iter().filter(|it| fits(it)).count() as u32;
    LoopSummary {
        instructions: body.len() as u32,
        vector_bits: body.iter().filter_map(|it| vector_bits(&it.text)).max(),
        step: step(body),
        range_checks: count(&|it| checks_a_range(code, it)),
        spills: count(&|it| Operand::of(&it.text).is_some_and(Operand::is_on_stack)),
        calls: count(&|it| matches!(words(&it.text).next(), Some("call" | "callq" | "bl" | "blr"))),
        polls: count(&|it| it.notes.iter().any(|note| note == "poll")),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split([' ', ',']).map(|word| word.trim_start_matches('%')).filter(|word| !word.is_empty())
}

/// An xmm register also holds a single number, or a spill, so there the instruction must be a packed one.
fn vector_bits(text: &str) -> Option<u32> {
    let mnemonic = words(text).next()?.trim_start_matches('v');
    let is_packed = mnemonic.starts_with("movdq")
        || mnemonic.starts_with('p') && mnemonic != "pxor"
        || ["addp", "mulp", "subp"].iter().any(|it| mnemonic.starts_with(it));
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    match () {
        () if has(&["zmm"]) => Some(512),
        () if has(&["ymm"]) => Some(256),
        () if is_packed && has(&["xmm"]) || has(&[".16b", ".8h", ".4s", ".2d"]) => Some(128),
        () => None,
    }
}

/// The constant that is added to a register which is then compared, for the branch back to the loop's start.
fn step(body: &[&MachineInstruction]) -> Option<u64> {
    let start = body.first()?.address;
    let (before, compare) = body.windows(2).enumerate().find_map(|(index, pair)| match pair {
        [compare, branch] if compare.text.starts_with("cmp") && branch.target == Some(start) => Some((index, compare)),
        _ => None,
    })?;
    let is_compared = |word: &str| number(word).is_none() && words(&compare.text).skip(1).any(|it| it == word);
    body.iter().take(before).rev().find_map(|it| {
        let (mnemonic, mut operands) = (words(&it.text).next()?, words(&it.text).skip(1));
        let by = match mnemonic.trim_end_matches(['l', 'q']) {
            "inc" | "dec" => 1,
            "lea" => Operand::of(&it.text)?.offset,
            "add" | "sub" if !it.text.contains(['[', '(']) => operands.clone().find_map(number)?,
            _ => return None,
        };
        operands.any(is_compared).then_some((by as i32).unsigned_abs().into())
    })
}
