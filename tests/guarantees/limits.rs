//! Input past a documented limit is refused at once, in little memory, with the limit named.

use std::fs::{self, File};
use std::path::Path;

use nix::sys::resource::Resource;

use super::bad_input::refused;
use crate::support::*;

const BLOCK: u64 = 128 << 10;

fn capped(file: &Path, command: &str) -> Run {
    file.rsa(command).limit(Resource::RLIMIT_CPU, 20).limit(Resource::RLIMIT_DATA, 1 << 30)
}

/// The headers of a core with one segment of this size.
fn core_headers(size: u64) -> Vec<u8> {
    let header = [4 | 62 << 16 | 1 << 32, 0, 64, 0, 64 << 32 | 56 << 48, 1];
    let segment = [1, 4096, 0x10000, 0, size, size, 4096];
    let words = header.into_iter().chain(segment).flat_map(u64::to_le_bytes);
    b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".iter().copied().chain(words).collect()
}

/// A zstd frame that expands to `start` and then `length` times `byte`, at four bytes to a block.
fn endless(start: &[u8], byte: u8, length: u64) -> Vec<u8> {
    let block = |size: u64, kind: u64| (size << 3 | kind).to_le_bytes()[..3].to_vec();
    let (raw, repeated, last) = (0, 2, 1);
    let run = [block(BLOCK, repeated), vec![byte]].concat().repeat((length / BLOCK) as usize);
    let header = vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    [header, block(start.len() as u64, raw), start.to_vec(), run, block(0, last)].concat()
}

#[test]
fn a_compressed_core_that_expands_without_end() {
    const TIB: u64 = 1 << 40;
    let folder = scratch_dir();
    let file = folder.path().join("core.zst");
    for (start, byte, length, complaint) in [
        (Vec::new(), 0, TIB, "not a core"),
        (core_headers(1 << 20), 0, TIB, "not a JVM"),
        (core_headers(17 * TIB), 0, TIB, "16 TiB"),
        (core_headers(TIB), 0, TIB, "25000-fold"),
        (core_headers(1 << 30), 1, 2 << 30, "1000-fold"),
        (b"JAVA PROFILE 1.0.2\0".to_vec(), 1, 2 << 30, "1000-fold"),
        (b"Full thread dump ".to_vec(), b'\n', 2 << 30, "1000-fold"),
    ] {
        fs::write(&file, endless(&start, byte, length)).unwrap();
        refused(capped(&file, "info"), &[complaint]);
    }
}

#[test]
fn a_javacore_or_a_script_that_is_too_long() {
    let folder = scratch_dir();
    let file = folder.path().join("long");
    fs::write(&file, "0SECTION TITLE\n".repeat(100_000)).unwrap();
    rsa("batch 1 -f").arg(&file).run().exits(2).complains("over 1 MiB");
    File::options().write(true).open(&file).unwrap().set_len(2 << 30).unwrap();
    refused(capped(&file, "threads"), &["over 1 GiB"]);

    fs::write(&file, "source long\n").unwrap();
    rsa("batch 1 -f long").current_dir(&folder).run().exits(2).complains("over 100 files");
}
