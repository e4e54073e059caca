//! Decodes bytecode as a class file has it.

use super::{Pool, opcode};
use crate::Result;
use crate::sources::hotspot::Probe;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub bci: u32,
    /// In bytes, with a `wide` prefix and a switch's padding.
    pub length: u32,
    /// After `wide`, the opcode that it widens.
    pub opcode: u8,
    pub is_wide: bool,
    pub operand: Operand,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    Integer(i32),
    Local(u16),
    Increment {
        local: u16,
        by: i16,
    },
    /// An index into the constant pool.
    Constant(u16),
    /// The bci that a branch goes to.
    Target(u32),
    /// Each value with its target, in the order of the table.
    Switch {
        cases: Vec<(i32, u32)>,
        default: u32,
    },
    /// The element type of `newarray`.
    Primitive(&'static str),
    MultiArray {
        class: u16,
        dimensions: u8,
    },
}

impl Instruction {
    /// The instruction at `bci`; `None` if there is no valid one.
    pub fn decode(code: &[u8], bci: u32) -> Option<Self> {
        let mut stream = Stream { code, at: bci as usize };
        let first = stream.u8()?;
        let is_wide = first == opcode::WIDE;
        let opcode = if is_wide { stream.u8()? } else { first };
        let operand = if is_wide { stream.wide_operand(opcode) } else { stream.operand(opcode, bci) }?;
        Some(Self { bci, length: stream.at as u32 - bci, opcode, is_wide, operand })
    }

    pub fn mnemonic(&self) -> &'static str {
        opcode::mnemonic(self.opcode)
    }

    pub fn pool_index(&self) -> Option<u16> {
        match self.operand {
            Operand::Constant(index) | Operand::MultiArray { class: index, .. } => Some(index),
            _ => None,
        }
    }

    /// The local variable that an `iload` reads.
    pub fn loaded_int(&self) -> Option<u16> {
        self.local(opcode::ILOAD, opcode::ILOAD_0)
    }

    /// The local variable that an `istore` writes.
    pub fn stored_int(&self) -> Option<u16> {
        self.local(opcode::ISTORE, opcode::ISTORE_0)
    }

    fn local(&self, general: u8, first_of_four: u8) -> Option<u16> {
        match self.operand {
            Operand::Local(local) => (self.opcode == general).then_some(local),
            _ => self.opcode.checked_sub(first_of_four).filter(|local| *local < 4).map(u16::from),
        }
    }

    /// The operands with pool entries resolved; empty if there are none.
    pub fn operand_text(&self, probe: &Probe<'_>, pool: Pool) -> Result<String> {
        Ok(match &self.operand {
            Operand::None => String::new(),
            Operand::Integer(value) => value.to_string(),
            Operand::Local(local) => local.to_string(),
            Operand::Increment { local, by } => format!("{local}, {by}"),
            Operand::Constant(index) => pool.describe(probe, *index)?,
            Operand::Target(bci) => bci.to_string(),
            Operand::Switch { cases, default } => {
                let cases: String = cases.iter().map(|(value, target)| format!("{value}: {target}, ")).collect();
                format!("{{ {cases}default: {default} }}")
            }
            Operand::Primitive(name) => (*name).to_owned(),
            Operand::MultiArray { class, dimensions } => format!("{}, {dimensions}", pool.describe(probe, *class)?),
        })
    }

    /// As in `invokevirtual java.lang.String::length()I`.
    pub fn text(&self, probe: &Probe<'_>, pool: Pool) -> Result<String> {
        let operands = self.operand_text(probe, pool)?;
        Ok(if operands.is_empty() { self.mnemonic().to_owned() } else { format!("{} {operands}", self.mnemonic()) })
    }
}

/// The instructions of a method, in order. They end early at an invalid one.
pub struct Instructions<'a> {
    code: &'a [u8],
    bci: u32,
}

impl<'a> Instructions<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        Self { code, bci: 0 }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        Instruction::decode(self.code, self.bci).inspect(|instruction| self.bci += instruction.length)
    }
}

struct Stream<'a> {
    code: &'a [u8],
    at: usize,
}

impl Stream<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.code.get(self.at..)?.first_chunk()?;
        self.at += N;
        Some(bytes)
    }

    fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    fn wide_operand(&mut self, opcode: u8) -> Option<Operand> {
        match opcode {
            21..=25 | 54..=58 | 169 => self.u16().map(Operand::Local),
            opcode::IINC => Some(Operand::Increment { local: self.u16()?, by: self.u16()? as i16 }),
            _ => None,
        }
    }

    fn operand(&mut self, opcode: u8, bci: u32) -> Option<Operand> {
        const PRIMITIVES: [&str; 8] = ["boolean", "char", "float", "double", "byte", "short", "int", "long"];
        Some(match opcode {
            16 => Operand::Integer((self.u8()? as i8).into()),
            17 => Operand::Integer((self.u16()? as i16).into()),
            opcode::LDC => Operand::Constant(self.u8()?.into()),
            19 | 20 | 178..=184 | 187 | 189 | 192 | 193 => Operand::Constant(self.u16()?),
            21..=25 | 54..=58 | 169 => Operand::Local(self.u8()?.into()),
            opcode::IINC => Operand::Increment { local: self.u8()?.into(), by: (self.u8()? as i8).into() },
            153..=168 | 198 | 199 => Operand::Target(bci.wrapping_add_signed((self.u16()? as i16).into())),
            200 | 201 => Operand::Target(bci.wrapping_add_signed(self.i32()?)),
            opcode::TABLESWITCH | opcode::LOOKUPSWITCH => self.switch(opcode, bci)?,
            opcode::INVOKEINTERFACE | opcode::INVOKEDYNAMIC => Operand::Constant((self.i32()? >> 16) as u16),
            188 => Operand::Primitive(PRIMITIVES.get(usize::from(self.u8()?).checked_sub(4)?)?),
            197 => Operand::MultiArray { class: self.u16()?, dimensions: self.u8()? },
            202.. => return None,
            _ => Operand::None,
        })
    }

    fn switch(&mut self, opcode: u8, bci: u32) -> Option<Operand> {
        self.at = self.at.next_multiple_of(4);
        let default = bci.wrapping_add_signed(self.i32()?);
        let mut cases = Vec::new();
        if opcode == opcode::TABLESWITCH {
            for value in self.i32()?..=self.i32()? {
                cases.push((value, bci.wrapping_add_signed(self.i32()?)));
            }
        } else {
            for _ in 0..self.i32()? {
                cases.push((self.i32()?, bci.wrapping_add_signed(self.i32()?)));
            }
        }
        Some(Operand::Switch { cases, default })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_switch_is_padded_from_the_start_of_the_method() {
        let words = [20, -1, 0, 7, -1].map(i32::to_be_bytes).concat();
        let code =
            [&[0, opcode::TABLESWITCH, 0, 0], &words[..], &[opcode::WIDE, opcode::IINC, 1, 0, 0xff, 0xfe]].concat();
        let operands: Vec<_> = Instructions::new(&code).map(|it| (it.bci, it.operand)).collect();
        let switch = Operand::Switch { cases: vec![(-1, 8), (0, 0)], default: 21 };
        assert_eq!(operands, [(0, Operand::None), (1, switch), (24, Operand::Increment { local: 256, by: -2 })]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn instructions_tile_a_prefix_of_any_bytes(code in prop::collection::vec(0..204u8, 0..200)) {
            let mut end = 0;
            for instruction in Instructions::new(&code) {
                prop_assert!(instruction.bci == end && instruction.length > 0);
                end += instruction.length;
            }
            prop_assert!(end as usize <= code.len());
        }
    }
}
