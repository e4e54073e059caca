//! What it takes to undo the VM's rewriting of bytecode.

use crate::{Const, Field, Layout, Missing, Resolve, Size, TypeDb, layout};

layout! {
    Rewriting {
        indexes: OperandIndexes,
        reference_map: ReferenceMap,
        first_quick_putfield: Const = "Bytecodes::_fast_aputfield",
        /// The first of the quickened opcodes that follow those for fields.
        quick_aload_0: Const = "Bytecodes::_fast_aload_0",
    }

    Breakpoints {
        first: Field = "InstanceKlass::_breakpoints",
        next: Field = "BreakpointInfo::_next",
        bci: Field = "BreakpointInfo::_bci",
        name_index: Field = "BreakpointInfo::_name_index",
        descriptor_index: Field = "BreakpointInfo::_signature_index",
        opcode: Field = "BreakpointInfo::_orig_bytecode",
    }

    CacheEntries {
        header: Size = "ConstantPoolCache",
        length: Field = "ConstantPoolCache::_length",
        stride: Size = "ConstantPoolCacheEntry",
        indices: Field = "ConstantPoolCacheEntry::_indices",
    }
}

/// Where the operands of one kind of instruction point once they are rewritten.
#[derive(Clone, Debug)]
pub enum EntryTable {
    /// Entries of every kind follow the pool's cache.
    InCache(CacheEntries),
    /// The cache points at an array for this kind.
    Array { array: Field, stride: Size, pool_index: Field },
}

#[derive(Clone, Debug)]
pub struct OperandIndexes {
    pub fields: EntryTable,
    pub methods: EntryTable,
    pub call_sites: EntryTable,
}

impl Layout for OperandIndexes {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let table = |array, entry, pool_index| {
            Ok(match Field::lookup(db, array) {
                Some(array) => EntryTable::Array {
                    array,
                    stride: Size::any_of(db, &[entry])?,
                    pool_index: Field::any_of(db, &[pool_index])?,
                },
                None => EntryTable::InCache(CacheEntries::resolve(db)?),
            })
        };
        Ok(Self {
            fields: table(
                "ConstantPoolCache::_resolved_field_entries",
                "ResolvedFieldEntry",
                "ResolvedFieldEntry::_cpool_index",
            )?,
            methods: table(
                "ConstantPoolCache::_resolved_method_entries",
                "ResolvedMethodEntry",
                "ResolvedMethodEntry::_cpool_index",
            )?,
            call_sites: table(
                "ConstantPoolCache::_resolved_indy_entries",
                "ResolvedIndyEntry",
                "ResolvedIndyEntry::_cpool_index",
            )?,
        })
    }
}

/// Which structure maps the operand of a rewritten `ldc` to its pool index.
#[derive(Clone, Copy, Debug)]
pub enum ReferenceMap {
    InPool(Field),
    InCache(Field),
}

impl Layout for ReferenceMap {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Field::any_of(db, &["ConstantPool::_reference_map"])
            .map(Self::InPool)
            .or_else(|_| Field::any_of(db, &["ConstantPoolCache::_reference_map"]).map(Self::InCache))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_describes_its_rewriting() {
        resolves_everywhere!(Rewriting);
        resolves_everywhere!(Breakpoints);
    }
}
