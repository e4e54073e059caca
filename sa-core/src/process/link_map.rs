//! The dynamic linker's own list of libraries.
//!
//! It stands in where a core has no note of mapped files, and is far quicker than `maps` for a process with many threads.

use std::path::PathBuf;

use goblin::elf::dynamic::{DT_DEBUG, DT_NULL};
use goblin::elf::program_header::{PF_R, PF_W, PF_X, PT_DYNAMIC, PT_LOAD, PT_PHDR};
use goblin::elf64::program_header::SIZEOF_PHDR;

use super::reader::Reader;
use super::{BLOCK, Mapping, files};
use crate::{Addr, Error, Result};

const AT_PHDR: u64 = 3;
const AT_PHNUM: u64 = 5;
const MAX_LIBRARIES: usize = 65_536;
const MAX_DYNAMIC_ENTRIES: u64 = 4096;

pub struct Library {
    pub path: PathBuf,
    pub bias: Addr,
}

/// `auxv` is the process's auxiliary vector.
pub fn libraries(reader: &Reader<'_>, auxv: &[u8]) -> Result<Vec<Library>> {
    let damaged = |addr| Error::corrupt("the list of libraries", addr);
    let pairs = || auxv.as_chunks::<8>().0.as_chunks::<2>().0.iter().map(|pair| pair.map(u64::from_le_bytes));
    let value = |key| pairs().find(|[found, _]| *found == key).map(|[_, value]| value).ok_or(damaged(Addr::NULL));
    let (headers, count) = (Addr(value(AT_PHDR)?), value(AT_PHNUM)? & 0xffff);
    let link_time_address = |kind| {
        let mut all = (0..count).map(|index| headers.index(index, SIZEOF_PHDR as u64));
        reader.u64(all.find(|header| reader.u32(*header).ok() == Some(kind)).ok_or(damaged(headers))?.plus(16))
    };
    let dynamic = headers.plus(link_time_address(PT_DYNAMIC)?.wrapping_sub(link_time_address(PT_PHDR)?));
    let debug =
        dynamic_entries(reader, dynamic)?.into_iter().find(|(tag, _)| *tag == DT_DEBUG).ok_or(damaged(dynamic))?;

    let mut libraries = Vec::new();
    let mut entry = reader.pointer(Addr(debug.1).words(1))?;
    for _ in 0..MAX_LIBRARIES {
        if entry.is_null() {
            return Ok(libraries);
        }
        let name = reader.c_name(reader.pointer(entry.words(1))?).ok().filter(|name| name.starts_with('/'));
        let bias = reader.pointer(entry)?;
        libraries.extend(name.map(|name| Library { path: name.into(), bias }));
        entry = reader.pointer(entry.words(3))?;
    }
    Err(damaged(entry))
}

/// The tags and values of the dynamic section at `section`.
pub fn dynamic_entries(reader: &Reader<'_>, section: Addr) -> Result<Vec<(u64, u64)>> {
    let entries = (0..MAX_DYNAMIC_ENTRIES).map(|index| section.index(index, 16));
    let entries = entries.map(|entry| Ok((reader.u64(entry)?, reader.u64(entry.plus(8))?)));
    entries.take_while(|entry| !matches!(entry, Ok((DT_NULL, _)))).collect()
}

impl Library {
    /// Where the loader puts each segment. `image` is the library's file, or its first page.
    pub fn mappings(&self, image: &[u8]) -> Vec<Mapping> {
        let loads =
            files::program_headers(image, None).unwrap_or_default().into_iter().filter(|it| it.p_type == PT_LOAD);
        let mapping = |load: goblin::elf64::program_header::ProgramHeader| Mapping {
            start: self.bias.plus(load.p_vaddr & !(BLOCK - 1)),
            end: self.bias.plus(load.p_vaddr.wrapping_add(load.p_filesz).wrapping_add(BLOCK - 1) & !(BLOCK - 1)),
            is_readable: load.p_flags & PF_R != 0,
            is_writable: load.p_flags & PF_W != 0,
            is_executable: load.p_flags & PF_X != 0,
            path: Some(self.path.clone()),
            file_offset: load.p_offset & !(BLOCK - 1),
        };
        loads.map(mapping).collect()
    }
}
