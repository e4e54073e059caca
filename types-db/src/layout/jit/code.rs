//! Code heaps, their blobs, and what an nmethod records about its instructions.

use crate::{Const, Field, Layout, Missing, Resolve, Size, Static, TypeDb, Varint, layout};

layout! {
    /// What it takes to find the blob at an address.
    Code {
        heap: CodeHeap,
        blob: CodeBlob,
        interpreter: Interpreter,
    }

    CodeHeap {
        list: Option<Static> = "CodeCache::_heaps" in (9..),
        only: Option<Static> = "CodeCache::_heap" in (..=8),
        memory: Field = "CodeHeap::_memory",
        segment_map: Field = "CodeHeap::_segmap",
        log2_segment: Field = "CodeHeap::_log2_segment_size",
        low: Field = "VirtualSpace::_low",
        high: Field = "VirtualSpace::_high",
        limit: Field = "VirtualSpace::_high_boundary",
        block: Size = "HeapBlock",
        block_segments: Field = "HeapBlock::Header::_length",
        block_is_used: Field = "HeapBlock::Header::_used",
    }

    /// The books that a code heap keeps.
    CodeHeapAccounts {
        first_unused_segment: Field = "CodeHeap::_next_segment",
        free_list: Field = "CodeHeap::_freelist",
        next_free: Field = "FreeBlock::_link",
        name: Option<Field> = "CodeHeap::_name" in (9..),
        times_full: Option<Field> = "CodeHeap::_full_count" in (9..),
    }

    /// An entry in the list of the routines inside the `StubRoutines` blobs.
    StubCodeDesc {
        next: Field = "StubCodeDesc::_next",
        name: Field = "StubCodeDesc::_name",
        begin: Field = "StubCodeDesc::_begin",
        end: Field = "StubCodeDesc::_end",
    }

    CodeBlob {
        header: Size = "CodeBlob",
        nmethod_header: Option<Size> = "nmethod" in (..),
        name: Field = "CodeBlob::_name",
        size: Field = "CodeBlob::_size",
        header_size: Field = "CodeBlob::_header_size",
        content: Position = "CodeBlob::_content_begin" | "CodeBlob::_content_offset",
        code: Position = "CodeBlob::_code_begin" | "CodeBlob::_code_offset",
        code_end: Position = "CodeBlob::_code_end" | "CodeBlob::_data_offset",
        frame_words: Field = "CodeBlob::_frame_size",
        frame_complete: Field = "CodeBlob::_frame_complete_offset",
        oop_maps: Field = "CodeBlob::_oop_maps",
    }

    NMethod {
        header: Size = "nmethod",
        method: Field = "nmethod::_method",
        id: Field = "nmethod::_compile_id",
        level: Field = "nmethod::_comp_level",
        state: Field = "nmethod::_state",
        states: NMethodStates,
        entry_bci: Field = "nmethod::_entry_bci",
        entry: EntryPoint = "nmethod::_entry_point" | "nmethod::_entry_offset",
        verified_entry: EntryPoint = "nmethod::_verified_entry_point" | "nmethod::_verified_entry_offset",
        osr_entry: Field = "nmethod::_osr_entry_point",
        stubs: Position = "nmethod::_stub_offset",
    }

    NMethodHandlers {
        exception_handler: Position = "nmethod::_exception_offset",
        deopt_handler: Position = "nmethod::_deopt_handler_entry_offset"
            | "nmethod::_deopt_handler_offset"
            | "nmethod::_deopt_handler_begin"
            | "nmethod::_deoptimize_offset",
        method_handle_deopt_handler: Option<Position> = "nmethod::_deopt_mh_handler_offset"
            | "nmethod::_deopt_mh_handler_begin"
            | "nmethod::_deoptimize_mh_offset" in (..=25),
        original_pc: Field = "nmethod::_orig_pc_offset",
    }

    NMethodTables {
        scopes: Position = "nmethod::_scopes_data_begin" | "nmethod::_scopes_data_offset",
        pcs: Field = "nmethod::_scopes_pcs_offset",
        handlers: Field = "nmethod::_handler_table_offset",
        null_checks: Field = "nmethod::_nul_chk_table_offset",
        tables: Tables,
    }

    TablesInBlob {
        oops: Field = "nmethod::_oops_offset",
        metadata: Field = "nmethod::_metadata_offset",
        dependencies: Field = "nmethod::_dependencies_offset",
        null_checks_end: Field = "nmethod::_speculations_offset" | "nmethod::_nmethod_end_offset",
        /// The relocations follow the header, and this says where they end.
        relocations_end: RelocationsEnd,
    }

    MutableBlock {
        start: Field = "CodeBlob::_mutable_data",
        size: Field = "CodeBlob::_mutable_data_size",
    }

    TablesOutside {
        mutable: MutableTables,
        relocation_size: Field = "CodeBlob::_relocation_size",
        immutable: Field = "nmethod::_immutable_data",
        immutable_size: Field = "nmethod::_immutable_data_size",
    }

    DebugInfo {
        pc_stride: Size = "PcDesc",
        pc_offset: Field = "PcDesc::_pc_offset",
        scope: Field = "PcDesc::_scope_decode_offset",
        objects: Field = "PcDesc::_obj_decode_offset",
        flags: Field = "PcDesc::_flags",
        narrow_oop_location: Const = "Location::narrowoop",
        objects_encoding: ScopeObjectEncoding,
        varint: Varint,
    }

    /// The bits of a `PcDesc`'s flags.
    PcFlags {
        reexecutes: Const = "PcDesc::PCDESC_reexecute",
        is_method_handle_call: Option<Const> = "PcDesc::PCDESC_is_method_handle_invoke" in (..=25),
        returns_oop: Const = "PcDesc::PCDESC_return_oop",
        rethrows: Const = "PcDesc::PCDESC_rethrow_exception",
    }

    /// The numbers of the other types are the same in every release.
    RelocationTypes {
        barrier: Option<Const> = "relocInfo::barrier_type" in (21..),
    }

    RegisterNames {
        table: Static = "VMRegImpl::regName[0]",
    }

    OopMaps {
        first_stack_slot: Static = "VMRegImpl::stack0",
        varint: Varint,
        set: OopMapSet,
        register_shift: Const = "OopMapValue::register_shift",
        oop: Const = "OopMapValue::oop_value",
        narrow_oop: Const = "OopMapValue::narrowoop_value",
        callee_saved: Const = "OopMapValue::callee_saved_value",
        derived: Const = "OopMapValue::derived_oop_value",
    }

    PackedOopMaps {
        header: Size = "ImmutableOopMapSet",
        count: Field = "ImmutableOopMapSet::_count",
        size: Field = "ImmutableOopMapSet::_size",
        pair: Size = "ImmutableOopMapPair",
        pc_offset: Field = "ImmutableOopMapPair::_pc_offset",
        map_offset: Field = "ImmutableOopMapPair::_oopmap_offset",
        map_header: Size = "ImmutableOopMap",
        items: Field = "ImmutableOopMap::_count",
    }

    LinkedOopMaps {
        count: Field = "OopMapSet::_om_count",
        maps: Field = "OopMapSet::_om_data",
        pc_offset: Field = "OopMap::_pc_offset",
        items: Field = "OopMap::_omv_count",
        data: Field = "OopMap::_omv_data",
        data_size: Field = "OopMap::_omv_data_size",
    }

    Interpreter {
        queue: Static = "AbstractInterpreter::_code",
        buffer: Field = "StubQueue::_stub_buffer",
        limit: Field = "StubQueue::_buffer_limit",
    }

    Codelets {
        used: Field = "StubQueue::_queue_end",
        codelet: Size = "InterpreterCodelet",
        codelet_size: Field = "InterpreterCodelet::_size",
        description: Field = "InterpreterCodelet::_description",
    }
}

