//! Where each target starts: the files in `fuzz/seeds`, which hold its earlier finds too, and a made-up process.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

const BASE: u64 = 0x10000;
const PAGE: u64 = 4096;
const LIBRARY: &str = "/jdk/libjvm.so";
const X86_64: u64 = 62;

fn folder(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Puts the seeds where `cargo fuzz` looks for them.
pub fn sow(target: &str) {
    let corpus = folder("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in of(target).iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

pub fn of(target: &str) -> Vec<Vec<u8>> {
    let fixtures =
        |names: &[&str]| names.iter().map(|name| fs::read(folder("../fixtures").join(name)).unwrap()).collect();
    let mut seeds: Vec<Vec<u8>> = match target {
        "core_dump" => vec![core(true), core(false)],
        "compressed" => in_each_format(core(true)),
        "snapshot" => {
            let (index, stream) = snapshot();
            [vec![[index.as_bytes(), &[0], &stream].concat()], fixtures(&["snapshots/format-1.rsa"])].concat()
        }
        "recording" => fixtures(&["recordings/format-1.rec"]),
        "hprof" => vec![crate::heap_dumps::hprof()],
        "phd" => vec![crate::heap_dumps::phd()],
        "jitlog" => fixtures(&["openj9/first.vlog", "openj9/second.vlog"]),
        "javacore" => fixtures(&["openj9/javacore.txt", "openj9/printstats.txt"]),
        _ => Vec::new(),
    };
    let stored = fs::read_dir(folder("seeds").join(target)).into_iter().flatten();
    seeds.extend(stored.map(|file| fs::read(file.unwrap().path()).unwrap()));
    seeds
}

fn in_each_format(core: Vec<u8>) -> Vec<Vec<u8>> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    let mut xz = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    for encoder in [&mut gzip as &mut dyn Write, &mut lz4, &mut xz] {
        encoder.write_all(&core).unwrap();
    }
    let zstd = zstd::bulk::compress(&core, 1).unwrap();
    vec![gzip.finish().unwrap(), lz4.finish().unwrap(), xz.finish().unwrap(), zstd, core]
}

fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// An ELF header and its program headers, each given as its type, file offset, address and size.
fn elf(kind: u64, segments: &[[u64; 4]]) -> Vec<u8> {
    const READ_WRITE: u64 = 6 << 32;
    let mut image = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    image.extend(words(&[kind | X86_64 << 16 | 1 << 32, 0, 64, 0, 64 << 32 | 56 << 48, segments.len() as u64]));
    for &[kind, offset, address, size] in segments {
        image.extend(words(&[kind | READ_WRITE, offset, address, 0, size, size, 8]));
    }
    image
}

/// One page that is both the program, with the linker's list of libraries, and a library that exports HotSpot's table.
fn library() -> Vec<u8> {
    let (dynamic, debug, link, name, hash, symbols, strings) = (0x100, 0x180, 0x1a0, 0x1e0, 0x200, 0x220, 0x260);
    let mut page = vec![0; PAGE as usize];
    for (offset, bytes) in [
        (0, elf(3, &[[6, 64, 64, 168], [1, 0, 0, PAGE], [2, dynamic, dynamic, 80]])),
        (dynamic, words(&[4, hash, 5, strings, 6, symbols, 21, BASE + debug])),
        (debug, words(&[1, BASE + link])),
        (link, words(&[BASE, BASE + name])),
        (name, LIBRARY.into()),
        (hash, words(&[1 | 2 << 32, 1])),
        (symbols + 24, words(&[1 | 1 << 48, 0x300, 8])),
        (strings, b"\0gHotSpotVMStructs".into()),
    ] {
        page[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    page
}

fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = [5, contents.len() as u32, kind].map(u32::to_le_bytes).concat();
    note.extend([b"CORE\0\0\0\0", contents].concat());
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

pub fn core(has_note_of_files: bool) -> Vec<u8> {
    let (status, process, signal) = (note(1, &[7; 336]), note(3, &[7; 136]), note(0x5349_4749, &words(&[11, 1, 16])));
    let mut notes = [status, process, signal, note(6, &words(&[3, BASE + 64, 5, 3, 0, 0]))].concat();
    if has_note_of_files {
        notes.extend(note(0x4649_4c45, &[&words(&[1, PAGE, BASE, BASE + PAGE, 0]), LIBRARY.as_bytes(), &[0]].concat()));
    }
    let (start, size) = (64 + 2 * 56, notes.len() as u64);
    [elf(4, &[[4, start, 0, size], [1, start + size, BASE, PAGE]]), notes, library()].concat()
}

/// The index and the stream of the same process.
pub fn snapshot() -> (String, Vec<u8>) {
    let index = json!({
        "machine": X86_64,
        "pid": 7,
        "uptime_seconds": 1.5,
        "signal": [11, 1, 16, 7],
        "threads": [{"tid": 7, "name": "main", "state": "S", "cpu_nanos": 5, "registers": [1, 2, 3, vec![0; 32]]}],
        "mappings": [{"start": BASE, "end": BASE + PAGE, "permissions": "rx", "path": LIBRARY, "file_offset": 0}],
        "left_out": [[PAGE, 2 * PAGE]],
        "memory": [[BASE, 512, 0], [BASE + PAGE, PAGE, null]],
        "files": [[LIBRARY, PAGE, 0]],
    });
    (index.to_string(), library())
}
