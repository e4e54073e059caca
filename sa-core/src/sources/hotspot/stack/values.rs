//! What a frame holds: its locals, and the objects that it has locked (`runtime/vframe_hp.cpp`,
//! `runtime/basicLock.hpp`).

use super::walk::{CompiledSite, Tables};
use super::{Activation, RawFrame, Stack};
use crate::model::Object;
use crate::process::arch::Registers;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{Location, LocationKind, OopMapKind, ScopeValue, Slot};
use crate::sources::hotspot::meta::{Klass, Method};
use crate::{Addr, Error, Result};

const ACC_STATIC: u32 = 0x8;
const ACC_SYNCHRONIZED: u32 = 0x20;
const MAX_LOCK_RECORDS: u64 = 1 << 16;

/// One frame, with what is needed to find its registers.
#[derive(Clone, Copy)]
pub struct Values<'a, 'vm> {
    pub probe: &'a Probe<'vm>,
    pub stack: &'a Stack<'a>,
    pub frame: &'a RawFrame,
    pub callee: Option<&'a RawFrame>,
    /// The thread's, if it was stopped.
    pub registers: Option<&'a Registers>,
}

/// A monitor that a frame has entered, or is entering.
pub enum Entered {
    Object { object: Object, is_eliminated: bool },
    ScalarReplaced(Klass),
}

pub enum Dissolved {
    /// Its class, and where the values of its fields are.
    Fields(Klass, Vec<ScopeValue>),
    Allocated(ScopeValue),
}

impl Values<'_, '_> {
    fn damaged(&self) -> Error {
        Error::corrupt("a frame", self.frame.at.sp)
    }

    /// The word at a slot of a compiled frame, and where that lies. `None` for a register that was not saved.
    pub fn word(&self, slot: Slot) -> Option<(Addr, u64)> {
        let (at, arch) = (self.frame.at, self.probe.target().arch());
        let stored = |addr| Some((addr, self.stack.word(addr)?));
        let number = match slot {
            Slot::Stack(offset) => return stored(at.unextended_sp.plus(offset)),
            Slot::Register(register) => arch.dwarf_number(register),
        };
        let live = |registers: &Registers| Some((Addr::NULL, *registers.general.get(number?)?));
        let saved_fp = || (number == Some(arch.sp_and_fp().1)).then_some((at.sp.words(-2), at.fp.0));
        let Some(callee) = self.callee else {
            return self.registers.filter(|registers| registers.pc == at.pc).map_or_else(saved_fp, live);
        };
        match &callee.activation {
            Activation::Signal(signal) => live(&signal.registers),
            Activation::Stub(blob) => {
                let map = blob.oop_map_at(self.probe, callee.at.pc).ok().flatten().unwrap_or_default();
                match map.iter().find(|item| item.kind == OopMapKind::Saved(slot)).map(|item| item.slot) {
                    Some(Slot::Stack(offset)) => stored(callee.at.unextended_sp.plus(offset)),
                    _ => saved_fp(),
                }
            }
            _ => saved_fp(),
        }
    }

    /// The object that `word`, a whole reference from the slot at `addr`, stands for.
    pub fn resolve(&self, addr: Addr, word: u64) -> Result<Option<Object>> {
        self.stack.resolve(self.probe, self.frame.at.sp, addr, word)
    }

    /// The outer `None` means that the value is not kept here; the inner is null.
    pub fn reference(&self, value: ScopeValue) -> Result<Option<Option<Object>>> {
        match value {
            ScopeValue::At(Location { kind: LocationKind::Oop, slot }) => {
                self.word(slot).map(|(addr, word)| self.resolve(addr, word)).transpose()
            }
            ScopeValue::At(Location { kind: LocationKind::NarrowOop, slot }) => {
                self.word(slot).map(|(_, word)| self.probe.resolve_narrow(word as u32)).transpose()
            }
            ScopeValue::Oop(Some(slot)) => self.probe.resolve_from_stack(self.probe.u64(slot)?).map(Some),
            ScopeValue::Oop(None) => Ok(Some(None)),
            _ => Ok(None),
        }
    }

    /// The word in a local of an interpreted frame, and where that lies.
    pub fn interpreted_local(&self, slot: u16) -> Result<(Addr, u64)> {
        let locals = self.stack.frame_pointer(self.frame.at.fp, Tables::of(self.probe)?.slots.locals);
        let addr = locals.ok_or_else(|| self.damaged())?.words(-i64::from(slot));
        Ok((addr, self.stack.word(addr).ok_or_else(|| self.damaged())?))
    }

