//! Finds the first whole frame of a thread, which may have been stopped at any instruction.

use std::rc::Rc;

use super::walk::{Activation, CompiledSite, Cut, Position, RawFrame, Site, Trace, Walker, is_continuation_stubs};
use crate::Addr;
use crate::process::arch::frames::{self, Code, Exit, SignalFrame};
use crate::process::arch::{Arch, Registers};
use crate::process::native::unwind::Step;
use crate::report::VmState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{Blob, BlobKind, DebugInfo, NMethod};

const MAX_FOREIGN_FRAMES: usize = 4096;
/// A leaf routine may call another, but never deeply.
const MAX_LEAVES: usize = 8;
/// An adapter moves at most 255 arguments below its caller's frame.
pub const LARGEST_ADAPTER_FRAME: u64 = 2200;

/// How a run of C and C++ frames ended.
pub enum Beyond {
    /// In generated code; if `is_call`, at a return address.
    Generated {
        registers: Box<Registers>,
        is_call: bool,
    },
    Outermost,
    Lost,
}

struct BlobCode<'a, 'vm> {
    probe: &'a Probe<'vm>,
    blob: &'a Blob,
    debug: Option<&'a DebugInfo>,
}

impl Code for BlobCode<'_, '_> {
    fn fetch(&self, pc: Addr) -> Option<[u8; 16]> {
        self.blob.code.contains(pc).then(|| self.probe.array(pc).ok())?
    }

    fn is_described(&self, pc: Addr) -> bool {
        self.debug.is_some_and(|debug| debug.exact(pc).is_some())
    }

    fn frame_bytes(&self) -> Option<i64> {
        self.debug.map(|_| self.blob.frame_words as i64 * 8)
    }
}

impl Walker<'_, '_> {
    pub fn walk_from_top(&self, registers: Option<&Registers>, trace: &mut Trace) -> Result<(), Cut> {
        let anchor = self.thread.map(|thread| thread.anchor).filter(|anchor| !anchor.sp.is_null());
        let runs_java = self.thread.is_none_or(|thread| thread.state == VmState::Java);
        let is_mounted = self.thread.is_some_and(|thread| thread.continuation_entry.is_some());
        // In both cases the VM is rewriting frames.
        if self.thread.is_some_and(|it| it.is_deoptimizing) || (is_mounted && runs_java && anchor.is_some()) {
            return Err(Cut::BetweenFrames);
        }
        let in_generated_code = registers.is_some_and(|it| self.tables.code.contains(it.pc));
        let unwinds = self.is_mixed || (runs_java && (in_generated_code || anchor.is_none()));
        let beyond = registers.filter(|_| unwinds).map(|registers| self.foreign_frames(*registers, false, trace));
        match (beyond, anchor) {
            (Some(Beyond::Generated { registers, is_call }), _) if runs_java && (!is_call || anchor.is_none()) => {
                self.walk_from_generated(*registers, is_call, trace)
            }
            (_, Some(anchor)) => self.walk(self.anchored(anchor).ok_or(Cut::Damaged)?, trace),
            (Some(Beyond::Outermost), None) => Ok(()),
            (_, None) if !runs_java => Ok(()),
            (Some(_), None) => Err(Cut::BetweenFrames),
            (None, None) => Err(Cut::NoRegisters),
        }
    }

    /// Appends C and C++ frames for as long as there are any.
    pub fn foreign_frames(&self, mut registers: Registers, mut is_call: bool, trace: &mut Trace) -> Beyond {
        let (arch, word) = (self.tables.arch, |addr| self.stack.word(addr));
        for _ in 0..MAX_FOREIGN_FRAMES {
            let Registers { pc, sp, fp, .. } = registers;
            if self.tables.code.contains(pc) {
                return Beyond::Generated { registers: Box::new(registers), is_call };
            }
            let (at, within) = (Position::new(pc, sp, fp), pc.offset(-i64::from(is_call)));
            if self.probe.array::<9>(pc).is_ok_and(|code| SignalFrame::is_trampoline(arch, &code)) {
                let Some(signal) = SignalFrame::read(arch, sp, word) else { break };
                trace.frames.push(RawFrame { at, activation: Activation::Signal(Box::new(signal)) });
                (registers, is_call) = (signal.registers, false);
                continue;
            }
            let library = self.probe.library_at(within);
            if library.is_none() && is_call {
                break;
            }
            trace.frames.push(RawFrame { at, activation: Activation::Foreign });
            let tables = library.as_ref().and_then(|library| library.unwind_tables(self.probe.target()));
            let caller = match tables.and_then(|tables| tables.step(arch, within, &registers, &word)) {
                Some(Step::Outermost) => return Beyond::Outermost,
                Some(Step::Caller(caller)) => Some(Registers { pc: self.unsigned(caller.pc), ..*caller }),
                None if arch == Arch::AArch64 => self.aarch64_caller_without_tables(&registers, is_call),
                // A call through a wild pointer has pushed nothing but its return address.
                None if library.is_none() => self.stack.pointer(sp).map(|pc| arch.frame_registers(pc, sp.words(1), fp)),
                None => self.above(fp.words(2)).map(|it| arch.frame_registers(it.pc, it.sp, it.fp)),
            };
            let Some(caller) = caller.filter(|caller| caller.sp > sp || (caller.sp == sp && !is_call)) else { break };
            (registers, is_call) = (caller, true);
        }
        Beyond::Lost
    }

