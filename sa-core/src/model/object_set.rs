//! Where objects start: a bit for each word. It numbers them densely, in address order.

use rustc_hash::FxHashMap;

use super::adjacency::FIRST_RUN;
use crate::base::bits::{is_set, set_bits};
use crate::{Addr, Error, Result};

pub const CHUNK_SHIFT: u32 = 16;
pub const CHUNK: u64 = 1 << CHUNK_SHIFT;
/// A bit for each 8 bytes of a chunk.
pub type ChunkBits = [u64; CHUNK as usize / 8 / 64];
pub const NO_BITS: ChunkBits = [0; _];
/// Workers take the chunks of this much address space at a time, so an object this large is the last of its block.
pub const BLOCK_SHIFT: u32 = 20;
/// The bytes of heap that one word of bits stands for.
pub const WORD_SPAN: u64 = 64 * 8;

/// What a set takes for each chunk that has an object.
pub const BYTES_PER_CHUNK: u64 = (size_of::<Chunk>() + size_of::<ChunkBits>()) as u64;

/// Makes multiples of 8 of a file's addresses, where they are not: a 32-bit JVM's, or an agent's serial numbers.
#[derive(Clone, Copy, Default)]
pub struct Spread(u32);

impl Spread {
    /// `address_bits` has each bit that is set in any address.
    pub fn of(address_bits: u64) -> Result<Self> {
        let shift = 3u32.saturating_sub(address_bits.trailing_zeros());
        let senseless =
            || Error::Unsupported("the addresses of the objects make no sense, so the file is damaged".into());
        (address_bits.leading_zeros() >= shift).then_some(Self(shift)).ok_or_else(senseless)
    }

    pub fn shift(self) -> u32 {
        self.0
    }

    /// An address that is too high to be in the set stays one that is not.
    #[inline]
    pub fn apply(self, address: Addr) -> Addr {
        Addr(address.0.rotate_left(self.0))
    }
}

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
    spread: Spread,
}

impl ObjectSet {
    pub fn join(parts: impl IntoIterator<Item = Marked>) -> Result<Self> {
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
        let len = u32::try_from(len).ok().filter(|len| *len < FIRST_RUN - 1).ok_or_else(too_many)?;
        Ok(Self {
            by_number: chunks.iter().map(|chunk| chunk.number).zip(0..).collect(),
            chunks,
            len,
            spread: Spread::default(),
        })
    }

    /// For a set whose addresses were marked after they had been spread.
    pub fn spread_by(self, spread: Spread) -> Self {
        Self { spread, ..self }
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
        let address = self.spread.apply(address);
        self.chunk_at(address).is_some_and(|chunk| chunk.has(address))
    }

    #[inline]
    pub fn id_of(&self, address: Addr) -> Option<u32> {
        let address = self.spread.apply(address);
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
        Some(Addr(Addr(chunk.number << CHUNK_SHIFT).index(index as u64 * 64 + bit, 8).0 >> self.spread.0))
    }
}

/// Chunks by number, in no order.
pub type Marked = Vec<(u64, Box<ChunkBits>)>;

/// The starts that one worker has found.
#[derive(Default)]
pub struct Marks {
    current: Option<(u64, Box<ChunkBits>)>,
    others: FxHashMap<u64, Box<ChunkBits>>,
}

impl Marks {
    #[inline]
    pub fn add(&mut self, address: Addr) {
        self.add_word(address, 1 << (address.0 / 8 % 64));
    }

    /// Adds to the word of bits that has the one for `address`.
    #[inline]
    pub fn add_word(&mut self, address: Addr, starts: u64) {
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

    pub fn take(&mut self) -> Marked {
        self.others.drain().chain(self.current.take()).collect()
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
            let mut workers = [Marks::default(), Marks::default()];
            words.iter().enumerate().for_each(|(index, word)| workers[index % 2].add(Addr(word * 8)));
            let set = ObjectSet::join(workers.iter_mut().map(Marks::take)).unwrap();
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
