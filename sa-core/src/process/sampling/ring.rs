//! The buffer through which the kernel hands over a perf event's records.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use crate::Result;

/// Where the ring's first page holds `data_head`; `data_tail` follows.
const HEAD_OFFSET: usize = 1024;

/// A page of control words, then `size` bytes of records.
pub struct Ring {
    map: MmapRaw,
    size: usize,
}

impl Ring {
    pub fn map(event: &OwnedFd, size: usize) -> io::Result<Self> {
        Ok(Self { map: MmapOptions::new().len(procfs::page_size() as usize + size).map_raw(event)?, size })
    }

    /// Hands over the type and the body of each record that has been written since the last call.
    pub fn drain(&self, body: &mut Vec<u8>, mut visit: impl FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        let head = self.position(0).load(Ordering::Acquire);
        while let Some(kind) = self.pop(head, body) {
            visit(kind, body)?;
        }
        Ok(())
    }

    /// 0 is where the kernel writes next, and 1 where we read next.
    fn position(&self, which: usize) -> &AtomicU64 {
        // SAFETY: both words are aligned, lie in the first page, and live as long as the mapping.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(HEAD_OFFSET + 8 * which).cast()) }
    }

    /// Moves the body of the next record before `head` to `body`, and returns its type.
    fn pop(&self, head: u64, body: &mut Vec<u8>) -> Option<u32> {
        let tail = Some(self.position(1).load(Ordering::Relaxed)).filter(|tail| *tail < head)?;
        self.copy(tail, 8, body);
        let [a, b, c, d, _, _, low, high] = *body.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([low, high])).max(8);
        self.copy(tail + 8, length - 8, body);
        self.position(1).store(tail + length as u64, Ordering::Release);
        Some(u32::from_ne_bytes([a, b, c, d]))
    }

    fn copy(&self, position: u64, length: usize, to: &mut Vec<u8>) {
        let start = position as usize % self.size;
        let before_wrap = length.min(self.size - start);
        to.clear();
        for (offset, length) in [(start, before_wrap), (0, length - before_wrap)] {
            // SAFETY: a record is shorter than the ring, and the kernel leaves it alone until the tail has passed it.
            to.extend_from_slice(unsafe {
                std::slice::from_raw_parts(self.map.as_ptr().add(self.map.len() - self.size + offset), length)
            });
        }
    }
}