    /// Walks from generated code that was interrupted, or has called a leaf routine.
    fn walk_from_generated(&self, mut registers: Registers, mut is_call: bool, trace: &mut Trace) -> Result<(), Cut> {
        let keep = trace.frames.len();
        for _ in 0..MAX_LEAVES {
            let at = Position::new(registers.pc, registers.sp, registers.fp);
            let site = self.site(at.pc).filter(|_| is_call);
            if self.tables.code.interpreter.contains(at.pc) {
                return self.walk_from_interpreter(&registers, is_call, keep, trace);
            }
            // A stub's size holds only where it calls the VM, and that needs an anchor.
            if site
                .as_ref()
                .is_some_and(|it| !matches!(it, Site::Sized(Activation::Stub(_) | Activation::NativeWrapper(_), _)))
            {
                return self.first_that_walks([at], keep, trace);
            }
            // A sample has no anchor, so there the size is tried, and counts if it leads to the thread's first frame.
            if self.thread.is_none() && site.is_some() && keep > 0 && keep == trace.frames.len() {
                match self.first_that_walks([at], keep, trace) {
                    Err(Cut::BetweenFrames) => {}
                    outcome => return outcome,
                }
            }
            let blob = self.probe.blob_at(at.pc).ok().flatten().filter(|blob| !is_continuation_stubs(blob));
            let Some(blob) = blob else { break };
            if blob.kind == BlobKind::Adapter || (blob.kind == BlobKind::NativeWrapper && blob.frame_words <= 1) {
                return match self.tables.arch {
                    Arch::X86_64 => self.first_that_walks(self.callers_in_transit(&registers), keep, trace),
                    Arch::AArch64 => self.first_that_walks(self.linked_callers(&registers), keep, trace),
                };
            }
            let Some(caller) = self.leave_blob(blob, &registers, trace) else { break };
            let Beyond::Generated { registers: next, is_call: next_is_call } = self.foreign_frames(caller, true, trace)
            else {
                break;
            };
            (registers, is_call) = (*next, next_is_call);
        }
        trace.frames.truncate(keep);
        Err(Cut::BetweenFrames)
    }

    /// Appends the frame of the blob that `registers` are in, and gives its caller's.
    fn leave_blob(&self, blob: Rc<Blob>, registers: &Registers, trace: &mut Trace) -> Option<Registers> {
        let (arch, nmethod) = (self.tables.arch, blob.nmethod(self.probe).ok()?);
        let compiled = nmethod.as_ref().filter(|_| blob.kind == BlobKind::NMethod);
        let debug = compiled.map(|nmethod| nmethod.debug_info(self.probe)).transpose().ok()?;
        let code = BlobCode { probe: self.probe, blob: &blob, debug: debug.as_deref() };
        let leave = |exit: Exit| {
            let sp = exit.return_address.at(registers).words(1);
            let fp = exit.saved_fp.map_or(Some(registers.fp), |place| self.stack.pointer(place.at(registers)))?;
            Some(arch.frame_registers(self.stack.pointer(sp.words(-1))?, sp, fp))
        };
        let (caller, described) = match arch {
            Arch::X86_64 => {
                let outlook = frames::follow(&code, registers.pc);
                (outlook.exit.map(leave), outlook.described)
            }
            Arch::AArch64 => {
                let outlook = frames::aarch64::follow(&code, registers, &|addr| self.stack.word(addr));
                (outlook.caller.map(Some), outlook.described)
            }
        };
        let is_built = blob.frame_words > 0 && blob.frame_complete.is_some_and(|start| registers.pc >= start);
        let caller =
            caller.or_else(|| is_built.then(|| leave(Exit::of_whole_frame(blob.frame_words as i64 * 8))))??;
        let (sp, caller) = (caller.sp, Registers { pc: self.unsigned(caller.pc), ..caller });
        let unextended_sp = sp.words(-(blob.frame_words as i64));
        let at = Position { unextended_sp, ..Position::new(registers.pc, registers.sp, registers.fp) };
        // Until the receiver's class is checked, this may not be the method that was called. Its stubs, past the
        // main code, are on the way to a callee and have no frame.
        let is_entered =
            |nmethod: &NMethod| at.pc < nmethod.stubs && !(nmethod.entry..nmethod.verified_entry).contains(&at.pc);
        let activation = match (nmethod, debug) {
            (Some(nmethod), Some(debug)) if is_entered(&nmethod) => self.between_safepoints(debug, at.pc, described)?,
            (Some(nmethod), None) if is_entered(&nmethod) => Activation::NativeWrapper(nmethod),
            _ => Activation::Stub(blob),
        };
        trace.frames.push(RawFrame { at, activation });
        (sp > registers.sp || (sp == registers.sp && arch == Arch::AArch64)).then_some(caller)
    }

