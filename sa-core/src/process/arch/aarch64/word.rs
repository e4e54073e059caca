//! The few things that rsa needs to know of an instruction, read straight from its bits.

use crate::Addr;

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

/// Where control goes. A target is `None` if it is in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// Conditional.
    Branch(Addr),
    Jump(Option<Addr>),
    Call(Option<Addr>),
    Return,
    Trap,
}

/// A load or store at a constant distance from the [`source`](Word::source) register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub is_load: bool,
    pub offset: i64,
    /// Whether `step` is then added to the base.
    pub is_written_back: bool,
    pub step: i64,
    /// Its registers, if it moves two whole general ones.
    pub pair: Option<[u32; 2]>,
}

/// One of the moves that build a constant 16 bits at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideMove {
    /// `movz` and `movn`.
    Set(u64),
    /// `movk`, which keeps the bits in `kept`.
    Insert { bits: u64, kept: u64 },
}

impl Word {
    fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    fn bits(self, lowest: u32, count: u32) -> u32 {
        self.0 >> lowest & ((1 << count) - 1)
    }

    fn signed(self, lowest: u32, count: u32) -> i64 {
        i64::from((self.0 << (32 - lowest - count)) as i32 >> (32 - count))
    }

    pub fn destination(self) -> u32 {
        self.bits(0, 5)
    }

    /// The first operand of arithmetic, the base of an access, or the target of an indirect branch.
    pub fn source(self) -> u32 {
        self.bits(5, 5)
    }

    pub fn flow(self, pc: Addr) -> Flow {
        let relative = |lowest, count| pc.offset(self.signed(lowest, count) * 4);
        match self.0 >> 24 {
            0x14..=0x17 => Flow::Jump(Some(relative(0, 26))),
            0x94..=0x97 => Flow::Call(Some(relative(0, 26))),
            0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(relative(5, 19)),
            0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(relative(5, 14)),
            // With or without authentication.
            0xd6 | 0xd7 => match self.bits(21, 3) {
                0 => Flow::Jump(None),
                1 => Flow::Call(None),
                _ => Flow::Return,
            },
            0x00 | 0xd4 => Flow::Trap,
            _ => Flow::Next,
        }
    }

    /// What a 64-bit `add` or `sub` of a constant adds. `mov` to or from sp is one of those.
    pub fn addend(self) -> Option<i64> {
        let magnitude = i64::from(self.bits(10, 12)) << (12 * self.bits(22, 1));
        self.is(0xbf80_0000, 0x9100_0000).then_some(if self.bits(30, 1) == 0 { magnitude } else { -magnitude })
    }

    /// Whether sp gets a value that depends on another register, a mask or the length of vectors.
    pub fn computes_sp(self) -> bool {
        let is_arithmetic = self.is(0xbfe0_0000, 0x8b20_0000) || self.is(0xffa0_f800, 0x0420_5000);
        let is_masking = self.is(0xff80_0000, 0x9200_0000);
        let steps_by_vectors = self.is(0xbe80_0000, 0x0c80_0000) && self.source() == 31;
        steps_by_vectors || (self.destination() == 31 && (is_arithmetic || is_masking))
    }

    pub fn access(self) -> Option<Access> {
        let (is_load, is_vector, size) = (self.bits(22, 1) == 1, self.bits(26, 1) == 1, self.bits(30, 2));
        let (step, indexing, pair) = if self.is(0x3a00_0000, 0x2800_0000) {
            let scale = 2 + if is_vector { size } else { size >> 1 };
            let pair = (!is_vector && size == 2).then(|| [self.destination(), self.bits(10, 5)]);
            (self.signed(15, 7) << scale, self.bits(23, 2), pair)
        } else if self.is(0x3b20_0000, 0x3800_0000) {
            (self.signed(12, 9), self.bits(10, 2), None)
        } else if self.is(0x3b00_0000, 0x3900_0000) {
            let scale = if is_vector { size | self.bits(23, 1) << 2 } else { size };
            (i64::from(self.bits(10, 12)) << scale, 0, None)
        } else {
            return None;
        };
        let offset = if indexing == 1 { 0 } else { step };
        Some(Access { is_load, offset, is_written_back: indexing & 1 == 1, step, pair })
    }

    pub fn wide_move(self) -> Option<WideMove> {
        let shift = 16 * self.bits(21, 2);
        let bits = u64::from(self.bits(5, 16)) << shift;
        let width = self.width();
        match self.0 & 0x7f80_0000 {
            0x1280_0000 => Some(WideMove::Set(!bits & width)),
            0x5280_0000 => Some(WideMove::Set(bits & width)),
            0x7280_0000 => Some(WideMove::Insert { bits, kept: !(0xffff << shift) & width }),
            _ => None,
        }
    }

    /// The constant that an `orr` with the zero register makes: a rotated run of ones, repeated.
    pub fn pattern(self) -> Option<u64> {
        if !self.is(0x7f80_03e0, 0x3200_03e0) {
            return None;
        }
        let size = 1 << (self.bits(22, 1) << 6 | !self.bits(10, 6) & 63).checked_ilog2()?;
        let (ones, rotation) = (self.bits(10, 6) % size + 1, self.bits(16, 6) % size);
        let repeated = (0..64).filter(|bit| bit % size < ones).fold(0u64, |all, bit| all | 1 << bit);
        Some(repeated.rotate_right(rotation) & self.width())
    }

    fn width(self) -> u64 {
        if self.bits(31, 1) == 1 { u64::MAX } else { u32::MAX.into() }
    }

    fn distance(self) -> i64 {
        self.signed(5, 19) << 2 | i64::from(self.bits(29, 2))
    }

    /// The result of `adrp`, whose pages are of 4 KiB whatever the kernel's are.
    pub fn page(self, pc: Addr) -> Option<Addr> {
        self.is(0x9f00_0000, 0x9000_0000).then(|| Addr(pc.0 & !0xfff).offset(self.distance() << 12))
    }

    /// The result of `adr`.
    pub fn near_address(self, pc: Addr) -> Option<Addr> {
        self.is(0x9f00_0000, 0x1000_0000).then(|| pc.offset(self.distance()))
    }

    /// Where a load that is relative to the pc reads, and how many bytes.
    pub fn literal(self, pc: Addr) -> Option<(Addr, u64)> {
        let size = if self.bits(26, 1) == 1 { self.bits(30, 2) } else { self.bits(30, 1) };
        self.is(0x3b00_0000, 0x1800_0000).then(|| (pc.offset(self.signed(5, 19) * 4), 4 << size))
    }
}
