//! Recordings, packed from the manual's description of format 1, and read through each view.

use sa_core::report::ThreadOptions;
use sa_core::{Budget, Inspector, OpenOptions, SampleOptions};

/// Each line is a kind, a space and an entry. They are a second apart.
pub fn pack(lines: &[u8]) -> Vec<u8> {
    let entry = |(line, number): (&[u8], u64)| {
        let mut parts = line.splitn(2, |byte| *byte == b' ');
        let (mut kind, frame) = (parts.next()?.to_vec(), zstd::bulk::compress(parts.next()?, 1).ok()?);
        kind.resize(8, 0);
        let (numbers, length) = ([number, 1000 * number].map(u64::to_le_bytes), (frame.len() as u32).to_le_bytes());
        let label = [b"\x5a\x2a\x4d\x18\x28\0\0\0rsa-rec\x01", &*kind, numbers.as_flattened(), &length].concat();
        Some([&label[..], &crc32fast::hash(&label).to_le_bytes(), &frame].concat())
    };
    lines.split(|byte| *byte == b'\n').zip(0..).filter_map(entry).flatten().collect()
}

/// Gives the number of samples.
pub fn inspect(bytes: &[u8]) -> Option<usize> {
    crate::inspect(bytes);
    let (jvm, budget) =
        (crate::with_file(bytes, |file| Inspector::open(file, &OpenOptions::default())).ok()?, &Budget::default());
    let mut with_waits = ThreadOptions::default();
    with_waits.waits = true;
    let _ = (jvm.threads(&with_waits, budget), jvm.sample(&SampleOptions::default(), budget));
    let _ =
        (jvm.gc(std::time::Duration::ZERO, budget), jvm.histogram(false, budget), jvm.pools(budget), jvm.flags(budget));
    Some(jvm.timeline(budget).ok()?.report.samples.len())
}
