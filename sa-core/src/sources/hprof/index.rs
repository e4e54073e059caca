//! Where in the file the object with an address lies.
//!
//! Most collectors dump their objects in address order, so one entry serves a whole run of neighbours. ZGC and
//! Shenandoah dump them as they trace them, and nearly every object is then a run of its own.

use std::ops::Range;

use super::format::{Item, Record, item};
use crate::Addr;
use crate::base::big_endian::BigEndian;

/// A run stays within this much address space, which is what one lookup has to read.
const PAGE_SHIFT: u32 = 13;
/// Workers take the runs of so many pages at a time.
const PAGES_PER_BLOCK_SHIFT: u32 = 7;
const COUNT_BITS: u32 = 16;
const LONGEST_RUN: u64 = 1 << PAGE_SHIFT;

/// Objects that follow each other in the file, and lie in one page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    page: u64,
    /// Where the first lies in the file, above how many they are.
    place: u64,
}

/// The runs as they are found.
#[derive(Default)]
pub struct Runs {
    all: Vec<Run>,
    end_of_last: usize,
}

/// The runs by page.
pub struct Index(Vec<Run>);

impl Runs {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn add(&mut self, address: Addr, record: Range<usize>) {
        let (page, follows) = (page_of(address), std::mem::replace(&mut self.end_of_last, record.end) == record.start);
        match self.all.last_mut() {
            Some(run) if run.page == page && follows && run.count() < LONGEST_RUN => run.place += 1,
            _ => self.all.push(Run { page, place: (record.start as u64) << COUNT_BITS | 1 }),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.all.extend(other.all);
        self
    }

    pub fn into_index(mut self) -> Index {
        self.all.sort_unstable();
        self.all.shrink_to_fit();
        Index(self.all)
    }
}

impl Run {
    fn count(self) -> u64 {
        self.place % (1 << COUNT_BITS)
    }

    #[inline]
    pub fn records(self, file: &[u8], id_size: usize) -> impl Iterator<Item = Record<'_>> {
        let mut input = BigEndian::new(file.get((self.place >> COUNT_BITS) as usize..).unwrap_or_default(), id_size);
        (0..self.count()).map_while(move |_| match item(&mut input)? {
            Item::Object(record) => Some(record),
            Item::Root(_) => None,
        })
    }
}

impl Index {
    pub fn runs_of(&self, page: u64) -> &[Run] {
        let rest = self.0.get(self.0.partition_point(|run| run.page < page)..).unwrap_or_default();
        rest.get(..rest.partition_point(|run| run.page == page)).unwrap_or_default()
    }

    /// In address order.
    pub fn blocks(&self) -> Vec<&[Run]> {
        self.0.chunk_by(|a, b| a.page >> PAGES_PER_BLOCK_SHIFT == b.page >> PAGES_PER_BLOCK_SHIFT).collect()
    }

    /// How many parts of the address space have objects, if it is cut into parts of `1 << shift` bytes.
    pub fn occupied(&self, shift: u32) -> u64 {
        let part = |run: &Run| run.page >> shift.saturating_sub(PAGE_SHIFT);
        self.0.chunk_by(|a, b| part(a) == part(b)).count() as u64
    }
}

#[inline]
pub fn page_of(address: Addr) -> u64 {
    address.0 >> PAGE_SHIFT
}

/// Makes `records` those of the runs, in address order. Of two with one address, the first in the file counts.
pub fn gather<'a>(runs: &[Run], file: &'a [u8], id_size: usize, records: &mut Vec<Record<'a>>) {
    records.clear();
    runs.iter().for_each(|run| records.extend(run.records(file, id_size)));
    if !records.is_sorted_by(|a, b| a.address < b.address) {
        records.sort_by_key(|record| record.address);
        records.dedup_by_key(|record| record.address);
    }
}
