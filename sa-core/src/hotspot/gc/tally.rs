//! Counts objects by class: the histogram's inner loop.
//!
//! Where an object starts depends on the size of the one before, so a single walk waits for one load after another.
//! Each buffer is therefore walked in several lanes at once, from guessed starts, without branching on the kind of object.

use rustc_hash::FxHashMap;

use super::classes::{Class, Kind, Lookup, slot_of};
use super::walk::{Object, Visitor};
use crate::hotspot::oop::ClassWord;

const SLOT_BITS: u32 = 12;
const LANES: usize = 4;
/// A lane whose start is not found this near is left to the lane before it.
const GUESS_DISTANCE: usize = 1024;
/// Every header, with an array's length, fits in this.
const HEADER: usize = 20;
const NO_CLASS: u64 = u64::MAX;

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

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Slot {
    word: u64,
    base_size: u32,
    element_size: u32,
    total: Total,
}

const EMPTY: Slot = Slot { word: NO_CLASS, base_size: 0, element_size: 0, total: Total { instances: 0, bytes: 0 } };

pub struct Tally {
    slots: Box<[Slot; 1 << SLOT_BITS]>,
    used: Vec<usize>,
    /// By class word: what has left its slot, and classes that never get one.
    spilled: FxHashMap<u64, Total>,
}

impl Default for Tally {
    fn default() -> Self {
        Self { slots: Box::new([EMPTY; 1 << SLOT_BITS]), used: Vec::new(), spilled: FxHashMap::default() }
    }
}

impl Visitor for Tally {
    /// Totals by class word.
    type Part = Vec<(u64, Total)>;

    #[inline]
    fn visit(&mut self, Object { class, size, .. }: Object<'_>) {
        match self.slots.get_mut(slot_of(class.word, SLOT_BITS)).filter(|slot| slot.word == class.word) {
            Some(slot) => slot.total.add(Total { instances: 1, bytes: size }),
            None => self.admit(class, size),
        }
    }

    fn take(&mut self) -> Self::Part {
        let mut part: Vec<_> = self.spilled.drain().collect();
        for index in &self.used {
            if let Some(slot) = self.slots.get_mut(*index).filter(|slot| slot.total.instances > 0) {
                part.push((slot.word, std::mem::take(&mut slot.total)));
            }
        }
        part
    }

    fn skim(&mut self, lookup: &mut Lookup<'_>, bytes: &[u8], until: usize) -> Option<usize> {
        let word = |header: &[u8; HEADER], at: usize| super::classes::u64_at(header, at).unwrap_or(0);
        let half = |header: &[u8; HEADER], at: usize| super::classes::u32_at(header, at).unwrap_or(0);
        match lookup.classes.format.class_word {
            ClassWord::Narrow => {
                self.in_lanes(lookup, bytes, until, |header| (half(header, 8).into(), half(header, 12)))
            }
            ClassWord::Wide => self.in_lanes(lookup, bytes, until, |header| (word(header, 8), half(header, 16))),
            ClassWord::InMark { shift } => {
                self.in_lanes(lookup, bytes, until, |header| (word(header, 0) >> shift, half(header, 8)))
            }
        }
    }
}

impl Tally {
    /// `decode` gives a header's class word, and what is its length if it is an array's.
    fn in_lanes(
        &mut self,
        lookup: &mut Lookup<'_>,
        bytes: &[u8],
        until: usize,
        decode: impl Fn(&[u8; HEADER]) -> (u64, u32),
    ) -> Option<usize> {
        let alignment = lookup.classes.format.alignment as usize;
        let mut bounds = [until; LANES + 1];
        let mut next = until;
        for (lane, bound) in bounds.iter_mut().enumerate().take(LANES).rev() {
            let near = (until / LANES * lane) & !(alignment - 1);
            let within = GUESS_DISTANCE.min(until / LANES);
            let guess = if lane == 0 { Some(0) } else { lookup.guess_start(bytes.get(near..)?, within, u64::MAX) };
            next = guess.map_or(next, |offset| (near + offset).min(next));
            *bound = next;
        }

        let [mut a, mut b, mut c, mut d, _] = bounds;
        let [_, end_a, end_b, end_c, _] = bounds;
        let slack = alignment as u64 - 1;
        loop {
            let slots = &mut *self.slots;
            let mut step = |at: &mut usize| {
                let Some(header) = bytes.get(*at..*at + HEADER).and_then(<[u8]>::first_chunk) else { return false };
                let (word, length) = decode(header);
                let Some(slot) = slots.get_mut(slot_of(word, SLOT_BITS)).filter(|slot| slot.word == word) else {
                    return false;
                };
                let size =
                    (u64::from(slot.base_size) + u64::from(length) * u64::from(slot.element_size) + slack) & !slack;
                slot.total.instances += 1;
                slot.total.bytes = slot.total.bytes.wrapping_add(size);
                *at += size as usize;
                true
            };
            while a < end_a
                && step(&mut a)
                && b < end_b
                && step(&mut b)
                && c < end_c
                && step(&mut c)
                && d < until
                && step(&mut d)
            {}
            if a >= end_a || b >= end_b || c >= end_c || d >= until {
                break;
            }
            // One of the lanes has met a class that has no slot.
            for at in [&mut a, &mut b, &mut c, &mut d] {
                *at += self.one(lookup, bytes, *at)?;
            }
        }
        let mut reached = 0;
        for (mut at, lane) in [a, b, c, d].into_iter().zip(bounds.windows(2)) {
            let &[start, end] = lane else { return None };
            if start < end {
                while at < end {
                    at += self.one(lookup, bytes, at)?;
                }
                reached = (reached == start).then_some(at)?;
            }
        }
        Some(reached)
    }

    #[inline]
    fn one(&mut self, lookup: &mut Lookup<'_>, bytes: &[u8], at: usize) -> Option<usize> {
        let head = bytes.get(at..)?;
        let (class, size) = lookup.identify(head)?;
        self.visit(Object { address: crate::Addr::NULL, class, size, head });
        Some(size as usize)
    }

    #[cold]
    fn admit(&mut self, class: &Class, size: u64) {
        let (total, index) = (Total { instances: 1, bytes: size }, slot_of(class.word, SLOT_BITS));
        let element_size = match class.kind {
            Kind::Instance => 0,
            Kind::Array { log2_element, .. } => 1 << log2_element,
            Kind::Mirror | Kind::StackChunk => return self.spilled.entry(class.word).or_default().add(total),
        };
        let Some(slot) = self.slots.get_mut(index) else { return };
        match std::mem::replace(slot, Slot { word: class.word, base_size: class.base_size, element_size, total }) {
            Slot { word: NO_CLASS, .. } => self.used.push(index),
            evicted => self.spilled.entry(evicted.word).or_default().add(evicted.total),
        }
    }
}
