//! The records of a portable heap dump, as OpenJ9's manual describes them under "Heap dump".
//!
//! Each record gives its address as a distance from the one before, and its references as distances from itself.

use crate::Addr;
use crate::base::big_endian::BigEndian;

pub const MAGIC: &[u8] = b"\0\x12portable heap dump";

const HAS_WIDE_WORDS: u32 = 1;
const ALL_ARE_HASHED: u32 = 2;
/// A record's flag: a hash code follows.
const HASHED_AND_MOVED: u8 = 2;
const CLASS_IS_HASHED: u8 = 8;
/// From this version on, an array's record has its size.
const VERSION_WITH_SIZES: u32 = 6;
const END_OF_BODY: u8 = 3;

#[derive(Clone)]
pub struct Header {
    pub version: u32,
    /// Such as `JRE 1.8.0 Linux amd64-64 build …`.
    pub vm: String,
    flags: u32,
    /// Where the first record lies.
    body: usize,
}

pub enum Kind {
    Instance {
        class: Addr,
    },
    /// `element` is the class of its elements.
    References {
        element: Addr,
        length: u64,
    },
    /// `element_type` counts from 0, in the order of the model's types.
    Primitives {
        element_type: u8,
        length: u64,
    },
    Class {
        name: String,
        superclass: Addr,
        instance_size: u32,
    },
}

pub struct Record<'a> {
    pub address: Addr,
    pub kind: Kind,
    /// Of an array, where the file has it.
    pub size: Option<u64>,
    pub references: References<'a>,
}

/// Those that are not null.
#[derive(Clone, Copy, Default)]
pub struct References<'a> {
    distances: &'a [u8],
    log2_size: u8,
}

/// The records in the order of the file. Afterwards, [`has_ended`](Self::has_ended) says whether they were all.
pub struct Records<'a> {
    input: BigEndian<'a>,
    header: &'a Header,
    address: Addr,
    /// The last classes that records have named, which short ones refer to.
    recent_classes: [Addr; 4],
    named_classes: usize,
    pub has_ended: bool,
}

impl Header {
    pub fn read(file: &[u8]) -> Option<Self> {
        let mut input = BigEndian::new(file.strip_prefix(MAGIC)?, 4);
        let (version, flags, mut vm) = (input.u32()?, input.u32()?, String::new());
        input.u8().filter(|start| *start == 1)?;
        loop {
            match input.u8()? {
                1 | 3 => _ = input.take(8)?,
                4 => vm = input.text()?,
                2 => break,
                _ => return None,
            }
        }
        input.u8().filter(|start| *start == 2)?;
        Some(Self { version, vm, flags, body: file.len() - input.rest().len() })
    }

    pub fn word_size(&self) -> usize {
        if self.flags & HAS_WIDE_WORDS == 0 { 4 } else { 8 }
    }

    pub fn has_array_sizes(&self) -> bool {
        self.version >= VERSION_WITH_SIZES
    }

    pub fn records<'a>(&'a self, file: &'a [u8]) -> Records<'a> {
        let input = BigEndian::new(file.get(self.body..).unwrap_or_default(), self.word_size());
        Records {
            input,
            header: self,
            address: Addr::NULL,
            recent_classes: [Addr::NULL; 4],
            named_classes: 0,
            has_ended: false,
        }
    }

    /// Distances count words of 32 bits, and wrap round as the JVM's addresses did.
    fn moved(&self, from: Addr, distance: i64) -> Addr {
        Addr(from.0.wrapping_add_signed(distance.wrapping_mul(4)) & u64::MAX >> (64 - 8 * self.word_size()))
    }

