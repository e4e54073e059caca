//! A reused buffer that moves over the heap, and never reads outside the memory in use.

use crate::process::Memory;
use crate::sources::hotspot::collectors::survey::Extents;
use crate::{Addr, Error, Result};

/// Large enough to spread the cost of a system call, and small enough to stay in the CPU's cache.
pub const WINDOW: u64 = 128 << 10;

pub struct Window<'a> {
    memory: &'a dyn Memory,
    pub extents: &'a Extents,
    buffer: Vec<u8>,
    start: Addr,
    length: usize,
    /// Nothing follows what the buffer holds.
    is_at_end: bool,
}

impl<'a> Window<'a> {
    pub fn new(memory: &'a dyn Memory, extents: &'a Extents) -> Self {
        Self { memory, extents, buffer: Vec::new(), start: Addr::NULL, length: 0, is_at_end: false }
    }

    #[inline]
    pub fn holds(&self, addr: Addr, needed: usize) -> bool {
        let offset = addr.0.wrapping_sub(self.start.0) as usize;
        offset < self.length && (self.is_at_end || needed <= self.length - offset)
    }

    /// The bytes from `addr` on: at least `needed`, unless the memory in use ends first. It reads ahead up to `until`.
    #[inline]
    pub fn at(&mut self, addr: Addr, needed: usize, until: Addr) -> Result<&[u8]> {
        if !self.holds(addr, needed) {
            self.load(addr, until.since(addr).min(WINDOW).max(needed as u64))?;
        }
        Ok(self.buffer.get(addr.since(self.start) as usize..self.length).unwrap_or_default())
    }

    /// Exactly `length` bytes.
    #[inline]
    pub fn exactly(&mut self, addr: Addr, length: usize, until: Addr) -> Result<&[u8]> {
        self.at(addr, length, until)?.get(..length).ok_or_else(|| Error::corrupt("an object", addr))
    }

    pub fn load(&mut self, addr: Addr, wanted: u64) -> Result<()> {
        self.length = 0;
        let room = self.extents.around(addr).ok_or(Error::corrupt("a reference to an object", addr))?.end.since(addr);
        let mut length = wanted.min(room) as usize;
        self.is_at_end = wanted >= room;
        if self.buffer.len() < length {
            self.buffer.resize(length, 0);
        }
        match self.memory.read(addr, self.buffer.get_mut(..length).unwrap_or_default()) {
            // A dump may hold the first part only.
            Err(Error::Fault { addr: missing, .. }) if (1..length as u64).contains(&missing.since(addr)) => {
                (length, self.is_at_end) = (missing.since(addr) as usize, true);
                self.memory.read(addr, self.buffer.get_mut(..length).unwrap_or_default())?;
            }
            result => result?,
        }
        (self.start, self.length) = (addr, length);
        Ok(())
    }
}
