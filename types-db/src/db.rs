//! The database: types, their fields and constants, each with its source.

use rustc_hash::FxHashMap;

use crate::Release;

/// No C++ class in HotSpot has this many ancestors; a longer chain is a cycle.
const MAX_INHERITANCE_DEPTH: usize = 32;

/// Where a fact came from, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    VmStructs,
    Jvmci,
    Dwarf,
    /// Placed beside an exported neighbour. Whoever uses it checks it against the target.
    Inferred,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::VmStructs => "vmStructs",
            Self::Jvmci => "jvmci",
            Self::Dwarf => "dwarf",
            Self::Inferred => "inferred",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Offset(u64),
    /// The run-time address of a static member.
    Static(u64),
}

#[derive(Clone, Debug)]
pub struct FieldInfo {
    pub name: String,
    /// The C++ type; the VM leaves some out.
    pub type_name: Option<String>,
    pub place: Place,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub struct TypeInfo {
    pub size: Option<u64>,
    pub superclass: Option<String>,
    pub is_signed_integer: bool,
    pub fields: Vec<FieldInfo>,
    pub source: Source,
}

impl TypeInfo {
    pub(crate) fn unknown(source: Source) -> Self {
        Self { size: None, superclass: None, is_signed_integer: false, fields: Vec::new(), source }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub value: i64,
    pub source: Source,
}

#[derive(Clone, Debug, Default)]
pub struct TypeDb {
    types: FxHashMap<String, TypeInfo>,
    constants: FxHashMap<String, Constant>,
    pub(crate) release: Release,
    pub(crate) damage: Option<String>,
}

impl TypeDb {
    /// Why JVMCI's tables, which only add to the others, were read in part.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    pub fn release(&self) -> Release {
        self.release
    }

    pub fn types(&self) -> impl Iterator<Item = (&str, &TypeInfo)> {
        self.types.iter().map(|(name, info)| (name.as_str(), info))
    }

    pub fn constants(&self) -> impl Iterator<Item = (&str, Constant)> {
        self.constants.iter().map(|(name, constant)| (name.as_str(), *constant))
    }

    pub fn type_info(&self, name: &str) -> Option<&TypeInfo> {
        self.types.get(name)
    }

    pub fn constant(&self, name: &str) -> Option<i64> {
        self.constants.get(name).map(|constant| constant.value)
    }

