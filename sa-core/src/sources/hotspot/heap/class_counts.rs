//! Counts objects by class: the histogram's inner loop.
//!
//! Where an object starts depends on the size of the one before, so a single walk waits for one load after another.
//! Each buffer is therefore walked in several lanes at once, from guessed starts, without branching on the kind of object.

// A slot's number has `SLOT_BITS` bits, and a lane's is below the constant that its arrays are made with.
#![allow(clippy::indexing_slicing)]

use rustc_hash::FxHashMap;

use super::classes::{ClassShape, Kind, Lookup, slot_of, u32_at, u64_at};
use super::walk::{Visited, Visitor};
use crate::Addr;
use crate::sources::hotspot::oop::ClassWord;

const SLOT_BITS: u32 = 12;
const SLOTS: usize = 1 << SLOT_BITS;
const LANES: usize = 8;
/// A lane whose start is not found this near is left to the lane before it.
const GUESS_DISTANCE: usize = 1024;
/// Every header, with an array's length, fits in this.
const HEADER: usize = 20;
/// A word of damaged memory may equal it, so an empty slot gives its object a size that ends the walk.
const NO_CLASS: u64 = u64::MAX;
/// One addition counts an object and its bytes: the count stands above the bytes.
const ONE_INSTANCE: u64 = 1 << 40;
/// So few bytes hold too few objects to overflow such a count.
const BYTES_BETWEEN_SPILLS: usize = 64 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    pub instances: u64,
    pub bytes: u64,
}

