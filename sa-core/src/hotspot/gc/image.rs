//! A copy of the heap, so that the JVM can go on while it is worked on. Where memory is short the copy is a file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use memmap2::{Advice, MmapMut};

use super::allowance::memory_allowance;
use super::survey::Extents;
use super::window::WINDOW;
use super::workers::map_unordered;
use crate::budget::lock;
use crate::host::{free_space, scratch_file};
use crate::target::{BLOCK, Memory};
use crate::{Absence, Addr, Budget, Error, Result};

const COPY_STEP: u64 = 4 << 20;

pub enum Store {
    Memory(MmapMut),
    File(File),
}

impl Store {
    /// Room for `bytes`, and for some growth. Fresh pages cost more than the copy, so they are touched beforehand.
    pub fn prepare(bytes: u64, budget: &Budget) -> Result<Self> {
        let capacity = bytes + bytes / 4 + COPY_STEP;
        // The walks that follow need a sixteenth as much again, and some buffers.
        let fits = capacity + capacity / 16 + 16 * COPY_STEP <= memory_allowance();
        let Some(mut map) = fits.then(|| MmapMut::map_anon(capacity as usize).ok()).flatten() else {
            let file = scratch_file()?;
            if free_space(&file) < capacity {
                let mebibytes = capacity >> 20;
                return Err(Error::Unsupported(format!(
                    "a copy of the heap needs {mebibytes} MiB, and fits neither in memory nor on disk; set TMPDIR"
                )));
            }
            return Ok(Self::File(file));
        };
        let _ = map.advise(Advice::HugePage);
        let steps: Vec<_> =
            map.chunks_mut(COPY_STEP as usize).take(bytes.div_ceil(COPY_STEP) as usize).map(Mutex::new).collect();
        budget.begin("Making room for a copy", steps.len() as u64);
        let touch = |(): &mut (), step: &Mutex<&mut [u8]>| {
            lock(step).iter_mut().step_by(BLOCK as usize).for_each(|byte| *byte = 0);
            budget.advance(1)
        };
        map_unordered(&steps, || (), touch)?;
        drop(steps);
        Ok(Self::Memory(map))
    }

    /// A cautious guess, for the estimate of a pause.
    pub fn bytes_per_second(&self) -> f64 {
        if matches!(self, Self::Memory(_)) { 3e9 } else { 500e6 }
    }
}

pub struct Image {
    store: Store,
    extents: Extents,
    /// Where each extent starts in the store.
    offsets: Vec<u64>,
}

impl Image {
    /// Copies whole blocks, so that cached reads find theirs.
    pub fn copy(
        mut store: Store,
        memory: &dyn Memory,
        ranges: impl IntoIterator<Item = Range<Addr>>,
        budget: &Budget,
    ) -> Result<Self> {
        let floor = |addr: Addr| Addr(addr.0 & !(BLOCK - 1));
        let extents =
            Extents::new(ranges.into_iter().map(|range| floor(range.start)..floor(range.end.plus(BLOCK - 1))));
        if matches!(&store, Store::Memory(map) if (map.len() as u64) < extents.bytes()) {
            drop(store);
            store = Store::prepare(extents.bytes(), budget)?;
        }
        let (mut offsets, mut steps, mut offset) = (Vec::new(), Vec::new(), 0);
        for range in &extents.0 {
            offsets.push(offset);
            for start in (range.start.0..range.end.0).step_by(COPY_STEP as usize).map(Addr) {
                let length = range.end.since(start).min(COPY_STEP);
                steps.push((start, offset, length));
                offset += length;
            }
        }
        budget.begin("Copying the heap", offset);
        match &mut store {
            Store::Memory(map) => {
                let mut rest = &mut map[..];
                let place = |(start, _, length): &(Addr, u64, u64)| {
                    Some((*start, Mutex::new(rest.split_off_mut(..*length as usize)?)))
                };
                let placed: Vec<_> = steps.iter().map_while(place).collect();
                map_unordered(
                    &placed,
                    || (),
                    |(), (start, bytes)| {
                        let bytes = &mut **lock(bytes);
                        memory.read(*start, bytes).and_then(|()| budget.advance(bytes.len() as u64))
                    },
                )
            }
            Store::File(file) => map_unordered(&steps, Vec::new, |scratch, (start, offset, length)| {
                for done in (0..*length).step_by(WINDOW as usize) {
                    let bytes = memory.lend(start.plus(done), (length - done).min(WINDOW) as usize, scratch)?;
                    file.write_all_at(bytes, offset + done)
                        .map_err(|error| Error::io("cannot spill the heap", &error))?;
                }
                budget.advance(*length)
            }),
        }?;
        Ok(Self { store, extents, offsets })
    }
}

impl Memory for Image {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        let absent = || Error::Fault { addr, why: Absence::NotDumped };
        let index = self.extents.0.partition_point(|range| range.end <= addr);
        let found = self.extents.0.get(index).zip(self.offsets.get(index));
        let holds =
            |(range, _): &(&Range<Addr>, _)| range.start <= addr && buffer.len() as u64 <= range.end.since(addr);
        let offset = found.filter(holds).map(|(range, offset)| offset + addr.since(range.start)).ok_or_else(absent)?;
        match &self.store {
            Store::Memory(map) => {
                buffer.copy_from_slice(map.get(offset as usize..offset as usize + buffer.len()).ok_or_else(absent)?)
            }
            Store::File(file) => {
                file.read_exact_at(buffer, offset).map_err(|error| Error::io("cannot read the spilled heap", &error))?
            }
        }
        Ok(())
    }
}
