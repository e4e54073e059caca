//! Where the objects of a still heap start: a bit for each word. It numbers them densely, in address order.

use rustc_hash::FxHashMap;

use super::classes::{Lookup, Strength};
use super::survey::Collector;
use super::tally::Tally;
use super::trace::{CHUNK, CHUNK_SHIFT, ChunkBits, NO_BITS, is_set, set, trace};
use super::visit::{StillHeap, warn_of_dangling};
use super::walk::{Damage, Object, Pieces, Scene, Visitor, set_bits};
use crate::hotspot::Probe;
use crate::{Addr, Error, Result};

/// Workers take the chunks of this much address space at a time, so an object this large is the last of its block.
pub const BLOCK_SHIFT: u32 = 20;
/// The bytes of heap that one word of bits stands for.
const WORD_SPAN: u64 = 64 * 8;

pub struct Chunk {
    number: u64,
    first_id: u32,
    bits: Box<ChunkBits>,
    /// How many objects start before each word of bits.
    ranks: [u16; NO_BITS.len()],
}

impl Chunk {
    pub fn objects(&self) -> impl Iterator<Item = Addr> {
        let base = Addr(self.number << CHUNK_SHIFT);
        set_bits(self.bits.iter().copied()).map(move |word| base.index(word, 8))
    }

    /// Whether an object of this chunk starts there.
    #[inline]
    pub fn has(&self, address: Addr) -> bool {
        address.0 & !(CHUNK - 8) == self.number << CHUNK_SHIFT && is_set(&*self.bits, address.0 % CHUNK / 8)
    }

    pub fn end(&self) -> Addr {
        Addr((self.number + 1) << CHUNK_SHIFT)
    }
}

pub struct ObjectSet {
    chunks: Vec<Chunk>,
    by_number: FxHashMap<u64, u32>,
    len: u32,
}

impl ObjectSet {
    /// Every object that can be found: by walking where the collector allows it, else by tracing.
    /// The caller must warn of what the walk skipped.
    pub fn find(probe: &Probe<'_>, scene: Scene<'_>, heap: &StillHeap) -> Result<(Self, Damage)> {
        if Collector::of(probe)?.must_be_traced() {
            let traced = trace(scene, (&heap.barrier, &heap.roots), Strength::Weak, Starts::default)?;
            warn_of_dangling(probe, &traced.dangling);
            return Ok((Self::join(traced.parts)?, Damage::default()));
        }
        let (mut pieces, mut damage) = (Pieces::default(), Damage::default());
        scene.budget.begin("Finding objects", heap.survey.bytes());
        scene.walk(&heap.survey.spans, &Starts::default, &mut pieces)?;
        pieces.values().for_each(|walked| damage.add(&walked.damage));
        Ok((Self::join(pieces.into_values().map(|walked| walked.part))?, damage))
    }

    fn join(parts: impl IntoIterator<Item = Vec<(u64, Box<ChunkBits>)>>) -> Result<Self> {
        let mut all: Vec<_> = parts.into_iter().flatten().collect();
        all.sort_unstable_by_key(|(number, _)| *number);
        all.dedup_by(|(number, bits), (kept_number, kept)| {
            if number == kept_number {
                kept.iter_mut().zip(bits.iter()).for_each(|(kept, more)| *kept |= more);
            }
            number == kept_number
        });
        let (mut chunks, mut len) = (Vec::with_capacity(all.len()), 0u64);
        for (number, bits) in all {
            let (mut ranks, mut count) = ([0; NO_BITS.len()], 0);
            for (rank, word) in ranks.iter_mut().zip(bits.iter()) {
                (*rank, count) = (count, count + word.count_ones() as u16);
            }
            chunks.push(Chunk { number, first_id: len as u32, bits, ranks });
            len += u64::from(count);
        }
        let too_many = || Error::Unsupported(format!("the heap has {len} objects, and rsa can number four billion"));
        let len = u32::try_from(len).ok().filter(|len| *len < u32::MAX - 1).ok_or_else(too_many)?;
        Ok(Self { by_number: chunks.iter().map(|chunk| chunk.number).zip(0..).collect(), chunks, len })
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn blocks(&self) -> Vec<&[Chunk]> {
        let block = |chunk: &Chunk| chunk.number >> (BLOCK_SHIFT - CHUNK_SHIFT);
        self.chunks.chunk_by(|a, b| block(a) == block(b)).collect()
    }

    #[inline]
    fn chunk_at(&self, address: Addr) -> Option<&Chunk> {
        self.chunks.get(*self.by_number.get(&(address.0 >> CHUNK_SHIFT))? as usize)
    }

    #[inline]
    pub fn contains(&self, address: Addr) -> bool {
        self.chunk_at(address).is_some_and(|chunk| chunk.has(address))
    }

    #[inline]
    pub fn id_of(&self, address: Addr) -> Option<u32> {
        let chunk = self.chunk_at(address)?;
        let (index, bit) = ((address.0 % CHUNK / WORD_SPAN) as usize, address.0 / 8 % 64);
        let word = chunk.bits.get(index).filter(|word| **word >> bit & 1 != 0 && address.0.is_multiple_of(8))?;
        Some(chunk.first_id + u32::from(*chunk.ranks.get(index)?) + (word & ((1 << bit) - 1)).count_ones())
    }

    pub fn address_of(&self, id: u32) -> Option<Addr> {
        let chunk = self.chunks.get(self.chunks.partition_point(|chunk| chunk.first_id <= id).checked_sub(1)?)?;
        let rank = u16::try_from(id - chunk.first_id).ok()?;
        let index = chunk.ranks.partition_point(|before| *before <= rank).checked_sub(1)?;
        let bit = set_bits([*chunk.bits.get(index)?]).nth(usize::from(rank - chunk.ranks.get(index)?))?;
        Some(Addr(chunk.number << CHUNK_SHIFT).index(index as u64 * 64 + bit, 8))
    }
}

#[derive(Default)]
struct Starts {
    current: Option<(u64, Box<ChunkBits>)>,
    others: FxHashMap<u64, Box<ChunkBits>>,
    /// Of use only for its speed: the counts are never read.
    skimmer: Option<Tally>,
}

impl Starts {
    #[inline]
    fn add(&mut self, address: Addr) {
        self.add_word(address, 1 << (address.0 / 8 % 64));
    }

