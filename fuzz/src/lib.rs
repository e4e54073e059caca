//! What each fuzz target does with its input. Files go in by `sa-core`'s front door, as a user's do.
//!
//! An error is a right answer to nonsense. A panic, an overflow, a hang and a large allocation are finds.

mod heap_dumps;
mod recordings;
pub mod seeds;

use std::fs;
use std::path::Path;

use sa_core::report::{JitLogOptions, JitLogs, ThreadOptions};
use sa_core::{Budget, GraphOptions, HeapOptions, Inspector, OpenOptions};

/// Makes a binary of one function: under `cargo fuzz` a fuzzer, and otherwise one that runs it on the files named.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(init: $crate::seeds::sow(stringify!($name)), |input: &[u8]| $crate::$name(input));

        #[cfg(not(fuzzing))]
        fn main() {
            std::env::args_os().skip(1).for_each(|path| $crate::$name(&std::fs::read(path).unwrap()));
        }
    };
}

/// An ELF core: its headers, its notes, the list of libraries and their exports.
pub fn core_dump(input: &[u8]) {
    inspect(input);
}

/// A stream in any of the four formats. Anything else is compressed first, which no mutation could do.
pub fn compressed(input: &[u8]) {
    match input {
        [0x7f, ..] => inspect(&zstd::bulk::compress(input, 1).unwrap()),
        _ => inspect(input),
    }
}

/// A snapshot. An index and a stream with a zero between them are packed first, so that the checksums hold.
pub fn snapshot(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    match (parts.next().map(serde_json::from_slice), parts.next()) {
        (Some(Ok(index)), Some(stream)) => inspect(&pack_snapshot(index, stream)),
        _ => inspect(input),
    }
}

/// One JIT log, and its halves compared.
pub fn jitlog(input: &[u8]) {
    let (options, budget) = (JitLogOptions::default(), Budget::default());
    let (first, second) = input.split_at(input.len() / 2);
    let _ = with_file(first, |first| with_file(second, |second| JitLogs::compare(first, second, &options, &budget)));
    if let Ok(reading) = with_file(input, |file| JitLogs::read(file, &options, &budget)) {
        let log = reading.report.first;
        assert_eq!(log.levels.iter().map(|level| level.count).sum::<u64>(), log.compiled);
        assert_eq!(log.timeline.compilations.iter().sum::<u64>(), log.compiled + log.failed);
    }
}

/// A javacore, or the statistics of a shared class cache.
pub fn javacore(input: &[u8]) {
    inspect(input);
}

/// A heap dump in the HPROF format.
pub fn hprof(input: &[u8]) {
    inspect(input);
    inspect_objects(input);
}

/// OpenJ9's portable heap dump.
pub fn phd(input: &[u8]) {
    hprof(input);
}

/// Thread dumps as text, or one as JSON.
pub fn thread_dump(input: &[u8]) {
    inspect(input);
}

/// A recording. Lines of a kind and its JSON are packed first, so that the checksums hold.
pub fn recording(input: &[u8]) {
    recordings::inspect(&if input.first().is_some_and(u8::is_ascii_lowercase) {
        recordings::pack(input)
    } else {
        input.into()
    });
}

/// A script, which is parsed and not run. Each statement must read back as it prints.
pub fn script(input: &[u8]) {
    for statement in sa_tui::parse_script(input).unwrap_or_default() {
        assert!(sa_tui::parse_script(statement.as_bytes()).unwrap().contains(&statement), "{statement:?}");
    }
}

fn inspect(bytes: &[u8]) {
    let _ = with_file(bytes, |file| {
        // No path in the input leads to a file of this machine.
        let mut options = OpenOptions::default();
        options.sysroot = file.parent().map(Path::to_owned);
        let (jvm, budget) = (Inspector::open(file, &options)?, &options.budget);
        let mut all = ThreadOptions::default();
        (all.native, all.virtual_threads, all.synchronizers) = (true, true, true);
        let _ = (jvm.info(budget), jvm.threads(&all, budget), jvm.heap(budget), jvm.diagnose(budget));
        let _ = (jvm.classes("*", None, budget), jvm.loaders(budget), jvm.cds(budget));
        Ok::<_, sa_core::Error>(())
    });
}

