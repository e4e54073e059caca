//! Looks up a loaded library's exported symbols in memory, so that its file is not needed.

use goblin::elf::dynamic::{DT_GNU_HASH, DT_HASH, DT_STRTAB, DT_SYMTAB};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD};
use goblin::elf64::program_header::ProgramHeader;

use super::image;
use crate::process::link_map::dynamic_entries;
use crate::process::reader::Reader;
use crate::process::{BLOCK, Target};
use crate::{Addr, Error, Result};

const MAX_CHAIN: u32 = 4096;
const SYMBOL_SIZE: u64 = 24;

#[derive(Clone, Copy, Debug)]
pub struct Exports {
    /// What is added to a link-time address.
    pub bias: Addr,
    symbols: Addr,
    strings: Addr,
    hash: HashTable,
}

#[derive(Clone, Copy, Debug)]
enum HashTable {
    Gnu(Addr),
    SysV(Addr),
}

impl Exports {
    /// `base` is where the library's ELF header is mapped.
    pub fn locate(target: &Target, base: Addr) -> Result<Self> {
        let damaged = || Error::corrupt("an ELF image", base);
        let (reader, segments) = (&Reader::new(target.memory()), image::segments(target, base)?);
        let segment = |kind| segments.iter().find(|segment| segment.p_type == kind).ok_or_else(damaged);
        let bias = Self::bias(&segments, base).ok_or_else(damaged)?;
        let entries = dynamic_entries(reader, bias.plus(segment(PT_DYNAMIC)?.p_vaddr))?;
        let table = |tag| {
            let (_, value) = entries.iter().find(|entry| entry.0 == tag)?;
            // glibc relocates these in place; musl does not.
            Some(if *value < base.0 { bias.plus(*value) } else { Addr(*value) })
        };
        let hash = table(DT_GNU_HASH).map(HashTable::Gnu).or(table(DT_HASH).map(HashTable::SysV));
        match (table(DT_SYMTAB), table(DT_STRTAB), hash) {
            (Some(symbols), Some(strings), Some(hash)) => Ok(Self { bias, symbols, strings, hash }),
            _ => Err(damaged()),
        }
    }

    /// What is added to a link-time address of the image at `base`.
    pub fn bias(segments: &[ProgramHeader], base: Addr) -> Option<Addr> {
        let first = segments.iter().find(|segment| segment.p_type == PT_LOAD)?;
        Some(Addr(base.0.wrapping_sub(first.p_vaddr & !(BLOCK - 1))))
    }

    pub fn find(&self, reader: &Reader<'_>, name: &str) -> Result<Option<Addr>> {
        let candidates = match self.hash {
            HashTable::Gnu(table) => gnu_chain(reader, table, name)?,
            HashTable::SysV(table) => sysv_chain(reader, table, name)?,
        };
        for index in candidates {
            let symbol = self.symbols.index(index.into(), SYMBOL_SIZE);
            let is_defined = reader.u16(symbol.plus(6))? != 0;
            if is_defined && reader.c_string(self.strings.plus(reader.u32(symbol)?.into()))? == name {
                return Ok(Some(self.bias.plus(reader.u64(symbol.plus(8))?)));
            }
        }
        Ok(None)
    }
}

fn gnu_chain(reader: &Reader<'_>, table: Addr, name: &str) -> Result<Vec<u32>> {
    let (bucket_count, first_hashed) = (reader.u32(table)?.max(1), reader.u32(table.plus(4))?);
    let buckets = table.plus(16).index(reader.u32(table.plus(8))?.into(), 8);
    let hashes = buckets.index(bucket_count.into(), 4);
    let hash = name.bytes().fold(5381u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    let first = reader.u32(buckets.index((hash % bucket_count).into(), 4))?;
    let mut chain = Vec::new();
    for index in (first..first.saturating_add(MAX_CHAIN)).take_while(|_| first >= first_hashed.max(1)) {
        chain.push(index);
        if reader.u32(hashes.index((index - first_hashed).into(), 4))? & 1 == 1 {
            break;
        }
    }
    Ok(chain)
}

fn sysv_chain(reader: &Reader<'_>, table: Addr, name: &str) -> Result<Vec<u32>> {
    let hash = name.bytes().fold(0u32, |hash, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ (hash >> 24 & 0xf0)) & 0x0fff_ffff
    });
    let bucket_count = reader.u32(table)?.max(1);
    let links = table.plus(8).index(bucket_count.into(), 4);
    let mut index = reader.u32(table.plus(8).index((hash % bucket_count).into(), 4))?;
    let mut chain = Vec::new();
    while index != 0 && chain.len() < MAX_CHAIN as usize {
        chain.push(index);
        index = reader.u32(links.index(index.into(), 4))?;
    }
    Ok(chain)
}
