//! What threads hold: their frames and registers, their handles, and their own objects (`runtime/javaThread.hpp`,
//! `runtime/jniHandles.hpp`).
//!
//! A compiled frame at a call is read by its oop map. Any other frame, and the top of a thread that was stopped in Java
//! code, is scanned word by word for what may be a reference.

use std::ops::Range;

use rustc_hash::FxHashSet;
use types_db::layout::heap::RootStyle;

use super::Finder;
use crate::model::Object;
use crate::process::{Pause, Selection};
use crate::report::{RootKind, VmState};
use crate::sources::hotspot::code::OopMapKind;
use crate::sources::hotspot::collectors::z_stacks::StackColours;
use crate::sources::hotspot::stack::{Activation, JavaFrame, RawFrame, Sample, Stack, Values};
use crate::sources::hotspot::threads::JavaThread;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Result};

/// An arena's chunks are far smaller.
const LARGEST_HANDLE_CHUNK: u64 = 1 << 20;

#[derive(Default)]
pub struct RootThread {
    pub name: Option<String>,
    pub object: Option<Addr>,
    /// Youngest first.
    pub frames: Vec<JavaFrame>,
}

impl Finder<'_, '_> {
    pub(super) fn threads(&mut self) -> Result<()> {
        let probe = self.probe;
        // A JVM that something else has stopped must still be traced to give up its registers.
        let pause = if probe.is_still() { probe.pause(Selection::All).ok() } else { None };
        let mut seen_code = FxHashSet::default();
        for addr in java_threads(probe)? {
            let mut described = RootThread::default();
            (self.thread, self.frame) = (Some(self.roots.threads.len() as u32), None);
            self.source(format_args!("the thread at {addr}"), |finder| {
                let thread = JavaThread::read(probe, addr)?;
                described.object = thread.object(probe)?.map(|object| object.0);
                described.name = thread.name(probe).ok().flatten();
                finder.push(RootKind::Thread, described.object.unwrap_or_default(), false);
                let colours = StackColours::of(probe, addr)?;
                finder.colour = colours.as_ref().map(|colours| colours.newest);
                finder.handles(&thread)?;
                finder.stack((&thread, colours), pause.as_deref(), &mut described.frames, &mut seen_code)
            })?;
            self.roots.threads.push(described);
        }
        Ok(())
    }

    fn add_object(&mut self, kind: RootKind, object: Option<Object>) {
        self.push(kind, object.map_or(Addr::NULL, |object| object.0), false);
    }

    fn handles(&mut self, thread: &JavaThread) -> Result<()> {
        let (probe, layout) = (self.probe, self.layout);
        if let Some(mounted) = layout.mounted_thread {
            self.add_object(RootKind::Thread, probe.root(thread.addr, mounted)?);
        }
        for field in [layout.pending_exception, layout.exception_in_flight].into_iter().chain(layout.call_result) {
            self.add(RootKind::Thread, probe.get(thread.addr, field)?);
        }
        for monitor in thread.pending_monitor.into_iter().chain(thread.waiting_monitor) {
            let is_oop_handle = layout.style == RootStyle::StorageSet;
            self.add_object(
                RootKind::Monitor,
                probe.root(monitor, types_db::Field { is_oop_handle, ..layout.monitor_object })?,
            );
        }
        self.jni_blocks(RootKind::JniLocal, probe.get_ptr(thread.addr, layout.jni_locals)?)?;

        // The VM's own code keeps references in an arena, whose current chunk comes before its top and its end.
        let arena = probe.pointers(probe.get_ptr(thread.addr, layout.handle_area)?, 6)?;
        let is_chunk =
            |[chunk, top, end]: &&[Addr; 3]| chunk < top && top <= end && end.since(*chunk) < LARGEST_HANDLE_CHUNK;
        if let Some([chunk, top, _]) = arena.array_windows().find(is_chunk) {
            let handles = probe.pointers(*chunk, top.since(*chunk) / 8)?;
            handles.into_iter().for_each(|handle| self.guess_wide(RootKind::Vm, handle.0));
        }
        Ok(())
    }