    /// A type and its ancestors, nearest first.
    pub fn lineage<'a>(&'a self, name: &str) -> impl Iterator<Item = (&'a str, &'a TypeInfo)> + use<'a> {
        let find = |name: &str| self.types.get_key_value(name).map(|(name, info)| (name.as_str(), info));
        std::iter::successors(find(name), move |(_, info)| find(info.superclass.as_deref()?))
            .take(MAX_INHERITANCE_DEPTH)
    }

    /// Finds `Type::_field`, in the type or its ancestors: fields move between them from release to release.
    pub fn field(&self, path: &str) -> Option<&FieldInfo> {
        // Both halves can hold `::`, as in `HeapBlock::Header::_used` and `vmClasses::_klasses[vmClassID::…]`.
        path.match_indices("::").find_map(|(at, _)| {
            let (owner, name) = (path.get(..at)?, path.get(at + 2..)?);
            let named = self.lineage(owner).flat_map(|(_, info)| &info.fields).filter(|field| field.name == name);
            named.min_by_key(|field| field.source)
        })
    }

    /// As [`field`](Self::field). Debug information has no paths such as `Type::_outer._inner[0]`, so for it they are
    /// followed from member to member.
    pub(crate) fn locate(&self, path: &str) -> Option<FieldInfo> {
        let whole = self.field(path);
        if whole.is_some_and(|field| field.source <= Source::Dwarf) {
            return whole.cloned();
        }
        self.follow(path).filter(|field| field.source == Source::Dwarf).or_else(|| whole.cloned())
    }

    fn follow(&self, path: &str) -> Option<FieldInfo> {
        let step = |path: &str| {
            let Some(array) = path.strip_suffix("[0]") else { return self.field(path).cloned() };
            let array = self.field(array)?;
            let element = array.type_name.as_deref().and_then(|name| name.strip_suffix("[]")).map(str::to_owned);
            Some(FieldInfo { type_name: element, ..array.clone() })
        };
        let mut parts = path.split('.');
        let outermost = step(parts.next()?)?;
        parts.try_fold(outermost, |outer, member| {
            let inner = step(&format!("{}::{member}", outer.type_name?))?;
            let Place::Offset(distance) = inner.place else { return None };
            let place = match outer.place {
                Place::Offset(offset) => Place::Offset(offset.wrapping_add(distance)),
                Place::Static(address) => Place::Static(address.wrapping_add(distance)),
            };
            Some(FieldInfo { place, source: outer.source.max(inner.source), ..inner })
        })
    }

    pub fn has_field(&self, path: &str) -> bool {
        self.field(path).is_some()
    }

    /// Adds what is not yet known of a type, and its fields.
    pub(crate) fn add_type(&mut self, name: &str, new: TypeInfo) {
        let known = self.entry(name, new.source);
        if known.size.is_none() || new.size.is_some() && new.source < known.source {
            known.source = known.source.min(new.source);
            known.size = new.size;
            known.is_signed_integer = new.is_signed_integer;
        }
        known.superclass = known.superclass.take().or(new.superclass);
        for field in new.fields {
            self.add_field(name, field);
        }
    }

    /// Adds a field, unless a source at least as sure has named it.
    pub(crate) fn add_field(&mut self, owner: &str, new: FieldInfo) {
        let fields = &mut self.entry(owner, new.source).fields;
        match fields.iter_mut().find(|field| field.name == new.name) {
            Some(known) if new.source < known.source => *known = new,
            Some(_) => {}
            None => fields.push(new),
        }
    }

    pub(crate) fn add_constant(&mut self, name: String, value: i64, source: Source) {
        let known = self.constants.entry(name).or_insert(Constant { value, source });
        if source < known.source {
            *known = Constant { value, source };
        }
    }

    fn entry(&mut self, name: &str, source: Source) -> &mut TypeInfo {
        self.types.entry(name.to_owned()).or_insert_with(|| TypeInfo::unknown(source))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(offset: u64, source: Source) -> FieldInfo {
        FieldInfo { name: "_x".into(), type_name: None, place: Place::Offset(offset), source }
    }

    fn derived_from(superclass: &str) -> TypeInfo {
        TypeInfo { superclass: Some(superclass.into()), ..TypeInfo::unknown(Source::VmStructs) }
    }

    #[test]
    fn the_surest_source_wins_in_any_order() {
        let mut db = TypeDb::default();
        db.add_type("Derived", derived_from("Base"));
        db.add_field("Derived", field(8, Source::Inferred));
        db.add_field("Base", field(16, Source::Dwarf));
        db.add_field("Base", field(24, Source::Inferred));
        assert_eq!(db.field("Derived::_x").unwrap().place, Place::Offset(16));
    }

    #[test]
    fn a_path_is_followed_through_debug_information() {
        let member = |name: &str, type_name: &str, offset, source| FieldInfo {
            name: name.into(),
            type_name: Some(type_name.into()),
            ..field(offset, source)
        };
        let mut db = TypeDb::default();
        db.add_field("Outer", member("_inner._cells[0]", "u1", 99, Source::Inferred));
        assert_eq!(db.locate("Outer::_inner._cells[0]").unwrap().place, Place::Offset(99));
        db.add_field("Outer", member("_inner", "Outer::Inner", 16, Source::Dwarf));
        db.add_field("Outer::Inner", member("_cells", "uint8_t[]", 4, Source::Dwarf));
        let found = db.locate("Outer::_inner._cells[0]").unwrap();
        assert_eq!((found.place, found.type_name.as_deref()), (Place::Offset(20), Some("uint8_t")));
    }

    #[test]
    fn a_cycle_of_superclasses_ends() {
        let mut db = TypeDb::default();
        db.add_type("A", derived_from("B"));
        db.add_type("B", derived_from("A"));
        assert!(!db.has_field("A::_x"));
    }
}
