//! HPROF's records: a tag, a time, a length and a body. Every number is big-endian.

use std::io::Write;

use flate2::{Compression, GzBuilder};
use rustc_hash::FxHashMap;

use crate::{Addr, Error, Result};

pub const ID_BYTES: u64 = 8;
/// The serial number of the empty stack trace, which stands for where every object was allocated.
pub const NO_TRACE: u32 = 1;
/// The type of a reference. Those of the primitives are the VM's own `BasicType`s.
pub const OBJECT: u8 = 2;
/// No gzip member holds more. The first one's comment says so, and MAT then seeks in the file without expanding it.
const GZIP_BLOCK: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Tag {
    Text = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

/// What a segment holds.
#[derive(Clone, Copy)]
pub enum Item {
    JniGlobal = 0x01,
    JniLocal = 0x02,
    JavaFrame = 0x03,
    NativeStack = 0x04,
    StickyClass = 0x05,
    Monitor = 0x07,
    Thread = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
    UnknownRoot = 0xff,
}

#[derive(Default)]
pub struct Records {
    pub bytes: Vec<u8>,
    texts: FxHashMap<Vec<u8>, u64>,
}

impl Records {
    pub fn with_header(unix_seconds: f64) -> Self {
        let mut records = Self { bytes: b"JAVA PROFILE 1.0.2\0".to_vec(), ..Self::default() };
        records.u32(ID_BYTES as u32).u64((unix_seconds * 1e3) as u64);
        records.record(Tag::Trace, |body| body.u32(NO_TRACE).u32(0).u32(0));
        records
    }

    pub fn end(&mut self) {
        self.record(Tag::End, |body| body);
    }

    pub fn record(&mut self, tag: Tag, body: impl FnOnce(&mut Self) -> &mut Self) {
        let start = self.open(tag, 0);
        body(self).close(start);
    }

    /// Gives where the body starts.
    pub fn open(&mut self, tag: Tag, length: u32) -> usize {
        self.u8(tag as u8).u32(0).u32(length).bytes.len()
    }

    /// Fills in the length of the record whose body began at `start`.
    pub fn close(&mut self, start: usize) {
        let length = (self.bytes.len() - start) as u32;
        if let Some(field) = self.bytes.get_mut(..start).and_then(<[u8]>::last_chunk_mut) {
            *field = length.to_be_bytes();
        }
    }

    /// The id of a text in modified UTF-8, which is written first if it is new. No record may be open.
    pub fn text(&mut self, text: &[u8]) -> u64 {
        if let Some(id) = self.texts.get(text) {
            return *id;
        }
        let id = self.texts.len() as u64 + 1;
        self.texts.insert(text.to_vec(), id);
        self.record(Tag::Text, |body| body.u64(id).raw(text));
        id
    }

    pub fn name(&mut self, name: &str) -> u64 {
        self.text(&simd_cesu8::mutf8::encode(name))
    }

    #[inline]
    pub fn item(&mut self, item: Item, id: Addr) -> &mut Self {
        self.u8(item as u8).id(id)
    }

    /// What precedes an instance's values, in one piece since there are so many.
    #[inline]
    pub fn instance(&mut self, id: Addr, class: Addr, values_size: u32) {
        let mut header = [Item::Instance as u8; 25];
        header[1..9].copy_from_slice(&id.0.to_be_bytes());
        header[9..13].copy_from_slice(&NO_TRACE.to_be_bytes());
        header[13..21].copy_from_slice(&class.0.to_be_bytes());
        header[21..].copy_from_slice(&values_size.to_be_bytes());
        self.raw(&header);
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.raw(&[value])
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    #[inline]
    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    #[inline]
    pub fn id(&mut self, id: Addr) -> &mut Self {
        self.u64(id.0)
    }

    /// Appends little-endian values of `size` bytes each.
    #[inline]
    pub fn primitives(&mut self, values: &[u8], size: usize) {
        fn swapped<const N: usize>(bytes: &mut [u8]) {
            bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|value| value.reverse());
        }
        let start = self.bytes.len();
        let copy = self.raw(values).bytes.get_mut(start..).unwrap_or_default();
        match size {
            2 => swapped::<2>(copy),
            4 => swapped::<4>(copy),
            8 => swapped::<8>(copy),
            _ => {}
        }
    }

    /// Replaces the bytes by gzip members that hold them.
    pub fn compress(&mut self, starts_file: bool) -> Result<()> {
        let mut compressed = Vec::with_capacity(self.bytes.len() / 2);
        for block in self.bytes.chunks(GZIP_BLOCK) {
            let mut header = GzBuilder::new();
            if starts_file && compressed.is_empty() {
                header = header.comment(format!("HPROF BLOCKSIZE={GZIP_BLOCK}"));
            }
            let mut member = header.write(&mut compressed, Compression::fast());
            member.write_all(block).and_then(|()| member.finish()).map_err(failure)?;
        }
        self.bytes.clear();
        self.raw(&compressed);
        Ok(())
    }
}

pub struct Output<'a> {
    out: &'a mut (dyn Write + Send),
    gzip: bool,
    pub bytes: u64,
}

impl<'a> Output<'a> {
    pub fn new(out: &'a mut (dyn Write + Send), gzip: bool) -> Self {
        Self { out, gzip, bytes: 0 }
    }

    pub fn flush(&mut self, records: &mut Records) -> Result<()> {
        if self.gzip {
            records.compress(self.bytes == 0)?;
        }
        self.write_as_is(records)
    }

    pub fn write_as_is(&mut self, records: &mut Records) -> Result<()> {
        self.out.write_all(&records.bytes).map_err(failure)?;
        self.bytes += records.bytes.len() as u64;
        records.bytes.clear();
        Ok(())
    }
}

fn failure(error: std::io::Error) -> Error {
    Error::io("cannot write the heap dump", &error)
}
