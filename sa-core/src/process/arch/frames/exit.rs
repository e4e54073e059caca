//! Finds the return address of generated x86-64 code that was interrupted at any instruction.
//!
//! Such code has no unwind tables, and its frame may be half built or half removed. So the instructions ahead are
//! followed, tracking only rsp and rbp, until they return or reach a call at which the frame is known to be whole.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

use crate::Addr;
use crate::process::arch::Registers;

const MAX_INSTRUCTIONS: usize = 4000;

/// One blob of code.
pub trait Code {
    /// At least one instruction's bytes; `None` outside the blob.
    fn fetch(&self, pc: Addr) -> Option<[u8; 16]>;
    /// Whether the compiler recorded where in the Java method `pc` is.
    fn is_described(&self, pc: Addr) -> bool;
    /// For a compiled method: the size of its frame, with the return address.
    fn frame_bytes(&self) -> Option<i64>;
}

/// An address, relative to a register as it was at the interruption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Sp(i64),
    Fp(i64),
}

impl Place {
    fn plus(self, bytes: i64) -> Self {
        match self {
            Self::Sp(offset) => Self::Sp(offset.wrapping_add(bytes)),
            Self::Fp(offset) => Self::Fp(offset.wrapping_add(bytes)),
        }
    }

    pub fn at(self, registers: &Registers) -> Addr {
        match self {
            Self::Sp(offset) => registers.sp.offset(offset),
            Self::Fp(offset) => registers.fp.offset(offset),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub return_address: Place,
    /// `None` while the caller's value is still, or again, in the register.
    pub saved_fp: Option<Place>,
}

impl Exit {
    pub fn of_whole_frame(frame_bytes: i64) -> Self {
        Self { return_address: Place::Sp(frame_bytes - 8), saved_fp: Some(Place::Sp(frame_bytes - 16)) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outlook {
    pub exit: Option<Exit>,
    /// The first described pc on the way.
    pub described: Option<Addr>,
}

#[derive(Clone, Copy)]
enum Fp {
    Unchanged,
    PointsAt(Place),
    LoadedFrom(Place),
    Unknown,
}

#[derive(Clone, Copy)]
struct Path {
    pc: Addr,
    sp: Option<Place>,
    fp: Fp,
    /// Where this path will store the rbp of the interruption.
    stored_fp: Option<Place>,
}

pub fn follow(code: &impl Code, pc: Addr) -> Outlook {
    let mut pending = vec![Path { pc, sp: Some(Place::Sp(0)), fp: Fp::Unchanged, stored_fp: None }];
    let (mut seen, mut outlook) = (FxHashSet::default(), Outlook::default());
    while let Some(mut path) = pending.pop().filter(|_| outlook.exit.is_none() && seen.len() < MAX_INSTRUCTIONS) {
        let Some(bytes) = code.fetch(path.pc).filter(|_| seen.insert(path.pc)) else { continue };
        outlook.described = outlook.described.or_else(|| code.is_described(path.pc).then_some(path.pc));
        let instruction = Decoder::with_ip(64, &bytes, path.pc.0, DecoderOptions::NONE).decode();
        let jump = Path { pc: Addr(instruction.near_branch_target()), ..path };
        path.pc = Addr(instruction.next_ip());
        match instruction.flow_control() {
            FlowControl::Next if instruction.mnemonic() != Mnemonic::Hlt => {
                path.apply(&instruction);
                pending.push(path);
            }
            // A loop is likelier to go round than to end, and otherwise the hot path falls through.
            FlowControl::ConditionalBranch if jump.pc < path.pc => pending.extend([path, jump]),
            FlowControl::ConditionalBranch => pending.extend([jump, path]),
            FlowControl::UnconditionalBranch if code.fetch(jump.pc).is_some() => pending.push(jump),
            // In a compiled method this is a switch.
            FlowControl::IndirectBranch if code.frame_bytes().is_some() => {}
            FlowControl::Return | FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                outlook.exit = path.returning();
            }
            FlowControl::Call | FlowControl::IndirectCall => match code.frame_bytes() {
                Some(frame_bytes) if code.is_described(path.pc) => {
                    outlook.described.get_or_insert(path.pc);
                    outlook.exit = path.calling(frame_bytes);
                }
                _ => pending.push(path),
            },
            _ => {}
        }
    }
    outlook
}

impl Path {
    fn returning(&self) -> Option<Exit> {
        let saved_fp = match self.fp {
            Fp::Unchanged => None,
            Fp::LoadedFrom(place) => Some(place),
            Fp::PointsAt(_) | Fp::Unknown => return None,
        };
        // An address below the stack pointer is one that the path has yet to push.
        self.sp.filter(|sp| !matches!(sp, Place::Sp(..0))).map(|return_address| Exit { return_address, saved_fp })
    }

    fn calling(&self, frame_bytes: i64) -> Option<Exit> {
        let return_address = self.sp?.plus(frame_bytes - 8);
        Some(Exit { return_address, saved_fp: Some(return_address.plus(-8)).filter(|it| Some(*it) != self.stored_fp) })
    }

    fn value_of(&self, register: Register) -> Option<Place> {
        match (register, self.fp) {
            (Register::RSP, _) => self.sp,
            (Register::RBP, Fp::Unchanged) => Some(Place::Fp(0)),
            (Register::RBP, Fp::PointsAt(place)) => Some(place),
            _ => None,
        }
    }

    fn memory(&self, instruction: &Instruction) -> Option<Place> {
        let base = self.value_of(instruction.memory_base()).filter(|_| instruction.memory_index() == Register::None);
        base.map(|base| base.plus(instruction.memory_displacement64() as i64))
    }

    fn store_fp(&mut self, place: Option<Place>) {
        if matches!(self.fp, Fp::Unchanged) {
            self.stored_fp = self.stored_fp.or(place);
        }
    }

    fn load_fp(&mut self, place: Option<Place>) {
        self.fp = match place {
            Some(_) if place == self.stored_fp => Fp::Unchanged,
            place => place.map_or(Fp::Unknown, Fp::LoadedFrom),
        };
    }

    fn move_sp(&mut self, bytes: i64) {
        self.sp = self.sp.map(|sp| sp.plus(bytes));
    }

    fn apply(&mut self, instruction: &Instruction) {
        let (to, from) = (instruction.op0_register().full_register(), instruction.op1_register());
        let constant = instruction.try_immediate(1).ok().map(|bits| bits as i64);
        match (instruction.mnemonic(), to, constant) {
            (Mnemonic::Cmp | Mnemonic::Test, ..) => {}
            (Mnemonic::Push | Mnemonic::Pushfq, ..) => {
                self.move_sp(-8);
                self.store_fp(self.sp.filter(|_| to == Register::RBP));
            }
            (Mnemonic::Pop, Register::RBP, _) | (Mnemonic::Leave, ..) => {
                if instruction.mnemonic() == Mnemonic::Leave {
                    self.sp = self.value_of(Register::RBP);
                }
                self.load_fp(self.sp);
                self.move_sp(8);
            }
            (Mnemonic::Pop | Mnemonic::Popfq, ..) if to != Register::RSP => self.move_sp(8),
            (Mnemonic::Add, Register::RSP, Some(bytes)) => self.move_sp(bytes),
            (Mnemonic::Sub, Register::RSP, Some(bytes)) => self.move_sp(bytes.wrapping_neg()),
            (Mnemonic::Lea, Register::RSP, _) => self.sp = self.memory(instruction),
            (Mnemonic::Mov, Register::RSP, _) => self.sp = self.value_of(from),
            (Mnemonic::Mov, Register::RBP, _) if instruction.op1_kind() == OpKind::Memory => {
                self.load_fp(self.memory(instruction));
            }
            (Mnemonic::Mov, Register::RBP, _) => self.fp = self.value_of(from).map_or(Fp::Unknown, Fp::PointsAt),
            (Mnemonic::Mov, Register::None, _) if from == Register::RBP => self.store_fp(self.memory(instruction)),
            (_, Register::RSP, _) => self.sp = None,
            (_, Register::RBP, _) => self.fp = Fp::Unknown,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Bytes(Vec<u8>, Option<i64>);

    impl Code for Bytes {
        fn fetch(&self, pc: Addr) -> Option<[u8; 16]> {
            self.0.get(pc.0 as usize)?;
            Some(std::array::from_fn(|index| self.0.get(pc.0 as usize + index).copied().unwrap_or(0xf4)))
        }

        fn is_described(&self, pc: Addr) -> bool {
            self.1.is_some() && pc == Addr(10)
        }

        fn frame_bytes(&self) -> Option<i64> {
            self.1
        }
    }

    fn exits(code: &Bytes, pc: u64) -> (Place, Option<Place>) {
        let exit = follow(code, Addr(pc)).exit.unwrap();
        (exit.return_address, exit.saved_fp)
    }

    #[test]
    fn a_compiled_method_is_left_from_every_instruction() {
        // push rbp; sub rsp,16; call; add rsp,16; pop rbp; ret
        let code = Bytes(b"\x55\x48\x83\xec\x10\xe8\x00\x10\x00\x00\x48\x83\xc4\x10\x5d\xc3".to_vec(), Some(32));
        assert_eq!(exits(&code, 0), (Place::Sp(0), None));
        assert_eq!(exits(&code, 1), (Place::Sp(8), Some(Place::Sp(0))));
        assert_eq!(exits(&code, 5), (Place::Sp(24), Some(Place::Sp(16))));
        assert_eq!(exits(&code, 14), (Place::Sp(8), Some(Place::Sp(0))));
        assert_eq!(exits(&code, 15), (Place::Sp(0), None));
        assert_eq!([0, 14].map(|pc| follow(&code, Addr(pc)).described), [Some(Addr(10)), None]);
    }

    #[test]
    fn a_stub_that_aligns_its_stack_is_left_through_rbp() {
        // push rbp; mov rbp,rsp; and rsp,-16; leave; ret
        let code = Bytes(b"\x55\x48\x89\xe5\x48\x83\xe4\xf0\xc9\xc3".to_vec(), None);
        assert_eq!(exits(&code, 0), (Place::Sp(0), None));
        assert_eq!(exits(&code, 4), (Place::Fp(8), Some(Place::Fp(0))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_bytes_lead_to_a_return_address_below_the_stack(bytes in prop::collection::vec(any::<u8>(), 1..200)) {
            let exit = follow(&Bytes(bytes, None), Addr(0)).exit;
            prop_assert!(!matches!(exit.map(|exit| exit.return_address), Some(Place::Sp(..0))));
        }
    }
}
