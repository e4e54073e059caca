//! A process that is no more than a file: dumped segments, layered over the files that it had mapped.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use super::arch::Arch;
use super::input::Input;
use super::snapshot::{Chunks, is_snapshot};
use super::{BLOCK, FatalSignal, Footprint, Mapping, Memory, Tap, Task, Tid, compressed, copy_to_scratch, files};
use crate::base::budget::lock;
use crate::base::time::RecordedTime;
use crate::report::Limits;
use crate::{Absence, Addr, Budget, Error, Result};

/// How to open a target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenOptions {
    /// Where a core's libraries are: a copy of its root file system, its JDK, or a folder of libraries.
    pub sysroot: Option<PathBuf>,
    /// Shows the progress of expanding a compressed core, and can cancel it.
    pub budget: Budget,
}

static ZEROS: [u8; 1 << 16] = [0; 1 << 16];

/// A range of the process's memory that the dump claims to hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub start: Addr,
    pub end: Addr,
    /// `None` for memory that is known to be all zeros.
    pub file_offset: Option<u64>,
}

pub struct Dump {
    pub path: PathBuf,
    pub arch: Arch,
    pub pid: Option<i32>,
    pub signal: Option<FatalSignal>,
    pub uptime: Option<std::time::Duration>,
    /// When its memory was read, if a snapshot says.
    pub time: Option<RecordedTime>,
    /// What every reading of it has to admit.
    pub warning: Option<String>,
    /// The heap of a snapshot that holds only single objects of it.
    pub left_out: Vec<Range<Addr>>,
    /// Memory that the process had changed and a damaged core lacks. The mapped file would give older bytes.
    pub(super) lost: Vec<Range<Addr>>,
    /// What a snapshot of a live process has recorded.
    pub(super) footprint: Option<Footprint>,
    pub(super) limits: Option<Limits>,
    pub(super) tap: Tap,
    pub(super) tasks: BTreeMap<Tid, Task>,
    pub(super) mappings: Vec<Mapping>,
    /// In address order.
    pub(super) segments: Vec<Segment>,
    /// gcore puts the notes last, so they are the first thing that a cut loses.
    pub(super) notes_end: u64,
    pub(super) bytes: Mmap,
    /// Of a snapshot, what fills in `bytes`.
    pub(super) chunks: Option<Chunks>,
    pub(super) sysroot: Option<PathBuf>,
    pub(super) files: Mutex<FxHashMap<PathBuf, Result<Arc<Mmap>>>>,
}

/// The dumped segments alone.
struct Dumped<'a>(&'a Dump);

impl Dump {
    /// Opens a core, compressed or not, or a snapshot.
    pub fn open(Input { path, bytes, .. }: Input, options: &OpenOptions) -> Result<Self> {
        if let Some(sysroot) = options.sysroot.as_ref().filter(|sysroot| !sysroot.is_dir()) {
            return Err(Error::Access(format!("the sysroot {} is not a folder", sysroot.display())));
        }
        if is_snapshot(&bytes) {
            return Self::from_snapshot(&path, bytes);
        }
        let expanded = compressed::expand(&bytes, compressed::End::OfCore, &path.display(), &options.budget)?;
        Self::from_core(&path, expanded.unwrap_or(bytes), options)
    }

    /// A dump that describes nothing yet.
    pub(super) fn new(path: &Path, arch: Arch, bytes: Mmap, chunks: Option<Chunks>) -> Self {
        Self {
            path: path.to_owned(),
            arch,
            pid: None,
            signal: None,
            uptime: None,
            time: None,
            warning: None,
            left_out: Vec::new(),
            lost: Vec::new(),
            footprint: None,
            limits: None,
            tap: Tap::default(),
            tasks: BTreeMap::new(),
            mappings: Vec::new(),
            segments: Vec::new(),
            notes_end: 0,
            bytes,
            chunks,
            sysroot: None,
            files: Mutex::default(),
        }
    }

    /// How long the file is and how long it should be, if it is cut off.
    pub fn truncation(&self) -> Option<(u64, u64)> {
        let ends = self.segments.iter().filter_map(|it| Some(it.file_offset?.saturating_add(it.end.since(it.start))));
        let (actual, claimed) = (self.bytes.len() as u64, ends.max()?.max(self.notes_end));
        (actual < claimed).then_some((actual, claimed))
    }

    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The ranges that the file holds bytes for, in address order.
    pub fn stored_ranges(&self) -> impl Iterator<Item = Range<Addr>> {
        self.segments.iter().map(|segment| segment.start..segment.end)
    }

    pub fn has_sysroot(&self) -> bool {
        self.sysroot.is_some()
    }

