//! The one pass over the heap that opening a dump takes. It counts objects by class, and notes how far apart they lie.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::format::{Item, Kind, Record, Root, item};
use super::index::Runs;
use crate::base::big_endian::BigEndian;
use crate::base::workers::{Jobs, on_workers};
use crate::{Addr, Budget, Result};

/// No JVM aligns its objects to more.
pub const LARGEST_ALIGNMENT: usize = 256;
const BYTES_BETWEEN_REPORTS: usize = 8 << 20;
/// Of each class of arrays, so many lengths are kept with their gaps.
const SAMPLED_LENGTHS: u32 = 64;

/// The distance from an object to the one that follows it in the file, which is at least its size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub bytes: u64,
    pub after: Addr,
}

#[derive(Clone, Copy)]
pub struct Instances {
    pub count: u64,
    pub least_gap: Gap,
}

/// Enough to add up their sizes under any layout.
pub struct Arrays {
    pub count: u64,
    pub elements: u64,
    /// How many there are, by their length modulo the largest alignment.
    pub by_remainder: [u64; LARGEST_ALIGNMENT],
    /// The least gap after one of each short length.
    pub least_gaps: [u64; SAMPLED_LENGTHS as usize],
}

/// What an array's record names in place of a class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArrayType {
    References(Addr),
    Primitives(u8),
}

#[derive(Default)]
pub struct Survey {
    pub instances: FxHashMap<Addr, Instances>,
    pub references: FxHashMap<Addr, Box<Arrays>>,
    /// By the three low bits of their type's number.
    primitives: [Option<(u8, Box<Arrays>)>; 8],
    /// Each class, and where the body of its record lies in the file.
    pub classes: Vec<(Addr, Range<usize>)>,
    pub roots: Vec<Root>,
    /// Each bit that is set in any object's address.
    pub address_bits: u64,
    /// What could not be read: from an item that makes no sense to the end of its segment.
    pub unread: Vec<Range<usize>>,
    /// `None` if they would have taken more memory than was allowed.
    pub runs: Option<Runs>,
}

impl Survey {
    pub fn take(
        file: &[u8],
        id_size: usize,
        segments: &[Range<usize>],
        most_runs: usize,
        budget: &Budget,
    ) -> Result<Self> {
        budget.begin("Counting objects", segments.iter().map(|segment| segment.len() as u64).sum());
        let (jobs, all_runs) = (Jobs::new(segments.iter()), AtomicUsize::new(0));
        let parts = on_workers(segments.len(), || {
            let (mut survey, mut counted_runs) = (Self { runs: Some(Runs::default()), ..Self::default() }, 0);
            jobs.work_off(|segment| {
                let mut rest = segment.clone();
                while !rest.is_empty() {
                    let reached = survey.read_some(file, id_size, rest.clone());
                    budget.advance((reached - std::mem::replace(&mut rest.start, reached)) as u64)?;
                    let runs = survey.runs.as_ref().map_or(counted_runs, Runs::len);
                    let more = runs - std::mem::replace(&mut counted_runs, runs);
                    if all_runs.fetch_add(more, Relaxed) + more > most_runs {
                        survey.runs = None;
                    }
                }
                Ok(())
            })?;
            Ok(survey)
        })?;
        let mut all = parts.into_iter().reduce(Self::merge).unwrap_or_default();
        all.classes.sort_by_key(|(class, body)| (*class, body.start));
        all.classes.dedup_by_key(|(class, _)| *class);
        all.roots.sort_by_key(|root| (root.thread, root.place, root.object, root.kind as u8));
        Ok(all)
    }