impl Total {
    pub fn add(&mut self, other: Self) {
        self.instances += other.instances;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// The classes met lately, by slot. An array for each column saves the inner loop a shift.
struct Slots {
    words: [u64; SLOTS],
    /// One instance, its size without elements, and what rounds a size up.
    fixed_parts: [u64; SLOTS],
    element_sizes: [u64; SLOTS],
    sums: [u64; SLOTS],
}

#[derive(Clone, Copy)]
struct Lane {
    at: usize,
    end: usize,
}

pub struct ClassCounts {
    alignment: u64,
    slots: Box<Slots>,
    used: Vec<usize>,
    unspilled_bytes: usize,
    /// By class word.
    spilled: FxHashMap<u64, Total>,
}

impl ClassCounts {
    pub fn new(alignment: u64) -> Self {
        let slots = Slots {
            words: [NO_CLASS; SLOTS],
            fixed_parts: [ONE_INSTANCE - 1; SLOTS],
            element_sizes: [0; SLOTS],
            sums: [0; SLOTS],
        };
        Self { alignment, slots: Box::new(slots), used: Vec::new(), unspilled_bytes: 0, spilled: FxHashMap::default() }
    }
}

impl Visitor for ClassCounts {
    /// Totals by class word.
    type Part = Vec<(u64, Total)>;

    #[inline]
    fn visit(&mut self, Visited { class, size, .. }: Visited<'_>) {
        self.count(class, size);
    }

    fn take(&mut self) -> Self::Part {
        self.spill_all();
        self.spilled.drain().collect()
    }

    fn skim(&mut self, lookup: &mut Lookup<'_>, _: Addr, bytes: &[u8], until: usize) -> Option<usize> {
        self.skim_with(lookup, bytes, until, |_| {})
    }
}

impl ClassCounts {
    /// As [`skim`](Visitor::skim), and tells `found` the offset of each object, in no order.
    pub fn skim_with(
        &mut self,
        lookup: &mut Lookup<'_>,
        bytes: &[u8],
        until: usize,
        found: impl FnMut(usize),
    ) -> Option<usize> {
        let word = |header: &[u8; HEADER], at: usize| u64_at(header, at).unwrap_or(0);
        let half = |header: &[u8; HEADER], at: usize| u64::from(u32_at(header, at).unwrap_or(0));
        let reached = match lookup.classes.format.class_word {
            ClassWord::Narrow => self.in_lanes(lookup, bytes, until, found, |it| (half(it, 8), half(it, 12))),
            ClassWord::Wide => self.in_lanes(lookup, bytes, until, found, |it| (word(it, 8), half(it, 16))),
            ClassWord::InMark { shift } => {
                self.in_lanes(lookup, bytes, until, found, |it| (word(it, 0) >> shift, half(it, 8)))
            }
        };
        self.note(reached.unwrap_or(usize::MAX));
        reached
    }

    /// `decode` gives a header's class word, and what is its length if it is an array's.
    fn in_lanes(
        &mut self,
        lookup: &mut Lookup<'_>,
        bytes: &[u8],
        until: usize,
        mut found: impl FnMut(usize),
        decode: impl Fn(&[u8; HEADER]) -> (u64, u64) + Copy,
    ) -> Option<usize> {
        let alignment = self.alignment;
        let (mut lanes, mut end) = (Vec::with_capacity(LANES), until);
        for near in (0..LANES).rev().map(|lane| (until / LANES * lane) & !(alignment as usize - 1)) {
            let within = GUESS_DISTANCE.min(until / LANES);
            let guess = if near == 0 { Some(0) } else { lookup.guess_start(bytes.get(near..)?, within, u64::MAX) };
            if let Some(at) = guess.map(|offset| near + offset).filter(|at| *at < end) {
                lanes.push(Lane { at, end: std::mem::replace(&mut end, at) });
            }
        }
        let mut reached = until;
        loop {
            let slots = &mut *self.slots;
            let halted = match lanes.len() {
                0 => return Some(reached),
                1 => slots.run::<1>(&mut lanes, bytes, alignment, &mut found, decode),
                2..4 => slots.run::<2>(&mut lanes, bytes, alignment, &mut found, decode),
                4..LANES => slots.run::<4>(&mut lanes, bytes, alignment, &mut found, decode),
                _ => slots.run::<LANES>(&mut lanes, bytes, alignment, &mut found, decode),
            };
            let Lane { at, end } = &mut lanes[halted];
            if at < end {
                let (class, size) = lookup.identify(bytes.get(*at..)?)?;
                self.count(class, size);
                found(*at);
                *at += size as usize;
                continue;
            }
            // A lane proves the next one's guess by ending there.
            if *end == until {
                reached = *at;
            } else if at != end {
                return None;
            }
            lanes.swap_remove(halted);
        }
    }

    #[inline]
    fn count(&mut self, class: &ClassShape, size: u64) {
        let slot = slot_of(class.word, SLOT_BITS);
        if self.slots.words[slot] == class.word || self.admit(slot, class) {
            self.slots.sums[slot] += ONE_INSTANCE + size;
            self.note(size as usize);
        } else {
            self.spilled.entry(class.word).or_default().add(Total { instances: 1, bytes: size });
        }
    }

    /// False for a class whose objects' sizes no slot can work out.
    #[cold]
    fn admit(&mut self, slot: usize, class: &ClassShape) -> bool {
        self.slots.element_sizes[slot] = match class.kind {
            Kind::Instance => 0,
            Kind::Array { log2_element, .. } => 1 << log2_element,
            Kind::Mirror | Kind::StackChunk => return false,
        };
        self.used.extend((self.slots.words[slot] == NO_CLASS).then_some(slot));
        self.spill(slot);
        self.slots.words[slot] = class.word;
        self.slots.fixed_parts[slot] = ONE_INSTANCE + u64::from(class.base_size) + self.alignment - 1;
        true
    }

    #[inline]
    fn note(&mut self, bytes: usize) {
        self.unspilled_bytes = self.unspilled_bytes.saturating_add(bytes);
        if self.unspilled_bytes > BYTES_BETWEEN_SPILLS {
            self.spill_all();
        }
    }

    #[cold]
    fn spill_all(&mut self) {
        (0..self.used.len()).for_each(|index| self.spill(self.used[index]));
        self.unspilled_bytes = 0;
    }

    fn spill(&mut self, slot: usize) {
        let sum = std::mem::take(&mut self.slots.sums[slot]);
        if sum > 0 {
            let total = Total { instances: sum / ONE_INSTANCE, bytes: sum % ONE_INSTANCE };
            self.spilled.entry(self.slots.words[slot]).or_default().add(total);
        }
    }
}

impl Slots {
    /// Advances the first `N` lanes in turn, and gives the first that ends or meets a class without a slot.
    #[inline(never)]
    fn run<const N: usize>(
        &mut self,
        lanes: &mut [Lane],
        bytes: &[u8],
        alignment: u64,
        found: &mut impl FnMut(usize),
        decode: impl Fn(&[u8; HEADER]) -> (u64, u64),
    ) -> usize {
        let Some(past_last_header) = bytes.len().checked_sub(HEADER - 1) else { return 0 };
        let mut places: [usize; N] = std::array::from_fn(|lane| lanes[lane].at);
        let ends: [usize; N] = std::array::from_fn(|lane| lanes[lane].end.min(past_last_header));
        let halted = 'running: loop {
            for lane in 0..N {
                let at = places[lane];
                let header = if at < ends[lane] { bytes[at..].first_chunk() } else { None };
                let Some((word, length)) = header.map(&decode) else { break 'running lane };
                let slot = slot_of(word, SLOT_BITS);
                if self.words[slot] != word {
                    break 'running lane;
                }
                let sum = (self.fixed_parts[slot] + length * self.element_sizes[slot]) & !(alignment - 1);
                self.sums[slot] += sum;
                found(at);
                places[lane] = at + (sum % ONE_INSTANCE) as usize;
            }
        };
        lanes.iter_mut().zip(places).for_each(|(lane, at)| lane.at = at);
        halted
    }
}
