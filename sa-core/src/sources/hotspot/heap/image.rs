//! A copy of the heap, so that the JVM can go on while it is worked on. Where memory is short the copy is a file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use memmap2::{Advice, MmapMut};

use super::estimate::COPIED_BYTES_PER_SECOND;
use super::window::WINDOW;
use crate::base::allowance::memory_allowance;
use crate::base::budget::lock;
use crate::base::host::{free_space, scratch_file};
use crate::base::workers::map_unordered;
use crate::process::{BLOCK, Memory};
use crate::sources::hotspot::collectors::survey::Extents;
use crate::{Absence, Addr, Budget, Error, Result};

/// The store is filled, and given back, in slabs of this size.
const SLAB: u64 = 4 << 20;

pub enum Store {
    /// `None` for a slab that was given back.
    Memory(Vec<Mutex<Option<MmapMut>>>),
    File(File),
}

fn with_growth(bytes: u64) -> u64 {
    bytes + bytes / 4 + SLAB
}

/// Cuts a range of the store where slabs meet.
fn cut(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let slabs = range.start / SLAB..range.end.div_ceil(SLAB);
    slabs.map(move |slab| range.start.max(slab * SLAB)..range.end.min((slab + 1) * SLAB))
}

/// `None` if the slab that `part` lies in is gone.
fn in_slab<T>(slabs: &[Mutex<Option<MmapMut>>], part: &Range<u64>, work: impl FnOnce(&mut [u8]) -> T) -> Option<T> {
    let mut slab = lock(slabs.get((part.start / SLAB) as usize)?);
    Some(work(slab.as_mut()?.get_mut((part.start % SLAB) as usize..)?.get_mut(..(part.end - part.start) as usize)?))
}

impl Store {
    /// Room for `bytes`, and for some growth: in memory, or else in a file.
    pub fn prepare(bytes: u64, budget: &Budget) -> Result<Self> {
        if let Some(store) = Self::in_memory(bytes, 0, budget)? {
            return Ok(store);
        }
        let (file, capacity) = (scratch_file()?, with_growth(bytes));
        if free_space(&file) < capacity {
            let mebibytes = capacity >> 20;
            return Err(Error::Unsupported(format!(
                "a copy of the heap needs {mebibytes} MiB, and fits neither in memory nor on disk; set TMPDIR"
            )));
        }
        Ok(Self::File(file))
    }

    /// `None` unless `beside` more bytes fit too. Fresh pages cost more than the copy, so they are touched beforehand.
    pub fn in_memory(bytes: u64, beside: u64, budget: &Budget) -> Result<Option<Self>> {
        let capacity = with_growth(bytes);
        // The walks that follow need a sixteenth as much again, and some buffers.
        let fits = capacity + capacity / 16 + 16 * SLAB + beside <= memory_allowance();
        let slab = |_| {
            let map = MmapMut::map_anon(SLAB as usize).ok()?;
            let _ = map.advise(Advice::HugePage);
            Some(Mutex::new(Some(map)))
        };
        let Some(slabs) = fits.then(|| (0..capacity.div_ceil(SLAB)).map(slab).collect::<Option<Vec<_>>>()).flatten()
        else {
            return Ok(None);
        };
        budget.begin("Making room for a copy", bytes);
        let touch = |(): &mut (), part: &Range<u64>| {
            in_slab(&slabs, part, |bytes| bytes.iter_mut().step_by(BLOCK as usize).for_each(|byte| *byte = 0));
            budget.advance(part.end - part.start)
        };
        map_unordered(&Vec::from_iter(cut(0..bytes)), || (), touch)?;
        Ok(Some(Self::Memory(slabs)))
    }

