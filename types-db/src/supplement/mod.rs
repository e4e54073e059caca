//! Fields that no table exports, placed relative to an exported neighbour.
//!
//! They are inferences: debug information overrides them, and whoever reads one checks it against the target. Each has
//! the name that debug information gives it, so that the two can be compared.

mod classes;
mod heap;
mod jit;
mod proof;
mod threads;

pub use self::proof::Proof;
use crate::{Field, FieldInfo, Place, Resolve, Source, TypeDb, TypeInfo};

pub(crate) fn apply(db: &mut TypeDb) {
    classes::apply(db);
    heap::apply(db);
    jit::apply(db);
    threads::apply(db);
}

impl TypeDb {
    /// Infers that `path` (`Type::_field`) lies `distance` bytes from `neighbour`, if the database has that.
    pub(crate) fn infer_beside(&mut self, path: &str, type_name: &str, neighbour: &str, distance: i64) {
        if let Some(neighbour) = Field::lookup(self, neighbour) {
            self.infer_at(path, type_name, neighbour.offset.wrapping_add_signed(distance));
        }
    }

    /// Infers that `path` (`Type::_field`) lies at `offset`.
    pub(crate) fn infer_at(&mut self, path: &str, type_name: &str, offset: u64) {
        let Some((owner, name)) = path.rsplit_once("::") else { return };
        let (type_name, place) = (Some(type_name.to_owned()), Place::Offset(offset));
        self.add_field(owner, FieldInfo { name: name.to_owned(), type_name, place, source: Source::Inferred });
    }

    /// Infers that the members of `owner` lie at these offsets.
    fn infer_members(&mut self, owner: &str, type_name: &str, offsets: &[(&str, u64)]) {
        for (name, offset) in offsets {
            self.infer_at(&format!("{owner}::{name}"), type_name, *offset);
        }
    }

    fn infer_size(&mut self, name: &str, size: u64) {
        self.add_type(name, TypeInfo { size: Some(size), ..TypeInfo::unknown(Source::Inferred) });
    }

    fn infer_constant(&mut self, name: &str, value: i64) {
        self.add_constant(name.to_owned(), value, Source::Inferred);
    }
}
