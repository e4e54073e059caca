//! Parses an ELF core, as the kernel or gcore writes it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use goblin::elf::header::ET_CORE;
use goblin::elf::note::{NT_FILE, NT_PRPSINFO, NT_PRSTATUS, NT_SIGINFO};
use goblin::elf::program_header::{PF_R, PF_W, PF_X, PT_LOAD, PT_NOTE};
use goblin::elf64::header::Header;
use goblin::elf64::program_header::{ProgramHeader, SIZEOF_PHDR};
use memmap2::Mmap;

use super::arch::Arch;
use super::dump::{Dump, Segment};
use super::link_map::{self, Library};
use super::reader::Reader;
use super::{BLOCK, FatalSignal, Mapping, OpenOptions, Task, Tid, files, mapped_path};
use crate::base::cursor::Cursor;
use crate::base::file_kind;
use crate::{Addr, Error, Result};

/// `e_phnum` has this value when the true count is in the first section header.
const PN_XNUM: u16 = 0xffff;
const NT_PRFPREG: u32 = 2;
const NT_AUXV: u32 = 6;
/// Linux and gdb write one. Thousands could all name the same long list of files.
const MOST_NOTE_SEGMENTS: usize = 4;

impl Dump {
    pub(super) fn from_core(path: &Path, bytes: Mmap, options: &OpenOptions) -> Result<Self> {
        let name = path.display();
        let header = files::elf_header(&bytes).filter(|header| header.e_type == ET_CORE);
        let header = header.ok_or_else(|| {
            Error::Access(format!("{name} is not a core dump or a snapshot: {}", describe(path, &bytes)))
        })?;
        let arch = Arch::from_elf_machine(header.e_machine)
            .ok_or_else(|| Error::Unsupported(format!("{name} is from an architecture that rsa cannot read")))?;
        let headers = segment_count(&bytes, &header).and_then(|count| files::program_headers(&bytes, Some(count)));
        let headers = headers.ok_or_else(|| Error::Access(format!("{name} is cut off inside its headers")))?;

        let mut notes = Notes::default();
        let mut note_segments = headers.iter().filter(|segment| segment.p_type == PT_NOTE);
        for segment in note_segments.by_ref().take(MOST_NOTE_SEGMENTS) {
            notes.add_segment(arch, files::segment_bytes(&bytes, segment), segment.p_filesz);
        }
        let excess = note_segments.next().map(|_| {
            format!("{name} has over {MOST_NOTE_SEGMENTS} segments of notes; threads and files in the rest are missing")
        });
        let is_damaged = notes.is_damaged || notes.float_register_sets > notes.tasks.len();
        let damage = is_damaged.then(|| format!("the notes of {name} are damaged; threads and files may be missing"));

        let (mut loads, others): (Vec<_>, Vec<_>) = headers.into_iter().partition(|segment| segment.p_type == PT_LOAD);
        loads.sort_by_key(|load| load.p_vaddr);
        let mut dump = Self {
            warning: excess.or(damage),
            pid: notes.pid,
            signal: notes.signal,
            tasks: notes.tasks,
            segments: loads.iter().filter(|load| load.p_filesz > 0).map(dumped_part).collect(),
            notes_end: others.iter().filter(|segment| segment.p_type == PT_NOTE).map(file_end).max().unwrap_or(0),
            sysroot: options.sysroot.clone(),
            ..Self::new(path, arch, bytes, None)
        };
        let files = if notes.files.is_empty() { dump.linked_files(&notes.auxv) } else { notes.files };
        dump.mappings = merge_mappings(files, &loads);
        dump.lost = loads.iter().filter_map(|load| lost_part(load, &dump.mappings)).collect();
        Ok(dump)
    }

    /// The kernel leaves out the note of mapped files when it would be too large, and a cut can lose it.
    fn linked_files(&self, auxv: &[u8]) -> Vec<Mapping> {
        let reader = Reader::new(self);
        let first_page = |base| reader.bytes(base, BLOCK).ok().filter(|page| files::elf_header(page).is_some());
        let libraries = link_map::libraries(&reader, auxv).unwrap_or_else(|_| {
            let bases = self.segments.iter().map(|segment| segment.start).filter(|base| first_page(*base).is_some());
            bases.map(|bias| Library { path: format!("/unnamed-library-at-{bias}").into(), bias }).collect()
        });
        let mappings = |library: Library| match first_page(library.bias) {
            Some(page) => library.mappings(&page),
            None => self.map_file(&library.path).map(|file| library.mappings(&file)).unwrap_or_default(),
        };
        libraries.into_iter().flat_map(mappings).collect()
    }
}

fn file_end(segment: &ProgramHeader) -> u64 {
    segment.p_offset.saturating_add(segment.p_filesz)
}

/// The size that a core's first bytes give for the whole file.
pub(super) fn claimed_size(start: &[u8]) -> Option<u64> {
    let header = files::elf_header(start).filter(|header| header.e_type == ET_CORE)?;
    let sections = u64::from(header.e_shnum.max(1)) * u64::from(header.e_shentsize);
    let segments = files::program_headers(start, None).unwrap_or_default();
    segments.iter().map(file_end).chain([header.e_shoff.saturating_add(sections)]).max()
}

fn describe(path: &Path, bytes: &[u8]) -> String {
    file_kind::describe(path, bytes).unwrap_or_else(|| {
        let kind = match bytes {
            [] => "it is empty",
            [0x7f, b'E', b'L', b'F', ..] if bytes.len() < size_of::<Header>() => "it is cut off inside its ELF header",
            [0x7f, b'E', b'L', b'F', ..] => "it is another kind of ELF file, such as a program or a library",
            _ => "its kind is unknown; rsa opens Linux cores, its own snapshots, heap dumps, thread dumps and javacores, \
                  and with `jitlog` JIT logs",
        };
        kind.to_owned()
    })
}