    /// For the estimate of a pause.
    pub fn bytes_per_second(&self) -> f64 {
        if matches!(self, Self::Memory(_)) { COPIED_BYTES_PER_SECOND } else { 500e6 }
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
        if matches!(&store, Store::Memory(slabs) if slabs.len() as u64 * SLAB < extents.bytes()) {
            drop(store);
            store = Store::prepare(extents.bytes(), budget)?;
        }
        let (mut offsets, mut steps, mut offset) = (Vec::new(), Vec::new(), 0);
        for range in &extents.0 {
            let end = offset + range.end.since(range.start);
            steps.extend(cut(offset..end).map(|part| (range.start.plus(part.start - offset), part)));
            offsets.push(std::mem::replace(&mut offset, end));
        }
        budget.begin("Copying the heap", offset);
        map_unordered(&steps, Vec::new, |scratch, (start, part)| {
            let length = part.end - part.start;
            match &store {
                Store::Memory(slabs) => {
                    in_slab(slabs, part, |bytes| memory.read(*start, bytes)).ok_or_else(|| absent(*start))??
                }
                Store::File(file) => {
                    for done in (0..length).step_by(WINDOW as usize) {
                        let bytes = memory.lend(start.plus(done), (length - done).min(WINDOW) as usize, scratch)?;
                        file.write_all_at(bytes, part.start + done)
                            .map_err(|error| Error::io("cannot spill the heap", &error))?;
                    }
                }
            }
            budget.advance(length)
        })?;
        Ok(Self { store, extents, offsets })
    }

    pub fn holds(&self, addr: Addr) -> bool {
        self.extents.around(addr).is_some()
    }

    /// For another copy. Nothing may have been released.
    pub fn into_store(self) -> Store {
        self.store
    }

    /// Gives the memory of what lies below `addr` back to the system. Later reads of it may fail.
    pub fn release_below(&self, addr: Addr) {
        if let (Store::Memory(slabs), Some(offset)) = (&self.store, self.offset_of(addr, 0)) {
            slabs.iter().take((offset / SLAB) as usize).rev().map_while(|slab| lock(slab).take()).for_each(drop);
        }
    }

    fn offset_of(&self, addr: Addr, length: u64) -> Option<u64> {
        let index = self.extents.0.partition_point(|range| range.end <= addr);
        let range = self.extents.0.get(index).filter(|range| range.start <= addr && length <= range.end.since(addr))?;
        Some(self.offsets.get(index)? + addr.since(range.start))
    }
}

fn absent(addr: Addr) -> Error {
    Error::Fault { addr, why: Absence::NotDumped }
}

impl Memory for Image {
    fn read(&self, addr: Addr, mut buffer: &mut [u8]) -> Result<()> {
        let length = buffer.len() as u64;
        let offset = self.offset_of(addr, length).ok_or_else(|| absent(addr))?;
        match &self.store {
            Store::Memory(slabs) => {
                let mut fill =
                    |bytes: &mut [u8]| buffer.split_off_mut(..bytes.len()).map(|it| it.copy_from_slice(bytes));
                let filled = cut(offset..offset + length).try_for_each(|part| in_slab(slabs, &part, &mut fill)?);
                filled.ok_or_else(|| absent(addr))
            }
            Store::File(file) => {
                file.read_exact_at(buffer, offset).map_err(|error| Error::io("cannot read the spilled heap", &error))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::reader::tests::Flat;

    #[test]
    fn a_copy_reads_across_slabs_until_they_are_released() {
        let (heap, budget) = (Flat::new((0..3 * SLAB).map(|at| (at % 251) as u8).collect()), Budget::default());
        let ranges = [Addr(0)..Addr(BLOCK), Addr(3 * BLOCK)..Addr(3 * SLAB)];
        let image = Image::copy(Store::prepare(0, &budget).unwrap(), &heap, ranges, &budget).unwrap();
        let read = |memory: &dyn Memory, at| {
            let mut bytes = [0; 100];
            memory.read(Addr(at), &mut bytes).ok().map(|()| bytes)
        };
        // The gap is not stored, so the first slab ends two blocks further into the heap.
        let seam = SLAB + 2 * BLOCK;
        for at in [0, 3 * BLOCK, seam - 50, seam, 3 * SLAB - 100] {
            assert_eq!(read(&image, at), read(&heap, at));
        }
        assert_eq!(read(&image, BLOCK - 50), None);
        image.release_below(Addr(seam));
        assert_eq!((read(&image, 0), read(&image, seam - 50)), (None, None));
        assert_eq!(read(&image, seam), read(&heap, seam));
    }
}
