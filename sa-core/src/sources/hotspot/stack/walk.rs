//! Walks a copy of a stack from frame to frame (`runtime/frame.hpp`, `cpu/x86/frame_x86.hpp`).
//!
//! Every step is checked: a return address must be one that the VM has recorded, and an interpreted frame must stand
//! in its own method. So a walk ends where the stack stops making sense, and invents nothing.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use types_db::layout::threads::{ContinuationEntry, Frames};

use super::{Chunk, Stack};
use crate::process::arch::frames::{SignalFrame, Slots};
use crate::process::arch::{Arch, Registers};
use crate::report::FrameKind;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{Blob, BlobKind, CodeCache, DebugInfo, NMethod, NMethodState, PcDesc, Scope};
use crate::sources::hotspot::meta::Method;
use crate::sources::hotspot::threads::{Anchor, JavaThread};
use crate::{Addr, Error, Result};

/// A frame has at least two words, so only a stack of over 16 MB can hold more.
const MAX_FRAMES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub pc: Addr,
    pub sp: Addr,
    /// The stack pointer before a callee or an adapter extended the frame. Compiled frames count from it.
    pub unextended_sp: Addr,
    pub fp: Addr,
}

impl Position {
    pub fn new(pc: Addr, sp: Addr, fp: Addr) -> Self {
        Self { pc, sp, unextended_sp: sp, fp }
    }
}

/// A place in a compiled method.
pub struct CompiledSite {
    pub debug: Rc<DebugInfo>,
    /// Only at a recorded pc. Elsewhere the scopes are those of the next one, and nothing is known of their values.
    pub desc: Option<PcDesc>,
    /// Innermost first. Empty on the way out of the method.
    pub scopes: Vec<Scope>,
}

#[derive(Clone)]
pub enum Activation {
    /// A native method has no `bci`.
    Interpreted {
        method: Method,
        bci: Option<u32>,
    },
    Compiled(Rc<CompiledSite>),
    NativeWrapper(Rc<NMethod>),
    Stub(Rc<Blob>),
    /// C or C++ code.
    Foreign,
    Signal(Box<SignalFrame>),
}

#[derive(Clone)]
pub struct RawFrame {
    pub at: Position,
    pub activation: Activation,
}

/// One Java method of a frame, which in compiled code holds the inlined ones too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JavaFrame {
    pub method: Method,
    pub bci: Option<u32>,
    pub kind: FrameKind,
}

impl RawFrame {
    /// Innermost first.
    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> {
        let (scopes, whole) = match &self.activation {
            Activation::Interpreted { method, bci: None } => (&[][..], Some((*method, None, FrameKind::Native))),
            Activation::Interpreted { method, bci } => (&[][..], Some((*method, *bci, FrameKind::Interpreted))),
            Activation::NativeWrapper(nmethod) => (&[][..], Some((nmethod.method, None, FrameKind::Native))),
            Activation::Compiled(site) if site.scopes.is_empty() => {
                (&[][..], Some((site.debug.nmethod.method, None, FrameKind::Compiled)))
            }
            Activation::Compiled(site) => (&site.scopes[..], None),
            _ => (&[][..], None),
        };
        let inlined = scopes.iter().enumerate().map(|(depth, scope)| {
            let kind = if depth + 1 == scopes.len() { FrameKind::Compiled } else { FrameKind::Inlined };
            (scope.method, Some(scope.bci.max(0) as u32), kind)
        });
        inlined.chain(whole).map(|(method, bci, kind)| JavaFrame { method, bci, kind })
    }
}

/// Why a walk did not reach the thread's first frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cut {
    #[error("only the top of the stack was copied")]
    ShortCopy,
    #[error("the next frame is damaged or was changing")]
    Damaged,
    #[error("the thread was between two frames")]
    BetweenFrames,
    #[error("the thread was running, and its registers are unknown")]
    NoRegisters,
}

/// Frames, youngest first.
#[derive(Clone, Default)]
pub struct Trace {
    pub frames: Vec<RawFrame>,
    /// How many of them belong to a mounted virtual thread.
    pub virtual_frames: usize,
    pub cut: Option<Cut>,
    /// Nothing from here on was needed, if the walk reached the thread's first frame.
    pub end: Option<Addr>,
}

/// What stands at a return address.
#[derive(Clone)]
pub enum Site {
    Interpreter,
    CallStub,
    Upcall(Rc<Blob>),
    ReturnBarrier,
    EnterContinuation,
    Deoptimized(Rc<NMethod>),
    /// A frame of this many words.
    Sized(Activation, i64),
}

