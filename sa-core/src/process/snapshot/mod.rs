//! The snapshot file. `docs/production.md` describes its layout, which is a promise: every version must stay readable.
//!
//! Its contents are one stream of bytes, compressed in chunks so that any part can be read alone, and an index that says
//! which memory and which files lie where in that stream.

mod index;
mod read;
mod write;

pub use read::{Chunks, is_snapshot};
pub use write::Writer;

const MAGIC: [u8; 8] = *b"RSASNAP\0";
const VERSION: u32 = 1;
const HEADER_SIZE: usize = 12;
const TRAILER_SIZE: usize = 20;
/// The expanded size of every chunk but the last.
const CHUNK: usize = 256 << 10;
/// Files start at multiples of the largest page size, so that they can be mapped.
const FILE_ALIGNMENT: u64 = 64 << 10;

#[cfg(test)]
mod tests;
