//! JIT logs of both VMs, and OpenJ9's text dumps.

mod hotspot_logs;
mod javacores;
mod old_formats;
mod processes;
mod verbose_logs;

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::*;

fn fixture(name: &str) -> PathBuf {
    fixtures_dir().join("openj9").join(name)
}

/// The files of real OpenJ9 output whose names start so, which are not ours to ship: those in `RSA_OPENJ9_SAMPLES`,
/// else in `shared` beside the repository. Empty, after a `note`, where there is neither.
fn real_samples(prefix: &str) -> Vec<(PathBuf, String)> {
    let shared = fixtures_dir().join("../../shared");
    let beside = shared.exists().then(|| shared.join("data/openj9"));
    let Some(folder) = env::var_os("RSA_OPENJ9_SAMPLES").map(PathBuf::from).or(beside) else {
        note("the tests on real OpenJ9 output, for want of ../shared (or set RSA_OPENJ9_SAMPLES to a folder of it)");
        return Vec::new();
    };
    let named =
        fs::read_dir(&folder).unwrap().flatten().filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
    let read = |path: PathBuf| (path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    let samples: Vec<_> = named.map(|file| read(file.path())).collect();
    assert!(!samples.is_empty(), "no {prefix}* in {}", folder.display());
    samples
}

/// The report of `command` on a file with these bytes.
#[track_caller]
fn json_of(command: &str, bytes: impl AsRef<[u8]>) -> Value {
    with_file(bytes, |file| file.json(command))
}

fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let dir = scratch_dir();
    let file = dir.path().join("input.txt");
    fs::write(&file, bytes).unwrap();
    read(&file)
}

/// The same text as Windows programs save it.
fn respellings(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [crlf.into(), marked.into(), utf16]
}
