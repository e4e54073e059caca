//! The type tables of real JVMs, as stored in `fixtures/types`, so that layouts are tested with no JVM.

use crate::{FieldInfo, Place, Release, Source, TypeDb, TypeInfo};

pub(crate) const RELEASES: [u32; 8] = [8, 11, 17, 21, 25, 26, 27, crate::release::NEWEST_TESTED];
const AARCH64_RELEASES: [u32; 3] = [17, 21, 25];

/// Asserts that each layout resolves, with no gap, on every stored release and architecture.
macro_rules! resolves_everywhere {
    ($($layout:ty),+) => {
        for (name, db) in $crate::stored::all() {
            $(assert_eq!(<$layout as $crate::Layout>::resolve(&db).err(), None, "{name}");)+
            $(assert_eq!(<$layout as $crate::Layout>::gaps(&db), [], "{name}");)+
        }
    };
}
pub(crate) use resolves_everywhere;

/// Every stored table, with its name.
pub(crate) fn all() -> impl Iterator<Item = (String, TypeDb)> {
    let tables = RELEASES.map(|release| (release, "x86_64")).into_iter();
    let tables = tables.chain(AARCH64_RELEASES.map(|release| (release, "aarch64")));
    tables.map(|(release, arch)| (format!("JDK {release} on {arch}"), read(release, arch)))
}

/// The table of one release on x86-64.
pub(crate) fn db(release: u32) -> TypeDb {
    read(release, "x86_64")
}

/// The vmStructs with our supplements: what a stripped library still offers.
fn read(release: u32, arch: &str) -> TypeDb {
    let path = format!("{}/../fixtures/types/{release}-{arch}.tsv", env!("CARGO_MANIFEST_DIR"));
    let source = Source::VmStructs;
    let optional = |text: &str| (text != "-").then(|| text.to_owned());
    let mut db = TypeDb::default();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["type", name, superclass, size, traits] => {
                let (size, superclass, is_signed_integer) =
                    (size.parse().ok(), optional(superclass), traits == "integer");
                db.add_type(name, TypeInfo { size, superclass, is_signed_integer, ..TypeInfo::unknown(source) });
            }
            ["field", owner, name, type_name, place] => {
                let place = place.parse().map_or(Place::Static(0), Place::Offset);
                db.add_field(owner, FieldInfo { name: name.into(), type_name: optional(type_name), place, source });
            }
            ["constant", name, value] => db.add_constant(name.into(), value.parse().unwrap(), source),
            _ => panic!("unknown row: {line}"),
        }
    }
    db.release = Release::new(&db, if release == 8 { 25 } else { release });
    crate::supplement::apply(&mut db);
    db
}