    /// An object that the compiler has dissolved. Of a merge of several, the one that was chosen.
    pub fn dissolved(&self, site: &CompiledSite, id: u32) -> Result<Dissolved> {
        let objects = site.debug.objects(site.desc.ok_or_else(|| self.damaged())?)?;
        let find = |id| objects.iter().find(|object| object.id == id).ok_or_else(|| self.damaged());
        let mut object = find(id)?;
        if object.is_merge {
            let chosen = match object.head.first() {
                Some(ScopeValue::At(selector)) => self.word(selector.slot).map(|(_, word)| word as i32),
                Some(ScopeValue::Int(selector)) => Some(*selector),
                _ => None,
            };
            match chosen.and_then(|chosen| object.values.get(usize::try_from(chosen).ok()?)) {
                Some(ScopeValue::Object(candidate)) => object = find(*candidate)?,
                // The object was allocated after all.
                _ => return Ok(Dissolved::Allocated(*object.head.last().ok_or_else(|| self.damaged())?)),
            }
        }
        let mirror = self.reference(*object.head.first().ok_or_else(|| self.damaged())?)?.flatten();
        let klass = Klass::of_mirror(self.probe, mirror.ok_or_else(|| self.damaged())?)?;
        Ok(Dissolved::Fields(klass.ok_or_else(|| self.damaged())?, object.values.clone()))
    }

    /// The `this` of a native method.
    pub fn native_receiver(&self) -> Result<Option<Object>> {
        let (addr, word) = match &self.frame.activation {
            // A wrapper stores its arguments for their handles in order, and the receiver is the first.
            Activation::NativeWrapper(nmethod) => {
                let map = nmethod.blob.oop_map_at(self.probe, self.frame.at.pc)?.unwrap_or_default();
                let Some(first) = map.first().and_then(|item| self.word(item.slot)) else { return Ok(None) };
                first
            }
            _ => self.interpreted_local(0)?,
        };
        self.resolve(addr, word)
    }

    /// The monitors of the frame's Java method at `depth`, the latest first.
    pub fn monitors(&self, tables: &Tables, depth: usize) -> Result<Vec<Entered>> {
        match &self.frame.activation {
            Activation::Interpreted { .. } => self.lock_records(tables),
            Activation::NativeWrapper(nmethod) => Ok(self.native_monitor(nmethod.method)?.into_iter().collect()),
            Activation::Compiled(site) => {
                let Some(scope) = site.scopes.get(depth).filter(|_| site.desc.is_some()) else { return Ok(Vec::new()) };
                let entered = site.debug.monitors(scope)?.into_iter().rev().map(|monitor| {
                    let owner = match monitor.owner {
                        ScopeValue::Object(id) => match self.dissolved(site, id)? {
                            Dissolved::Fields(klass, _) => return Ok(Some(Entered::ScalarReplaced(klass))),
                            Dissolved::Allocated(owner) => owner,
                        },
                        owner => owner,
                    };
                    let (object, is_eliminated) = (self.reference(owner)?.flatten(), monitor.is_eliminated);
                    Ok(object.map(|object| Entered::Object { object, is_eliminated }))
                });
                entered.filter_map(Result::transpose).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn native_monitor(&self, method: Method) -> Result<Option<Entered>> {
        let object = match method.access_flags(self.probe)? & (ACC_SYNCHRONIZED | ACC_STATIC) {
            ACC_SYNCHRONIZED => self.native_receiver()?,
            0 | ACC_STATIC => None,
            _ => method.name(self.probe)?.holder.mirror(self.probe)?,
        };
        Ok(object.map(|object| Entered::Object { object, is_eliminated: false }))
    }

    fn lock_records(&self, tables: &Tables) -> Result<Vec<Entered>> {
        let (fp, stride) = (self.frame.at.fp, tables.layout.lock_record.0);
        let top = self.stack.frame_pointer(fp, tables.slots.monitors).ok_or_else(|| self.damaged())?;
        let count = fp.words(tables.slots.monitors).since(top) / stride;
        if count > MAX_LOCK_RECORDS {
            return Err(self.damaged());
        }
        let mut entered = Vec::new();
        for index in 0..count {
            let slot = top.index(index, stride).plus(tables.layout.locked_object.offset);
            // A record that is being added may lie above the copy.
            let object = self.resolve(slot, self.stack.word(slot).unwrap_or(0))?;
            entered.extend(object.map(|object| Entered::Object { object, is_eliminated: false }));
        }
        Ok(entered)
    }
}
