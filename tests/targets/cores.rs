//! Cores as they arrive: compressed, cut off, huge, and without the JDK that wrote them.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::assert_readable;
use super::jdk_copy::{JdkCopy, other_library};
use crate::support::*;

on_each_jdk!(from_another_machine);
on_one_jdk!(
    compressed,
    cut_off,
    without_its_note_of_files,
    with_too_many_segments_of_notes,
    with_a_block_of_code_that_runs_past_the_last_used_segment,
    with_every_segment_that_the_kernel_allows,
    with_more_segments_than_elf_can_count,
    larger_than_memory
);

const PT_NOTE: u32 = 4;
const PROGRAM_HEADER: usize = 56;

/// Without the module image and shared archive, which would only make the compressors slow.
fn small_core(jdk: &Jdk) -> Option<&'static Core> {
    static CORE: Shared<Option<Core>> = Shared::new();
    let make = || {
        let jvm = jdk.fixture("Idle").small().flags("-XX:+UseSerialGC -Xmx16m").start_and_settle();
        fs::write(format!("/proc/{}/coredump_filter", jvm.pid), "0x33").unwrap();
        jvm.into_core()
    };
    CORE.get(jdk, make).as_ref()
}

fn edited_copy(core: &Core, folder: &Path, edit: impl FnOnce(&File, Vec<Vec<u8>>)) -> std::path::PathBuf {
    let path = folder.join("edited");
    Run::new("cp").arg("--sparse=always").arg(&core.path).arg(&path).text();
    let file = File::options().read(true).write(true).open(&path).unwrap();
    let header = bytes_at(&file, 0, 64);
    let table = bytes_at(&file, number(&header[32..40]), number(&header[56..58]) as usize * PROGRAM_HEADER);
    edit(&file, table.chunks(PROGRAM_HEADER).map(<[u8]>::to_vec).collect());
    path
}

fn bytes_at(file: &File, offset: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).unwrap();
    bytes
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

fn from_another_machine(jdk: &Jdk) {
    let copy = JdkCopy::of(jdk);
    let jvm = copy.launch(jdk.fixture("Idle").small()).start_and_settle();
    let version = jvm.json("props")["properties"]["java.version"].as_str().unwrap().replace("-internal", "");
    let Some(core) = jvm.into_core() else { return };

    copy.replace_libjvm(&other_library(jdk));
    core.rsa("info --jdk").arg(&copy.home).run().exits(1).complains("a different build").complains(&version);
    copy.remove();
    if jdk.release > 8 && kernel_cores_available() {
        assert_readable(&core, jdk);
    } else {
        core.rsa("info").run().exits(1).complains("libjvm.so").complains("--sysroot").complains(&version);
    }
    for (option, folder) in [("--jdk", jdk.home.as_path()), ("--sysroot", jdk.libjvm.parent().unwrap())] {
        let report = core.rsa("info --format json").arg(option).arg(folder).run().exits(0).json();
        assert_eq!(report["vm"]["release"], jdk.release.to_string());
    }
}

fn compressed(jdk: &Jdk) {
    let Some(core) = small_core(jdk) else { return };
    let (folder, expected) = (scratch_dir(), core.json("props"));
    for (name, level) in [("zstd", "-1"), ("lz4", "-1"), ("xz", "-0"), ("gzip", "-1")] {
        let Some(compressor) = program(name) else { continue };
        let path = folder.path().join(name);
        Run::new(compressor).args([level, "-c"]).arg(&core.path).stdout(File::create(&path).unwrap()).run().exits(0);
        assert_eq!(path.json("props"), expected, "{name}");

        let file = File::options().write(true).open(&path).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
        let outcome = path.rsa("props").run().exits_with_one_of(&[1, 3]);
        assert!(outcome.stderr.contains("cut off"), "{name}: {outcome}");
    }
}

fn cut_off(jdk: &Jdk) {
    if !kernel_cores_available() {
        return skip("the test of a core that lacks only its last pages, since gdb writes its notes there");
    }
    let Some(core) = small_core(jdk) else { return };
    let folder = scratch_dir();
    let path = edited_copy(core, folder.path(), |file, _| file.set_len(file.metadata().unwrap().len() - 8192).unwrap());
    let report = path.rsa("props --format json").run().exits(3).json();
    assert_eq!(report["properties"], core.json("props")["properties"]);
    assert!(report["warnings"][0].as_str().unwrap().contains("cut off"));
}

fn without_its_note_of_files(jdk: &Jdk) {
    let Some(core) = small_core(jdk) else { return };
    let folder = scratch_dir();
    let path = edited_copy(core, folder.path(), |file, headers| {
        let notes = headers.iter().find(|header| number(&header[..4]) == u64::from(PT_NOTE)).unwrap();
        let (start, length) = (number(&notes[8..16]), number(&notes[32..40]));
        let at = bytes_at(file, start, length as usize).windows(8).position(|bytes| bytes == b"ELIFCORE").unwrap();
        file.write_all_at(b"????", start + at as u64).unwrap();
    });
    assert_eq!(path.json("flags"), core.json("flags"));
}

