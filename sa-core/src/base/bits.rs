//! Sets of small numbers, a bit for each.

#[inline]
pub fn is_set(bits: &[u64], bit: u64) -> bool {
    bits.get(bit as usize / 64).is_some_and(|word| word >> (bit % 64) & 1 != 0)
}

#[inline]
pub fn set(bits: &mut [u64], bit: u64) {
    if let Some(word) = bits.get_mut(bit as usize / 64) {
        *word |= 1 << (bit % 64);
    }
}

/// The numbers of the bits that are set, lowest first.
pub fn set_bits(words: impl IntoIterator<Item = u64>) -> impl Iterator<Item = u64> {
    words.into_iter().zip(0u64..).flat_map(|(mut word, index)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| index * 64 + u64::from(word.trailing_zeros()));
            word &= word.wrapping_sub(1);
            bit
        })
    })
}

/// A set of ids.
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(len: u32) -> Self {
        Self(vec![0; len as usize / 64 + 1])
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        is_set(&self.0, id.into())
    }

    /// True if it is new.
    #[inline]
    pub fn insert(&mut self, id: u32) -> bool {
        let Some(word) = self.0.get_mut(id as usize / 64) else { return false };
        std::mem::replace(word, *word | 1 << (id % 64)) >> (id % 64) & 1 == 0
    }
}
