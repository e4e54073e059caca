//! The ELF files that a snapshot carries, for their code, symbols and unwind tables.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::Mmap;

use crate::Result;
use crate::process::native::elf::ElfFile;
use crate::process::{Mapping, Target, modules_of};
use crate::sources::hotspot::discover::is_device;

/// A larger file is stored without its DWARF.
const LARGEST_WHOLE_FILE: usize = 64 << 20;
const DWARF_SECTIONS: [&str; 8] = [
    ".debug_info",
    ".debug_str",
    ".debug_line",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_abbrev",
];

pub struct Library {
    pub path: PathBuf,
    pub file: Result<Arc<Mmap>>,
}

/// Every mapped file that has code in it.
pub fn of(target: &Target, mappings: &[Mapping]) -> Vec<Library> {
    let mut modules = modules_of(mappings);
    modules.retain(|module| module.path.is_absolute() && !is_device(&module.path));
    let code: Vec<_> = mappings.iter().filter(|it| it.is_executable).map(|it| it.start).collect();
    let starts_as_elf = |base| {
        let mut magic = [0; 4];
        target.memory().read(base, &mut magic).is_ok() && magic == *b"\x7fELF"
    };
    // gcore gives no permissions for the code that it leaves out.
    modules.retain(|it| match target {
        Target::Live(_) => code.iter().any(|start| (it.base..it.end).contains(start)) && starts_as_elf(it.base),
        Target::Dump(_) => starts_as_elf(it.base),
    });
    modules.sort_by(|a, b| a.path.cmp(&b.path));
    modules.dedup_by(|a, b| a.path == b.path);
    modules.into_iter().map(|module| Library { file: target.map_module(&module), path: module.path }).collect()
}

/// The file in parts, in which a run of zeros stands for each section that is left out.
pub fn stored_parts(file: &Arc<Mmap>) -> Vec<Cow<'_, [u8]>> {
    let elf = ElfFile::parse(file.clone()).filter(|_| file.len() > LARGEST_WHOLE_FILE);
    let sections =
        elf.iter().flat_map(|elf| DWARF_SECTIONS.iter().filter_map(|name| elf.section_header(name)?.file_range()));
    let mut holes: Vec<_> = sections.filter(|hole| hole.end <= file.len()).collect();
    holes.sort_by_key(|hole| hole.start);
    let (mut parts, mut done) = (Vec::new(), 0);
    for hole in holes {
        if let Some(before) = file.get(done..hole.start) {
            // Zeroed memory that is only read takes no room.
            parts.extend([Cow::Borrowed(before), Cow::Owned(vec![0; hole.len()])]);
            done = hole.end;
        }
    }
    parts.extend(file.get(done..).map(Cow::Borrowed));
    parts
}
