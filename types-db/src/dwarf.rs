//! Adds what libjvm.so's debug information knows to the database.
//!
//! A whole HotSpot has hundreds of megabytes of it, so units are fed in one at a time and need never all be in memory.

use gimli::{AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitOffset, constants};
use rustc_hash::FxHashSet;

use crate::{FieldInfo, Place, Source, TypeDb, TypeInfo};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = DebuggingInformationEntry<Slice<'a>>;

/// Bounds the pointers, qualifiers and typedefs that are followed to name one type.
const MAX_TYPE_DEPTH: usize = 8;

/// Merges compilation units into a copy of a database. The first definition of a name wins.
pub struct Merger<'a> {
    db: TypeDb,
    defined: FxHashSet<Vec<u8>>,
    abbreviations: &'a [u8],
    strings: &'a [u8],
}

impl<'a> Merger<'a> {
    /// Takes the contents of `.debug_abbrev` and `.debug_str`.
    pub fn new(db: &TypeDb, abbreviations: &'a [u8], strings: &'a [u8]) -> Self {
        Self { db: db.clone(), defined: FxHashSet::default(), abbreviations, strings }
    }

    /// Adds the top-level classes of one unit of `.debug_info`, given from its length field on.
    pub fn add_unit(&mut self, bytes: &[u8]) -> gimli::Result<()> {
        let Some(header) = gimli::DebugInfo::new(bytes, LittleEndian).units().next()? else { return Ok(()) };
        let abbreviations = header.abbreviations(&gimli::DebugAbbrev::new(self.abbreviations, LittleEndian))?;
        let unit = Unit { header, abbreviations, strings: gimli::DebugStr::new(self.strings, LittleEndian) };

        let mut tree = unit.header.entries_tree(&unit.abbreviations, None)?;
        let mut declarations = tree.root()?.children();
        while let Some(node) = declarations.next()? {
            let entry = node.entry();
            let is_class = matches!(entry.tag(), constants::DW_TAG_class_type | constants::DW_TAG_structure_type);
            let (true, Some(size), Some(name)) =
                (is_class, number(entry, constants::DW_AT_byte_size), unit.name(entry))
            else {
                continue;
            };
            if self.defined.contains(name) {
                continue;
            }
            self.defined.insert(name.to_vec());
            let mut info = TypeInfo { size: Some(size), ..TypeInfo::unknown(Source::Dwarf) };
            let mut members = node.children();
            while let Some(member) = members.next()? {
                unit.add_member(&mut info, member.entry());
            }
            self.db.add_type(&String::from_utf8_lossy(name), info);
        }
        Ok(())
    }

    pub fn finish(self) -> TypeDb {
        self.db
    }
}

struct Unit<'a> {
    header: gimli::UnitHeader<Slice<'a>>,
    abbreviations: gimli::Abbreviations,
    strings: gimli::DebugStr<Slice<'a>>,
}

impl<'a> Unit<'a> {
    fn add_member(&self, owner: &mut TypeInfo, member: &Entry<'a>) {
        let Some(offset) = number(member, constants::DW_AT_data_member_location) else { return };
        let type_name = self.type_name(member, MAX_TYPE_DEPTH);
        match (member.tag(), self.name(member)) {
            (constants::DW_TAG_inheritance, _) if offset == 0 && owner.superclass.is_none() => {
                owner.superclass = type_name;
            }
            (constants::DW_TAG_member, Some(name)) => owner.fields.push(FieldInfo {
                name: String::from_utf8_lossy(name).into_owned(),
                type_name,
                place: Place::Offset(offset),
                source: Source::Dwarf,
            }),
            _ => {}
        }
    }

    fn name(&self, entry: &Entry<'a>) -> Option<&'a [u8]> {
        Some(entry.attr_value(constants::DW_AT_name)?.string_value(&self.strings)?.slice())
    }

    /// Spells the type of `entry`. Integers and enums are spelled by their width, which is what a reader needs.
    fn type_name(&self, entry: &Entry<'a>, depth: usize) -> Option<String> {
        let Some(AttributeValue::UnitRef(offset)) = entry.attr_value(constants::DW_AT_type) else { return None };
        let target = self.entry(offset)?;
        let inner = || self.type_name(&target, depth.checked_sub(1)?);
        let own_name = || self.name(&target).map(|name| String::from_utf8_lossy(name).into_owned());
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