    pub fn targets<'a>(&'a self, holder: Addr, references: References<'a>) -> impl Iterator<Item = Addr> {
        let mut distances = BigEndian::new(references.distances, 4);
        std::iter::from_fn(move || Some(self.moved(holder, distances.signed(references.log2_size)?)))
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let (mut size, mut references) = (None, References::default());
        let kind = match self.input.u8()? {
            tag @ 0x40.. => {
                self.step(tag >> 2 & 1)?;
                let (class, count) = match tag {
                    0x80.. => (*self.recent_classes.get(usize::from(tag >> 5 & 3))?, tag >> 3 & 3),
                    _ => (self.class()?, tag >> 3 & 7),
                };
                self.skip_hash(false)?;
                references = self.references(count.into(), tag)?;
                Kind::Instance { class }
            }
            tag @ 0x20.. => {
                self.step(tag)?;
                let length = self.length(tag)?;
                self.skip_hash(false)?;
                size = self.array_size()?;
                Kind::Primitives { element_type: tag >> 2 & 7, length }
            }
            4 => {
                let (flags, class) = (self.flags_and_step()?, self.class()?);
                self.skip_hash(flags & HASHED_AND_MOVED != 0)?;
                references = self.counted_references(flags)?;
                Kind::Instance { class }
            }
            6 => {
                let (flags, instance_size) = (self.flags_and_step()?, self.input.u32()?);
                self.skip_hash(flags & CLASS_IS_HASHED != 0)?;
                let (superclass, name) = (Addr(self.input.word()?), self.input.text()?);
                references = self.counted_references(flags)?;
                Kind::Class { name, superclass, instance_size }
            }
            7 => {
                let flags = self.input.u8()?;
                let log2_size = if flags & 0x10 == 0 { 0 } else { self.header.word_size().ilog2() as u8 };
                self.step(log2_size)?;
                let length = self.length(log2_size)?;
                self.skip_hash(flags & HASHED_AND_MOVED != 0)?;
                size = self.array_size()?;
                Kind::Primitives { element_type: flags >> 5, length }
            }
            8 => {
                let (flags, element) = (self.flags_and_step()?, Addr(self.input.word()?));
                self.skip_hash(flags & HASHED_AND_MOVED != 0)?;
                references = self.counted_references(flags)?;
                let length = self.input.u32()?.into();
                size = self.array_size()?;
                Kind::References { element, length }
            }
            tag => {
                self.has_ended = tag == END_OF_BODY && self.input.rest().is_empty();
                return None;
            }
        };
        Some(Record { address: self.address, kind, size, references })
    }
}

impl<'a> Records<'a> {
    /// How many bytes have not been read.
    pub fn remaining(&self) -> usize {
        self.input.rest().len()
    }

    fn step(&mut self, log2_size: u8) -> Option<()> {
        self.input.signed(log2_size).map(|distance| self.address = self.header.moved(self.address, distance))
    }

    fn flags_and_step(&mut self) -> Option<u8> {
        let flags = self.input.u8()?;
        self.step(flags >> 6).map(|()| flags)
    }

    fn length(&mut self, log2_size: u8) -> Option<u64> {
        let mask = u64::MAX >> (64 - (8 << (log2_size & 3)));
        Some(self.input.signed(log2_size)?.cast_unsigned() & mask).filter(|length| *length <= u32::MAX.into())
    }

    fn class(&mut self) -> Option<Addr> {
        let class = Addr(self.input.word()?);
        *self.recent_classes.get_mut(self.named_classes % 4)? = class;
        self.named_classes += 1;
        Some(class)
    }

    fn skip_hash(&mut self, has_own: bool) -> Option<()> {
        let length = if self.header.flags & ALL_ARE_HASHED != 0 { 2 } else { 4 * usize::from(has_own) };
        self.input.take(length).map(drop)
    }

    fn array_size(&mut self) -> Option<Option<u64>> {
        if self.header.has_array_sizes() {
            self.input.u32().map(|words| Some(u64::from(words) * 4))
        } else {
            Some(None)
        }
    }

    fn counted_references(&mut self, flags: u8) -> Option<References<'a>> {
        let count = self.input.u32()?;
        self.references(count as usize, flags >> 4)
    }

    fn references(&mut self, count: usize, log2_size: u8) -> Option<References<'a>> {
        Some(References { distances: self.input.take(count << (log2_size & 3))?, log2_size })
    }
}