/// Gives the number of objects, and that of the reachable ones.
fn inspect_objects(bytes: &[u8]) -> Option<(u64, u64)> {
    let (dump, budget) =
        (with_file(bytes, |file| Inspector::open(file, &OpenOptions::default())).ok()?, &Budget::default());
    let (all, graph) = (HeapOptions::default(), GraphOptions::default());
    let mut with_locals = ThreadOptions::default();
    with_locals.locals = true;
    let _ = (dump.strings("", &all, budget), dump.duplicates(&all, budget), dump.properties(budget));
    let _ = (dump.histogram(true, budget), dump.threads(&with_locals, budget));
    let _ = (dump.suspects(&graph, budget), dump.waste(&graph, budget), dump.holders("*", true, &graph, budget));
    let _ =
        (dump.stale_loaders(&graph, budget), dump.query("select *, _retained from [java.lang.Object]", &all, budget));
    let objects = dump.objects("*", &all, budget).ok()?.report.objects;
    for address in objects.iter().take(20).map(|object| object.address.to_string()) {
        let _ = (dump.inspect(&address, 10, budget), dump.path(&address, &graph, budget));
        let _ = dump.referrers(&address, &graph, budget).map(|reading| reading.report.referrers.iter().count());
    }
    let reachable = dump.retained(None, &graph, budget).ok()?.report.objects.iter().count() as u64;
    Some((dump.histogram(false, budget).ok()?.report.instances, reachable))
}

fn with_file<T>(bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("input");
    fs::write(&file, bytes).unwrap();
    read(&file)
}

/// Format 1, from its description in the manual. An index that lists chunks of its own keeps them.
fn pack_snapshot(mut index: serde_json::Map<String, serde_json::Value>, stream: &[u8]) -> Vec<u8> {
    const MAGIC: &[u8] = b"RSASNAP\0";
    let chunk = zstd::bulk::compress(stream, 1).unwrap();
    index.entry("stream_length").or_insert(stream.len().into());
    index.entry("chunks").or_insert(serde_json::json!([[chunk.len(), crc32fast::hash(&chunk)]]));
    let index = zstd::bulk::compress(&serde_json::to_vec(&index).unwrap(), 1).unwrap();
    let (length, checksum) = ((index.len() as u64).to_le_bytes(), crc32fast::hash(&index).to_le_bytes());
    [MAGIC, &1u32.to_le_bytes(), &chunk, &index, &length, &checksum, MAGIC].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Target = fn(&[u8]);

    const TARGETS: [(&str, Target); 10] = [
        ("core_dump", core_dump),
        ("compressed", compressed),
        ("snapshot", snapshot),
        ("jitlog", jitlog),
        ("javacore", javacore),
        ("hprof", hprof),
        ("phd", phd),
        ("thread_dump", thread_dump),
        ("recording", recording),
        ("script", script),
    ];

    #[test]
    fn no_seed_and_no_earlier_find_breaks_its_target() {
        for (name, target) in TARGETS {
            let inputs = seeds::of(name);
            assert!(!inputs.is_empty(), "{name} has no seed");
            inputs.iter().for_each(|input| target(input));
        }
    }

    #[test]
    fn the_made_up_heap_dumps_are_read_whole() {
        assert_eq!(
            [heap_dumps::hprof(), heap_dumps::phd()].map(|it| inspect_objects(&it)),
            [Some((10, 10)), Some((7, 7))]
        );
    }

    #[test]
    fn packed_lines_are_read_as_a_recording() {
        let lines = seeds::of("recording").into_iter().find(|seed| seed.starts_with(b"info ")).unwrap();
        assert_eq!(recordings::inspect(&recordings::pack(&lines)), Some(2));
    }

    /// Else the fuzzer would spend its time on the first check.
    #[test]
    fn the_made_up_process_is_read_as_far_as_its_tables() {
        let (index, stream) = seeds::snapshot();
        for file in
            [seeds::core(true), seeds::core(false), pack_snapshot(serde_json::from_str(&index).unwrap(), &stream)]
        {
            let error = with_file(&file, |file| Inspector::open(file, &OpenOptions::default()).err().unwrap());
            let signs = ["cannot open /jdk/libjvm.so", "gHotSpotVMTypes"];
            assert!(signs.iter().any(|sign| error.to_string().contains(sign)), "{error}");
        }
    }
}
