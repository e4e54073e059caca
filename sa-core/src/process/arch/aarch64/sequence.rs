//! Runs of instructions that mean one thing, as no single one holds an address or reaches further than 128 MiB.

use super::word::{Flow, WideMove, Word};
use crate::Addr;

const ZERO_REGISTER: u32 = 31;

/// A value that consecutive instructions build in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Built {
    pub value: u64,
    /// Whether it is relative to the pc.
    pub is_address: bool,
    pub instructions: usize,
}

/// What the code at `pc` starts to build: `mov` and then each `movk`, or `adrp` and then the offset in its page.
pub fn built(code: &[Word], pc: Addr) -> Option<Built> {
    let (first, rest) = code.split_first()?;
    let (register, page) = (first.destination(), first.page(pc));
    let mut value = match first.wide_move() {
        Some(WideMove::Set(value)) => value,
        _ => page.map(|page| page.0).or_else(|| first.pattern())?,
    };
    let mut instructions = 1;
    for word in rest.iter().take(3) {
        match word.wide_move() {
            Some(WideMove::Insert { bits, kept }) if word.destination() == register => value = value & kept | bits,
            _ => break,
        }
        instructions += 1;
    }
    let user = code.get(instructions).filter(|word| page.is_some() && word.source() == register);
    if let Some(offset) = user.and_then(|word| word.addend().or(word.access().map(|access| access.offset))) {
        (value, instructions) = (value.wrapping_add_signed(offset), instructions + 1);
    }
    (register != ZERO_REGISTER).then_some(Built { value, is_address: page.is_some(), instructions })
}

/// Where the trampoline at `pc` leads: it loads the word that follows it, and jumps there.
pub fn trampoline(code: &[Word], pc: Addr) -> Option<Addr> {
    let [load, jump, low, high] = *code.first_chunk()?;
    let is_one = load.literal(pc) == Some((pc.plus(8), 8))
        && jump.flow(pc) == Flow::Jump(None)
        && jump.source() == load.destination();
    is_one.then(|| Addr(u64::from(high.0) << 32 | u64::from(low.0)))
}

/// Whether the code starts with the trap of a failed assertion, followed by the address of its message.
pub fn stops_with_message(code: &[Word]) -> bool {
    const STOP: Word = Word(0xd4bb_d5c1);
    matches!(code, [STOP, _, high, ..] if (1..=0xffff).contains(&high.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value(code: &[u32]) -> Option<(u64, usize)> {
        let code: Vec<_> = code.iter().copied().map(Word).collect();
        built(&code, Addr(0xffff_0000_1234)).map(|it| (it.value, it.instructions))
    }

    #[test]
    fn each_way_to_a_constant() {
        // mov w1,#-187 / orr w1,wzr,#0xffffffe7 / orr x0,xzr,#0x5555555555555555
        assert_eq!(value(&[0x12801741]), Some((-187_i32 as u32 as u64, 1)));
        assert_eq!(value(&[0x321b77e1]), Some((0xffff_ffe7, 1)));
        assert_eq!(value(&[0xb200f3e0]), Some((0x5555_5555_5555_5555, 1)));
        // adrp x8,-0x1000; add x8,x8,#0x10 / adrp x8,0; movk x8,#0xaaaa,lsl #32; ldr x9,[x8,#8]
        assert_eq!(value(&[0xf0ffffe8, 0x91004108]), Some((0xffff_0000_0010, 2)));
        assert_eq!(value(&[0x90000008, 0xf2d55548, 0xf9400509]), Some((0xaaaa_0000_1008, 3)));
        // mov x0,#1; movk x1,#2
        assert_eq!(value(&[0xd2800020, 0xf2800041]), Some((1, 1)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn four_moves_build_any_number(number: u64, register in 0..31u32) {
            let part = |opcode: u32, index: u32| opcode | index << 21 | u32::from((number >> (16 * index)) as u16) << 5 | register;
            let code = [part(0xd280_0000, 0), part(0xf280_0000, 3), part(0xf280_0000, 1), part(0xf280_0000, 2)];
            prop_assert_eq!(value(&code), Some((number, 4)));
        }
    }
}
