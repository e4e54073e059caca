//! Finds the caller of generated AArch64 code that was interrupted at any instruction.
//!
//! The return address is in x30 until the prologue saves it, and again once the epilogue has loaded it. So the
//! instructions ahead are run on sp, x29 and x30 alone, until they return or reach a call at which the frame is whole.

use rustc_hash::FxHashSet;

use super::Code;
use crate::Addr;
use crate::process::arch::aarch64::{Flow, Word};
use crate::process::arch::{Arch, Registers};

const MAX_INSTRUCTIONS: usize = 4000;
const FP: u32 = 29;
const LINK: u32 = 30;
const SP: u32 = 31;

type Stack<'a> = &'a dyn Fn(Addr) -> Option<u64>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Outlook {
    /// Its pc may still be signed.
    pub caller: Option<Registers>,
    /// The first described pc on the way.
    pub described: Option<Addr>,
}

#[derive(Clone, Copy)]
struct Path {
    pc: Addr,
    sp: Option<Addr>,
    fp: Option<Addr>,
    link: Option<Addr>,
    /// The first frame record that this path stores: where, and its x29 and x30.
    record: Option<(Addr, [Option<Addr>; 2])>,
    /// An address has been built, so an indirect branch is a far jump rather than a switch.
    has_far_target: bool,
}

pub fn follow(code: &impl Code, registers: &Registers, stack: Stack<'_>) -> Outlook {
    let Registers { pc, sp, fp, general: [.., link, _] } = *registers;
    let start = Path { pc, sp: Some(sp), fp: Some(fp), link: Some(Addr(link)), record: None, has_far_target: false };
    let (mut pending, mut seen, mut outlook) = (vec![start], FxHashSet::default(), Outlook::default());
    while let Some(mut path) = pending.pop().filter(|_| outlook.caller.is_none() && seen.len() < MAX_INSTRUCTIONS) {
        let pc = path.pc;
        let Some([a, b, c, d, ..]) = code.fetch(pc).filter(|_| seen.insert(pc)) else { continue };
        let word = Word(u32::from_le_bytes([a, b, c, d]));
        outlook.described = outlook.described.or_else(|| code.is_described(pc).then_some(pc));
        path.pc = pc.plus(4);
        match word.flow(pc) {
            Flow::Next => {
                path.apply(word, pc, stack);
                pending.push(path);
            }
            // A loop is likelier to go round than to end, and otherwise the hot path falls through.
            Flow::Branch(to) if to <= pc => pending.extend([path, Path { pc: to, ..path }]),
            Flow::Branch(to) => pending.extend([Path { pc: to, ..path }, path]),
            Flow::Jump(Some(to)) if code.fetch(to).is_some() => pending.push(Path { pc: to, ..path }),
            Flow::Jump(None) if code.frame_bytes().is_some() && !path.has_far_target => {}
            Flow::Jump(_) | Flow::Return => outlook.caller = path.returning(),
            Flow::Call(_) => match code.frame_bytes().filter(|_| code.is_described(path.pc)) {
                Some(frame_bytes) => {
                    outlook.described.get_or_insert(path.pc);
                    outlook.caller = path.calling(frame_bytes, stack);
                }
                None => pending.push(Path { link: None, has_far_target: false, ..path }),
            },
            Flow::Trap => {}
        }
        outlook.caller = outlook.caller.filter(|caller| caller.sp >= sp);
    }
    outlook
}

impl Path {
    fn returning(&self) -> Option<Registers> {
        Some(Arch::AArch64.frame_registers(self.link?, self.sp?, self.fp?))
    }

    fn calling(&self, frame_bytes: i64, stack: Stack<'_>) -> Option<Registers> {
        let sp = self.sp?.offset(frame_bytes);
        let [fp, link] = self.record_at(sp.words(-2), stack);
        Some(Arch::AArch64.frame_registers(link?, sp, fp?))
    }

    fn record_at(&self, addr: Addr, stack: Stack<'_>) -> [Option<Addr>; 2] {
        let stored = self.record.filter(|(place, _)| *place == addr);
        stored.map_or_else(|| [addr, addr.words(1)].map(|slot| stack(slot).map(Addr)), |(_, values)| values)
    }

    fn base(&self, register: u32) -> Option<Addr> {
        match register {
            SP => self.sp,
            FP => self.fp,
            _ => None,
        }
    }

    fn set_base(&mut self, register: u32, value: Option<Addr>) {
        match register {
            SP => self.sp = value,
            FP => self.fp = value,
            _ => {}
        }
    }

