//! A `JavaThread`, as it was at one moment (`runtime/javaThread.hpp`, `runtime/osThread.hpp`).

use std::ops::Range;

use types_db::Field;
use types_db::layout::threads as layouts;

use crate::model::Object;
use crate::process::Tid;
use crate::report::OS_STATES;
use crate::report::VmState;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// `-Xss` allows no more.
const LARGEST_STACK: u64 = 1 << 31;

/// Where a thread left Java code. A null `sp` means that it has no Java frames, or is running them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Anchor {
    pub sp: Addr,
    pub fp: Addr,
    pub pc: Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JavaThread {
    pub addr: Addr,
    pub state: VmState,
    pub anchor: Anchor,
    pub stack_end: Addr,
    pub stack_base: Addr,
    pub os_thread: Addr,
    pub is_deoptimizing: bool,
    pub pending_monitor: Option<Addr>,
    pub waiting_monitor: Option<Addr>,
    /// Where on its stack a mounted virtual thread's frames begin.
    pub continuation_entry: Option<Addr>,
    /// The raw value of the field that leads to its `Thread`.
    object: u64,
}

/// What the VM keeps of the kernel's thread.
#[derive(Clone, Copy, Debug)]
pub struct OsThread {
    pub tid: Tid,
    /// The words of a thread dump for what the thread waits in, such as `in Object.wait()`.
    pub state: Option<&'static str>,
}

/// Reads fields from a copy of a structure that begins `start` bytes into it.
fn fields_in(bytes: &[u8], start: usize) -> impl Fn(Field) -> Option<u64> + Copy {
    move |field| Field { offset: field.offset.wrapping_sub(start as u64), ..field }.read(bytes)
}

impl OsThread {
    pub fn of(probe: &Probe<'_>, thread: &JavaThread) -> Result<Self> {
        let layout = probe.layout::<layouts::JavaThread>()?;
        let range = Self::bytes_needed(&layout);
        let bytes = probe.bytes(thread.os_thread.plus(range.start as u64), range.len() as u64)?;
        Self::parse(&layout, &bytes).ok_or(Error::corrupt("a thread", thread.addr))
    }

    /// The part of the structure that [`parse`](Self::parse) takes.
    pub fn bytes_needed(layout: &layouts::JavaThread) -> Range<usize> {
        const LARGEST: u64 = 4096;
        let [a, b] = [layout.tid, layout.os_state.unwrap_or(layout.tid)].map(|it| it.offset.min(LARGEST) as usize);
        a.min(b)..a.max(b) + 8
    }

    pub fn parse(layout: &layouts::JavaThread, bytes: &[u8]) -> Option<Self> {
        let get = fields_in(bytes, Self::bytes_needed(layout).start);
        let state = layout.os_state.and_then(get).and_then(|state| OS_STATES.get(state as usize).copied());
        Some(Self { tid: get(layout.tid)? as Tid, state })
    }
}

impl JavaThread {
    /// Reads it past the cache.
    pub fn read(probe: &Probe<'_>, addr: Addr) -> Result<Self> {
        let layout = probe.layout::<layouts::JavaThread>()?;
        let range = Self::bytes_needed(&layout);
        let mut bytes = vec![0; range.len()];
        probe.memory().read(addr.plus(range.start as u64), &mut bytes)?;
        Self::parse(&layout, addr, &bytes).ok_or(Error::corrupt("a thread", addr))
    }

    /// The part of the structure that [`parse`](Self::parse) takes.
    pub fn bytes_needed(layout: &layouts::JavaThread) -> Range<usize> {
        let fields = [layout.object, layout.os_thread, layout.stack_base, layout.stack_size, layout.state];
        let more = [layout.anchor, layout.deoptimizing, layout.pending_monitor, layout.waiting_monitor];
        let offsets = fields.into_iter().chain(more).chain(layout.continuation_entry);
        let offsets = offsets.map(|field| field.offset.min(layout.size.0) as usize);
        offsets.clone().min().unwrap_or(0)..offsets.max().unwrap_or(0) + size_of::<Anchor>()
    }

    pub fn parse(layout: &layouts::JavaThread, addr: Addr, bytes: &[u8]) -> Option<Self> {
        let get = fields_in(bytes, Self::bytes_needed(layout).start);
        let anchor = |field| get(layout.anchor.then(field)).map(Addr);
        let (stack_base, stack_size) = (Addr(get(layout.stack_base)?), get(layout.stack_size)?);
        let stack_end = Addr(stack_base.0.checked_sub(stack_size).filter(|_| stack_size <= LARGEST_STACK)?);
        let (fields, entry) = (&layout.anchor_fields, layout.continuation_entry.and_then(get).map(Addr));
        Some(Self {
            addr,
            state: match (get(layout.state)? as i64, &layout.states) {
                (state, known) if !(0..=known.blocked.0.saturating_add(1)).contains(&state) => return None,
                (state, known) if state >= known.blocked.0 => VmState::Blocked,
                (state, known) if state >= known.java.0 => VmState::Java,
                (state, known) if state >= known.vm.0 => VmState::Vm,
                (state, known) if state >= known.native.0 => VmState::Native,
                _ => VmState::New,
            },
            anchor: Anchor { sp: anchor(fields.sp)?, fp: anchor(fields.fp)?, pc: anchor(fields.pc)? },
            stack_end,
            stack_base,
            os_thread: Addr(get(layout.os_thread)?),
            is_deoptimizing: get(layout.deoptimizing)? != 0,
            pending_monitor: Addr(get(layout.pending_monitor)?).non_null(),
            waiting_monitor: Addr(get(layout.waiting_monitor)?).non_null(),
            continuation_entry: entry.filter(|entry| (stack_end..stack_base).contains(entry)),
            object: get(layout.object)?,
        })
    }

    pub fn stack(&self) -> Range<Addr> {
        self.stack_end..self.stack_base
    }

    pub fn tid(&self, probe: &Probe<'_>) -> Result<Tid> {
        Ok(probe.get(self.os_thread, probe.layout::<layouts::JavaThread>()?.tid)? as Tid)
    }

    /// The anchor may leave its pc in the word below its frame.
    pub fn first_anchored_byte(&self) -> Option<Addr> {
        Some(self.anchor.sp.words(-1)).filter(|start| self.stack().contains(start))
    }

    /// Its `java.lang.Thread`. A native thread that is still attaching has none.
    pub fn object(&self, probe: &Probe<'_>) -> Result<Option<Object>> {
        let field = probe.layout::<layouts::JavaThread>()?.object;
        match Addr(self.object).non_null().filter(|_| field.is_oop_handle) {
            Some(slot) => probe.root(slot, Field { offset: 0, is_oop_handle: false, ..field }),
            None => probe.resolve(self.object),
        }
    }

    pub fn name(&self, probe: &Probe<'_>) -> Result<Option<String>> {
        self.object(probe)?.map(|object| probe.thread_class()?.name(probe, object)).transpose()
    }
}
