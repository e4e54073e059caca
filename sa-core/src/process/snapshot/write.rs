//! Writes a snapshot, front to back, in bounded memory.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use super::index::Index;
use super::{CHUNK, FILE_ALIGNMENT, MAGIC, VERSION};
use crate::Addr;
use crate::Budget;
use crate::base::time::RecordedTime;
use crate::base::workers;
use crate::process::Target;
use crate::process::arch::Arch;
use crate::process::compressed::zero_runs;
use crate::process::{FatalSignal, Mapping, Task};

const LEVEL: i32 = 3;
/// This many chunks are compressed side by side.
const BATCH: usize = 32;

pub struct Writer<W> {
    output: W,
    index: Index,
    pending: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W, arch: Arch, pid: Option<i32>) -> io::Result<Self> {
        output.write_all(&MAGIC)?;
        output.write_all(&VERSION.to_le_bytes())?;
        let machine = match arch {
            Arch::X86_64 => goblin::elf::header::EM_X86_64,
            Arch::AArch64 => goblin::elf::header::EM_AARCH64,
        };
        Ok(Self { output, index: Index { machine, pid, ..Index::default() }, pending: Vec::new() })
    }

    pub fn describe(
        &mut self,
        mappings: &[Mapping],
        tasks: &[Task],
        signal: Option<FatalSignal>,
        uptime: Option<Duration>,
    ) {
        self.index.mappings = mappings.iter().map(Into::into).collect();
        self.index.threads = tasks.iter().map(Into::into).collect();
        self.index.signal = signal.map(|it| (it.number, it.code, it.fault_address.0, it.tid));
        self.index.uptime_seconds = uptime.map(|uptime| uptime.as_secs_f64());
    }

    pub fn set_time(&mut self, time: Option<RecordedTime>) {
        self.index.time = time.map(|time| (time.unix_seconds, time.is_file_time));
    }

    /// Records what only the kernel knows. Copying a process changes that, so it comes first.
    pub fn record_use(&mut self, target: &Target, budget: &Budget) -> crate::Result<()> {
        self.index.footprint =
            target.dump().map_or_else(|| target.footprint(budget).map(Some), |it| Ok(it.footprint.clone()))?;
        self.index.limits = target.limits();
        Ok(())
    }

    pub fn mark_left_out(&mut self, ranges: &[Range<Addr>]) {
        self.index.left_out = ranges.iter().map(|range| (range.start.0, range.end.0)).collect();
    }

    /// No byte of memory may be added twice.
    pub fn add_memory(&mut self, mut addr: Addr, bytes: &[u8]) -> io::Result<()> {
        for (is_zero, run) in zero_runs(bytes) {
            self.add_extent(addr, run.len() as u64, (!is_zero).then_some(self.index.stream_length));
            if !is_zero {
                self.append(run)?;
            }
            addr = addr.plus(run.len() as u64);
        }
        Ok(())
    }

    pub fn add_zeros(&mut self, range: &Range<Addr>) {
        self.add_extent(range.start, range.end.since(range.start), None);
    }

    fn add_extent(&mut self, addr: Addr, length: u64, place: Option<u64>) {
        match self.index.memory.last_mut() {
            Some((start, so_far, first))
                if Addr(*start).plus(*so_far) == addr && first.map(|it| it + *so_far) == place =>
            {
                *so_far += length;
            }
            _ => self.index.memory.push((addr.0, length, place)),
        }
    }

    pub fn add_file(&mut self, path: &Path, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let padding = self.index.stream_length.next_multiple_of(FILE_ALIGNMENT) - self.index.stream_length;
        self.append(&vec![0; padding as usize])?;
        let length = parts.iter().map(|part| part.as_ref().len() as u64).sum();
        self.index.files.push((path.to_string_lossy().into_owned(), length, self.index.stream_length));
        parts.iter().try_for_each(|part| self.append(part.as_ref()))
    }

    fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.index.stream_length += bytes.len() as u64;
        while !bytes.is_empty() {
            let room = BATCH * CHUNK - self.pending.len();
            self.pending.extend_from_slice(bytes.split_off(..room.min(bytes.len())).unwrap_or_default());
            if self.pending.len() == BATCH * CHUNK {
                self.flush_chunks()?;
            }
        }
        Ok(())
    }

    fn flush_chunks(&mut self) -> io::Result<()> {
        let chunks = workers::map(self.pending.chunks(CHUNK), |chunk| Ok(zstd::bulk::compress(chunk, LEVEL)));
        for chunk in chunks.map_err(io::Error::other)? {
            let chunk = chunk?;
            self.output.write_all(&chunk)?;
            self.index.chunks.push((chunk.len() as u32, crc32fast::hash(&chunk)));
        }
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush_chunks()?;
        self.index.memory.sort_unstable();
        let index = zstd::bulk::compress(&serde_json::to_vec(&self.index)?, LEVEL)?;
        let (length, checksum) = ((index.len() as u64).to_le_bytes(), crc32fast::hash(&index).to_le_bytes());
        [&index[..], &length, &checksum, &MAGIC].iter().try_for_each(|part| self.output.write_all(part))
    }
}