/// What walks share until the probe is refreshed.
pub struct Tables {
    pub arch: Arch,
    pub slots: Slots,
    pub layout: Arc<Frames>,
    pub code: Rc<CodeCache>,
    call_stub_return: Addr,
    code_mask: u64,
    sites: RefCell<FxHashMap<Addr, Option<Site>>>,
    /// Where a method's bytecode lies; a native method's is empty.
    bytecode: RefCell<FxHashMap<Method, Option<(Addr, u64)>>>,
}

impl Tables {
    pub fn of(probe: &Probe<'_>) -> Result<Rc<Self>> {
        probe.shared(|| {
            let (layout, arch) = (probe.layout::<Frames>()?, probe.target().arch());
            Ok(Self {
                arch,
                slots: arch.frame_slots(layout.interpreter),
                code: probe.code_cache()?,
                call_stub_return: probe.global_ptr(layout.call_stub_return)?,
                code_mask: super::aarch64::code_mask(probe),
                layout,
                sites: RefCell::default(),
                bytecode: RefCell::default(),
            })
        })
    }
}

pub struct Walker<'a, 'vm> {
    pub probe: &'a Probe<'vm>,
    pub tables: Rc<Tables>,
    pub stack: &'a Stack<'a>,
    pub thread: Option<&'a JavaThread>,
    /// Whether C and C++ frames are wanted below the first Java frame too.
    pub is_mixed: bool,
}

impl<'a, 'vm> Walker<'a, 'vm> {
    pub fn new(probe: &'a Probe<'vm>, stack: &'a Stack<'a>, thread: Option<&'a JavaThread>) -> Result<Self> {
        Ok(Self { probe, tables: Tables::of(probe)?, stack, thread, is_mixed: false })
    }

    pub fn mixed(self, is_mixed: bool) -> Self {
        Self { is_mixed, ..self }
    }

    /// Walks a virtual thread that is not mounted.
    pub fn unmounted(&self) -> Trace {
        let mut trace = Trace::default();
        trace.cut = self.walk_chunks(&mut trace).err();
        trace
    }

    pub fn anchored(&self, anchor: Anchor) -> Option<Position> {
        let pc = anchor.pc.non_null().or_else(|| self.stack.pointer(anchor.sp.words(-1)))?;
        Some(Position::new(self.unsigned(pc), anchor.sp, anchor.fp))
    }

    /// A return address without the signature that pointer authentication gave it.
    pub fn unsigned(&self, pc: Addr) -> Addr {
        Addr(pc.0 & self.tables.code_mask)
    }

    /// Appends the frames from `at`, where a call is in progress, to the thread's first.
    pub fn walk(&self, mut at: Position, trace: &mut Trace) -> Result<(), Cut> {
        while trace.frames.len() < MAX_FRAMES {
            let Some(caller) = self.step(at, trace).ok_or_else(|| self.why_stuck(at))? else { return Ok(()) };
            if caller.sp <= at.sp || !caller.sp.0.is_multiple_of(8) {
                return Err(Cut::Damaged);
            }
            at = caller;
        }
        Err(Cut::Damaged)
    }

    fn why_stuck(&self, at: Position) -> Cut {
        /// Few frames are larger.
        const NEAR: u64 = 2048;
        let base = self.thread.map_or(Addr(u64::MAX), |thread| thread.stack_base);
        let is_short = self.stack.end() < base && at.sp < base && at.sp.plus(NEAR) > self.stack.end();
        if is_short { Cut::ShortCopy } else { Cut::Damaged }
    }

    /// Appends the frame at `at`, and gives its caller's position unless it is the first.
    fn step(&self, at: Position, trace: &mut Trace) -> Option<Option<Position>> {
        let (slots, stack) = (&self.tables.slots, self.stack);
        match self.site(at.pc)? {
            Site::CallStub => {
                let wrapper =
                    stack.pointer(at.fp.words(slots.call_wrapper)).filter(|it| *it > at.fp && at.fp > at.sp)?;
                self.leave_java(at, wrapper.plus(self.tables.layout.wrapper_anchor.offset), trace)
            }
            Site::Upcall(blob) => {
                let field = self.tables.layout.upcall_data.map_or(blob.header_size.wrapping_sub(8), |it| it.offset);
                let data = at.unextended_sp.offset(self.probe.i32(blob.addr.plus(field)).ok()?.into());
                self.leave_java(at, data, trace)
            }
            // A frame that was thawed last may return through the barrier although no chunk is left.
            Site::ReturnBarrier if trace.virtual_frames == 0 => {
                self.walk_chunks(trace).ok()?;
                self.leave_continuation(self.thread?.continuation_entry?, trace)
            }
            Site::EnterContinuation => {
                let entry = self.thread.and_then(|it| it.continuation_entry).filter(|it| *it >= at.sp);
                self.leave_continuation(entry.unwrap_or(at.unextended_sp), trace)
            }
            site => {
                trace.frames.push(self.frame(site, at)?);
                self.caller(trace.frames.last()?).map(Some)
            }
        }
    }