    /// The scopes are those that the thread is about to reach, as a dump at the next safepoint would show them.
    fn between_safepoints(&self, debug: Rc<DebugInfo>, pc: Addr, next: Option<Addr>) -> Option<Activation> {
        let desc = next.and_then(|next| debug.exact(next));
        let scopes = desc.map(|desc| debug.scopes(self.probe, desc)).transpose().ok()?.unwrap_or_default();
        scopes.iter().try_for_each(|scope| scope.method.name(self.probe).map(drop)).ok()?;
        Some(Activation::Compiled(Rc::new(CompiledSite { scopes, desc: desc.filter(|it| it.pc == pc), debug })))
    }

    fn walk_from_interpreter(
        &self,
        registers: &Registers,
        is_call: bool,
        keep: usize,
        trace: &mut Trace,
    ) -> Result<(), Cut> {
        let at = Position::new(registers.pc, registers.sp, registers.fp);
        let (slots, current) = (&self.tables.slots, self.tables.arch.interpreter_registers(registers));
        if is_call {
            return self.first_that_walks([at], keep, trace);
        }
        if self.tables.arch == Arch::AArch64 {
            return self.walk_from_aarch64_interpreter(registers, keep, trace);
        }
        // While a method is entered or left, the frame pointer is that of some older frame, which is in a call.
        let last_sp = self.stack.frame_pointer(at.fp, slots.last_sp);
        let is_whole = at.sp <= at.fp.words(slots.monitors);
        let has_locals = self.stack.frame_pointer(at.fp, slots.locals) == Some(current.locals);
        let is_on_top = last_sp.is_some_and(|sp| if sp.is_null() { has_locals } else { at.sp >= sp.words(-1) });
        let bcp = Some(current.bcp).filter(|_| has_locals);
        if let Some(activation) = self.interpreted(at, bcp).filter(|_| is_whole && is_on_top) {
            trace.frames.push(RawFrame { at, activation });
            let caller = trace.frames.last().and_then(|frame| self.caller(frame));
            return self.first_that_walks(caller, keep, trace);
        }
        let is_begun = at.sp <= at.fp && !is_whole;
        let sender_sp = if at.sp == at.fp { Some(current.sender_sp) } else { self.stack.frame_pointer(at.fp, -1) };
        let begun = self.above(at.fp.words(2)).zip(sender_sp).filter(|_| is_begun);
        let begun = begun.map(|(caller, unextended_sp)| Position { unextended_sp, ..caller });
        let candidates = begun.into_iter().chain(self.callers_in_transit(registers).filter(|_| !is_begun));
        self.first_that_walks(candidates, keep, trace)
    }

    /// Where the caller may be while an adapter, or the interpreter's entry or return, has no frame of its own.
    fn callers_in_transit(&self, registers: &Registers) -> impl Iterator<Item = Position> {
        let (sp, fp, current) = (registers.sp, registers.fp, self.tables.arch.interpreter_registers(registers));
        let [on_top, below_fp] = [0, 1].map(|index| self.stack.pointer(sp.words(index)).unwrap_or_default());
        let (return_sp, return_pc) = current.returning;
        let candidates = [
            (on_top, current.sender_sp),
            (current.link, current.sender_sp),
            (below_fp, current.sender_sp),
            (return_pc, return_sp),
            (on_top, return_sp),
            (on_top, sp.words(1)),
        ];
        let is_near = move |(_, caller_sp): &(Addr, Addr)| (sp..sp.plus(LARGEST_ADAPTER_FRAME)).contains(caller_sp);
        let positions = candidates.into_iter().filter(is_near).map(move |(pc, sp)| Position::new(pc, sp, fp));
        positions.filter(|at| match self.site(at.pc) {
            Some(Site::Interpreter) => self.stack.frame_pointer(at.fp, self.tables.slots.last_sp) == Some(at.sp),
            Some(Site::Sized(Activation::Compiled(_), _) | Site::CallStub) => true,
            _ => false,
        })
    }

    /// Walks on from the first candidate that leads to the thread's first frame, or to the end of a short copy.
    ///
    /// If none does, the frames after `keep`, which were found on the way there, are in doubt and are taken back.
    pub fn first_that_walks(
        &self,
        candidates: impl IntoIterator<Item = Position>,
        keep: usize,
        trace: &mut Trace,
    ) -> Result<(), Cut> {
        let found = trace.frames.len();
        for at in candidates {
            match self.walk(at, trace) {
                outcome @ (Ok(()) | Err(Cut::ShortCopy)) => return outcome,
                Err(_) => trace.frames.truncate(found),
            }
            trace.virtual_frames = 0;
        }
        trace.frames.truncate(keep);
        Err(Cut::BetweenFrames)
    }
}