    fn apply(&mut self, word: Word, pc: Addr, stack: Stack<'_>) {
        self.has_far_target |= word.page(pc).is_some();
        if let Some(addend) = word.addend() {
            self.set_base(word.destination(), self.base(word.source()).map(|base| base.offset(addend)));
        } else if let Some(access) = word.access() {
            let base = self.base(word.source());
            let place = base.map(|base| base.offset(access.offset));
            if access.is_written_back {
                self.set_base(word.source(), base.map(|base| base.offset(access.step)));
            }
            match (access.pair, access.is_load, place) {
                (Some([FP, LINK]), true, Some(place)) => [self.fp, self.link] = self.record_at(place, stack),
                (Some([FP, LINK]), true, None) => [self.fp, self.link] = [None; 2],
                (Some([FP, LINK]), false, Some(place)) => {
                    self.record = self.record.or(Some((place, [self.fp, self.link])));
                }
                _ => {}
            }
        } else if word.computes_sp() {
            self.sp = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CALLER: (Addr, Addr, Addr) = (Addr(0x7000), Addr(0x1020), Addr(0x2000));
    const JUNK: u64 = 0xbad0;

    struct Words(Vec<u32>, Option<i64>);

    impl Code for Words {
        fn fetch(&self, pc: Addr) -> Option<[u8; 16]> {
            Some(u128::from(*self.0.get(pc.0 as usize / 4)?).to_le_bytes())
        }

        fn is_described(&self, pc: Addr) -> bool {
            self.1.is_some() && pc == Addr(12)
        }

        fn frame_bytes(&self) -> Option<i64> {
            self.1
        }
    }

    /// The caller that is found when its frame record is, or is not, on the stack.
    fn caller(code: &Words, [pc, sp, fp, link]: [u64; 4], is_saved: bool) -> Option<(Addr, Addr, Addr)> {
        let mut registers = Arch::AArch64.frame_registers(Addr(pc), Addr(sp), Addr(fp));
        registers.general[30] = link;
        let stack = |addr: Addr| match addr.0 {
            0x1010 if is_saved => Some(0x2000),
            0x1018 if is_saved => Some(0x7000),
            _ => Some(JUNK),
        };
        follow(code, &registers, &stack).caller.map(|it| (it.pc, it.sp, it.fp))
    }

    #[test]
    fn a_compiled_method_is_left_from_every_instruction() {
        // sub sp,sp,#32; stp x29,x30,[sp,#16]; bl; ldp x29,x30,[sp,#16]; add sp,sp,#32; ret
        let code = Words(vec![0xd10083ff, 0xa9017bfd, 0x94000400, 0xa9417bfd, 0x910083ff, 0xd65f03c0], Some(32));
        for (registers, is_saved) in [
            ([0, 0x1020, 0x2000, 0x7000], false),
            ([4, 0x1000, 0x2000, 0x7000], false),
            ([8, 0x1000, JUNK, JUNK], true),
            ([12, 0x1000, JUNK, JUNK], true),
            ([16, 0x1000, 0x2000, 0x7000], false),
            ([20, 0x1020, 0x2000, 0x7000], false),
        ] {
            assert_eq!(caller(&code, registers, is_saved), Some(CALLER), "at {}", registers[0]);
        }
    }

    #[test]
    fn a_stub_that_aligns_its_stack_is_left_through_x29() {
        // stp x29,x30,[sp,#-16]!; mov x29,sp; and sp,x8,#-16; mov sp,x29; ldp x29,x30,[sp],#16; ret
        let code = Words(vec![0xa9bf7bfd, 0x910003fd, 0x927ced1f, 0x910003bf, 0xa8c17bfd, 0xd65f03c0], None);
        assert_eq!(caller(&code, [0, 0x1020, 0x2000, 0x7000], false), Some(CALLER));
        assert_eq!(caller(&code, [4, 0x1010, 0x2000, 0x7000], true), Some(CALLER));
        assert_eq!(caller(&code, [12, 0xf00, 0x1010, JUNK], true), Some(CALLER));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_code_leads_to_a_caller_below_the_stack(words in prop::collection::vec(any::<u32>(), 0..50), size in 0..512u32) {
            let code = Words([words, vec![0xd10003ff | size << 10, 0xd65f03c0]].concat(), None);
            prop_assert!(caller(&code, [0, 0x1000, 0x2000, 0x7000], true).is_none_or(|(_, sp, _)| sp.0 >= 0x1000));
        }
    }
}
