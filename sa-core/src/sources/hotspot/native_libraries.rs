//! The ELF files that the process has loaded, and the symbols in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Probe;
use super::discover::is_device;
use crate::base::pattern::Pattern;
use crate::process::native::library::Library;
use crate::process::native::symbols::demangle;
use crate::process::{Module, files, modules_of};
use crate::report::{NativeLibraries, NativeLibrary, NativeSymbol, NativeSymbols};
use crate::{Error, Result};

fn all(probe: &Probe<'_>) -> Result<Vec<Arc<Library>>> {
    // An application may map data files by the ten thousand, and opening a library looks at every mapping.
    let is_library = |Module { path, base, .. }: &Module| {
        path.is_absolute() && !is_device(path) && probe.array(*base).ok().is_none_or(|magic| magic == *b"\x7fELF")
    };
    let mappings = probe.target().mappings()?;
    let modules = modules_of(&mappings).into_iter().filter(is_library);
    let libraries: Vec<_> = modules.filter_map(|module| probe.library_at(module.base)).collect();
    let with_code = mappings.iter().filter(|it| it.is_executable).filter_map(|it| it.path.as_deref());
    for path in with_code.filter(|path| path.to_string_lossy().contains(".so")).collect::<BTreeSet<_>>() {
        if libraries.iter().all(|library| library.module.path != path) {
            probe.warn("library", format_args!("{} has code in memory, but no header there", path.display()));
        }
    }
    Ok(libraries)
}

pub fn list(probe: &Probe<'_>) -> Result<NativeLibraries> {
    let describe = |library: &Arc<Library>| {
        let id = library.file_with(probe.target(), ".text").and_then(|file| files::build_id(file.bytes()));
        NativeLibrary {
            path: library.module.path.display().to_string(),
            address: library.module.base,
            build_id: id.map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect()),
            symbols: match library.symbol_table(probe.target()) {
                Some((_, ".symtab")) => "all",
                Some(_) => "exported",
                None => "none",
            },
        }
    };
    Ok(NativeLibraries { libraries: all(probe)?.iter().map(describe).collect() })
}

pub fn symbols(probe: &Probe<'_>, name: &str) -> Result<NativeSymbols> {
    let (pattern, mut symbols) = (Pattern::new(name), Vec::new());
    // Demangling is slow, and a mangled name holds each word of the plain one.
    let words = name.split('(').next().unwrap_or(name).split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let word = words.max_by_key(|word| word.len()).unwrap_or_default().to_ascii_lowercase();
    for library in all(probe)? {
        probe.budget.check()?;
        let Some((file, table)) = library.symbol_table(probe.target()) else { continue };
        for symbol in file.symbols(table).filter(|symbol| symbol.is_function_or_object()) {
            let mangled = String::from_utf8_lossy(symbol.name());
            if !mangled.to_ascii_lowercase().contains(&word) {
                continue;
            }
            let plain = demangle(&mangled);
            if [&*mangled, &plain, plain.split('(').next().unwrap_or(&plain)].iter().any(|it| pattern.matches(it)) {
                let (address, library) = (library.bias.plus(symbol.value), library.name.clone());
                symbols.push(NativeSymbol { name: plain, address, size: symbol.size, library });
            }
        }
    }
    if symbols.is_empty() {
        return Err(Error::NoMatch(format!("no library has a symbol '{name}'; `libs` shows which are stripped")));
    }
    Ok(NativeSymbols { symbols })
}
