//! Oop maps: which registers and stack slots hold references at each safepoint of a blob (`compiler/oopMap.hpp`).

use std::rc::Rc;

use types_db::layout::jit::{OopMapSet, OopMaps, RegisterNames};

use super::{Blob, Span};
use crate::base::cursor::Cursor;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

const MAX_MAPS: u64 = 1 << 20;
/// Two integers of five bytes.
const LONGEST_ITEM: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A `VMReg`. On x86-64, 2n is general register n in the order rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8.
    Register(u32),
    /// Bytes above the frame's unextended sp.
    Stack(u64),
}

impl Slot {
    /// As the VM prints it: `rbp`, or `[16]`.
    pub fn name(self, probe: &Probe<'_>) -> Result<String> {
        match self {
            Self::Stack(offset) => Ok(format!("[{offset}]")),
            Self::Register(number) => {
                let names = Addr(probe.layout::<RegisterNames>()?.table.address);
                probe.c_string(probe.pointer(names.index(number.into(), 8))?)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OopMapKind {
    Oop,
    NarrowOop,
    /// The slot holds what the caller had in this register.
    Saved(Slot),
    /// A pointer into the object that this other slot refers to.
    Derived(Slot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OopMapItem {
    pub slot: Slot,
    pub kind: OopMapKind,
}

/// One map, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct OopMap {
    pub pc: Addr,
    items: u64,
    stream: Span,
}

impl Blob {
    /// In address order.
    pub fn oop_maps(&self, probe: &Probe<'_>) -> Result<Rc<[OopMap]>> {
        probe.memo(memos::OopMaps, self.addr, || Ok(self.read_oop_maps(probe, &*probe.layout()?)?.into()))
    }

    /// The map at exactly `pc`.
    pub fn oop_map_at(&self, probe: &Probe<'_>, pc: Addr) -> Result<Option<Vec<OopMapItem>>> {
        let maps = self.oop_maps(probe)?;
        let map = maps.get(maps.partition_point(|map| map.pc < pc)).filter(|map| map.pc == pc);
        map.map(|map| map.items(probe)).transpose()
    }

    fn read_oop_maps(&self, probe: &Probe<'_>, layout: &OopMaps) -> Result<Vec<OopMap>> {
        let Some(set) = self.oop_maps.non_null() else { return Ok(Vec::new()) };
        let count = |field| {
            Some(probe.get(set, field)?).filter(|count| *count <= MAX_MAPS).ok_or(Error::corrupt("oop maps", set))
        };
        match &layout.set {
            OopMapSet::Packed(layout) => {
                let (count, pairs) = (count(layout.count)?, set.plus(layout.header.0));
                let (maps, end) = (pairs.index(count, layout.pair.0), set.plus(probe.get(set, layout.size)?));
                let read = |pair| {
                    let map = maps.plus(probe.get(pair, layout.map_offset)?);
                    let (pc, items) = (probe.get(pair, layout.pc_offset)?, probe.get(map, layout.items)?);
                    let stream = Span::new(map.plus(layout.map_header.0), end);
                    Ok(OopMap { pc: self.code.start.plus(pc), items, stream })
                };
                (0..count).map(|index| read(pairs.index(index, layout.pair.0))).collect()
            }
            OopMapSet::Linked(layout) => {
                let read = |map| {
                    let (pc, data) = (probe.get(map, layout.pc_offset)?, probe.get_ptr(map, layout.data)?);
                    let stream = Span::new(data, data.plus(probe.get(map, layout.data_size)?));
                    Ok(OopMap { pc: self.code.start.plus(pc), items: probe.get(map, layout.items)?, stream })
                };
                probe.pointers(probe.get_ptr(set, layout.maps)?, count(layout.count)?)?.into_iter().map(read).collect()
            }
        }
    }
}

impl OopMap {
    pub fn items(&self, probe: &Probe<'_>) -> Result<Vec<OopMapItem>> {
        let layout = probe.layout::<OopMaps>()?;
        let first_stack_slot = probe.global(layout.first_stack_slot)?;
        let slot = |number: u32| match u64::from(number).checked_sub(first_stack_slot) {
            Some(index) => Slot::Stack(index * 4),
            None => Slot::Register(number),
        };
        let bytes = probe.bytes(self.stream.start, self.stream.len().min(self.items.saturating_mul(LONGEST_ITEM)))?;
        let mut stream = Cursor::new(&bytes, "an oop map", self.stream.start);
        let (mut items, shift) = (Vec::new(), layout.register_shift.0 as u32 % 32);
        for _ in 0..self.items {
            let bits = stream.varint(layout.varint)?;
            let kind = match i64::from(bits & ((1 << shift) - 1)) {
                kind if kind == layout.oop.0 => OopMapKind::Oop,
                kind if kind == layout.narrow_oop.0 => OopMapKind::NarrowOop,
                kind if kind == layout.callee_saved.0 => OopMapKind::Saved(slot(stream.varint(layout.varint)?)),
                kind if kind == layout.derived.0 => OopMapKind::Derived(slot(stream.varint(layout.varint)?)),
                _ => continue,
            };
            items.push(OopMapItem { slot: slot(bits >> shift), kind });
        }
        Ok(items)
    }
}
