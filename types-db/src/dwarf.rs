//! Adds what libjvm.so's debug information knows to the database.
//!
//! A whole HotSpot has hundreds of megabytes of it, so units are fed in one at a time and need never all be in memory.

use gimli::{AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitOffset, constants};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{FieldInfo, Place, Source, TypeDb, TypeInfo};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = DebuggingInformationEntry<Slice<'a>>;
type Node<'unit, 'tree, 'a> = gimli::EntriesTreeNode<'unit, 'tree, Slice<'a>>;

/// Bounds the pointers, qualifiers and typedefs that are followed to name one type, and the nesting of classes.
const MAX_DEPTH: usize = 8;
/// The only namespace whose classes are read. They go by their bare names, as they did before it was made.
const NAMESPACE: &[u8] = b"metaspace";

/// Merges compilation units into a copy of a database. The first definition of a name wins.
pub struct Merger<'a> {
    db: TypeDb,
    defined: FxHashSet<String>,
    /// A unit leaves out the enums and nested classes that it does not use, so a class that owns an inferred
    /// constant or type is read in every unit.
    always_read: FxHashSet<&'a str>,
    abbreviations: &'a [u8],
    strings: &'a [u8],
    address_of: &'a dyn Fn(&str) -> Option<u64>,
}

impl<'a> Merger<'a> {
    /// Takes the contents of `.debug_abbrev` and `.debug_str`. `address_of` finds a variable by its mangled name.
    pub fn new(
        db: &'a TypeDb,
        abbreviations: &'a [u8],
        strings: &'a [u8],
        address_of: &'a dyn Fn(&str) -> Option<u64>,
    ) -> Self {
        let constants = db.constants().filter(|(_, it)| it.source == Source::Inferred).map(|(name, _)| name);
        let types = db.types().filter(|(_, it)| it.source == Source::Inferred).map(|(name, _)| name);
        let always_read = constants.chain(types).filter_map(|name| Some(name.split_once("::")?.0)).collect();
        Self { db: db.clone(), defined: FxHashSet::default(), always_read, abbreviations, strings, address_of }
    }

    /// Adds the classes of one unit of `.debug_info`, given from its length field on.
    pub fn add_unit(&mut self, bytes: &[u8]) -> gimli::Result<()> {
        let Some(header) = gimli::DebugInfo::new(bytes, LittleEndian).units().next()? else { return Ok(()) };
        let abbreviations = header.abbreviations(&gimli::DebugAbbrev::new(self.abbreviations, LittleEndian))?;
        let unit = Unit { header, abbreviations, strings: gimli::DebugStr::new(self.strings, LittleEndian) };
        let mut tree = unit.header.entries_tree(&unit.abbreviations, None)?;
        self.add_scope(&unit, tree.root()?, true)
    }

    pub fn finish(self) -> TypeDb {
        self.db
    }

    fn add_scope<'u>(&mut self, unit: &Unit<'u>, scope: Node<'_, '_, 'u>, is_top: bool) -> gimli::Result<()> {
        // A nested class that is defined outside its owner points back at its declaration, inside one of these.
        let mut classes: Vec<(UnitOffset, &str)> = Vec::new();
        let mut declarations = scope.children();
        while let Some(node) = declarations.next()? {
            let entry = node.entry();
            if entry.tag() == constants::DW_TAG_namespace && is_top {
                if unit.name(entry).map(str::as_bytes) == Some(NAMESPACE) {
                    self.add_scope(unit, node, false)?;
                }
                continue;
            }
            if !is_class(entry) {
                continue;
            }
            let nested_name = || {
                let declaration = reference(entry, constants::DW_AT_specification)?;
                let (_, owner) = classes.get(classes.partition_point(|(at, _)| *at < declaration).checked_sub(1)?)?;
                Some(format!("{owner}::{}", unit.name(&unit.entry(declaration)?)?))
            };
            let nested_name = nested_name();
            let Some(name) = nested_name.as_deref().or_else(|| unit.name(entry)) else { continue };
            classes.extend(unit.name(entry).map(|own| (entry.offset(), own)));
            if !self.defined.contains(name) || self.always_read.contains(name) {
                self.add_class(unit, node, name, MAX_DEPTH)?;
            }
        }
        Ok(())
    }

    fn add_class<'u>(
        &mut self,
        unit: &Unit<'u>,
        class: Node<'_, '_, 'u>,
        name: &str,
        depth: usize,
    ) -> gimli::Result<()> {
        let (Some(size), Some(depth)) = (number(class.entry(), constants::DW_AT_byte_size), depth.checked_sub(1))
        else {
            return Ok(());
        };
        self.defined.insert(name.to_owned());
        let mut info = TypeInfo { size: Some(size), ..TypeInfo::unknown(Source::Dwarf) };
        let (mut nested, mut members) = (FxHashMap::default(), class.children());
        while let Some(node) = members.next()? {
            let entry = node.entry();
            if is_class(entry) {
                let own = unit.name(entry).map_or_else(|| format!("(unnamed {})", nested.len()), str::to_owned);
                let qualified = format!("{name}::{own}");
                let offset = entry.offset();
                self.add_class(unit, node, &qualified, depth)?;
                nested.insert(offset, qualified);
            } else if entry.tag() == constants::DW_TAG_enumeration_type {
                self.add_enumerators(unit, node, name)?;
            } else {
                self.add_member(unit, entry, name, &nested, &mut info);
            }
        }
        self.db.add_type(name, info);
        Ok(())
    }

    fn add_enumerators<'u>(&mut self, unit: &Unit<'u>, kind: Node<'_, '_, 'u>, owner: &str) -> gimli::Result<()> {
        let is_scoped = kind.entry().attr_value(constants::DW_AT_enum_class).is_some();
        let scope =
            unit.name(kind.entry()).filter(|_| is_scoped).map_or(owner.to_owned(), |it| format!("{owner}::{it}"));
        let mut enumerators = kind.children();
        while let Some(node) = enumerators.next()? {
            self.add_constant(unit, node.entry(), &scope);
        }
        Ok(())
    }

    fn add_constant<'u>(&mut self, unit: &Unit<'u>, entry: &Entry<'u>, owner: &str) {
        let value = match entry.attr_value(constants::DW_AT_const_value) {
            Some(AttributeValue::Sdata(value)) => Some(value),
            value => value.and_then(|value| value.udata_value()).map(|value| value as i64),
        };
        if let Some((name, value)) = unit.name(entry).zip(value) {
            self.db.add_constant(format!("{owner}::{name}"), value, Source::Dwarf);
        }
    }

    fn add_member<'u>(
        &mut self,
        unit: &Unit<'u>,
        member: &Entry<'u>,
        owner: &str,
        nested: &FxHashMap<UnitOffset, String>,
        info: &mut TypeInfo,
    ) {
        let offset = number(member, constants::DW_AT_data_member_location);
        let type_name = || unit.type_name(member, nested, MAX_DEPTH);
        if member.tag() == constants::DW_TAG_inheritance && offset == Some(0) && info.superclass.is_none() {
            info.superclass = type_name();
        }
        let is_variable = matches!(member.tag(), constants::DW_TAG_member | constants::DW_TAG_variable);
        let Some(name) = unit.name(member).filter(|_| is_variable) else { return };
        let is_static = member.attr_value(constants::DW_AT_declaration).is_some();
        let is_bit_field = member.attr_value(constants::DW_AT_bit_size).is_some();
        let place = if is_static {
            self.add_constant(unit, member, owner);
            (self.address_of)(&mangled(owner, name)).map(Place::Static)
        } else {
            // The members of a union have no location.
            offset.or((!is_bit_field).then_some(0)).map(Place::Offset)
        };
        let field = |place| FieldInfo { name: name.to_owned(), type_name: type_name(), place, source: Source::Dwarf };
        info.fields.extend(place.map(field));
    }
}