fn segment_count(bytes: &[u8], header: &Header) -> Option<usize> {
    const SH_INFO: usize = 44;
    if header.e_phnum != PN_XNUM {
        return Some(header.e_phnum.into());
    }
    let count =
        || Some(u32::from_le_bytes(*bytes.get(header.e_shoff as usize..)?.get(SH_INFO..)?.first_chunk()?) as usize);
    // That header is the last thing in the file. If it is cut off, the notes still begin where the table ends.
    let until_notes = || files::program_headers(bytes, Some(1))?.first()?.p_offset.checked_sub(header.e_phoff);
    count().or_else(|| Some(until_notes()? as usize / SIZEOF_PHDR))
}

fn dumped_part(load: &ProgramHeader) -> Segment {
    let end = load.p_vaddr.saturating_add(load.p_filesz.min(load.p_memsz));
    Segment { start: Addr(load.p_vaddr), end: Addr(end), file_offset: Some(load.p_offset) }
}

/// A mapping is dumped whole once any of it has changed. Of others, a core holds nothing, or a file's first page.
fn lost_part(load: &ProgramHeader, mappings: &[Mapping]) -> Option<Range<Addr>> {
    let held = dumped_part(load);
    let mapping = mappings.get(mappings.partition_point(|mapping| mapping.end <= held.start))?;
    let is_start_of_file = mapping.file_offset == 0 && !mapping.is_writable;
    let is_partial = (1..load.p_memsz).contains(&load.p_filesz);
    (is_partial && !is_start_of_file).then_some(held.end..mapping.end)
}

/// Joins the note of mapped files, which has no permissions, with the segments, which have no names.
fn merge_mappings(files: Vec<Mapping>, loads: &[ProgramHeader]) -> Vec<Mapping> {
    let mut mappings: BTreeMap<Addr, Mapping> = files.into_iter().map(|file| (file.start, file)).collect();
    for load in loads {
        let (start, end) = (Addr(load.p_vaddr), Addr(load.p_vaddr.saturating_add(load.p_memsz)));
        let [is_readable, is_writable, is_executable] = [PF_R, PF_W, PF_X].map(|flag| load.p_flags & flag != 0);
        let anonymous = Mapping { start, end, is_readable, is_writable, is_executable, path: None, file_offset: 0 };
        match mappings.range_mut(..=start).next_back().filter(|(_, file)| start < file.end) {
            Some((_, file)) => {
                (file.is_readable, file.is_writable, file.is_executable) = (is_readable, is_writable, is_executable)
            }
            None => drop(mappings.insert(start, anonymous)),
        }
    }
    mappings.into_values().collect()
}

#[derive(Default)]
struct Notes {
    pid: Option<i32>,
    signal: Option<FatalSignal>,
    tasks: BTreeMap<Tid, Task>,
    last_tid: Tid,
    files: Vec<Mapping>,
    auxv: Vec<u8>,
    /// Each thread has one, so they tell of a thread whose own note is lost.
    float_register_sets: usize,
    is_damaged: bool,
}

impl Notes {
    /// A damaged note costs only what it describes. A segment that is cut off is reported with the rest of the cut.
    fn add_segment(&mut self, arch: Arch, bytes: &[u8], claimed_size: u64) {
        for (owner, kind, note) in files::notes(bytes) {
            self.is_damaged |= owner == b"CORE" && self.add(arch, kind, note).is_err();
        }
        self.is_damaged |= bytes.len() as u64 == claimed_size && !files::notes_fill(bytes);
    }

    fn add(&mut self, arch: Arch, kind: u32, note: &[u8]) -> Result<()> {
        let at = |offset: usize| Cursor::new(note.get(offset..).unwrap_or_default(), "a note", Addr::NULL);
        match kind {
            NT_PRSTATUS => {
                let tid = at(32).u32()? as Tid;
                self.tasks.insert(tid, Task { tid, registers: arch.registers(at(112).rest()), ..Task::default() });
                self.last_tid = tid;
            }
            NT_PRFPREG => self.float_register_sets += 1,
            NT_PRPSINFO => self.pid = Some(at(24).u32()? as i32),
            // The thread that took the signal comes first.
            NT_SIGINFO if self.signal.is_none() => {
                let (number, code, fault_address) = (at(0).u32()? as i32, at(8).u32()? as i32, Addr(at(16).u64()?));
                self.signal = Some(FatalSignal { number, code, fault_address, tid: self.last_tid });
            }
            NT_AUXV => self.auxv = note.to_vec(),
            NT_FILE => self.add_files(at(0))?,
            _ => {}
        }
        Ok(())
    }

    fn add_files(&mut self, mut note: Cursor<'_>) -> Result<()> {
        let (count, page_size) = (note.u64()? as usize, note.u64()?);
        let mut ranges = Cursor::new(note.take(count.saturating_mul(24))?, "a note", Addr::NULL);
        for name in note.rest().split(|byte| *byte == 0).take(count) {
            self.files.push(Mapping {
                start: Addr(ranges.u64()?),
                end: Addr(ranges.u64()?),
                file_offset: ranges.u64()?.saturating_mul(page_size),
                is_readable: true,
                is_writable: false,
                is_executable: false,
                path: mapped_path(name),
            });
        }
        Ok(())
    }
}
