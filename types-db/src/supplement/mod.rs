//! Fields that no table exports, placed relative to an exported neighbour.
//!
//! They are inferences: debug information overrides them, and whoever reads one checks it against the target.

mod classes;
mod heap;
mod jit;
mod threads;

use crate::{Field, FieldInfo, Place, Resolve, Source, TypeDb};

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
}