    /// Reads items from the start of `range` on, and says where it has stopped.
    fn read_some(&mut self, file: &[u8], id_size: usize, range: Range<usize>) -> usize {
        let mut input = BigEndian::new(file.get(range.clone()).unwrap_or_default(), id_size);
        let (mut at, until) = (range.start, range.end.min(range.start + BYTES_BETWEEN_REPORTS));
        let mut previous: Option<Record<'_>> = None;
        while at < until {
            let Some(item) = item(&mut input) else {
                self.unread.push(at..range.end);
                at = range.end;
                break;
            };
            let end = range.end - input.rest().len();
            match item {
                Item::Root(root) => self.roots.push(root),
                Item::Object(record) => {
                    if let Some(runs) = &mut self.runs {
                        runs.add(record.address, at..end);
                    }
                    self.address_bits |= record.address.0;
                    if record.kind == Kind::Class {
                        self.classes.push((record.address, end - record.body.len()..end));
                    } else if let Some(previous) = previous.replace(record) {
                        self.count(previous, record.address);
                    }
                }
            }
            at = end;
        }
        previous.inspect(|last| self.count(*last, Addr::NULL));
        at
    }

    #[inline(always)]
    fn count(&mut self, Record { address, kind, .. }: Record<'_>, next: Addr) {
        let gap = Gap { bytes: if next > address { next.since(address) } else { u64::MAX }, after: address };
        let (arrays, length) = match kind {
            Kind::Instance { class } => {
                let instances = self.instances.entry(class).or_insert(Instances { count: 0, least_gap: gap });
                instances.count += 1;
                // Ties go by address, as in `merge`, so that it does not matter which worker has read what.
                if gap < instances.least_gap {
                    instances.least_gap = gap;
                }
                return;
            }
            Kind::References { class, length } => (self.references.entry(class).or_insert_with(Arrays::new), length),
            Kind::Primitives { element_type, length } => {
                let Some(slot) = self.primitives.get_mut(usize::from(element_type & 7)) else { return };
                (&mut slot.get_or_insert_with(|| (element_type, Arrays::new())).1, length)
            }
            Kind::Class => return,
        };
        arrays.count += 1;
        arrays.elements += u64::from(length);
        arrays.by_remainder.get_mut(length as usize % LARGEST_ALIGNMENT).into_iter().for_each(|count| *count += 1);
        arrays.least_gaps.get_mut(length as usize).into_iter().for_each(|least| *least = gap.bytes.min(*least));
    }

    fn merge(mut self, other: Self) -> Self {
        for (class, more) in other.instances {
            let known = self.instances.entry(class).or_insert(Instances { count: 0, ..more });
            *known = Instances { count: known.count + more.count, least_gap: known.least_gap.min(more.least_gap) };
        }
        for (class, more) in other.references {
            self.references.entry(class).or_insert_with(Arrays::new).add(&more);
        }
        for (known, (element_type, more)) in
            self.primitives.iter_mut().zip(other.primitives).filter_map(|(a, b)| Some((a, b?)))
        {
            known.get_or_insert_with(|| (element_type, Arrays::new())).1.add(&more);
        }
        self.classes.extend(other.classes);
        self.roots.extend(other.roots);
        self.unread.extend(other.unread);
        self.address_bits |= other.address_bits;
        self.runs = self.runs.zip(other.runs).map(|(runs, more)| runs.merge(more));
        self
    }

    pub fn arrays(&self) -> impl Iterator<Item = (ArrayType, &Arrays)> {
        let references = self.references.iter().map(|(class, arrays)| (ArrayType::References(*class), &**arrays));
        references.chain(self.primitives.iter().flatten().map(|(number, it)| (ArrayType::Primitives(*number), &**it)))
    }
}

impl Arrays {
    #[cold]
    fn new() -> Box<Self> {
        Box::new(Self { count: 0, elements: 0, by_remainder: [0; _], least_gaps: [u64::MAX; _] })
    }

    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.elements += other.elements;
        self.by_remainder.iter_mut().zip(other.by_remainder).for_each(|(count, more)| *count += more);
        self.least_gaps.iter_mut().zip(other.least_gaps).for_each(|(least, gap)| *least = gap.min(*least));
    }
}
