use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::process::arch::{Arch, Registers};
use crate::process::{Dump, FatalSignal, Mapping, Memory, Target, Task};
use crate::{Absence, Addr, Error, OpenOptions, Result};

fn open(bytes: &[u8]) -> Result<Dump> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Dump::open(crate::process::input::Input::open(file.path())?, &OpenOptions::default())
}

fn read(dump: &Dump, addr: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0xee; length];
    dump.read(Addr(addr), &mut bytes).map(|()| bytes)
}

/// A made-up process that uses every part of the format.
fn sample() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, Arch::AArch64, Some(7)).unwrap();
    let library = Mapping {
        start: Addr(0x8000),
        end: Addr(0x9000),
        is_readable: true,
        is_writable: false,
        is_executable: true,
        path: Some("/lib/sample.so".into()),
        file_offset: 0,
    };
    let registers = Some(Registers { pc: Addr(1), sp: Addr(2), fp: Addr(3), general: [u64::MAX; 32] });
    let task = Task {
        tid: 8,
        name: Some("worker".into()),
        state: Some('S'),
        cpu_time: Some(Duration::from_millis(5)),
        registers,
    };
    let signal = FatalSignal { number: 11, code: 1, fault_address: Addr(16), tid: 8 };
    writer.describe(&[library], &[task], Some(signal), Some(Duration::from_secs(90)));
    writer.mark_left_out(&[Addr(0x4000)..Addr(0x6000)]);
    writer.add_memory(Addr(0x1ffb), b"hello").unwrap();
    writer.add_zeros(&(Addr(0x2000)..Addr(0x3000)));
    writer.add_memory(Addr(0x4010), b"object").unwrap();
    writer.add_file(Path::new("/lib/sample.so"), &[b"from a file"]).unwrap();
    writer.finish().unwrap();
    bytes
}

fn assert_is_the_sample(bytes: &[u8]) {
    let dump = open(bytes).unwrap();
    assert_eq!((dump.arch, dump.pid, dump.uptime), (Arch::AArch64, Some(7), Some(Duration::from_secs(90))));
    assert_eq!(dump.signal, Some(FatalSignal { number: 11, code: 1, fault_address: Addr(16), tid: 8 }));
    assert_eq!(read(&dump, 0x1ffb, 7).unwrap(), b"hello\0\0");
    assert_eq!(read(&dump, 0x4010, 6).unwrap(), b"object");
    assert_eq!(read(&dump, 0x8005, 6).unwrap(), b"a file");
    assert!(matches!(read(&dump, 0x4010, 7), Err(Error::Fault { addr: Addr(0x4016), why: Absence::HeapLeftOut })));
    let task = Target::Dump(Box::new(dump)).task(8).unwrap();
    assert_eq!(
        (task.name.as_deref(), task.state, task.cpu_time),
        (Some("worker"), Some('S'), Some(Duration::from_millis(5)))
    );
    assert_eq!(task.registers, Some(Registers { pc: Addr(1), sp: Addr(2), fp: Addr(3), general: [u64::MAX; 32] }));
}

#[test]
fn what_is_written_is_read_back() {
    assert_is_the_sample(&sample());
}

/// The stored file must never be made anew: it stands for the snapshots that users have.
#[test]
fn format_1_stays_readable() {
    assert_is_the_sample(
        &std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/snapshots/format-1.rsa")).unwrap(),
    );
}

#[test]
fn no_changed_or_missing_byte_goes_unnoticed() {
    let whole = sample();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        assert!(open(&changed).is_err() && open(&whole[..at]).is_err(), "byte {at}");
    }
}

#[test]
fn a_later_format_asks_for_an_upgrade() {
    let mut bytes = sample();
    bytes[MAGIC.len()] = 2;
    assert!(open(&bytes).err().unwrap().to_string().contains("format 2, and this rsa reads format 1; upgrade"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

    #[test]
    fn memory_survives_any_mix_of_runs(runs in prop::collection::vec((0..3u8, 1..200_000usize), 1..8)) {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, Arch::X86_64, None).unwrap();
        let mut memory = Vec::new();
        for (fill, length) in runs {
            let run: Vec<_> = (0..length).map(|at| fill.wrapping_mul(at as u8)).collect();
            writer.add_memory(Addr(0x1000 + memory.len() as u64), &run).unwrap();
            memory.extend(run);
        }
        writer.finish().unwrap();
        prop_assert!(read(&open(&bytes).unwrap(), 0x1000, memory.len()).unwrap() == memory);
    }
}
