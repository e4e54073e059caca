//! The loaded ELF images, found by address and read only as far as they are needed.

use std::sync::{Arc, Mutex, OnceLock};

use super::elf::ElfFile;
use super::exports::Exports;
use super::image;
use super::module_file::{ModuleFile, VDSO};
use super::symbols::SymbolTable;
use super::unwind::UnwindTables;
use crate::Addr;
use crate::base::budget::lock;
use crate::process::{Mapping, Module, Target, modules_of};

pub struct Library {
    pub module: Module,
    /// The file's name, such as `libc.so.6`.
    pub name: Arc<str>,
    /// What is added to a link-time address.
    pub bias: Addr,
    file: ModuleFile,
    symbols: OnceLock<SymbolTable>,
    unwind_tables: OnceLock<Option<UnwindTables>>,
}

impl Library {
    /// `None` unless an ELF image is mapped there.
    fn open(target: &Target, module: Module) -> Option<Self> {
        let bias = Exports::bias(&image::segments(target, module.base).ok()?, module.base)?;
        Some(Self {
            name: module.path.file_name()?.to_string_lossy().into(),
            file: ModuleFile::new(module.clone()),
            module,
            bias,
            symbols: OnceLock::new(),
            unwind_tables: OnceLock::new(),
        })
    }

    /// The library itself if it has `section`, else its separate debug file if that has.
    pub fn file_with(&self, target: &Target, section: &str) -> Option<&ElfFile> {
        self.file.with_section(target, section).ok()?
    }

    /// The fullest table there is, and the file that has it.
    pub fn symbol_table(&self, target: &Target) -> Option<(&ElfFile, &'static str)> {
        [".symtab", ".dynsym"].into_iter().find_map(|table| Some((self.file_with(target, table)?, table)))
    }

    /// The demangled name of the function or object at `addr`, and where that starts.
    pub fn symbol(&self, target: &Target, addr: Addr) -> Option<(String, Addr)> {
        let (file, table) = self.symbol_table(target)?;
        let symbols = self.symbols.get_or_init(|| SymbolTable::new(file, table));
        let (name, start) = symbols.find(file, table, addr.0.wrapping_sub(self.bias.0))?;
        Some((name, self.bias.plus(start)))
    }

    pub fn unwind_tables(&self, target: &Target) -> Option<&UnwindTables> {
        self.unwind_tables.get_or_init(|| UnwindTables::read(target, self.module.base, self.bias)).as_ref()
    }
}

/// The libraries that have been met so far.
pub struct Libraries(Mutex<Vec<Arc<Library>>>);

impl Libraries {
    /// Starts with one that is known, since reading the list of mappings is slow when there are many threads.
    pub fn new(target: &Target, first: Module) -> Self {
        Self(Mutex::new(Library::open(target, first).map(Arc::new).into_iter().collect()))
    }

    pub fn known(&self, addr: Addr) -> Option<Arc<Library>> {
        lock(&self.0).iter().find(|library| (library.module.base..library.module.end).contains(&addr)).cloned()
    }

    pub fn discover(&self, target: &Target, mappings: &[Mapping], addr: Addr) -> Option<Arc<Library>> {
        let mapping = mappings.get(mappings.partition_point(|it| it.end <= addr)).filter(|it| it.start <= addr)?;
        let module = match mapping.path {
            Some(_) => modules_of(mappings).into_iter().find(|module| (module.base..module.end).contains(&addr))?,
            // A core does not name the vDSO.
            None => Module { path: VDSO.into(), base: mapping.start, end: mapping.end },
        };
        let library = Arc::new(Library::open(target, module)?);
        lock(&self.0).push(library.clone());
        Some(library)
    }
}