/// The symbol of a static member of a class that is no template.
fn mangled(owner: &str, member: &str) -> String {
    let parts: String = owner.split("::").chain([member]).map(|part| format!("{}{part}", part.len())).collect();
    format!("_ZN{parts}E")
}

struct Unit<'a> {
    header: gimli::UnitHeader<Slice<'a>>,
    abbreviations: gimli::Abbreviations,
    strings: gimli::DebugStr<Slice<'a>>,
}

impl<'a> Unit<'a> {
    fn name(&self, entry: &Entry<'a>) -> Option<&'a str> {
        str::from_utf8(entry.attr_value(constants::DW_AT_name)?.string_value(&self.strings)?.slice()).ok()
    }

    /// Spells the type of `entry`. Integers and enums are spelled by their width, which is what a reader needs.
    fn type_name(&self, entry: &Entry<'a>, nested: &FxHashMap<UnitOffset, String>, depth: usize) -> Option<String> {
        let offset = reference(entry, constants::DW_AT_type)?;
        if let Some(name) = nested.get(&offset) {
            return Some(name.clone());
        }
        let target = self.entry(offset)?;
        let inner = || self.type_name(&target, nested, depth.checked_sub(1)?);
        let own_name = || self.name(&target).map(str::to_owned);
        match target.tag() {
            constants::DW_TAG_pointer_type | constants::DW_TAG_reference_type => {
                Some(format!("{}*", inner().as_deref().unwrap_or("void")))
            }
            constants::DW_TAG_array_type => Some(format!("{}[]", inner()?)),
            constants::DW_TAG_const_type | constants::DW_TAG_volatile_type => inner(),
            constants::DW_TAG_typedef => own_name().filter(|name| name == "oop").or_else(inner),
            constants::DW_TAG_base_type | constants::DW_TAG_enumeration_type => integer_name(&target).or_else(own_name),
            _ => own_name(),
        }
    }

    fn entry(&self, offset: UnitOffset) -> Option<Entry<'a>> {
        self.header.entry(&self.abbreviations, offset).ok()
    }
}

fn is_class(entry: &Entry<'_>) -> bool {
    matches!(
        entry.tag(),
        constants::DW_TAG_class_type | constants::DW_TAG_structure_type | constants::DW_TAG_union_type
    )
}

fn reference(entry: &Entry<'_>, attribute: constants::DwAt) -> Option<UnitOffset> {
    if let AttributeValue::UnitRef(offset) = entry.attr_value(attribute)? { Some(offset) } else { None }
}

fn number(entry: &Entry<'_>, attribute: constants::DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value()
}

fn integer_name(entry: &Entry<'_>) -> Option<String> {
    let bits = number(entry, constants::DW_AT_byte_size)?.checked_mul(8)?;
    match entry.attr_value(constants::DW_AT_encoding) {
        Some(AttributeValue::Encoding(constants::DW_ATE_signed)) => Some(format!("int{bits}_t")),
        Some(AttributeValue::Encoding(constants::DW_ATE_unsigned)) | None => Some(format!("uint{bits}_t")),
        _ => None,
    }
}
