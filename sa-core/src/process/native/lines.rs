//! Source lines and inlined functions, from a library's DWARF.

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};

use super::library::Library;
use super::symbols::demangle;
use crate::Addr;
use crate::process::Target;

const MAX_INLINED: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct SourcePlace {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// For each address its functions, innermost first. `None` if the library has no debug information.
///
/// This expands the debug sections, which for a large library takes a second or more: ask for all addresses at once.
pub fn source_places(target: &Target, library: &Library, addresses: &[Addr]) -> Option<Vec<Vec<SourcePlace>>> {
    let file = library.file_with(target, ".debug_info")?;
    let load = |id: SectionId| {
        let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugMacro);
        Ok::<_, ()>(is_needed.then(|| file.section(id.name())).flatten().unwrap_or_default())
    };
    let sections = DwarfSections::load(load).ok()?;
    let context = addr2line::Context::from_dwarf(sections.borrow(|it| EndianSlice::new(it, LittleEndian))).ok()?;
    let places = |address: &Addr| {
        let mut frames = context.find_frames(address.0.wrapping_sub(library.bias.0)).skip_all_loads().ok()?;
        let places = std::iter::from_fn(|| frames.next().ok()?).take(MAX_INLINED).map(|frame| SourcePlace {
            function: frame.function.and_then(|name| Some(demangle(&name.raw_name().ok()?))),
            file: frame.location.as_ref().and_then(|it| Some(it.file?.rsplit('/').next()?.to_owned())),
            line: frame.location.and_then(|it| it.line),
        });
        Some(places.collect())
    };
    Some(addresses.iter().map(|address| places(address).unwrap_or_default()).collect())
}
