//! Unexported fields of classes and their loaders.

use crate::{Field, Resolve, TypeDb};

pub(super) fn apply(db: &mut TypeDb) {
    attributes(db);
    archives(db);
    metaspace(db);
    quickened_opcodes(db);
}

/// The VM's own opcodes follow those of Java (`interpreter/bytecodes.hpp`): a `getfield` for each type, then a `putfield`.
fn quickened_opcodes(db: &mut TypeDb) {
    let flat = i64::from(db.type_info("ValueKlass").is_some());
    db.infer_constant("Bytecodes::_fast_aputfield", 211 + flat);
    db.infer_constant("Bytecodes::_fast_aload_0", 220 + 2 * flat);
}

fn attributes(db: &mut TypeDb) {
    const INNER_CLASSES: &str = "InstanceKlass::_inner_classes";
    let offset = |name| Field::lookup(db, name).map(|field| field.offset);
    // Nests (JDK 11), then sealed classes and records, widened the gap between two exported fields.
    match offset("InstanceKlass::_source_debug_extension").zip(offset(INNER_CLASSES)).map(|(a, b)| a.wrapping_sub(b)) {
        Some(32) => {
            db.infer_beside("InstanceKlass::_nest_members", "Array<u2>*", INNER_CLASSES, 8);
            db.infer_beside("InstanceKlass::_nest_host_index", "u2", INNER_CLASSES, 16);
        }
        Some(40) => {
            db.infer_beside("InstanceKlass::_nest_members", "Array<u2>*", INNER_CLASSES, 8);
            db.infer_beside("InstanceKlass::_permitted_subclasses", "Array<u2>*", INNER_CLASSES, 24);
            db.infer_beside("InstanceKlass::_record_components", "Array<RecordComponent*>*", INNER_CLASSES, 32);
            db.infer_beside("InstanceKlass::_nest_host_index", "u2", "InstanceKlass::_itable_len", 4);
        }
        _ => {}
    }
    db.infer_members("Annotations", "Array<u1>*", &[("_class_annotations", 0), ("_class_type_annotations", 16)]);
    db.infer_members(
        "Annotations",
        "Array<Array<u1>*>*",
        &[("_fields_annotations", 8), ("_fields_type_annotations", 24)],
    );
    if db.has_field("InstanceKlass::_record_components") {
        db.infer_members("RecordComponent", "Array<u1>*", &[("_annotations", 0), ("_type_annotations", 8)]);
        db.infer_members("RecordComponent", "u2", &[("_name_index", 16), ("_descriptor_index", 18)]);
    }
}

fn archives(db: &mut TypeDb) {
    if db.has_field("FileMapInfo::_header") {
        let is_nested = db.release.is_at_least(18);
        return db.infer_at(
            if is_nested { "FileMapHeader::_generic_header._magic" } else { "FileMapHeader::_magic" },
            "u4",
            0,
        );
    }
    // JDK 8 exports nothing, and its header starts with a vtable pointer.
    db.infer_at("FileMapInfo::_header", "FileMapHeader*", 16);
    db.infer_at("FileMapHeader::_magic", "u4", 8);
    db.infer_at("FileMapHeader::_space[0]", "CDSFileMapRegion", 40);
    db.infer_size("CDSFileMapRegion", 48);
    db.infer_at("CDSFileMapRegion::_addr._base", "char*", 16);
    db.infer_at("CDSFileMapRegion::_used", "size_t", 32);
}

fn metaspace(db: &mut TypeDb) {
    db.infer_at("ClassLoaderData::_metaspace", "ClassLoaderMetaspace*", 16);
    db.infer_at("ClassLoaderData::_metaspace_lock", "Mutex*", 24);
    if db.release.is_at_least(9) {
        db.infer_at("ClassLoaderData::_unloading", "bool", 32);
    }
    if db.release.is_at_least(16) {
        db.infer_at("ClassLoaderMetaspace::_lock", "Mutex*", 0);
        let arenas = [("_non_class_space_arena", 16), ("_class_space_arena", 24)];
        db.infer_members("ClassLoaderMetaspace", "MetaspaceArena*", &arenas);
        // An arena lost its lock in JDK 22, and gained an alignment in JDK 24.
        let is_short = db.release.is_at_least(22) && !db.release.is_at_least(24);
        db.infer_at("MetaspaceArena::_chunks", "MetachunkList", if is_short { 16 } else { 24 });
        db.infer_members("Metachunk", "size_t", &[("_used_words", 8), ("_committed_words", 16)]);
        return db.infer_at("Metachunk::_next", "Metachunk*", 48);
    }
    let (managers, used, capacity) = if db.release.is_at_least(11) { (16, 48, 40) } else { (0, 56, 64) };
    db.infer_members("ClassLoaderMetaspace", "SpaceManager*", &[("_vsm", managers), ("_class_vsm", managers + 8)]);
    db.infer_at("SpaceManager::_lock", "Mutex*", 0);
    db.infer_members("SpaceManager", "size_t", &[("_used_words", used), ("_capacity_words", capacity)]);
}