    pub(super) fn map_file(&self, path: &Path) -> io::Result<Mmap> {
        if let Some(chunks) = &self.chunks {
            return chunks.map_file(path);
        }
        let Some(sysroot) = &self.sysroot else { return files::map_within(Path::new("/"), path) };
        map_by_any_tail(sysroot, path).or_else(|error| self.map_system_library(sysroot, path).ok_or(error))
    }

    /// A JDK has no C library, and without that a crashed thread cannot be unwound. This machine's serves if the core
    /// holds its build id, so a core still cannot name just any file outside the sysroot.
    fn map_system_library(&self, sysroot: &Path, path: &Path) -> Option<Mmap> {
        let is_jdk = ["bin/java", "libjvm.so"].iter().any(|name| sysroot.join(name).exists());
        let mut page = [0; BLOCK as usize];
        Dumped(self).read(self.first_mapping(path).filter(|_| is_jdk)?.start, &mut page).ok()?;
        let id = files::build_id(&page)?;
        files::map_within(Path::new("/"), path).ok().filter(|file| files::build_id(file) == Some(id))
    }

    fn first_mapping(&self, path: &Path) -> Option<&Mapping> {
        self.mappings.iter().find(|it| it.path.as_deref() == Some(path) && it.file_offset == 0)
    }

    pub(super) fn module_file(&self, path: &Path) -> Result<Arc<Mmap>> {
        let open = || {
            let place = self.sysroot.as_ref().map(|root| format!(" under {}", root.display())).unwrap_or_default();
            let name = format!("{}{place}", path.display());
            let file = self.map_file(path).map_err(|error| Error::io(format_args!("cannot open {name}"), &error))?;
            if self.first_mapping(path).is_some_and(|first| !files::is_same_build(&file, &Dumped(self), first.start)) {
                return Err(Error::Access(format!(
                    "{name} is a different build from the one that the process had loaded"
                )));
            }
            Ok(Arc::new(file))
        };
        lock(&self.files).entry(path.to_owned()).or_insert_with(open).clone()
    }

    /// Up to `length` dumped bytes from `addr` on, as far as one segment has them; `None` if none holds `addr`.
    fn dumped(&self, addr: Addr, length: usize) -> Result<Option<&[u8]>> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.end <= addr));
        let Some(segment) = segment.filter(|segment| (segment.start..segment.end).contains(&addr)) else {
            return Ok(None);
        };
        let length = length.min(segment.end.since(addr) as usize);
        let Some(offset) = segment.file_offset else { return Ok(Some(ZEROS.get(..length).unwrap_or(&ZEROS))) };
        let offset = offset.saturating_add(addr.since(segment.start));
        let rest = self.bytes.get(offset as usize..).filter(|rest| !rest.is_empty());
        let rest = rest.ok_or(Error::Fault { addr, why: Absence::Truncated })?;
        let bytes = rest.get(..length).unwrap_or(rest);
        if let Some(chunks) = &self.chunks {
            chunks.expand(&(offset..offset + bytes.len() as u64))?;
        }
        Ok(Some(bytes))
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
            let copied = match self.dumped(addr, buffer.len())? {
                Some(bytes) => Ok(copy_prefix(bytes, buffer)),
                None if self.left_out.iter().any(|range| range.contains(&addr)) => Err(Absence::HeapLeftOut),
                None if may_use_files && !self.lost.iter().any(|range| range.contains(&addr)) => {
                    self.copy_from_file(addr, buffer)
                }
                None => Err(Absence::NotDumped),
            };
            let copied = copied.map_err(|why| Error::Fault { addr, why })?;
            addr = addr.plus(copied as u64);
            buffer = buffer.get_mut(copied..).unwrap_or_default();
        }
        Ok(())
    }
}

/// A sysroot may be a whole file system, one JDK, or a folder of libraries.
fn map_by_any_tail(sysroot: &Path, path: &Path) -> io::Result<Mmap> {
    let mut parts = path.components();
    loop {
        let result = files::map_within(sysroot, parts.as_path());
        if result.is_ok() || parts.next().is_none() || parts.as_path().as_os_str().is_empty() {
            return result;
        }
    }
}

fn copy_prefix(source: &[u8], destination: &mut [u8]) -> usize {
    io::Read::read(&mut { source }, destination).unwrap_or(0)
}

impl Memory for Dump {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        self.fill(addr, buffer, true)?;
        self.tap.note(addr, buffer);
        Ok(())
    }

    fn reads_in_blocks(&self, addr: Addr) -> bool {
        !self.tap.covers(addr)
    }

    fn lend<'a>(&'a self, addr: Addr, length: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self.dumped(addr, length)?.filter(|bytes| bytes.len() == length && !self.tap.covers(addr)) {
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