    /// Adds to the word of bits that has the one for `address`.
    #[inline]
    fn add_word(&mut self, address: Addr, starts: u64) {
        let number = address.0 >> CHUNK_SHIFT;
        if self.current.as_ref().is_none_or(|(current, _)| *current != number) {
            let bits = self.others.remove(&number).unwrap_or_else(|| Box::new(NO_BITS));
            self.others.extend(self.current.replace((number, bits)));
        }
        let index = (address.0 % CHUNK / WORD_SPAN) as usize;
        if let Some(word) = self.current.as_mut().and_then(|(_, bits)| bits.get_mut(index)) {
            *word |= starts;
        }
    }
}

impl Visitor for Starts {
    type Part = Vec<(u64, Box<ChunkBits>)>;

    #[inline]
    fn visit(&mut self, object: Object<'_>) {
        self.add(object.address);
    }

    fn take(&mut self) -> Self::Part {
        self.others.drain().chain(self.current.take()).collect()
    }

    fn skim(&mut self, lookup: &mut Lookup<'_>, start: Addr, bytes: &[u8], until: usize) -> Option<usize> {
        let skimmer = self.skimmer.get_or_insert_with(|| Tally::new(lookup.classes.format.alignment));
        let lead = start.0 % WORD_SPAN;
        let mut words = vec![0; (lead + until as u64).div_ceil(WORD_SPAN) as usize];
        let reached = skimmer.skim_with(lookup, bytes, until, |at| set(&mut words, (lead + at as u64) / 8))?;
        for (word, index) in words.into_iter().zip(0..).filter(|(word, _)| *word != 0) {
            self.add_word(start.index(index, WORD_SPAN), word);
        }
        Some(reached)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ids_are_ranks_however_the_starts_were_shared_out(words in prop::collection::vec(0..40_000u64, 0..300)) {
            let mut workers = [Starts::default(), Starts::default()];
            words.iter().enumerate().for_each(|(index, word)| workers[index % 2].add(Addr(word * 8)));
            let set = ObjectSet::join(workers.iter_mut().map(Starts::take)).unwrap();
            let sorted = std::collections::BTreeSet::from_iter(words);
            prop_assert_eq!((set.len() as usize, set.address_of(set.len())), (sorted.len(), None));
            for (id, word) in (0..).zip(&sorted) {
                prop_assert_eq!((set.id_of(Addr(word * 8)), set.address_of(id)), (Some(id), Some(Addr(word * 8))));
                prop_assert_eq!(set.id_of(Addr(word * 8 + 8)).is_some(), sorted.contains(&(word + 1)));
                prop_assert_eq!(set.id_of(Addr(word * 8 + 4)), None);
                for near in (0..=8).map(|offset| Addr(word * 8 + offset)) {
                    prop_assert_eq!(set.contains(near), set.id_of(near).is_some());
                }
            }
        }
    }
}
