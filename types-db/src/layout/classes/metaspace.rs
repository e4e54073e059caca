//! The metaspace of one class loader. No table exports any of this.

use crate::{Field, Layout, Missing, TypeDb, layout};

layout! {
    LoaderMetaspace {
        metaspace: Field = "ClassLoaderData::_metaspace",
        lock: Field = "ClassLoaderData::_metaspace_lock",
        allocator: Allocator,
    }

    SpaceManagers {
        metadata: Field = "ClassLoaderMetaspace::_vsm",
        classes: Field = "ClassLoaderMetaspace::_class_vsm",
        lock: Field = "SpaceManager::_lock",
        used_words: Field = "SpaceManager::_used_words",
        capacity_words: Field = "SpaceManager::_capacity_words",
    }

    Arenas {
        lock: Field = "ClassLoaderMetaspace::_lock",
        metadata: Field = "ClassLoaderMetaspace::_non_class_space_arena",
        classes: Field = "ClassLoaderMetaspace::_class_space_arena",
        first_chunk: Field = "MetaspaceArena::_chunks",
        next_chunk: Field = "Metachunk::_next",
        used_words: Field = "Metachunk::_used_words",
        committed_words: Field = "Metachunk::_committed_words",
    }
}

#[derive(Clone, Debug)]
pub enum Allocator {
    SpaceManagers(SpaceManagers),
    /// Elastic metaspace (JEP 387, JDK 16).
    Arenas(Arenas),
}

impl Layout for Allocator {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Arenas::resolve(db).map(Self::Arenas).or_else(|_| SpaceManagers::resolve(db).map(Self::SpaceManagers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_has_an_allocator() {
        resolves_everywhere!(LoaderMetaspace);
    }
}
