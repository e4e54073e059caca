//! Files that other programs have written, and the ways in which users save them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Target, Value, fixtures_dir, note, scratch_dir};

pub fn openj9_fixture(name: &str) -> PathBuf {
    fixtures_dir().join("openj9").join(name)
}

/// A folder of real files, which are not ours to ship: in `RSA_SAMPLES`, else in `shared/data` beside the repository.
/// `None`, after a `note`, where there is neither.
pub fn samples(folder: &str) -> Option<PathBuf> {
    let beside = Some(fixtures_dir().join("../../shared/data")).filter(|data| data.exists());
    let found = env::var_os("RSA_SAMPLES").map(PathBuf::from).or(beside).map(|data| data.join(folder));
    if found.is_none() {
        note(&format!("the tests on real files of {folder}, for want of ../shared/data (or set RSA_SAMPLES)"));
    }
    found
}

/// The files of real OpenJ9 output whose names start so.
pub fn real_samples(prefix: &str) -> Vec<(PathBuf, String)> {
    let Some(folder) = samples("openj9") else { return Vec::new() };
    let named =
        fs::read_dir(&folder).unwrap().flatten().filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
    let read = |path: PathBuf| (path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    let samples: Vec<_> = named.map(|file| read(file.path())).collect();
    assert!(!samples.is_empty(), "no {prefix}* in {}", folder.display());
    samples
}

/// The report of `command` on a file with these bytes.
#[track_caller]
pub fn json_of(command: &str, bytes: impl AsRef<[u8]>) -> Value {
    with_file(bytes, |file| file.json(command))
}

pub fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let dir = scratch_dir();
    let file = dir.path().join("input.txt");
    fs::write(&file, bytes).unwrap();
    read(&file)
}

/// The same text as Windows programs save it.
pub fn respellings(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [crlf.into(), marked.into(), utf16]
}
