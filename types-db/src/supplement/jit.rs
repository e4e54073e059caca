//! Unexported fields of compilers, profiles and compiled code.

use crate::{Field, Resolve, TypeDb};

pub(super) fn apply(db: &mut TypeDb) {
    code(db);
}

fn offset(db: &TypeDb, path: &str) -> Option<u64> {
    Field::lookup(db, path).map(|field| field.offset)
}

fn code(db: &mut TypeDb) {
    db.infer_beside("CodeBlob::_relocation_end", "address", "CodeBlob::_data_end", 16);
    // Builds with JVMCI have two more tables after the null checks.
    if let (Some(last), Some(end)) =
        (offset(db, "nmethod::_nul_chk_table_offset"), offset(db, "nmethod::_nmethod_end_offset"))
        && end > last.saturating_add(4)
    {
        db.infer_at("nmethod::_speculations_offset", "int", last + 4);
    }
}
