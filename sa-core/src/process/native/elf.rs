//! An ELF file on disk: its sections and its symbol table.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use goblin::container::{Container, Ctx, Endian};
use goblin::elf::section_header::{SHF_COMPRESSED, SHT_NOBITS, SectionHeader};
use goblin::elf::sym::{STT_FUNC, STT_GNU_IFUNC, STT_OBJECT};
use memmap2::Mmap;

use crate::Addr;
use crate::base::cursor::Cursor;
use crate::process::files;

const SYMBOL_SIZE: usize = 24;
const ELFCOMPRESS_ZLIB: u32 = 1;
const ELFCOMPRESS_ZSTD: u32 = 2;
/// The most that [`ElfFile::section`] expands into memory.
const LARGEST_SECTION: u64 = 1 << 30;

pub struct ElfFile {
    bytes: Arc<Mmap>,
    sections: Vec<SectionHeader>,
    names_index: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// The string table from the name on.
    names: &'a [u8],
    /// Its place in the table.
    pub index: usize,
    pub kind: u8,
    /// The link-time address.
    pub value: u64,
    pub size: u64,
}

impl<'a> Symbol<'a> {
    pub fn name(&self) -> &'a [u8] {
        self.names.get(..memchr::memchr(0, self.names).unwrap_or(0)).unwrap_or_default()
    }

    pub fn is_function_or_object(&self) -> bool {
        matches!(self.kind, STT_FUNC | STT_GNU_IFUNC | STT_OBJECT)
    }

    #[inline]
    pub fn is_named(&self, name: &str) -> bool {
        self.names.get(name.len()) == Some(&0) && self.names.starts_with(name.as_bytes())
    }
}

/// The defined symbols of a table.
pub fn symbols<'a>(table: &'a [u8], strings: &'a [u8]) -> impl Iterator<Item = Symbol<'a>> {
    (0..table.len() / SYMBOL_SIZE).filter_map(move |index| symbol_at(table, strings, index))
}

#[inline]
fn symbol_at<'a>(table: &[u8], strings: &'a [u8], index: usize) -> Option<Symbol<'a>> {
    let [head, value, size] = table.as_chunks::<SYMBOL_SIZE>().0.get(index)?.as_chunks::<8>().0 else { return None };
    let [name @ .., info, _, section_low, section_high] = *head;
    let names = strings.get(u32::from_le_bytes(name) as usize..).filter(|_| section_low | section_high != 0)?;
    Some(Symbol { names, index, kind: info & 0xf, value: u64::from_le_bytes(*value), size: u64::from_le_bytes(*size) })
}

impl ElfFile {
    pub fn parse(bytes: Arc<Mmap>) -> Option<Self> {
        let header = files::elf_header(&bytes)?;
        let context = Ctx::new(Container::Big, Endian::Little);
        let sections = SectionHeader::parse(&bytes, header.e_shoff as usize, header.e_shnum.into(), context);
        Some(Self { sections: sections.unwrap_or_default(), names_index: header.e_shstrndx.into(), bytes })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn section_header(&self, name: &str) -> Option<&SectionHeader> {
        let names = self.stored(self.sections.get(self.names_index)?)?;
        self.sections.iter().find(|section| {
            let rest = names.get(section.sh_name..).and_then(|rest| rest.strip_prefix(name.as_bytes()));
            section.sh_type != SHT_NOBITS && rest.is_some_and(|rest| rest.first() == Some(&0))
        })
    }

    /// A section's contents, expanded if they are compressed.
    pub fn section(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let header = self.section_header(name)?;
        if header.sh_flags & u64::from(SHF_COMPRESSED) == 0 {
            return self.stored(header).map(Cow::Borrowed);
        }
        let (stream, _) = self.section_stream(name).filter(|(_, size)| *size <= LARGEST_SECTION)?;
        let mut contents = Vec::new();
        stream.take(LARGEST_SECTION).read_to_end(&mut contents).ok()?;
        Some(Cow::Owned(contents))
    }

    /// A section as a stream, and its expanded size.
    pub fn section_stream(&self, name: &str) -> Option<(Box<dyn Read + '_>, u64)> {
        let header = self.section_header(name)?;
        let stored = self.stored(header)?;
        if header.sh_flags & u64::from(SHF_COMPRESSED) == 0 {
            return Some((Box::new(stored), stored.len() as u64));
        }
        let mut cursor = Cursor::new(stored, "a section", Addr::NULL);
        let (format, size, _alignment) = (cursor.u64().ok()? as u32, cursor.u64().ok()?, cursor.u64().ok()?);
        let stream: Box<dyn Read> = match format {
            ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(cursor.rest()).take(size)),
            ELFCOMPRESS_ZSTD => Box::new(zstd::Decoder::with_buffer(cursor.rest()).ok()?.take(size)),
            _ => return None,
        };
        Some((stream, size))
    }

    /// The defined symbols of `.symtab` or `.dynsym`.
    pub fn symbols(&self, table: &str) -> impl Iterator<Item = Symbol<'_>> {
        let (table, strings) = self.symbols_and_names(table).unwrap_or_default();
        symbols(table, strings)
    }

    pub fn symbol(&self, table: &str, index: usize) -> Option<Symbol<'_>> {
        let (table, strings) = self.symbols_and_names(table)?;
        symbol_at(table, strings, index)
    }

    fn symbols_and_names(&self, table: &str) -> Option<(&[u8], &[u8])> {
        let table = self.section_header(table)?;
        Some((self.stored(table)?, self.stored(self.sections.get(table.sh_link as usize)?)?))
    }

    fn stored(&self, section: &SectionHeader) -> Option<&[u8]> {
        self.bytes.get(section.sh_offset as usize..)?.get(..section.sh_size as usize)
    }
}
