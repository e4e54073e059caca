//! Expands a compressed core or dump, once, to a sparse temporary file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use memmap2::Mmap;

use super::{BLOCK, core_dump, files};
use crate::base::host;
use crate::{Budget, Error, Result};

/// Holds the headers of a core with 250,000 segments.
const PIECE: usize = 16 << 20;
/// Past this the headers are not believed.
const LARGEST_CORE: u64 = 16 << 40;
/// zstd shrinks zeros 32,768-fold. A JVM's data takes megabytes, so a core nears that only with a terabyte of them.
const HIGHEST_RATIO: u64 = 25_000;
/// The same for blocks that are not zeros, which cost disk. A real core has a ratio of about ten.
const HIGHEST_DATA_RATIO: u64 = 1000;
/// Four times what `xz -9` needs.
const XZ_MEMORY_KIB: u32 = 260 << 10;
/// The disk may be the JVM's too, so it is never filled.
const SPACE_LEFT_FREE: u64 = 256 << 20;

/// Where the contents of a stream end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Where the headers of a core say. Anything else is expanded only so far that it can be told what it is.
    OfCore,
    OfStream,
}

/// Up to `length` of the first bytes, expanded. `None` if `packed` is in none of the formats.
pub fn opening(packed: &[u8], length: u64) -> Option<Vec<u8>> {
    let mut opening = Vec::new();
    // What is wrong with the stream is told when the whole of it is read.
    _ = decoder(packed).ok()??.take(length).read_to_end(&mut opening);
    Some(opening)
}

/// The expanded file, or `None` if `packed` is in none of the formats.
pub fn expand(packed: &[u8], end: End, name: &dyn std::fmt::Display, budget: &Budget) -> Result<Option<Mmap>> {
    let failed = |error: io::Error| Error::io(format_args!("cannot expand {name}"), &error);
    let Some(mut stream) = decoder(packed).map_err(failed)? else { return Ok(None) };
    let file = host::scratch_file()?;
    let mut piece = Vec::new();
    let mut outcome = stream.by_ref().take(PIECE as u64).read_to_end(&mut piece);
    // Whatever follows the size that the headers give is not part of a core, and may have no end.
    let size = match core_dump::claimed_size(&piece) {
        _ if end == End::OfStream => LARGEST_CORE,
        Some(size) if size > LARGEST_CORE => {
            return Err(Error::Access(format!("{name} claims to expand to more than 16 TiB")));
        }
        Some(size) if size / HIGHEST_RATIO > packed.len() as u64 => return Err(too_dense(name, HIGHEST_RATIO)),
        Some(size) => size,
        None => outcome.as_ref().map(|length| *length as u64).map_err(|error| failed(error.kind().into()))?,
    };

    budget.begin(format!("Expanding {name}"), if end == End::OfCore { size } else { 0 });
    let (mut length, mut stored) = (0, 0);
    while !piece.is_empty() {
        stored += write_sparsely(&file, length, &piece).map_err(failed)?;
        if stored / HIGHEST_DATA_RATIO > packed.len() as u64 {
            return Err(too_dense(name, HIGHEST_DATA_RATIO));
        }
        length += piece.len() as u64;
        if length / HIGHEST_RATIO > packed.len() as u64 {
            return Err(too_dense(name, HIGHEST_RATIO));
        }
        budget.advance(piece.len() as u64)?;
        piece.clear();
        match outcome {
            Ok(_) => {
                outcome = stream.by_ref().take(size.saturating_sub(length).min(PIECE as u64)).read_to_end(&mut piece)
            }
            Err(_) => break,
        }
    }
    // A stream that ends early is a core that is cut off. One that fails its checksum has wrong bytes somewhere.
    match outcome.and_then(|_| stream.take(PIECE as u64).read_to_end(&mut piece)) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(failed(error)),
        _ => file.set_len(length).map_err(failed)?,
    }
    files::map_open(&file).map(Some).map_err(failed)
}

fn too_dense(name: &dyn std::fmt::Display, ratio: u64) -> Error {
    Error::Access(format!(
        "{name} would expand over {ratio}-fold, so it is cut off or no JVM's core or dump; if it is one, expand it first"
    ))
}

fn decoder(packed: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
    Ok(Some(match packed {
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(packed)?;
            // As `zstd --long=31` writes.
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
        [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => {
            Box::new(lz4_flex::frame::FrameDecoder::new(packed))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB))
        }
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        _ => return Ok(None),
    }))
}

/// Leaves holes for blocks of zeros, which are most of a core, and says how many bytes it stored.
pub fn write_sparsely(file: &File, mut offset: u64, bytes: &[u8]) -> io::Result<u64> {
    if host::free_space(file) < SPACE_LEFT_FREE {
        return Err(io::Error::other("the temporary folder is nearly full; set TMPDIR to a larger one"));
    }
    let mut stored = 0;
    for (is_zero, run) in zero_runs(bytes) {
        if !is_zero {
            file.write_all_at(run, offset)?;
            stored += run.len() as u64;
        }
        offset += run.len() as u64;
    }
    Ok(stored)
}

/// Splits `bytes`, at multiples of a block, into runs that are all zeros and runs that are not.
pub fn zero_runs(mut bytes: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    static ZEROS: [u8; BLOCK as usize] = [0; BLOCK as usize];
    std::iter::from_fn(move || {
        let mut blocks = bytes.chunks(ZEROS.len()).map(|block| ZEROS.starts_with(block));
        let is_zero = blocks.next()?;
        let length = (1 + blocks.take_while(|next| *next == is_zero).count()) * ZEROS.len();
        Some((is_zero, bytes.split_off(..length.min(bytes.len()))?))
    })
}
