//! Where AArch64 stacks differ: a return address may be signed, and is in x30 for as long as its callee has no frame
//! (`cpu/aarch64/frame_aarch64.hpp`).

use super::top::LARGEST_ADAPTER_FRAME;
use super::walk::{Activation, Cut, Position, RawFrame, Site, Trace, Walker};
use crate::Addr;
use crate::process::arch::{Arch, Registers};
use crate::sources::hotspot::Probe;

/// The bits of a return address that are not its signature.
///
/// A signature fills the bits that the kernel's address space leaves free, and the first thread's stack is at the top
/// of that space. So this holds for 39 bits as for 48, live and in any kind of dump.
pub fn code_mask(probe: &Probe<'_>) -> u64 {
    const WIDEST: u64 = 1 << 52;
    if probe.target().arch() != Arch::AArch64 {
        return u64::MAX;
    }
    let space = probe.vm.constant(|| {
        let ends = probe.target().mappings()?.into_iter().map(|mapping| mapping.end.0);
        Ok(AddressSpace(ends.filter(|end| *end <= WIDEST).max().map_or(WIDEST, u64::next_power_of_two)))
    });
    space.map_or(WIDEST, |space| space.0) - 1
}

struct AddressSpace(u64);

/// Where the interpreter and its adapters keep the caller's sp: x19 from JDK 20 and x13 before, and while a method
/// returns x9, or x20 before.
fn caller_sps(registers: &Registers) -> impl Iterator<Item = Addr> + use<> {
    let Registers { sp, general, .. } = *registers;
    let held = [19, 13, 9, 20].into_iter().filter_map(move |number| general.get(number).copied().map(Addr));
    held.chain([sp]).filter(move |it| it.0.is_multiple_of(16) && (sp..sp.plus(LARGEST_ADAPTER_FRAME)).contains(it))
}

impl Walker<'_, '_> {
    /// The return address in x30.
    fn link(&self, registers: &Registers) -> Addr {
        let [.., link, _] = registers.general;
        self.unsigned(Addr(link))
    }

    /// The caller of C code that has no unwind tables.
    pub fn aarch64_caller_without_tables(&self, registers: &Registers, is_call: bool) -> Option<Registers> {
        if !is_call {
            // A linker's stub, a leaf in the vDSO, or the target of a wild call: none has a frame.
            return Some(Registers { pc: self.link(registers), ..*registers });
        }
        // C compilers put a frame's record at its bottom.
        self.above(registers.fp.words(2)).map(|caller| Arch::AArch64.frame_registers(caller.pc, caller.fp, caller.fp))
    }

    /// Walks from an interrupted interpreter.
    pub fn walk_from_aarch64_interpreter(
        &self,
        registers: &Registers,
        keep: usize,
        trace: &mut Trace,
    ) -> Result<(), Cut> {
        let at = Position::new(registers.pc, registers.sp, registers.fp);
        let (slots, current) = (&self.tables.slots, Arch::AArch64.interpreter_registers(registers));
        // Every older interpreted frame is in a call, and has noted its last sp.
        let is_on_top = at.sp <= at.fp.words(slots.monitors)
            && self.stack.word(at.fp.words(slots.last_sp)) == Some(0)
            && self.stack.frame_pointer(at.fp, slots.locals) == Some(current.locals);
        if let Some(activation) = self.interpreted(at, Some(current.bcp)).filter(|_| is_on_top) {
            trace.frames.push(RawFrame { at, activation });
            let caller = trace.frames.last().and_then(|frame| self.caller(frame));
            return self.first_that_walks(caller, keep, trace);
        }
        // x29 already, or still, points at the record of a frame that is not whole.
        let begun = self.above(at.fp.words(2)).filter(|caller| at.sp == at.fp || caller.pc == self.link(registers));
        let saved_sp = self.stack.frame_pointer(at.fp, slots.sender_sp);
        let begun = begun.into_iter().flat_map(|caller| {
            caller_sps(registers).chain(saved_sp).map(move |unextended_sp| Position { unextended_sp, ..caller })
        });
        self.first_that_walks(self.linked_callers(registers).into_iter().chain(begun), keep, trace)
    }

    /// Where the caller may be while x30 leads to it and x29 is still its own.
    pub fn linked_callers(&self, registers: &Registers) -> Vec<Position> {
        let (pc, fp) = (self.link(registers), registers.fp);
        let is_calling = || {
            let last_sp = self.stack.frame_pointer(fp, self.tables.slots.last_sp);
            last_sp.is_some_and(|last_sp| (registers.sp..fp).contains(&last_sp))
        };
        let sps = match self.site(pc) {
            Some(Site::Interpreter) if is_calling() => vec![registers.sp],
            Some(Site::CallStub) => vec![registers.sp],
            Some(Site::Sized(Activation::Compiled(_), _)) => caller_sps(registers).collect(),
            _ => Vec::new(),
        };
        sps.into_iter().map(|sp| Position::new(pc, sp, fp)).collect()
    }
}
