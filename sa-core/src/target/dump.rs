//! A process that is no more than a file: dumped segments, layered over the files that it had mapped.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use super::{FatalSignal, Mapping, Memory, Task, Tid, copy_to_scratch, files};
use crate::arch::Arch;
use crate::budget::lock;
use crate::{Absence, Addr, Error, Result};

/// A range of the process's memory that the dump claims to hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub start: Addr,
    pub end: Addr,
    pub file_offset: u64,
}

pub struct Dump {
    pub path: PathBuf,
    pub arch: Arch,
    pub pid: Option<i32>,
    pub signal: Option<FatalSignal>,
    pub(super) tasks: BTreeMap<Tid, Task>,
    pub(super) mappings: Vec<Mapping>,
    /// In address order.
    pub(super) segments: Vec<Segment>,
    pub(super) bytes: Mmap,
    pub(super) sysroot: Option<PathBuf>,
    pub(super) files: Mutex<FxHashMap<PathBuf, Result<Arc<Mmap>>>>,
}

/// The dumped segments alone.
struct Dumped<'a>(&'a Dump);

impl Dump {
    /// How long the file is and how long it should be, if it is cut off.
    pub fn truncation(&self) -> Option<(u64, u64)> {
        let ends =
            self.segments.iter().map(|segment| segment.file_offset.saturating_add(segment.end.since(segment.start)));
        let (actual, claimed) = (self.bytes.len() as u64, ends.max()?);
        (actual < claimed).then_some((actual, claimed))
    }

    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    pub fn has_sysroot(&self) -> bool {
        self.sysroot.is_some()
    }

    pub(super) fn map_file(&self, path: &Path) -> io::Result<Mmap> {
        let Some(sysroot) = &self.sysroot else { return files::map_within(Path::new("/"), path) };
        // A sysroot may be a whole file system, one JDK, or a folder of libraries: try each tail of the path.
        let mut parts = path.components();
        loop {
            let result = files::map_within(sysroot, parts.as_path());
            if result.is_ok() || parts.next().is_none() || parts.as_path().as_os_str().is_empty() {
                return result;
            }
        }
    }

    pub(super) fn module_file(&self, path: &Path) -> Result<Arc<Mmap>> {
        let open = || {
            let place = self.sysroot.as_ref().map(|root| format!(" under {}", root.display())).unwrap_or_default();
            let name = format!("{}{place}", path.display());
            let file = self.map_file(path).map_err(|error| Error::io(format_args!("cannot open {name}"), &error))?;
            let first = self.mappings.iter().find(|it| it.path.as_deref() == Some(path) && it.file_offset == 0);
            if first.is_some_and(|first| !files::is_same_build(&file, &Dumped(self), first.start)) {
                return Err(Error::Access(format!(
                    "{name} is a different build from the one that the process had loaded"
                )));
            }
            Ok(Arc::new(file))
        };
        lock(&self.files).entry(path.to_owned()).or_insert_with(open).clone()
    }

    /// The dumped bytes from `addr` to the end of their segment. Never empty.
    fn dumped(&self, addr: Addr) -> Result<&[u8], Absence> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.end <= addr));
        let segment = segment.filter(|segment| segment.start <= addr).ok_or(Absence::NotDumped)?;
        let rest = self.bytes.get(segment.file_offset.saturating_add(addr.since(segment.start)) as usize..);
        let rest = rest.filter(|rest| !rest.is_empty()).ok_or(Absence::Truncated)?;
        Ok(rest.get(..segment.end.since(addr) as usize).unwrap_or(rest))
    }

    /// Copies what the mapped file holds at `addr`, up to the next dumped byte, and returns how much that was.
    fn copy_from_file(&self, addr: Addr, buffer: &mut [u8]) -> Result<usize, Absence> {
        let mapping = self.mappings.get(self.mappings.partition_point(|mapping| mapping.end <= addr));
        let mapping = mapping.filter(|mapping| mapping.start <= addr).ok_or(Absence::Unmapped)?;
        let file = mapping.path.as_deref().and_then(|path| self.module_file(path).ok()).ok_or(Absence::NotDumped)?;
        let next_dumped = self.segments.get(self.segments.partition_point(|segment| segment.start <= addr));
        let end = next_dumped.map_or(mapping.end, |segment| segment.start.min(mapping.end));
        let rest =
            file.get(mapping.file_offset.saturating_add(addr.since(mapping.start)) as usize..).unwrap_or_default();
        match copy_prefix(rest.get(..end.since(addr) as usize).unwrap_or(rest), buffer) {
            0 => Err(Absence::NotDumped),
            copied => Ok(copied),
        }
    }

    fn fill(&self, mut addr: Addr, mut buffer: &mut [u8], may_use_files: bool) -> Result<()> {
        while !buffer.is_empty() {
            let copied = match self.dumped(addr) {
                Ok(bytes) => Ok(copy_prefix(bytes, buffer)),
                Err(Absence::NotDumped) if may_use_files => self.copy_from_file(addr, buffer),
                Err(why) => Err(why),
            };
            let copied = copied.map_err(|why| Error::Fault { addr, why })?;
            addr = addr.plus(copied as u64);
            buffer = buffer.get_mut(copied..).unwrap_or_default();
        }
        Ok(())
    }
}

fn copy_prefix(source: &[u8], destination: &mut [u8]) -> usize {
    io::Read::read(&mut { source }, destination).unwrap_or(0)
}

impl Memory for Dump {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        self.fill(addr, buffer, true)
    }

    fn lend<'a>(&'a self, addr: Addr, length: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self.dumped(addr).ok().and_then(|bytes| bytes.get(..length)) {
            Some(bytes) => Ok(bytes),
            None => copy_to_scratch(self, addr, length, scratch),
        }
    }
}

impl Memory for Dumped<'_> {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        self.0.fill(addr, buffer, false)
    }
}
