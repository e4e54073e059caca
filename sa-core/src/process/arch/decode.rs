//! Machine instructions in terms that no instruction set is special in.

use types_db::layout::jit::RelocationEncoding;

use super::Arch;
use crate::report::Syntax;
use crate::{Addr, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To its target or to the next instruction.
    Branch,
    Jump,
    Call,
    /// A return, or an instruction that is never passed.
    Stop,
    /// Bytes that are no instruction.
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub addr: Addr,
    pub length: u64,
    /// Numbers in it are spelled as `{:#x}` spells them.
    pub text: String,
    /// Without what differs between two compilations of the same thing: allocated registers, stack slots, addresses.
    pub normalized: String,
    pub flow: Flow,
    /// Where a direct branch, jump or call goes.
    pub target: Option<Addr>,
    /// The fixed address that it reads, writes or computes.
    pub memory: Option<Addr>,
    /// The constant that it holds.
    pub constant: Option<u64>,
    /// Whether it writes the register in which an uncommon trap takes its request.
    pub sets_trap_request: bool,
    /// What only its neighbours show, such as the constant that it completes.
    pub remark: Option<String>,
}

/// How the low bits of a relocation divide.
#[derive(Clone, Copy, Debug)]
pub struct RelocationFormat {
    pub format_bits: u32,
    /// The bytes in one unit of distance.
    pub unit: u64,
    /// The format of a compressed reference or class.
    pub narrow: u16,
}

impl Arch {
    /// Decodes all of `bytes`. `boundaries` are sorted addresses at which an instruction is known to start.
    pub fn decode(self, bytes: &[u8], start: Addr, boundaries: &[Addr], syntax: Syntax) -> Result<Vec<Decoded>> {
        match self {
            Self::X86_64 => Ok(super::x86_64_decode::decode(bytes, start, boundaries, syntax)),
            Self::AArch64 => super::aarch64::decode(bytes, start, boundaries),
        }
    }

    pub fn relocation_format(self, encoding: RelocationEncoding) -> RelocationFormat {
        let (format_bits, unit, narrow) = match (self, encoding) {
            (Self::X86_64, RelocationEncoding::FourBitType) => (2, 1, 3),
            (Self::X86_64, RelocationEncoding::FiveBitType) => (3, 1, 3),
            // JDK 17 has one bit of format, which no instruction sets; older releases have none.
            (Self::AArch64, RelocationEncoding::FourBitType) => (0, 4, 1),
            (Self::AArch64, RelocationEncoding::FiveBitType) => (2, 4, 1),
        };
        RelocationFormat { format_bits, unit, narrow }
    }
}