fn with_too_many_segments_of_notes(jdk: &Jdk) {
    let Some(core) = small_core(jdk) else { return };
    let folder = scratch_dir();
    let path = edited_copy(core, folder.path(), |file, headers| {
        let notes = headers.iter().find(|header| number(&header[..4]) == u64::from(PT_NOTE)).unwrap();
        let (table, start) = ([headers.concat(), notes.repeat(4)].concat(), file.metadata().unwrap().len());
        file.write_all_at(&table, start).unwrap();
        file.write_all_at(&start.to_le_bytes(), 32).unwrap();
        file.write_all_at(&(headers.len() as u16 + 4).to_le_bytes(), 56).unwrap();
    });
    let report = path.rsa("props --format json").run().exits(3).complains("over 4 segments of notes").json();
    assert_eq!(report["properties"], core.json("props")["properties"]);
}

/// Were such a length believed, the walk would end there as if the heap did.
fn with_a_block_of_code_that_runs_past_the_last_used_segment(jdk: &Jdk) {
    let Some(core) = small_core(jdk) else { return };
    let ids = |report: &Value| Vec::from_iter(report["nmethods"].items().iter().map(|it| it["compile_id"].number()));
    let intact = core.json("nmethods");
    let first = intact["nmethods"].items().iter().min_by_key(|it| it["address"].address()).unwrap();
    let header = core.json("types HeapBlock")["types"].row("name", "HeapBlock")["size"].number();
    let (block, folder) = (first["address"].address() - header, scratch_dir());
    let path = edited_copy(core, folder.path(), |file, headers| {
        let within = |it: &&Vec<u8>| block.wrapping_sub(number(&it[16..24])) < number(&it[32..40]);
        let segment = headers.iter().find(within).unwrap();
        // The end of what is committed, which so idle a JVM has not filled.
        let end = number(&segment[16..24]) + number(&segment[32..40]);
        let unit = core.json("flags")["flags"].row("name", "CodeCacheSegmentSize")["value"].number();
        let at = number(&segment[8..16]) + block - number(&segment[16..24]);
        file.write_all_at(&(((end - block) / unit) as u32).to_le_bytes(), at).unwrap();
    });
    let damaged = path.rsa("nmethods --format json").run().exits(3).complains("a block of the code cache").json();
    assert_eq!(ids(&damaged), Vec::from_iter(ids(&intact).into_iter().filter(|id| first["compile_id"] != *id)));
}

/// Past 65,535 where `vm.max_map_count` is raised, as on newer systems. The kernel leaves out so long a note of files.
fn with_every_segment_that_the_kernel_allows(jdk: &Jdk) {
    if !kernel_cores_available() {
        return skip("the test of a core with many segments, which gcore is too slow for");
    }
    let limit: u64 = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap();
    let count = (limit - 1000).min(70_000);
    let jvm = jdk.fixture("Mapper").small().arg(count.to_string()).start();
    let expected = jvm.json("props")["properties"].clone();
    fs::write(format!("/proc/{}/coredump_filter", jvm.pid), "0x33").unwrap();
    let core = jvm.into_core().unwrap();
    assert!(number(&bytes_at(&File::open(&core.path).unwrap(), 56, 2)) >= count.min(0xffff));
    assert_eq!(core.json("props")["properties"], expected);
    assert!(core.json("threads")["threads"].row("name", "main").to_string().contains("Mapper::main"));
}

/// The default `vm.max_map_count` keeps the kernel from writing one, so a real core gets more segments.
fn with_more_segments_than_elf_can_count(jdk: &Jdk) {
    let Some(core) = small_core(jdk) else { return };
    let folder = scratch_dir();
    let path = edited_copy(core, folder.path(), |file, headers| {
        let filler =
            |index: u64| [1 | 4 << 32, 0, (1 << 46) + index * 4096, 0, 0, 4096, 4096].map(u64::to_le_bytes).concat();
        // The real segments come last, where a reader that stops at 65,535 would miss them.
        let table: Vec<_> = (0..70_000).map(filler).chain(headers).collect();
        let start = file.metadata().unwrap().len().next_multiple_of(8);
        let mut section = [0; 64];
        section[44..48].copy_from_slice(&(table.len() as u32).to_le_bytes());
        file.write_all_at(&[&section[..], &table.concat()].concat(), start).unwrap();
        file.write_all_at(&[start + 64, start].map(u64::to_le_bytes).concat(), 32).unwrap();
        file.write_all_at(&[0xffff, 64, 1].map(u16::to_le_bytes).concat(), 56).unwrap();
    });
    assert_eq!(path.json("props"), core.json("props"));
}

fn larger_than_memory(jdk: &Jdk) {
    if !kernel_cores_available() {
        return skip("the test of a sparse core, which only the kernel writes");
    }
    let core = jdk.fixture("Idle").flags("-XX:+UseSerialGC -Xms10g -Xmx10g").start().into_core().unwrap();
    let metadata = core.path.metadata().unwrap();
    assert!(metadata.len() > 10 << 30 && metadata.blocks() * 512 < 1 << 30);
    // Unlike the address space, the data limit leaves out mapped files.
    let outcome = core.rsa("props").limit(nix::sys::resource::Resource::RLIMIT_DATA, 256 << 20).run().exits(0);
    assert!(outcome.stdout.contains("java.version"));
}
