//! Resolved facts, and the macro that declares a set of them.

use std::ops::RangeBounds;

use crate::{FieldInfo, Place, Source, TypeDb};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this JVM does not describe {0}")]
pub struct Missing(pub &'static str);

/// A set of facts that is resolved together, and fails together.
pub trait Layout: Sized + Send + Sync + 'static {
    fn resolve(db: &TypeDb) -> Result<Self, Missing>;

    /// The optional facts that this release should have, and that the database lacks. Such a `None` means "unknown".
    fn gaps(_db: &TypeDb) -> Vec<Missing> {
        Vec::new()
    }
}

/// One fact, found under the first of its names that the database has.
pub trait Resolve: Sized {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self>;

    fn any_of(db: &TypeDb, names: &[&'static str]) -> Result<Self, Missing> {
        let found = names.iter().find_map(|name| Self::lookup(db, name));
        found.ok_or(Missing(names.first().copied().unwrap_or_default()))
    }
}

/// A fact that only some releases have.
pub trait Optional: Sized {
    fn any_of(db: &TypeDb, names: &[&'static str]) -> Self;

    /// The fact, if it is absent from one of the `releases` that are known to have it.
    fn gap(db: &TypeDb, names: &[&'static str], releases: impl RangeBounds<u32>) -> Option<Missing>;
}

impl<T: Resolve> Optional for Option<T> {
    fn any_of(db: &TypeDb, names: &[&'static str]) -> Self {
        T::any_of(db, names).ok()
    }

    fn gap(db: &TypeDb, names: &[&'static str], releases: impl RangeBounds<u32>) -> Option<Missing> {
        T::any_of(db, names).err().filter(|_| db.release.is_in(releases))
    }
}

/// A member of a structure. Its width and sign come from its C++ type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u64,
    /// 1, 2, 4 or 8 bytes. Of a larger embedded structure, this is the first word.
    pub width: u8,
    pub is_signed: bool,
    /// It points at the slot that holds an oop, and is not the oop itself.
    pub is_oop_handle: bool,
    pub source: Source,
}

impl Field {
    fn new(db: &TypeDb, info: &FieldInfo, offset: u64) -> Self {
        let spelling = info.type_name.as_deref().unwrap_or("void*");
        let words: Vec<_> = spelling.split(' ').filter(|word| !matches!(*word, "const" | "volatile")).collect();
        let name = words.join(" ");
        let (width, is_signed) = primitive(&name).unwrap_or_else(|| match db.type_info(&name) {
            Some(known) => {
                (known.size.filter(|size| matches!(size, 1 | 2 | 4)).unwrap_or(8) as u8, known.is_signed_integer)
            }
            None => (8, false),
        });
        Self { offset, width, is_signed, is_oop_handle: name == "OopHandle" || name == "jobject", source: info.source }
    }

    /// The member `inner` of the structure that this field embeds.
    pub fn then(self, inner: Field) -> Field {
        Field { offset: self.offset.wrapping_add(inner.offset), ..inner }
    }

    /// This field's value in a copy of the structure, sign-extended if it is signed.
    pub fn read(self, structure: &[u8]) -> Option<u64> {
        let start = usize::try_from(self.offset).ok()?;
        let bytes = structure.get(start..)?;
        Some(self.extend(match self.width {
            1 => u64::from(*bytes.first()?),
            2 => u64::from(u16::from_le_bytes(*bytes.first_chunk()?)),
            4 => u64::from(u32::from_le_bytes(*bytes.first_chunk()?)),
            _ => u64::from_le_bytes(*bytes.first_chunk()?),
        }))
    }

    /// Widens the field's own bits to 64.
    pub fn extend(self, bits: u64) -> u64 {
        let spare = 64 - 8 * u32::from(self.width);
        if self.is_signed { ((bits << spare) as i64 >> spare) as u64 } else { bits }
    }
}

/// The width and sign of types that the tables leave out, or do not mark as integers.
fn primitive(name: &str) -> Option<(u8, bool)> {
    Some(match name {
        _ if name.ends_with('*') => (8, false),
        "bool" | "jboolean" | "u1" | "uint8_t" | "u_char" | "unsigned char" => (1, false),
        "char" | "signed char" | "jbyte" | "int8_t" => (1, true),
        "u2" | "jchar" | "jushort" | "uint16_t" | "unsigned short" => (2, false),
        "short" | "jshort" | "int16_t" => (2, true),
        "u4" | "uint" | "juint" | "uint32_t" | "unsigned" | "unsigned int" | "float" | "jfloat" => (4, false),
        "int" | "jint" | "int32_t" | "pid_t" => (4, true),
        "long" | "jlong" | "int64_t" | "intx" | "intptr_t" => (8, true),
        _ => return None,
    })
}

impl Resolve for Field {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        let info = db.locate(name)?;
        let Place::Offset(offset) = info.place else { return None };
        Some(Self::new(db, &info, offset))
    }
}

/// A static member: a field at offset 0 from its own address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Static {
    pub address: u64,
    pub field: Field,
}

impl Resolve for Static {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        let info = db.locate(name)?;
        let Place::Static(address) = info.place else { return None };
        Some(Self { address, field: Field::new(db, &info, 0) })
    }
}

/// The size of a type in bytes. Never 0, so it is safe as a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl Resolve for Size {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        const LARGEST_TYPE: u64 = 1 << 20;
        db.type_info(name)?.size.filter(|size| (1..=LARGEST_TYPE).contains(size)).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Const(pub i64);

impl Resolve for Const {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        db.constant(name).map(Self)
    }
}

/// Declares a structure of facts and its resolver.
///
/// A member is a [`Field`], [`Static`], [`Size`] or [`Const`] with its names, newest first. An `Option` of one adds the
/// releases that are known to have it, as `in (11..)`: in those its absence is a [gap](Layout::gaps).
/// A member without names is another [`Layout`], such as an enum that is chosen by what the database holds.
#[macro_export]
macro_rules! layout {
    ($($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $member:ident : $kind:ty $(= $($path:literal)|+ $(in ($releases:expr))?)?),* $(,)?
    })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $name { $($(#[$doc])* pub $member: $kind,)* }

        impl $crate::Layout for $name {
            fn resolve(db: &$crate::TypeDb) -> Result<Self, $crate::Missing> {
                Ok(Self { $($member: $crate::layout!(@member db, $kind $(, [$($path),+] $(, $releases)?)?),)* })
            }

            #[allow(unused_variables, reason = "most layouts have no optional member")]
            fn gaps(db: &$crate::TypeDb) -> Vec<$crate::Missing> {
                [$($crate::layout!(@gaps db, $kind $(, [$($path),+] $(, $releases)?)?),)*].concat()
            }
        }
    )*};
    (@member $db:ident, $kind:ty) => { <$kind as $crate::Layout>::resolve($db)? };
    (@member $db:ident, $kind:ty, $names:expr) => { <$kind as $crate::Resolve>::any_of($db, &$names)? };
    (@member $db:ident, $kind:ty, $names:expr, $releases:expr) => { <$kind as $crate::Optional>::any_of($db, &$names) };
    (@gaps $db:ident, $kind:ty) => { <$kind as $crate::Layout>::gaps($db) };
    (@gaps $db:ident, $kind:ty, $names:expr) => { Vec::<$crate::Missing>::new() };
    (@gaps $db:ident, $kind:ty, $names:expr, $releases:expr) => {
        Vec::from_iter(<$kind as $crate::Optional>::gap($db, &$names, $releases))
    };
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn field(offset: u64, width: u8, is_signed: bool) -> Field {
        Field { offset, width, is_signed, is_oop_handle: false, source: Source::VmStructs }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_field_reads_back_with_its_sign(value: i16, before in 0..8usize) {
            let bytes = [vec![0xAA; before], value.to_le_bytes().to_vec()].concat();
            prop_assert_eq!(field(before as u64, 2, true).read(&bytes), Some(i64::from(value) as u64));
            prop_assert_eq!(field(before as u64, 2, false).read(&bytes), Some(u64::from(value as u16)));
            prop_assert_eq!(field(before as u64, 4, false).read(&bytes), None);
        }
    }
}
