//! Reads the numbers of Java's file formats, which have the high byte first.

/// Each method gives `None` if the bytes end too early.
#[derive(Clone, Copy)]
pub struct BigEndian<'a> {
    rest: &'a [u8],
    has_wide_words: bool,
}

impl<'a> BigEndian<'a> {
    /// A word, which holds an address or an id, has 8 bytes or else 4.
    #[inline]
    pub fn new(bytes: &'a [u8], word_size: usize) -> Self {
        Self { rest: bytes, has_wide_words: word_size == 8 }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn word_size(&self) -> usize {
        if self.has_wide_words { 8 } else { 4 }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*first)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    #[inline]
    pub fn word(&mut self) -> Option<u64> {
        if self.has_wide_words { self.u64() } else { self.u32().map(u64::from) }
    }

    /// A signed number of `1 << log2_size` bytes. Only the two low bits of `log2_size` count.
    #[inline]
    pub fn signed(&mut self, log2_size: u8) -> Option<i64> {
        Some(match log2_size & 3 {
            0 => self.u8()?.cast_signed().into(),
            1 => self.u16()?.cast_signed().into(),
            2 => self.u32()?.cast_signed().into(),
            _ => self.u64()?.cast_signed(),
        })
    }

    /// A text after its length, as `DataOutput.writeUTF` writes it.
    pub fn text(&mut self) -> Option<String> {
        let length = self.u16()?;
        Some(simd_cesu8::mutf8::decode_lossy(self.take(length.into())?).into_owned())
    }
}
