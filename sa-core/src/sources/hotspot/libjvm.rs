//! The VM's library: its exports in memory, and what only its file or its debug information has.

use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use types_db::TypeDb;
use types_db::dwarf::Merger;
use types_db::vmstructs::Image;

use crate::base::budget::lock;
use crate::process::native::exports::Exports;
use crate::process::native::module_file::ModuleFile;
use crate::process::native::symbols::demangle;
use crate::process::reader::Reader;
use crate::process::{Dump, Memory, Module, Target};
use crate::{Addr, Budget, Error, Result};

/// The largest compilation unit of HotSpot has about 20 MB of debug information.
const LARGEST_UNIT: u32 = 512 << 20;

pub struct Libjvm {
    pub module: Module,
    pub exports: Exports,
    pub file: ModuleFile,
    /// A search reads the whole table of symbols.
    found: Mutex<FxHashMap<String, (Addr, u64)>>,
}

impl Libjvm {
    pub fn new(module: Module, exports: Exports) -> Self {
        Self { file: ModuleFile::new(module.clone()), module, exports, found: Mutex::default() }
    }

    /// The address and size of a symbol that only `.symtab` has, by its mangled name.
    pub fn local_symbol(&self, target: &Target, name: &str) -> Result<(Addr, u64)> {
        if let Some(known) = lock(&self.found).get(name) {
            return Ok(*known);
        }
        let unavailable =
            |why: &dyn std::fmt::Display| Error::Unsupported(format!("{} cannot be found: {why}", demangle(name)));
        let file = self.file.with_section(target, ".symtab").map_err(|error| unavailable(&error))?;
        let file = file.ok_or_else(|| unavailable(&"libjvm.so is stripped; install the JDK's debug symbols"))?;
        let symbol = file.symbols(".symtab").find(|symbol| symbol.is_named(name));
        let symbol = symbol.ok_or_else(|| unavailable(&"this libjvm.so has no such symbol"))?;
        Ok(*lock(&self.found).entry(name.to_owned()).or_insert((self.exports.bias.plus(symbol.value), symbol.size)))
    }

    /// `db` with the library's DWARF merged in, if it has any. This takes seconds.
    pub fn with_debug_info(&self, target: &Target, db: &TypeDb, budget: &Budget) -> Result<Option<TypeDb>> {
        let Ok(Some(file)) = self.file.with_section(target, ".debug_info") else { return Ok(None) };
        let (Some((mut stream, size)), Some(abbreviations)) =
            (file.section_stream(".debug_info"), file.section(".debug_abbrev"))
        else {
            return Ok(None);
        };
        let strings = file.section(".debug_str").unwrap_or_default();
        let with_symbols = self.file.with_section(target, ".symtab").ok().flatten();
        let symbols = with_symbols.into_iter().flat_map(|file| file.symbols(".symtab"));
        let symbols: FxHashMap<_, _> = symbols.map(|symbol| (symbol.name(), symbol.value)).collect();
        let address_of = |name: &str| Some(self.exports.bias.plus(*symbols.get(name.as_bytes())?).0);
        let mut merger = Merger::new(db, &abbreviations, &strings, &address_of);
        let (mut unit, mut length) = (Vec::new(), [0; 4]);
        budget.begin("Reading debug information", size);
        while stream.read_exact(&mut length).is_ok() && u32::from_le_bytes(length) <= LARGEST_UNIT {
            unit.clear();
            let body = stream.by_ref().take(u32::from_le_bytes(length).into());
            if length.chain(body).read_to_end(&mut unit).is_err() {
                break;
            }
            // A damaged unit costs only the types that it defines.
            let _ = merger.add_unit(&unit);
            budget.advance(unit.len() as u64)?;
        }
        Ok(Some(merger.finish()))
    }
}

/// The library as the type tables' reader sees it.
pub struct Loaded<'a> {
    pub libjvm: &'a Libjvm,
    pub target: &'a Target,
    pub reader: Reader<'a>,
}

impl Image for Loaded<'_> {
    fn export(&self, name: &str) -> Option<u64> {
        Some(self.libjvm.exports.find(&self.reader, name).ok()??.0)
    }

    fn local_symbol(&self, name: &str) -> Option<u64> {
        Some(self.libjvm.local_symbol(self.target, name).ok()?.0.0)
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.reader.u64(Addr(address)).ok()
    }

    fn c_string(&self, address: u64) -> Option<String> {
        self.reader.c_name(Addr(address)).ok()
    }
}

/// The JDK's version as a dump spells it, for when the tables cannot be read without the library.
pub fn version_in(dump: &Dump, library: &Path) -> Option<String> {
    const SEARCHED_PER_MAPPING: u64 = 16 << 20;
    const IN_THE_LIBRARY: &str = r"(?-u)\(([0-9][^()\x00 ]*)\), built on";
    const IN_THE_DATA: &str = r"(?-u)\b(1\.8\.0_\d+(?:-b\d+)?|[1-9]\d\.0\.\d+(?:\.\d+)*(?:\+\d+|-internal|-ea))";
    let search = |pattern: &str, path: Option<&Path>| {
        let (pattern, mut scratch) = (regex::bytes::Regex::new(pattern).ok()?, Vec::new());
        dump.mappings().iter().filter(|mapping| mapping.path.as_deref() == path).find_map(|mapping| {
            let length = mapping.end.since(mapping.start).min(SEARCHED_PER_MAPPING) as usize;
            let found = pattern.captures(dump.lend(mapping.start, length, &mut scratch).ok()?)?;
            Some(String::from_utf8_lossy(found.get(1)?.as_bytes()).into_owned())
        })
    };
    search(IN_THE_LIBRARY, Some(library)).or_else(|| search(IN_THE_DATA, None))
}
