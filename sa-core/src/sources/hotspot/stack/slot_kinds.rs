//! Finds what kind of value each local holds at a bytecode. Slots are untyped, so that follows from the stores that lead
//! there.

use std::collections::BTreeMap;

use crate::sources::hotspot::meta::{Handler, Instruction, Operand};

/// The first letter of a descriptor, or [`UNKNOWN`].
pub type Kind = u8;
pub const UNKNOWN: Kind = 0;

const ISTORE: u8 = 54;
const ASTORE: u8 = 58;
const ISTORE_0: u8 = 59;
const ASTORE_3: u8 = 78;
const GOTO: u8 = 167;
const JSR: u8 = 168;
const IRETURN: u8 = 172;
const RETURN: u8 = 177;
const ATHROW: u8 = 191;
const GOTO_W: u8 = 200;
const JSR_W: u8 = 201;
/// Slots times steps. Methods that people write need a thousandth of it.
const MOST_WORK: usize = 1 << 24;

pub fn is_wide(kind: Kind) -> bool {
    matches!(kind, b'J' | b'D')
}

/// The kinds just before the instruction at `bci`, given those at the method's entry. `None` where that cannot be told.
pub fn kinds_at(code: &[u8], handlers: &[Handler], at_entry: Vec<Kind>, bci: u32) -> Option<Vec<Kind>> {
    let cost = at_entry.len() + handlers.len() + 1;
    let (mut states, mut pending) = (BTreeMap::from([(0, at_entry)]), vec![0]);
    for _ in 0..MOST_WORK / cost {
        let Some(at) = pending.pop() else { return states.remove(&bci) };
        let (instruction, before) = (Instruction::decode(code, at)?, states.get(&at)?.clone());
        let mut after = before.clone();
        if let Some((slot, kind)) = stored(&instruction) {
            store(&mut after, slot, kind)?;
        }
        let catching = handlers.iter().filter(|it| (it.start.into()..it.end.into()).contains(&at));
        let thrown = catching.map(|handler| (handler.target.into(), &before));
        for (target, kinds) in successors(&instruction)?.into_iter().map(|target| (target, &after)).chain(thrown) {
            let merged = states.get(&target).map_or_else(|| kinds.clone(), |known| merge(known, kinds));
            if states.get(&target) != Some(&merged) {
                states.insert(target, merged);
                pending.push(target);
            }
        }
    }
    None
}

fn merge(known: &[Kind], other: &[Kind]) -> Vec<Kind> {
    known.iter().zip(other).map(|(a, b)| if a == b { *a } else { UNKNOWN }).collect()
}

fn stored(instruction: &Instruction) -> Option<(usize, Kind)> {
    let (kind, slot) = match (instruction.opcode, &instruction.operand) {
        (opcode @ ISTORE..=ASTORE, Operand::Local(slot)) => (opcode - ISTORE, usize::from(*slot)),
        (opcode @ ISTORE_0..=ASTORE_3, _) => ((opcode - ISTORE_0) / 4, usize::from((opcode - ISTORE_0) % 4)),
        _ => return None,
    };
    Some((slot, *b"IJFDL".get(usize::from(kind))?))
}

fn store(kinds: &mut [Kind], slot: usize, kind: Kind) -> Option<()> {
    if let Some(before) = slot.checked_sub(1).and_then(|slot| kinds.get_mut(slot)).filter(|it| is_wide(**it)) {
        *before = UNKNOWN;
    }
    if is_wide(kind) {
        *kinds.get_mut(slot + 1)? = UNKNOWN;
    }
    *kinds.get_mut(slot)? = kind;
    Some(())
}

/// `None` for a subroutine, whose return address would pass for a reference.
fn successors(instruction: &Instruction) -> Option<Vec<u32>> {
    let next = instruction.bci + instruction.length;
    Some(match (instruction.opcode, &instruction.operand) {
        (JSR | JSR_W, _) => return None,
        (IRETURN..=RETURN | ATHROW, _) => Vec::new(),
        (GOTO | GOTO_W, Operand::Target(target)) => vec![*target],
        (_, Operand::Target(target)) => vec![*target, next],
        (_, Operand::Switch { cases, default }) => cases.iter().map(|(_, target)| *target).chain([*default]).collect(),
        _ => vec![next],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_two_paths_fill_differently_is_unknown() {
        // iload_0; ifeq 11; aconst_null; astore_1; lconst_0; lstore_2; goto 15; iconst_0; istore_1; lconst_0; lstore_2
        let code = [26, 153, 0, 10, 1, 76, 9, 65, 167, 0, 7, 3, 60, 9, 65, 177];
        let kinds = |bci| kinds_at(&code, &[], vec![b'I', UNKNOWN, UNKNOWN, UNKNOWN], bci).unwrap();
        assert_eq!(kinds(8), b"ILJ\0");
        assert_eq!(kinds(13), b"II\0\0");
        assert_eq!(kinds(15), b"I\0J\0");
    }
}
