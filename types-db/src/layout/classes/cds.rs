//! The headers of class data sharing's archives.

use crate::{Field, Layout, Missing, Size, Static, TypeDb, layout};

layout! {
    /// Where the archives are mapped.
    SharedRange {
        base: Option<Static> = "MetaspaceObj::_aot_metaspace_base" | "MetaspaceObj::_shared_metaspace_base" in (17..),
        top: Option<Static> = "MetaspaceObj::_aot_metaspace_top" | "MetaspaceObj::_shared_metaspace_top" in (17..),
    }

    Archives {
        /// JDK 8 does not export it.
        current: Option<Static> = "FileMapInfo::_current_info" in (11..),
        header: Field = "FileMapInfo::_header",
        magic: Field = "FileMapHeader::_generic_header._magic" | "FileMapHeader::_magic",
        regions: Field = "FileMapHeader::_regions[0]" | "FileMapHeader::_space[0]",
        region_size: Size = "CDSFileMapRegion",
        used: Field = "CDSFileMapRegion::_used",
        base: Field = "CDSFileMapRegion::_mapped_base" | "CDSFileMapRegion::_addr._base",
        names: RegionNames,
    }
}

/// The regions of an archive, in the header's order and by HotSpot's names.
#[derive(Clone, Copy, Debug)]
pub struct RegionNames(pub &'static [&'static str]);

impl Layout for RegionNames {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        const SINCE: [(u32, &[&str]); 4] = [
            (25, &["rw", "ro", "bm", "hp", "ac"]),
            (21, &["rw", "ro", "bm", "hp"]),
            (17, &["rw", "ro", "bm", "ca0", "ca1", "oa0", "oa1"]),
            (11, &["mc", "rw", "ro", "md", "st0", "st1", "oa0", "oa1"]),
        ];
        let known = SINCE.iter().find(|(release, _)| db.release.is_at_least(*release));
        Ok(Self(known.map_or(&["ro", "rw", "md", "mc"], |(_, names)| names)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_describes_its_archives() {
        resolves_everywhere!(SharedRange, Archives);
    }
}
