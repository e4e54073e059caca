//! Follows a value from where it is pushed to the instruction that takes it, by counting the operand stack's slots.

use super::{Instruction, Operand, Pool, descriptor, opcode};
use crate::Result;
use crate::sources::hotspot::Probe;

/// Arguments take fewer instructions than this.
const FURTHEST: usize = 100;
const AASTORE: u8 = 83;
const GOTO: u8 = 167;
const CHECKCAST: u8 = 192;

/// The method that is called on the reference which the instruction at `bci` pushes, or `[]=` if an element is stored in
/// it. `None` if it is put to any other use, such as being kept in a variable.
pub fn use_of_result(probe: &Probe<'_>, pool: Pool, code: &[u8], bci: u32) -> Result<Option<String>> {
    let (mut next, mut above) = (Instruction::decode(code, bci).map(|it| it.bci + it.length), 0);
    for _ in 0..FURTHEST {
        let Some(instruction) = next.and_then(|bci| Instruction::decode(code, bci)) else { break };
        let is_member = (opcode::GETSTATIC..=opcode::INVOKEDYNAMIC).contains(&instruction.opcode);
        let member =
            instruction.pool_index().filter(|_| is_member).map(|index| pool.member(probe, index)).transpose()?;
        let Some((taken, given)) = effect(&instruction, member.as_ref().map_or("", |it| &it.descriptor)) else { break };
        if taken > above {
            let is_call = [opcode::INVOKEVIRTUAL, opcode::INVOKEINTERFACE].contains(&instruction.opcode);
            let name = if instruction.opcode == AASTORE {
                Some("[]=".to_owned())
            } else {
                member.filter(|_| is_call).map(|it| it.name)
            };
            return Ok(name.filter(|_| taken == above + 1));
        }
        above = above - taken + given;
        next = Some(match instruction.operand {
            Operand::Target(target) if instruction.opcode == GOTO => target,
            _ => instruction.bci + instruction.length,
        });
    }
    Ok(None)
}

/// The slots that an instruction takes and gives (JVMS 6.5). `None` for one after which the next does not follow.
fn effect(instruction: &Instruction, descriptor: &str) -> Option<(u32, u32)> {
    let slots = |kind: &str| match kind {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    };
    let (parameters, result) = descriptor::split(descriptor);
    let call = (parameters.into_iter().map(slots).sum::<u32>(), slots(result));
    // Families of instructions come in the order int, long, float, double, reference.
    let width = |number: u8| if number == 1 || number == 3 { 2 } else { 1 };
    Some(match instruction.opcode {
        0 | opcode::IINC | GOTO | CHECKCAST => (0, 0),
        9 | 10 | 14 | 15 | 20 => (0, 2),
        1..=19 | 187 => (0, 1),
        code @ 21..=25 => (0, width(code - 21)),
        code @ 26..=45 => (0, width((code - 26) / 4)),
        code @ 46..=53 => (2, width(code - 46)),
        code @ 54..=58 => (width(code - 54), 0),
        code @ 59..=78 => (width((code - 59) / 4), 0),
        code @ 79..=86 => (2 + width(code - 79), 0),
        87 | 153..=158 | 194 | 195 | 198 | 199 => (1, 0),
        88 | 159..=166 => (2, 0),
        code @ 89..=91 => (u32::from(code) - 88, u32::from(code) - 87),
        code @ 92..=94 => (u32::from(code) - 90, u32::from(code) - 88),
        95 => (2, 2),
        code @ 96..=115 => (2 * width(code % 4), width(code % 4)),
        code @ 116..=119 => (width(code % 4), width(code % 4)),
        code @ 120..=125 => (1 + width(code % 2), width(code % 2)),
        code @ 126..=131 => (2 * width(code % 2), width(code % 2)),
        133 | 135 | 140 | 141 => (1, 2),
        134 | 139 | 145..=147 | 188..=190 | 193 => (1, 1),
        136 | 137 | 142 | 144 | 149 | 150 => (2, 1),
        138 | 143 => (2, 2),
        148 | 151 | 152 => (4, 1),
        opcode::GETSTATIC => (0, slots(descriptor)),
        opcode::PUTSTATIC => (slots(descriptor), 0),
        opcode::GETFIELD => (1, slots(descriptor)),
        opcode::PUTFIELD => (1 + slots(descriptor), 0),
        opcode::INVOKESTATIC | opcode::INVOKEDYNAMIC => call,
        opcode::INVOKEVIRTUAL..=opcode::INVOKEINTERFACE => (call.0 + 1, call.1),
        _ => match instruction.operand {
            Operand::MultiArray { dimensions, .. } => (dimensions.into(), 1),
            _ => return None,
        },
    })
}
