//! The file's records, without a look into the heap's segments: texts, the names of classes, and stack traces.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::base::big_endian::BigEndian;
use crate::{Addr, Budget, Error, Result};

pub const MAGIC: &[u8] = b"JAVA PROFILE 1.0";

pub const TEXT: u8 = 0x01;
pub const LOAD_CLASS: u8 = 0x02;
pub const FRAME: u8 = 0x04;
pub const TRACE: u8 = 0x05;
const WHOLE_HEAP: u8 = 0x0c;
pub const SEGMENT: u8 = 0x1c;
pub const END: u8 = 0x2c;
/// Those of the old profiling agent, which say nothing of the heap.
const UNUSED: [u8; 7] = [0x03, 0x06, 0x07, 0x0a, 0x0b, 0x0d, 0x0e];

/// Its names are ids of texts.
pub struct Frame {
    pub method: u64,
    pub descriptor: u64,
    pub file: u64,
    pub class_serial: u32,
    /// Not above 0 if it is unknown.
    pub line: i32,
}

pub struct Trace {
    pub thread: u32,
    /// Where the ids of its frames lie in the file.
    pub frames: Range<usize>,
}

#[derive(Default)]
pub struct Outline {
    pub version: String,
    pub id_size: usize,
    pub unix_millis: u64,
    texts: FxHashMap<u64, Range<usize>>,
    /// The id of each one's name.
    pub class_names: FxHashMap<Addr, u64>,
    pub classes_by_serial: FxHashMap<u32, Addr>,
    pub frames: FxHashMap<u64, Frame>,
    pub traces: FxHashMap<u32, Trace>,
    pub segments: Vec<Range<usize>>,
    pub ending: Ending,
    /// Where the last record ends that was read whole.
    pub end: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// The file ends before the heap does.
    #[default]
    CutOff,
    /// What lies at this offset is no record.
    Damaged(usize),
    Whole,
    /// Another heap follows the first.
    MoreHeaps,
}

impl Outline {
    pub fn read(bytes: &[u8], name: &str, budget: &Budget) -> Result<Self> {
        let (mut outline, mut input) = Self::header(bytes, name)?;
        let offset = |input: &BigEndian<'_>| bytes.len() - input.rest().len();
        budget.begin(format!("Opening {name}"), bytes.len() as u64);
        while let (start, Some(tag), Some(_time), Some(length)) = (offset(&input), input.u8(), input.u32(), input.u32())
        {
            budget.reach(start as u64)?;
            let is_heap = tag == WHOLE_HEAP || tag == SEGMENT;
            // Up to JDK 14 the length is filled in afterwards, which a JVM that died never did.
            let is_unfinished = is_heap && length == 0 && !matches!(input.rest().first(), Some(&(SEGMENT | END)));
            let body = offset(&input)..if is_unfinished { usize::MAX } else { offset(&input) + length as usize };
            let content = input.take(body.len());
            match (tag, outline.ending) {
                (WHOLE_HEAP | SEGMENT, Ending::Whole) => return Ok(Self { ending: Ending::MoreHeaps, ..outline }),
                (WHOLE_HEAP | SEGMENT, _) => outline.segments.push(body.start..body.end.min(bytes.len())),
                (END, _) => {}
                (TEXT | LOAD_CLASS | FRAME | TRACE, _)
                    if content.is_none_or(|it| outline.add(tag, it, body.clone()).is_some()) => {}
                _ if UNUSED.contains(&tag) => {}
                (_, Ending::Whole) => break,
                _ => return Ok(Self { ending: Ending::Damaged(start), ..outline }),
            }
            outline.end = if content.is_some() { offset(&input) } else { start };
            match content {
                Some(_) if tag == WHOLE_HEAP || tag == END => outline.ending = Ending::Whole,
                Some(_) => {}
                None => break,
            }
        }
        Ok(outline)
    }

    fn header<'a>(bytes: &'a [u8], name: &str) -> Result<(Self, BigEndian<'a>)> {
        let mut input = BigEndian::new(bytes, 8);
        let header = input.take(MAGIC.len() + 3).zip(input.u32()).zip(input.u64());
        let ((title, id_size), unix_millis) =
            header.ok_or_else(|| Error::Access(format!("{name} is a heap dump that is cut off in its header")))?;
        let version = match (title.get(MAGIC.len()..), id_size) {
            (Some(b".1\0"), 4 | 8) => "1.0.1",
            (Some(b".2\0"), 4 | 8) => "1.0.2",
            (Some(b".3\0"), _) => {
                return Err(Error::Access(format!("{name} is a heap dump of Android; convert it with `hprof-conv`")));
            }
            _ => return Err(Error::Access(format!("{name} is a heap dump of an unknown version, or is damaged"))),
        };
        let outline = Self { version: version.to_owned(), id_size: id_size as usize, unix_millis, ..Self::default() };
        Ok((outline, BigEndian::new(input.rest(), id_size as usize)))
    }

    /// `None` if the record is too short for its kind.
    fn add(&mut self, tag: u8, content: &[u8], body: Range<usize>) -> Option<()> {
        let mut input = BigEndian::new(content, self.id_size);
        match tag {
            TEXT => _ = self.texts.insert(input.word()?, body.start + self.id_size..body.end),
            LOAD_CLASS => {
                let (serial, class, _trace, name) = (input.u32()?, Addr(input.word()?), input.u32()?, input.word()?);
                self.classes_by_serial.insert(serial, class);
                self.class_names.insert(class, name);
            }
            FRAME => {
                let (id, method, descriptor, file) = (input.word()?, input.word()?, input.word()?, input.word()?);
                let (class_serial, line) = (input.u32()?, input.u32()?.cast_signed());
                self.frames.insert(id, Frame { method, descriptor, file, class_serial, line });
            }
            _ => {
                let (serial, thread, _count) = (input.u32()?, input.u32()?, input.u32()?);
                self.traces.insert(serial, Trace { thread, frames: body.end - input.rest().len()..body.end });
            }
        }
        Some(())
    }

    pub fn text(&self, file: &[u8], id: u64) -> Option<String> {
        /// That of any name in a class file.
        const LONGEST: usize = 1 << 16;
        let bytes = file.get(self.texts.get(&id)?.clone()).filter(|bytes| bytes.len() < LONGEST)?;
        Some(simd_cesu8::mutf8::decode_lossy(bytes).into_owned())
    }
}
