//! What C1's profiling code leaves out of a method's profile.

use crate::{Field, Layout, Missing, Resolve, TypeDb};

#[derive(Clone, Copy, Debug)]
pub struct Uncounted {
    /// Not 0 for a method that a compiler may replace with code of its own, which need not count the call.
    pub intrinsic_id: Field,
    /// Whether the cases of a switch go uncounted, as they did before JDK-8200303, JDK 11.
    pub switches: bool,
}

impl Layout for Uncounted {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(Self { intrinsic_id: Field::any_of(db, &["Method::_intrinsic_id"])?, switches: !db.release.is_at_least(11) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_marks_its_intrinsics() {
        resolves_everywhere!(Uncounted);
    }
}
