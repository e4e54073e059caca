//! Reads the tables in which HotSpot describes itself: vmStructs, and the JVMCI tables of the same shape.
//!
//! Each table is an array that ends at a null name. Exported variables give its address, its stride and the offset of
//! each member of an entry.

use crate::{FieldInfo, Place, Release, Resolve, Source, Static, TypeDb, TypeInfo};

/// The largest real table has about 1,000 entries.
const MAX_ENTRIES: u64 = 20_000;

/// The loaded libjvm.so, as far as the tables need it.
pub trait Image {
    /// The address of an exported symbol.
    fn export(&self, name: &str) -> Option<u64>;
    /// The address of a symbol that only `.symtab` has.
    fn local_symbol(&self, name: &str) -> Option<u64>;
    fn word(&self, address: u64) -> Option<u64>;
    fn c_string(&self, address: u64) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("it does not export {0}")]
    NoSymbol(String),
    #[error("its type tables are not filled in yet")]
    NotInitialised,
    #[error("its type tables cannot be read at {0:#x}")]
    Unreadable(u64),
    #[error("its type tables have no end")]
    Endless,
}

type Result<T> = std::result::Result<T, TableError>;

/// Builds the database of a loaded VM from its tables and our supplements.
pub fn load(image: &dyn Image) -> Result<TypeDb> {
    let mut db = TypeDb::default();
    Tables { image, source: Source::VmStructs }.read_into(&mut db)?;
    // These only add to the first, and a stripped library or JDK 8 has none.
    let added = Tables { image, source: Source::Jvmci }.read_into(&mut db);
    if let Err(damage @ (TableError::Unreadable(_) | TableError::Endless)) = added {
        db.damage = Some(damage.to_string());
    }

    let major = Static::lookup(&db, "Abstract_VM_Version::_vm_major_version").and_then(|at| image.word(at.address));
    let major = major.map(|word| word as u32).filter(|major| *major != 0).ok_or(TableError::NotInitialised)?;
    db.release = Release::new(&db, major);
    crate::supplement::apply(&mut db);
    Ok(db)
}

struct Tables<'a> {
    image: &'a dyn Image,
    source: Source,
}

impl Tables<'_> {
    fn read_into(&self, db: &mut TypeDb) -> Result<()> {
        let source = self.source;
        let members = ["TypeName", "SuperclassName", "Size", "IsIntegerType", "IsUnsigned"];
        self.each_entry("Type", members, |name, [_, superclass, size, is_integer, is_unsigned]| {
            let info = TypeInfo {
                size: Some(self.word(size)?),
                superclass: self.text(superclass)?,
                is_signed_integer: self.int(is_integer)? != 0 && self.int(is_unsigned)? == 0,
                ..TypeInfo::unknown(source)
            };
            db.add_type(&name, info);
            Ok(())
        })?;

        let members = ["TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"];
        self.each_entry("Struct", members, |owner, [_, name, type_name, is_static, offset, address]| {
            let place = match self.int(is_static)? {
                0 => Place::Offset(self.word(offset)?),
                _ => Place::Static(self.word(address)?),
            };
            let name = self.text(name)?.unwrap_or_default();
            db.add_field(&owner, FieldInfo { name, type_name: self.text(type_name)?, place, source });
            Ok(())
        })?;

        self.each_entry("IntConstant", ["Name", "Value"], |name, [_, value]| {
            db.add_constant(name, self.int(value)?.into(), source);
            Ok(())
        })?;
        self.each_entry("LongConstant", ["Name", "Value"], |name, [_, value]| {
            db.add_constant(name, self.word(value)? as i64, source);
            Ok(())
        })
    }

    /// Calls `visit` with each entry's name and the addresses of its `members`, of which the name is the first.
    fn each_entry<const N: usize>(
        &self,
        table: &str,
        members: [&str; N],
        mut visit: impl FnMut(String, [u64; N]) -> Result<()>,
    ) -> Result<()> {
        let start = self.table_address(table)?;
        let stride = self.variable(&format!("gHotSpotVM{table}EntryArrayStride"))?;
        if start == 0 || stride == 0 {
            return Err(TableError::NotInitialised);
        }
        let mut offsets = [0; N];
        for (offset, member) in offsets.iter_mut().zip(members) {
            *offset = self.variable(&format!("gHotSpotVM{table}Entry{member}Offset"))?;
        }
        for index in 0..MAX_ENTRIES {
            let entry = offsets.map(|offset| start.wrapping_add(index.wrapping_mul(stride)).wrapping_add(offset));
            match self.text(entry.first().copied().unwrap_or(start))? {
                Some(name) => visit(name, entry)?,
                None => return Ok(()),
            }
        }
        Err(TableError::Endless)
    }

    fn table_address(&self, table: &str) -> Result<u64> {
        if self.source == Source::VmStructs {
            return self.variable(&format!("gHotSpotVM{table}s"));
        }
        let array = format!("localHotSpotVM{table}s");
        let symbol = format!("_ZN14JVMCIVMStructs{}{array}E", array.len());
        self.image.local_symbol(&symbol).ok_or(TableError::NoSymbol(symbol))
    }

    fn variable(&self, name: &str) -> Result<u64> {
        self.word(self.image.export(name).ok_or_else(|| TableError::NoSymbol(name.to_owned()))?)
    }

    fn word(&self, address: u64) -> Result<u64> {
        self.image.word(address).ok_or(TableError::Unreadable(address))
    }

    fn int(&self, address: u64) -> Result<i32> {
        Ok(self.word(address)? as i32)
    }

    fn text(&self, slot: u64) -> Result<Option<String>> {
        match self.word(slot)? {
            0 => Ok(None),
            address => self.image.c_string(address).map(Some).ok_or(TableError::Unreadable(address)),
        }
    }
}
