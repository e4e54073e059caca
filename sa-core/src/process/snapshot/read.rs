//! Opens a snapshot. Chunks are expanded as they are first needed, into a sparse temporary file that is then mapped.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use super::index::Index;
use super::{CHUNK, HEADER_SIZE, MAGIC, TRAILER_SIZE, VERSION};
use crate::base::cursor::Cursor;
use crate::base::host;
use crate::base::time::RecordedTime;
use crate::base::workers;
use crate::process::arch::Arch;
use crate::process::dump::{Dump, Segment};
use crate::process::{Task, compressed, files};
use crate::{Addr, Error, Result};

const LARGEST_INDEX: u64 = 256 << 20;
/// Up to this size every checksum is tested on opening; in a larger file, as each chunk is used.
const CHECKED_AT_ONCE: usize = 256 << 20;

pub fn is_snapshot(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

pub struct Chunks {
    name: String,
    packed: Mmap,
    chunks: Vec<Chunk>,
    expanded: File,
    files: FxHashMap<PathBuf, Range<u64>>,
}

struct Chunk {
    stored: Range<usize>,
    checksum: u32,
    outcome: OnceLock<Result<()>>,
}

impl Dump {
    pub(in crate::process) fn from_snapshot(path: &Path, packed: Mmap) -> Result<Self> {
        let name = path.display().to_string();
        let mut index = read_index(&name, &packed)?;
        let arch =
            Arch::from_elf_machine(index.machine).ok_or_else(|| damaged(&name, "its architecture is unknown"))?;
        let chunks = Chunks::new(name, packed, &index)?;
        index.memory.sort_unstable();
        let segment = |(start, length, file_offset): &(u64, u64, Option<u64>)| Segment {
            start: Addr(*start),
            end: Addr(start.saturating_add(*length)),
            file_offset: *file_offset,
        };
        Ok(Self {
            pid: index.pid,
            signal: index.fatal_signal(),
            uptime: index.uptime_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            time: index.time.map(|(unix_seconds, is_file_time)| RecordedTime { unix_seconds, is_file_time }),
            left_out: index.left_out.iter().map(|(start, end)| Addr(*start)..Addr(*end)).collect(),
            footprint: index.footprint,
            limits: index.limits,
            segments: index.memory.iter().map(segment).collect(),
            tasks: index.threads.into_iter().map(Task::from).map(|task| (task.tid, task)).collect(),
            mappings: index.mappings.into_iter().map(Into::into).collect(),
            ..Self::new(
                path,
                arch,
                files::map_open(&chunks.expanded).map_err(|error| chunks.failure(&error))?,
                Some(chunks),
            )
        })
    }
}

fn damaged(name: &str, how: &str) -> Error {
    Error::Access(format!("the snapshot {name} is damaged: {how}"))
}

fn read_index(name: &str, packed: &[u8]) -> Result<Index> {
    let cut_off = || Error::Access(format!("the snapshot {name} is cut off (truncated): its index is missing"));
    let version = packed.get(MAGIC.len()..).and_then(|rest| rest.first_chunk()).ok_or_else(cut_off)?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        let message = format!("{name} has snapshot format {version}, and this rsa reads format {VERSION}; upgrade rsa");
        return Err(Error::Unsupported(message));
    }
    let (body, trailer) =
        packed.split_last_chunk::<TRAILER_SIZE>().filter(|it| it.1.ends_with(&MAGIC)).ok_or_else(cut_off)?;
    let mut trailer = Cursor::new(trailer, "a snapshot's trailer", Addr::NULL);
    let (length, checksum) = (trailer.u64()?, trailer.u32()?);
    let stored = body.len().checked_sub(length as usize).and_then(|start| body.get(start..));
    let stored = stored
        .filter(|it| crc32fast::hash(it) == checksum)
        .ok_or_else(|| damaged(name, "its index fails its checksum"))?;
    let mut text = Vec::new();
    let expanded =
        zstd::Decoder::with_buffer(stored).and_then(|stream| stream.take(LARGEST_INDEX).read_to_end(&mut text));
    if text.len() as u64 == LARGEST_INDEX {
        return Err(damaged(name, "its index expands past the limit of 256 MiB"));
    }
    expanded
        .and_then(|_| Ok(serde_json::from_slice(&text)?))
        .map_err(|error| damaged(name, &format!("in its index, {error}")))
}

impl Chunks {
    fn new(name: String, packed: Mmap, index: &Index) -> Result<Self> {
        if index.stream_length.div_ceil(CHUNK as u64) != index.chunks.len() as u64 {
            return Err(damaged(&name, "its index has the wrong number of chunks"));
        }
        let mut end = HEADER_SIZE;
        let chunk = |(length, checksum): &(u32, u32)| {
            end += *length as usize;
            Chunk { stored: end - *length as usize..end, checksum: *checksum, outcome: OnceLock::new() }
        };
        let file = |(path, length, place): &(String, u64, u64)| {
            Some((path.into(), *place..place.checked_add(*length).filter(|end| *end <= index.stream_length)?))
        };
        let (chunks, files) = (index.chunks.iter().map(chunk).collect(), index.files.iter().filter_map(file).collect());
        let this = Self { name, packed, chunks, expanded: host::scratch_file()?, files };
        this.expanded.set_len(index.stream_length).map_err(|error| this.failure(&error))?;
        if this.packed.len() <= CHECKED_AT_ONCE {
            this.chunks.iter().try_for_each(|chunk| this.checked(chunk).map(drop))?;
        }
        Ok(this)
    }

    fn failure(&self, error: &io::Error) -> Error {
        Error::io(format_args!("cannot expand {} in the temporary folder (TMPDIR)", self.name), error)
    }

    fn checked(&self, chunk: &Chunk) -> Result<&[u8]> {
        let stored = self.packed.get(chunk.stored.clone()).filter(|bytes| crc32fast::hash(bytes) == chunk.checksum);
        stored
            .ok_or_else(|| damaged(&self.name, &format!("the chunk at byte {} fails its checksum", chunk.stored.start)))
    }

    fn numbers(range: &Range<u64>) -> Range<usize> {
        range.start as usize / CHUNK..(range.end as usize).div_ceil(CHUNK)
    }

    fn expand_chunk(&self, number: usize) -> Result<()> {
        let chunk = self.chunks.get(number).ok_or_else(|| damaged(&self.name, "its index points past its end"))?;
        let expand = || {
            let bytes = zstd::bulk::decompress(self.checked(chunk)?, CHUNK)
                .map_err(|it| damaged(&self.name, &it.to_string()))?;
            let written = compressed::write_sparsely(&self.expanded, (number * CHUNK) as u64, &bytes);
            written.map(drop).map_err(|error| self.failure(&error))
        };
        chunk.outcome.get_or_init(expand).clone()
    }

    /// Makes `range` of the stream readable through its mapping.
    pub fn expand(&self, range: &Range<u64>) -> Result<()> {
        Self::numbers(range).try_for_each(|number| self.expand_chunk(number))
    }

    pub fn map_file(&self, path: &Path) -> io::Result<Mmap> {
        let range = self.files.get(path).ok_or_else(|| io::Error::other("the snapshot does not hold it"))?;
        workers::map(Self::numbers(range), |number| self.expand_chunk(number)).map_err(io::Error::other)?;
        files::map_range(&self.expanded, range)
    }
}
