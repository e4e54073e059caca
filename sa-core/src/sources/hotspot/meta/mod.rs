//! Metadata: classes, their fields and methods, constant pools and symbols. None of it moves, so it needs no stop.

mod bytecode;
mod class_list;
pub mod descriptor;
mod field;
mod instruction;
mod klass;
mod loaded;
mod method;
mod method_tables;
pub mod opcode;
mod pool;
pub mod receiver;
mod symbol;

pub use {
    bytecode::Restorer,
    class_list::{all_classes, loader_data_list},
    field::{FieldInfo, JavaField},
    instruction::{Instruction, Instructions, Operand},
    klass::{FLAT_ELEMENT, Klass, Shape},
    loaded::{ClassesByName, find_classes, find_methods, named_classes},
    method::{LineStart, Method},
    method_tables::{Handler, LocalVariable, MethodTables},
    pool::{Constant, MemberKind, MemberRef, Pool},
    symbol::Symbol,
};

use super::Probe;
use crate::{Addr, Error, Result};

impl Probe<'_> {
    /// The length and first element of a metaspace `Array<T>`. Null counts as empty.
    pub fn meta_array(&self, array: Addr, element_alignment: u64) -> Result<(u64, Addr)> {
        let length = if array.is_null() { 0 } else { self.i32(array)? };
        let length = u64::try_from(length).map_err(|_| Error::corrupt("an array of metadata", array))?;
        Ok((length, array.plus(element_alignment.max(4))))
    }

    pub fn meta_bytes(&self, array: Addr) -> Result<Vec<u8>> {
        let (length, data) = self.meta_array(array, 1)?;
        self.bytes(data, length)
    }

    pub fn meta_u16s(&self, array: Addr) -> Result<Vec<u16>> {
        let (length, data) = self.meta_array(array, 2)?;
        Ok(self.bytes(data, length * 2)?.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
    }

    pub fn meta_pointers(&self, array: Addr) -> Result<Vec<Addr>> {
        let (length, data) = self.meta_array(array, 8)?;
        self.pointers(data, length)
    }
}
