//! Moves ranges of the target into a snapshot: by way of a buffer while it stands still, or straight.

use std::io::Write;
use std::ops::Range;

use super::plan::Ranges;
use crate::base::workers;
use crate::process::snapshot::Writer;
use crate::process::{BLOCK, Memory, read_prefix};
use crate::{Addr, Budget, Error, Result};

/// Small enough to share out among threads, and to lose little when a mapping goes away.
const PIECE: u64 = 1 << 20;

fn pieces(ranges: &[Range<Addr>]) -> impl Iterator<Item = (Addr, usize)> {
    ranges.iter().flat_map(|range| {
        let starts = (range.start.0..range.end.0).step_by(PIECE as usize).map(Addr);
        starts.map(|start| (start, range.end.since(start).min(PIECE) as usize))
    })
}

/// Memory that was touched beforehand, since faulting it in takes several times as long as copying to it.
pub struct Buffer {
    bytes: Vec<u8>,
    /// Each piece's address, the room that it has, and how much of that was read.
    held: Vec<(Addr, usize, usize)>,
}

impl Buffer {
    pub fn new(size: u64) -> Result<Self> {
        let mut bytes = vec![0; size as usize];
        workers::map(bytes.chunks_mut(PIECE as usize), |piece| {
            piece.iter_mut().step_by(BLOCK as usize).for_each(|byte| *byte = 1);
            Ok(())
        })?;
        Ok(Self { bytes, held: Vec::new() })
    }

    /// Copies the first of `ranges`, as far as there is room, and returns the rest.
    pub fn fill(&mut self, memory: &dyn Memory, ranges: &[Range<Addr>]) -> Result<Ranges> {
        let mut room = self.bytes.as_mut_slice();
        let (mut jobs, mut rest) = (Vec::new(), Ranges::new());
        for (addr, length) in pieces(ranges) {
            match room.split_off_mut(..length) {
                Some(buffer) => jobs.push((addr, buffer)),
                None => rest.push(addr..addr.plus(length as u64)),
            }
        }
        let copy = |(addr, buffer): (Addr, &mut [u8])| Ok((addr, buffer.len(), read_prefix(memory, addr, buffer)?));
        self.held = workers::map(jobs.into_iter(), copy)?;
        Ok(rest)
    }

    pub fn drain(self, output: &mut Output<'_, impl Write>) -> Result<()> {
        let mut bytes = self.bytes.as_slice();
        for (addr, room, length) in self.held {
            output.add(addr, bytes.split_off(..room).and_then(|piece| piece.get(..length)).unwrap_or_default())?;
        }
        Ok(())
    }
}

pub struct Output<'a, W> {
    pub writer: Writer<W>,
    pub budget: &'a Budget,
    pub failure: &'a dyn Fn(&std::io::Error) -> Error,
    pub memory_bytes: u64,
    /// The ends of ranges that were given up.
    pub skipped: Ranges,
}

impl<W: Write> Output<'_, W> {
    pub fn add(&mut self, addr: Addr, bytes: &[u8]) -> Result<()> {
        self.memory_bytes += bytes.len() as u64;
        self.writer.add_memory(addr, bytes).map_err(|error| (self.failure)(&error))?;
        self.budget.advance(bytes.len() as u64)
    }

    pub fn stream(&mut self, memory: &dyn Memory, ranges: &[Range<Addr>]) -> Result<()> {
        /// A range that is missing for longer has a damaged end.
        const LONGEST_GAP: u64 = 64 << 30;
        let mut buffer = vec![0; PIECE as usize];
        for range in ranges {
            let mut last_found = range.start;
            for (addr, length) in pieces(std::slice::from_ref(range)) {
                let piece = buffer.get_mut(..length).unwrap_or_default();
                let length = read_prefix(memory, addr, piece)?;
                self.add(addr, piece.get(..length).unwrap_or_default())?;
                if length > 0 {
                    last_found = addr;
                } else if addr.since(last_found) > LONGEST_GAP {
                    self.skipped.push(addr..range.end);
                    break;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::reader::tests::Flat;

    #[test]
    fn a_range_that_is_missing_for_too_long_is_given_up_and_noted() {
        let writer = Writer::new(Vec::new(), crate::process::arch::Arch::HOST, None).unwrap();
        let (budget, failure) = (&Budget::default(), &|error: &std::io::Error| Error::io("a test", error));
        let mut output = Output { writer, budget, failure, memory_bytes: 0, skipped: Ranges::new() };
        let memory = Flat::new(vec![1; PIECE as usize]);
        output.stream(&memory, &[Addr(0)..Addr(1 << 30), Addr(1 << 40)..Addr(u64::MAX)]).unwrap();
        assert_eq!(output.memory_bytes, PIECE);
        assert_eq!(output.skipped, [Addr((1 << 40) + (64 << 30) + PIECE)..Addr(u64::MAX)]);
    }
}
