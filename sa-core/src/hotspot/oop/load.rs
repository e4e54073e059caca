//! Loads references. Every one passes through here, so that a collector's load barrier has one place.

use types_db::Field;

use super::{ObjectFormat, Oop};
use crate::hotspot::Probe;
use crate::{Addr, Result};

impl Probe<'_> {
    /// The reference in a field of an object or an element of an array.
    pub fn heap_reference(&self, slot: Addr) -> Result<Option<Oop>> {
        match ObjectFormat::of(self)?.narrow_oops {
            Some(_) => self.resolve_narrow(self.u32(slot)?),
            None => self.resolve(self.u64(slot)?),
        }
    }

    /// The object that a field of a VM structure refers to, directly or through a handle.
    pub fn root(&self, base: Addr, field: Field) -> Result<Option<Oop>> {
        let word = self.get_ptr(base, field)?;
        self.resolve(if field.is_oop_handle && !word.is_null() { self.u64(word)? } else { word.0 })
    }

    /// The object that a full-width reference, from the heap or from a handle, now stands for.
    pub fn resolve(&self, reference: u64) -> Result<Option<Oop>> {
        Ok(Addr(reference).non_null().map(Oop))
    }

    /// As [`resolve`](Self::resolve), for a reference in a stack slot, a register or compiled code.
    pub fn resolve_from_stack(&self, reference: u64) -> Result<Option<Oop>> {
        self.resolve(reference)
    }

    pub fn resolve_narrow(&self, reference: u32) -> Result<Option<Oop>> {
        match ObjectFormat::of(self)?.narrow_oops {
            Some(packing) if reference != 0 => self.resolve(packing.unpack(reference.into()).0),
            _ => Ok(None),
        }
    }
}