    fn stack(
        &mut self,
        (thread, colours): (&JavaThread, Option<StackColours>),
        pause: Option<&Pause<'_>>,
        java_frames: &mut Vec<JavaFrame>,
        seen_code: &mut FxHashSet<Addr>,
    ) -> Result<()> {
        let probe = self.probe;
        let is_in_java = thread.state == VmState::Java;
        let registers =
            pause.filter(|_| is_in_java).zip(thread.tid(probe).ok()).and_then(|(pause, tid)| pause.registers(tid));
        let sample = Sample::of_held(probe, thread.addr, registers)?;
        let (stack, trace) = (&sample.stack, sample.trace(probe, false)?);
        if is_in_java && sample.registers.is_none() {
            probe.warn(
                "roots",
                format_args!("the thread at {} was running, and its registers are unknown", thread.addr),
            );
        }
        sample
            .registers
            .iter()
            .flat_map(|registers| registers.general)
            .for_each(|word| self.guess(RootKind::Stack, word));

        // Frames in a virtual thread's chunks are part of the heap.
        let is_on_stack = |frame: &&RawFrame| (stack.start..=stack.end()).contains(&frame.at.sp);
        let mut scanned = stack.start;
        for (index, frame) in trace.frames.iter().enumerate() {
            java_frames.extend(frame.java_frames());
            // An oop map does not say which inlined method holds a reference, so it counts for the outermost.
            self.frame = frame.java_frames().next().map(|_| java_frames.len() as u32 - 1);
            if !is_on_stack(&frame) {
                continue;
            }
            self.colour = colours.as_ref().map(|colours| colours.at(Some(frame.at.sp)));
            let callee = index.checked_sub(1).and_then(|callee| trace.frames.get(callee));
            let values = Values { probe, stack, frame, callee, registers: sample.registers.as_ref() };
            let caller = trace.frames.iter().skip(index + 1).find(is_on_stack);
            let is_loose = is_in_java && scanned == stack.start;
            scanned = match &frame.activation {
                _ if is_loose => self.scan(stack, scanned..caller.map_or(stack.end(), |caller| caller.at.sp), true),
                Activation::Interpreted { .. } => {
                    let last_local = values.interpreted_local(0).map_or(frame.at.fp, |(addr, _)| addr.words(1));
                    self.scan(stack, frame.at.sp.max(scanned)..last_local, false)
                }
                Activation::Compiled(site) if self.by_oop_map(values, &site.debug.nmethod.blob)? => frame.at.sp,
                _ => self.scan(
                    stack,
                    frame.at.sp.words(-2).max(scanned)..caller.map_or(stack.end(), |it| it.at.sp),
                    true,
                ),
            };
            if let Activation::Compiled(site) = &frame.activation
                && seen_code.insert(site.debug.nmethod.blob.addr)
            {
                // Code has a colour of its own.
                self.colour = None;
                for slot in site.debug.nmethod.sections(probe)?.oop_slots() {
                    self.guess_wide(RootKind::Code, probe.u64(slot)?);
                }
            }
        }
        self.frame = None;
        if trace.cut.is_some() {
            self.scan(stack, scanned..stack.end(), true);
        }
        Ok(())
    }

    /// False if the frame has no map, or one of its registers was not saved where it can be found.
    fn by_oop_map(&mut self, values: Values<'_, '_>, blob: &crate::sources::hotspot::code::Blob) -> Result<bool> {
        let Ok(Some(map)) = blob.oop_map_at(self.probe, values.frame.at.pc) else { return Ok(false) };
        let mut is_complete = true;
        for item in map {
            match (item.kind, values.word(item.slot)) {
                (OopMapKind::Oop, Some((_, word))) => self.add(RootKind::Stack, word),
                (OopMapKind::NarrowOop, Some((_, word))) => {
                    self.push(RootKind::Stack, self.resolver.narrow(word as u32), false)
                }
                (OopMapKind::Oop | OopMapKind::NarrowOop, None) => is_complete = false,
                _ => {}
            }
        }
        Ok(is_complete)
    }

    /// Gives the end of the range. The interpreter never compresses a reference.
    fn scan(&mut self, stack: &Stack<'_>, range: Range<Addr>, may_be_narrow: bool) -> Addr {
        let end = range.end.min(stack.end());
        for word in (range.start.max(stack.start).0..end.0).step_by(8).filter_map(|addr| stack.word(Addr(addr))) {
            if may_be_narrow { self.guess(RootKind::Stack, word) } else { self.guess_wide(RootKind::Stack, word) }
        }
        end
    }
}
