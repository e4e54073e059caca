//! Which pages of a live process hold bytes of its own. Reading the others would only fault them in.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::Live;
use crate::Addr;

const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const FILE_BACKED: u64 = 1 << 61;
/// A guard page inside a mapping, which counts as swapped too.
const GUARD: u64 = 1 << 58;
/// Mapped only once. This tells a written page from the shared page of zeros, which a mere read maps in.
const EXCLUSIVE: u64 = 1 << 56;
const PAGES_PER_READ: u64 = 1 << 16;

pub struct Pagemap(Option<File>);

impl Pagemap {
    pub fn open(live: &Live) -> Self {
        Self(File::open(live.proc_path("pagemap")).ok())
    }

    /// The parts of a private mapping that have been written: the rest is zeros, or its file's bytes.
    ///
    /// Where the kernel does not say, all of it.
    pub fn written(&self, range: &Range<Addr>) -> Vec<Range<Addr>> {
        let is_written = |entry| entry & (PRESENT | SWAPPED) != 0 && entry & (FILE_BACKED | GUARD) == 0;
        self.0.as_ref().and_then(|file| scan(file, range, is_written)).unwrap_or_else(|| vec![range.clone()])
    }

    /// The parts of an anonymous mapping that are in RAM.
    pub fn resident(&self, range: &Range<Addr>) -> Option<Vec<Range<Addr>>> {
        scan(self.0.as_ref()?, range, |entry| entry & (PRESENT | EXCLUSIVE) == PRESENT | EXCLUSIVE)
    }

    pub fn swapped(&self, range: &Range<Addr>) -> Option<Vec<Range<Addr>>> {
        scan(self.0.as_ref()?, range, |entry| entry & (SWAPPED | GUARD) == SWAPPED)
    }
}

fn scan(pagemap: &File, range: &Range<Addr>, is_wanted: impl Fn(u64) -> bool) -> Option<Vec<Range<Addr>>> {
    let page_size = procfs::page_size();
    let (first, end) = (range.start.0 / page_size, range.end.0.div_ceil(page_size));
    let mut runs: Vec<Range<Addr>> = Vec::new();
    for batch in (first..end).step_by(PAGES_PER_READ as usize) {
        let mut entries = vec![[0; 8]; (end - batch).min(PAGES_PER_READ) as usize];
        pagemap.read_exact_at(entries.as_flattened_mut(), batch * 8).ok()?;
        for (page, entry) in (batch..).zip(entries.into_iter().map(u64::from_ne_bytes)) {
            if !is_wanted(entry) {
                continue;
            }
            let (start, end) = (Addr(page * page_size).max(range.start), Addr((page + 1) * page_size).min(range.end));
            match runs.last_mut().filter(|last| last.end == start) {
                Some(last) => last.end = end,
                None => runs.push(start..end),
            }
        }
    }
    Some(runs)
}
