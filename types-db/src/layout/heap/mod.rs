//! The collectors' spaces, the shapes of objects, and the roots.

mod objects;
mod spaces;
mod z;

pub use {objects::*, spaces::*, z::*};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_heap() {
        resolves_everywhere!(FullCollections, Tlab, AllocatedBytes, Generations, Parallel, G1, ObjectShapes, Roots);
    }

    #[test]
    fn each_collector_resolves_where_it_exists() {
        fn releases<L: Layout>() -> Vec<u32> {
            stored::RELEASES.into_iter().filter(|release| L::resolve(&stored::db(*release)).is_ok()).collect()
        }
        assert_eq!(releases::<Cms>(), [8, 11]);
        assert_eq!(releases::<Epsilon>(), [11, 17, 21, 25, 26, 27, 28]);
        assert_eq!(releases::<Shenandoah>(), [17, 21, 25, 26, 27, 28]);
        assert_eq!(releases::<ZSingle>(), [11, 17, 21]);
        assert_eq!(releases::<ZGenerational>(), [21, 25, 26, 27, 28]);
    }
}