/// A place in a blob, which some releases store as a pointer and others as an offset.
#[derive(Clone, Copy, Debug)]
pub struct Position(Field);

impl Position {
    /// The address that a copy of the blob's header names. An offset counts from `base`.
    pub fn read(self, header: &[u8], base: u64) -> Option<u64> {
        let value = self.0.read(header)?;
        Some(if self.0.width == 8 { value } else { base.wrapping_add(value) })
    }
}

impl Resolve for Position {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        Field::lookup(db, name).map(Self)
    }
}

/// A position whose offset counts from the first instruction.
pub type EntryPoint = Position;

/// Where an nmethod keeps its relocations, metadata and debug information.
#[derive(Clone, Debug)]
pub enum Tables {
    InBlob(TablesInBlob),
    /// What never changes is in a block of the C heap (JDK-8331087, JDK 23).
    Outside(TablesOutside),
}

impl Layout for Tables {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        TablesInBlob::resolve(db).map(Self::InBlob).or_else(|_| TablesOutside::resolve(db).map(Self::Outside))
    }
}

/// Where the relocations and the metadata are, once the debug information has left the blob.
#[derive(Clone, Debug)]
pub enum MutableTables {
    /// The offset of the metadata counts from the end of the code.
    InBlob(Field),
    /// JDK-8343789, JDK 25.
    Outside(MutableBlock),
}

