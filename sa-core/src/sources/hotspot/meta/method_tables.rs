//! The optional parts of a `ConstMethod`, which are packed backwards from its end (`oops/constMethod.hpp`).

use std::rc::Rc;

use super::Method;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

const HAS_CHECKED_EXCEPTIONS: u64 = 0x2;
const HAS_LOCALS: u64 = 0x4;
const HAS_HANDLERS: u64 = 0x8;
const HAS_GENERIC_SIGNATURE: u64 = 0x10;
const HAS_PARAMETERS: u64 = 0x20;
const IS_OVERPASS: u64 = 0x40;
/// Those of the method, of its parameters, of its types, and its default value.
const HAS_ANNOTATIONS: [u64; 4] = [0x80, 0x100, 0x200, 0x400];

/// Numbers that end in `_index` are indexes into the pool, and 0 means none.
#[derive(Clone, Debug, Default)]
pub struct MethodTables {
    pub handlers: Vec<Handler>,
    pub locals: Vec<LocalVariable>,
    /// Class entries of the pool.
    pub checked_exceptions: Vec<u16>,
    /// The index of each one's name, and its flags.
    pub parameters: Option<Vec<[u16; 2]>>,
    pub generic_signature_index: u16,
    /// Arrays of bytes, or null, for the method, its parameters, its types and its default value.
    pub annotations: [Addr; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub target: u16,
    pub class_index: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    pub start: u16,
    pub length: u16,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub signature_index: u16,
    pub slot: u16,
}

impl LocalVariable {
    pub fn is_live_at(&self, bci: u32) -> bool {
        bci.checked_sub(self.start.into()).is_some_and(|distance| distance < self.length.into())
    }
}

impl Method {
    pub fn tables(self, probe: &Probe<'_>) -> Result<Rc<MethodTables>> {
        probe.memo(memos::MethodTables, self, || self.read_tables(probe).map(Rc::new))
    }

    /// As [`tables`](Self::tables), without remembering them.
    pub fn read_tables(self, probe: &Probe<'_>) -> Result<MethodTables> {
        let (layout, constant) = (&probe.meta()?.method, self.const_method(probe)?);
        let (code, length) = self.code_range(probe)?;
        let mut tail = Tail {
            probe,
            flags: probe.get(constant, layout.const_flags)?,
            start: code.plus(length),
            end: constant.index(probe.get(constant, layout.const_words)?, 8),
        };
        let mut annotations = [Addr::NULL; 4];
        for (array, flag) in annotations.iter_mut().zip(HAS_ANNOTATIONS) {
            *array = tail.take_if(flag, 8)?.map_or(Ok(Addr::NULL), |at| probe.pointer(at))?;
        }
        let generic_signature_index = tail.take_if(HAS_GENERIC_SIGNATURE, 2)?.map_or(Ok(0), |at| probe.u16(at))?;
        let parameters = tail.table(HAS_PARAMETERS)?;
        let checked_exceptions = tail.table::<1>(HAS_CHECKED_EXCEPTIONS)?.unwrap_or_default().into_flattened();
        let handler = |[start, end, target, class_index]: [u16; 4]| Handler { start, end, target, class_index };
        let handlers = tail.table(HAS_HANDLERS)?.into_iter().flatten().map(handler).collect();
        let local = |[start, length, name_index, descriptor_index, signature_index, slot]: [u16; 6]| LocalVariable {
            start,
            length,
            name_index,
            descriptor_index,
            signature_index,
            slot,
        };
        let locals = tail.table(HAS_LOCALS)?.into_iter().flatten().map(local).collect();
        Ok(MethodTables { handlers, locals, checked_exceptions, parameters, generic_signature_index, annotations })
    }

    /// Whether the VM made it, to throw where default methods conflict or are missing.
    pub fn is_overpass(self, probe: &Probe<'_>) -> Result<bool> {
        Ok(probe.get(self.const_method(probe)?, probe.meta()?.method.const_flags)? & IS_OVERPASS != 0)
    }
}

struct Tail<'a, 'vm> {
    probe: &'a Probe<'vm>,
    flags: u64,
    start: Addr,
    end: Addr,
}

impl Tail<'_, '_> {
    fn take(&mut self, bytes: u64) -> Result<Addr> {
        if bytes > self.end.since(self.start) {
            return Err(Error::corrupt("a method's tables", self.start));
        }
        self.end = Addr(self.end.0 - bytes);
        Ok(self.end)
    }

    fn take_if(&mut self, flag: u64, bytes: u64) -> Result<Option<Addr>> {
        (self.flags & flag != 0).then(|| self.take(bytes)).transpose()
    }

    /// A count, and below it that many rows of `N` values.
    fn table<const N: usize>(&mut self, flag: u64) -> Result<Option<Vec<[u16; N]>>> {
        let Some(count) = self.take_if(flag, 2)? else { return Ok(None) };
        let length = u64::from(self.probe.u16(count)?) * 2 * N as u64;
        let bytes = self.probe.bytes(self.take(length)?, length)?;
        let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        Ok(Some(values.as_chunks().0.to_vec()))
    }
}
