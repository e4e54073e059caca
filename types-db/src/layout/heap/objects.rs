//! What gives an object its size and its references, and where the VM holds references of its own.

use crate::{Field, Layout, Missing, Size, Static, TypeDb, layout};

layout! {
    ObjectShapes {
        klass_size: Size = "Klass",
        instance_klass_size: Size = "InstanceKlass",
        layout_helper: Field = "Klass::_layout_helper",
        first_supertype: Field = "Klass::_primary_supers[0]",
        own_supertype_offset: Field = "Klass::_super_check_offset",
        secondary_supertype: Field = "Klass::_secondary_super_cache",
        loader_data: Field = "InstanceKlass::_class_loader_data",
        vtable_words: Field = "InstanceKlass::_vtable_len",
        itable_words: Field = "InstanceKlass::_itable_len",
        oop_map_words: Field = "InstanceKlass::_nonstatic_oop_map_size",
        reference_type: Field = "InstanceKlass::_reference_type",
        reference_types: ReferenceTypes,
        mirror_size_offset: Static = "java_lang_Class::_oop_size_offset",
        static_count_offset: Static = "java_lang_Class::_static_oop_field_count_offset",
    }

    Roots {
        style: RootStyle,
        jni_globals: Static = "JNIHandles::_global_handles",
        jni_locals: Field = "JavaThread::_active_handles",
        block_top: Field = "JNIHandleBlock::_top",
        block_next: Field = "JNIHandleBlock::_next",
        pending_exception: Field = "ThreadShadow::_pending_exception",
        exception_in_flight: Field = "JavaThread::_exception_oop",
        call_result: Option<Field> = "JavaThread::_vm_result_oop" | "JavaThread::_vm_result" in (..),
        mounted_thread: Option<Field> = "JavaThread::_vthread" in (21..),
        handle_area: Field = "Thread::_handle_area",
        loader_handles: Option<Field> = "ClassLoaderData::_handles" in (11..),
        is_held_by_mirror: Option<Field> =
            "ClassLoaderData::_has_class_mirror_holder" | "ClassLoaderData::_is_anonymous" in (11..),
        constants_in_pool: Option<Field> = "ConstantPool::_resolved_references" in (..=8),
        constants_in_cache: Option<Field> = "ConstantPoolCache::_resolved_references" in (11..),
        monitor_object: Field = "ObjectMonitor::_object",
    }
}

layout! {
    /// A set of handles: an array of blocks, each of which starts with its slots.
    OopStorage {
        blocks: Field = "OopStorage::_active_array",
        used_in_all: Field = "OopStorage::_allocation_count",
        array_header: Size = "OopStorage::ActiveArray",
        block_count: Field = "OopStorage::ActiveArray::_block_count",
        used_slots: Field = "OopStorage::Block::_allocated_bitmask",
        owner: Field = "OopStorage::Block::_owner_address" | "OopStorage::Block::_owner",
    }

    /// A link in a loader's chain of handles, which starts with its slots.
    HandleChunk {
        used: Field = "ClassLoaderData::ChunkedHandleList::Chunk::_size",
        next: Field = "ClassLoaderData::ChunkedHandleList::Chunk::_next",
    }

    /// Where a value object lies in place in a field or an array, its fields are as far apart as in an object.
    ValueClasses {
        element_class: Field = "ObjArrayKlass::_element_klass",
        members: Field = "InstanceKlass::_adr_value_klass_members",
        /// That of the first field of an object.
        payload_offset: Field = "ValueKlass::Members::_payload_offset",
        null_marker_offset: Field = "ValueKlass::Members::_null_marker_offset",
        /// An array with an entry for each field.
        field_classes: Field = "InstanceKlass::_value_field_layout_info_array",
        field_stride: Size = "ValueFieldLayoutInfo",
        field_class: Field = "ValueFieldLayoutInfo::_klass",
    }
}

/// How the VM holds global references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootStyle {
    /// JNI's are in chains of blocks, and the VM's own in static variables.
    Blocks,
    /// JNI's are in an `OopStorage` (JDK 11).
    JniStorage,
    /// All are in storages, which one array lists (JDK 16).
    StorageSet,
}

impl Layout for RootStyle {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(match (db.release.is_at_least(11), db.release.is_at_least(16)) {
            (_, true) => Self::StorageSet,
            (true, _) => Self::JniStorage,
            _ => Self::Blocks,
        })
    }
}

/// The values of `ReferenceType` whose referents an ordinary collection keeps.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceTypes {
    pub soft: u8,
    pub finalizer: u8,
}

impl Layout for ReferenceTypes {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        // `REF_OTHER` came first until JDK 20.
        let soft = if db.release.is_at_least(20) { 1 } else { 2 };
        Ok(Self { soft, finalizer: soft + 2 })
    }
}