    fn leave_continuation(&self, entry: Addr, trace: &mut Trace) -> Option<Option<Position>> {
        trace.virtual_frames = trace.frames.len();
        // The frame of `Continuation.enterSpecial` is the entry, the saved frame pointer and the return address.
        let size = self.probe.layout::<ContinuationEntry>().ok()?.size.0;
        self.above(entry.plus(size.next_multiple_of(16)).words(2)).map(Some)
    }

    /// Crosses the C frames that called Java code, to the Java frames that the anchor at `saved` leads to.
    fn leave_java(&self, at: Position, saved: Addr, trace: &mut Trace) -> Option<Option<Position>> {
        let fields = &self.tables.layout.anchor;
        let [sp, fp, pc] = [fields.sp, fields.fp, fields.pc].map(|it| self.stack.pointer(saved.plus(it.offset)));
        let anchor = Anchor { sp: sp?, fp: fp?, pc: pc? };
        if let Some(caller) = self.above(at.fp.words(2)).filter(|_| self.is_mixed) {
            self.foreign_frames(self.tables.arch.frame_registers(caller.pc, caller.sp, caller.fp), true, trace);
        }
        trace.end =
            anchor.sp.is_null().then(|| saved.plus(fields.sp.offset.max(fields.fp.offset).max(fields.pc.offset) + 8));
        if anchor.sp.is_null() { Some(None) } else { self.anchored(anchor).map(Some) }
    }

    pub fn frame(&self, site: Site, mut at: Position) -> Option<RawFrame> {
        let activation = match site {
            Site::Interpreter => self.interpreted(at, None)?,
            Site::Sized(activation, _) => activation,
            Site::Deoptimized(nmethod) => {
                at.pc = self
                    .stack
                    .pointer(at.unextended_sp.offset(nmethod.handlers(self.probe).ok()?.original_pc_offset))?;
                let Site::Sized(activation, _) = self.site(at.pc)? else { return None };
                Some(activation).filter(|_| nmethod.blob.code.contains(at.pc))?
            }
            _ => return None,
        };
        Some(RawFrame { at, activation })
    }

    pub fn caller(&self, frame: &RawFrame) -> Option<Position> {
        let at = frame.at;
        let words = match &frame.activation {
            Activation::Interpreted { .. } => {
                let unextended_sp = self.stack.frame_pointer(at.fp, self.tables.slots.sender_sp)?;
                return Some(Position { unextended_sp, ..self.above(at.fp.words(2))? });
            }
            Activation::Compiled(site) => site.debug.nmethod.blob.frame_words,
            Activation::NativeWrapper(nmethod) => nmethod.blob.frame_words,
            Activation::Stub(blob) => blob.frame_words,
            Activation::Foreign | Activation::Signal(_) => return None,
        };
        self.above(at.unextended_sp.index(words, 8))
    }

    /// The frame whose callee ends at `sp`, with the return address and the saved frame pointer.
    pub fn above(&self, sp: Addr) -> Option<Position> {
        Some(Position::new(self.unsigned(self.stack.pointer(sp.words(-1))?), sp, self.stack.pointer(sp.words(-2))?))
    }

    /// `current_bcp` is taken if it lies in the method, since the frame's own is saved only before calls.
    pub fn interpreted(&self, at: Position, current_bcp: Option<Addr>) -> Option<Activation> {
        let slots = &self.tables.slots;
        let method = Method(self.stack.pointer(at.fp.words(slots.method)).filter(|_| at.fp > at.sp)?);
        let read = || {
            let is_native = method.name(self.probe).and_then(|_| method.is_native(self.probe)).ok()?;
            method.code_range(self.probe).ok().filter(|(_, length)| is_native == (*length == 0))
        };
        let (start, length) = (*self.tables.bytecode.borrow_mut().entry(method).or_insert_with(read))?;
        let bci = |bcp: Addr| bcp.0.checked_sub(start.0).filter(|bci| *bci < length);
        let saved = if length == 0 { None } else { Some(bci(self.stack.pointer(at.fp.words(slots.bcp))?)?) };
        Some(Activation::Interpreted { method, bci: current_bcp.and_then(bci).or(saved).map(|bci| bci as u32) })
    }