impl Layout for MutableTables {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let in_blob = |_| Field::any_of(db, &["nmethod::_metadata_offset"]).map(Self::InBlob);
        MutableBlock::resolve(db).map(Self::Outside).or_else(in_blob)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum RelocationsEnd {
    Size(Field),
    Pointer(Field),
}

impl Layout for RelocationsEnd {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Field::any_of(db, &["CodeBlob::_relocation_size"])
            .map(Self::Size)
            .or_else(|_| Field::any_of(db, &["CodeBlob::_relocation_end"]).map(Self::Pointer))
    }
}

/// The values of `nmethod::_state`, which no table has. 0 is in use, and those above `not_entrant` are dead.
#[derive(Clone, Copy, Debug)]
pub struct NMethodStates {
    pub not_entrant: i64,
}

impl Layout for NMethodStates {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        // The state "not used" came with ahead-of-time compilation, and left with the sweeper's remains.
        let has_not_used = db.has_field("CompiledMethod::_method");
        Ok(Self { not_entrant: if has_not_used { 2 } else { 1 } })
    }
}

/// How the debug information describes an object whose allocation was optimised away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeObjectEncoding {
    Plain,
    /// A byte after the id says whether it is only a candidate of a merge (JDK-8287061, JDK 22).
    WithRootFlag,
    /// After the class comes a value that says whether a value object is null (JEP 401, JDK 28).
    WithProperties,
}

impl Layout for ScopeObjectEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(match (db.type_info("ValueKlass"), db.release.is_at_least(22)) {
            (Some(_), _) => Self::WithProperties,
            (_, true) => Self::WithRootFlag,
            _ => Self::Plain,
        })
    }
}

/// The order in which the debug information lists the fields of such an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DissolvedFieldOrder {
    ByOffset,
    /// Those of a superclass first, from JDK 25 on.
    AsDeclared,
}

impl Layout for DissolvedFieldOrder {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(25) { Self::AsDeclared } else { Self::ByOffset })
    }
}

#[derive(Clone, Debug)]
pub enum OopMapSet {
    Packed(PackedOopMaps),
    Linked(LinkedOopMaps),
}

impl Layout for OopMapSet {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        LinkedOopMaps::resolve(db).map(Self::Linked).or_else(|_| PackedOopMaps::resolve(db).map(Self::Packed))
    }
}

/// How a relocation's 16 bits divide into type, format and distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationEncoding {
    FourBitType,
    /// Since continuations needed more types (JDK-8284161, JDK 19).
    FiveBitType,
}

impl Layout for RelocationEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(19) { Self::FiveBitType } else { Self::FourBitType })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_describes_its_code() {
        resolves_everywhere!(Code, CodeHeapAccounts, StubCodeDesc, Codelets, RegisterNames);
        resolves_everywhere!(NMethod, NMethodHandlers, NMethodTables, DebugInfo, PcFlags, OopMaps);
    }
}
