//! A copy of a thread's stack, and of the chunks in which a virtual thread keeps the rest of its frames.

use std::borrow::Cow;

use crate::model::Object;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

#[derive(Clone, Debug, Default)]
pub struct Stack<'a> {
    /// Its `JavaThread`, or null.
    pub thread: Addr,
    pub start: Addr,
    pub bytes: Cow<'a, [u8]>,
    /// Youngest first.
    pub chunks: Vec<Chunk>,
}

/// The used part of a `StackChunk`, from two words below its first frame.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub start: Addr,
    pub bytes: Vec<u8>,
    /// Where its last frame ends.
    pub bottom: Addr,
    /// The collector has compressed the references in it, each in the low half of its word.
    pub is_compressed: bool,
}

fn word_in(start: Addr, bytes: &[u8], addr: Addr) -> Option<u64> {
    bytes.get(addr.0.checked_sub(start.0)? as usize..)?.first_chunk().copied().map(u64::from_le_bytes)
}

impl<'a> Stack<'a> {
    pub fn new(start: Addr, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { thread: Addr::NULL, start, bytes: bytes.into(), chunks: Vec::new() }
    }

    pub fn end(&self) -> Addr {
        self.start.plus(self.bytes.len() as u64)
    }

    pub fn word(&self, addr: Addr) -> Option<u64> {
        let in_chunks = || self.chunks.iter().find_map(|chunk| word_in(chunk.start, &chunk.bytes, addr));
        word_in(self.start, &self.bytes, addr).or_else(in_chunks)
    }

    pub fn pointer(&self, addr: Addr) -> Option<Addr> {
        self.word(addr).map(Addr)
    }

    /// A slot of an interpreted frame that holds an address, or a distance in words from `fp`.
    pub fn frame_pointer(&self, fp: Addr, slot: i64) -> Option<Addr> {
        const FARTHEST: u64 = 1 << 24;
        let word = self.word(fp.words(slot))?;
        Some(if word != 0 && (word as i64).unsigned_abs() < FARTHEST { fp.words(word as i64) } else { Addr(word) })
    }

    /// The object that `word`, a whole reference taken from the slot at `addr` of the frame at `sp`, stands for.
    pub fn resolve(&self, probe: &Probe<'_>, sp: Addr, addr: Addr, word: u64) -> Result<Option<Object>> {
        match self.chunks.iter().find(|chunk| word_in(chunk.start, &chunk.bytes, addr).is_some()) {
            Some(chunk) if chunk.is_compressed => probe.resolve_narrow(word as u32),
            Some(chunk) => probe.resolve_from_chunk(word, chunk.start.plus(chunk.bytes.len() as u64)),
            None => probe.resolve_in_thread(word, self.thread, Some(sp)),
        }
    }
}