    fn walk_chunks(&self, trace: &mut Trace) -> Result<(), Cut> {
        self.stack.chunks.iter().try_for_each(|chunk| self.walk_chunk(chunk, trace).ok_or(Cut::Damaged))
    }

    fn walk_chunk(&self, chunk: &Chunk, trace: &mut Trace) -> Option<()> {
        let mut at = self.above(chunk.start.words(2))?;
        while trace.frames.len() < MAX_FRAMES {
            let site = self.site(at.pc)?;
            let end = match &site {
                Site::Interpreter => {
                    at.fp = at.sp.words(-2).words(at.fp.0 as i64);
                    self.stack.frame_pointer(at.fp, self.tables.slots.locals)?.words(1)
                }
                Site::Sized(_, words) => at.unextended_sp.words(words + 2),
                Site::Deoptimized(nmethod) => at.unextended_sp.index(nmethod.blob.frame_words + 2, 8),
                _ => return None,
            };
            trace.frames.push(self.frame(site, at)?);
            if end >= chunk.bottom {
                return Some(());
            }
            at = self.caller(trace.frames.last()?).filter(|caller| caller.sp > at.sp)?;
        }
        None
    }

    /// `None` unless a call can return to `pc`.
    pub fn site(&self, pc: Addr) -> Option<Site> {
        if self.tables.code.interpreter.contains(pc) {
            return Some(Site::Interpreter);
        }
        self.tables
            .sites
            .borrow_mut()
            .entry(pc)
            .or_insert_with(|| {
                let site = self.read_site(pc);
                if let Err(missing @ Error::Missing(_)) = &site {
                    self.probe.account.doubt(format!("{missing}, so stacks end early"));
                }
                site.ok().flatten()
            })
            .clone()
    }

    fn read_site(&self, pc: Addr) -> Result<Option<Site>> {
        if pc == self.tables.call_stub_return {
            return Ok(Some(Site::CallStub));
        }
        let Some(blob) = self.probe.blob_at(pc)?.filter(|blob| blob.code.contains(pc)) else { return Ok(None) };
        let words = blob.frame_words as i64;
        let Some(nmethod) = blob.nmethod(self.probe)? else {
            return Ok(match blob.kind {
                BlobKind::Upcall => Some(Site::Upcall(blob)),
                _ if is_continuation_stubs(&blob) => Some(Site::ReturnBarrier),
                _ => (words > 0).then_some(Site::Sized(Activation::Stub(blob), words)),
            });
        };
        if nmethod.state == NMethodState::Dead || words == 0 {
            return Ok(None);
        }
        if blob.kind == BlobKind::NativeWrapper {
            let is_entry = &*nmethod.method.name(self.probe)?.qualified == "jdk.internal.vm.Continuation::enterSpecial";
            let wrapper = Site::Sized(Activation::NativeWrapper(nmethod), words);
            return Ok(Some(if is_entry { Site::EnterContinuation } else { wrapper }));
        }
        let debug = nmethod.debug_info(self.probe)?;
        let Some(desc) = debug.exact(pc) else {
            return Ok(nmethod.handlers(self.probe)?.is_deopt_pc(pc).then_some(Site::Deoptimized(nmethod)));
        };
        let site = CompiledSite { scopes: debug.scopes(self.probe, desc)?, desc: Some(desc), debug };
        site.scopes.iter().try_for_each(|scope| scope.method.name(self.probe).map(drop))?;
        Ok(Some(Site::Sized(Activation::Compiled(Rc::new(site)), words)))
    }

    /// Walks a thread. Without `registers` it must not be running Java code.
    pub fn trace(&self, registers: Option<&Registers>) -> Trace {
        let mut trace = Trace::default();
        trace.cut = self.walk_from_top(registers, &mut trace).err();
        trace
    }
}

pub fn is_continuation_stubs(blob: &Blob) -> bool {
    blob.kind == BlobKind::StubRoutines && blob.name.contains("continuation")
}
