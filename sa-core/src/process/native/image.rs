//! The program headers of an ELF image in the target's memory.

use goblin::container::Endian;
use goblin::elf64::program_header::{ProgramHeader, SIZEOF_PHDR};

use crate::process::reader::Reader;
use crate::process::{BLOCK, Mapping, Target, files};
use crate::{Addr, Error, Result};

/// `base` is where the image's first byte is mapped.
pub fn segments(target: &Target, base: Addr) -> Result<Vec<ProgramHeader>> {
    let (reader, damaged) = (Reader::new(target.memory()), || Error::corrupt("an ELF image", base));
    let first_page = reader.bytes(base, BLOCK)?;
    if let Some(segments) = files::program_headers(&first_page, None) {
        return Ok(segments);
    }
    // patchelf, which conda and Nix run over a JDK, may move the table to a new segment at the end of the file.
    let (header, mappings) = (files::elf_header(&first_page).ok_or_else(damaged)?, target.mappings()?);
    let own = mappings.iter().find(|mapping| mapping.start == base).ok_or_else(damaged)?;
    let place = |mapping: &Mapping| {
        let within = header.e_phoff.checked_sub(mapping.file_offset)?;
        (within < mapping.end.since(mapping.start)).then(|| mapping.start.plus(within))
    };
    let of_image = mappings.iter().filter(|it| it.start >= base && it.path == own.path);
    let (table, count) = (of_image.filter_map(place).next().ok_or_else(damaged)?, usize::from(header.e_phnum));
    let bytes = reader.bytes(table, (count * SIZEOF_PHDR) as u64)?;
    ProgramHeader::parse(&bytes, 0, count, Endian::Little).map_err(|_| damaged())
}
