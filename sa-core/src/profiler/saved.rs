//! Compares two profiles that were saved as JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::phases::phase;
use crate::base::text;
use crate::report::{ProfileComparison, TimeCompared};
use crate::{Error, Result};

const LARGEST_FILE: u64 = 1 << 30;

#[derive(Deserialize)]
struct Saved {
    event: Option<String>,
    frequency: std::num::NonZeroU32,
    duration_seconds: f64,
    stacks: Vec<Stack>,
}

#[derive(Deserialize)]
struct Stack {
    thread: String,
    frames: Vec<Frame>,
    samples: u32,
}

#[derive(Deserialize)]
struct Frame {
    method: String,
    kind: String,
}

fn read(path: &Path) -> Result<Saved> {
    let refusal = |why: &dyn std::fmt::Display| Error::Access(format!("cannot read {}: {why}", path.display()));
    let file = File::open(path).map_err(|error| refusal(&error))?;
    if file.metadata().is_ok_and(|it| it.len() > LARGEST_FILE) {
        return Err(refusal(&"it is over the limit of 1 GiB"));
    }
    let saved: Saved = serde_json::from_reader(BufReader::new(text::decoded(file.take(LARGEST_FILE))))
        .map_err(|error| refusal(&format_args!("it is not what `profile --save` writes ({error})")))?;
    if saved.event.as_deref() == Some("alloc") { Err(refusal(&"it is of allocation, not of time")) } else { Ok(saved) }
}

/// Without the numbers that hidden classes get by chance, and with nothing that would end a frame of a flame graph.
fn stable(frame: &Frame) -> String {
    static BY_CHANCE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(\$\d+)?/(0x)?[0-9a-f]+::").ok());
    let method = if frame.kind == "stub" { bare_stub(&frame.method) } else { &frame.method };
    let name = BY_CHANCE.as_ref().map_or(method.into(), |it| it.replace(method, "::"));
    name.replace(text::is_unsafe_in_a_stack, "_")
}

/// Nearly every release dresses a stub's name in another way.
fn bare_stub(name: &str) -> &str {
    let name = name.split_once(" (").map_or(name, |(name, _)| name);
    let before = ["C1 Runtime ", "C2 Runtime ", "Shared Runtime ", "Stub Generator ", "_"];
    let name = before.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    [" Runtime1 stub", "_blob", "_stub", "_Java"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

pub fn compare(first: &Path, second: &Path) -> Result<ProfileComparison> {
    let sides = [read(first)?, read(second)?];
    let by = |key: &dyn Fn(&Stack) -> String| {
        let mut times = BTreeMap::<String, (f64, f64)>::new();
        for (side, profile) in sides.iter().enumerate() {
            for stack in &profile.stacks {
                let (a, b) = times.entry(key(stack)).or_default();
                *if side == 0 { a } else { b } += f64::from(stack.samples) * 1e3 / f64::from(profile.frequency.get());
            }
        }
        let mut rows: Vec<_> =
            times.into_iter().map(|(name, (a_ms, b_ms))| TimeCompared { name, a_ms, b_ms }).collect();
        rows.sort_by(|x, y| (y.b_ms - y.a_ms).abs().total_cmp(&(x.b_ms - x.a_ms).abs()));
        rows
    };
    let nothing = TimeCompared { name: "all".to_owned(), a_ms: 0.0, b_ms: 0.0 };
    Ok(ProfileComparison {
        duration_seconds: sides.each_ref().map(|it| it.duration_seconds),
        total: by(&|_| nothing.name.clone()).pop().unwrap_or(nothing),
        phases: by(&|it| phase(&it.thread, it.frames.iter().rev().map(|it| (&*it.method, &*it.kind))).to_owned()),
        methods: by(&|it| it.frames.last().map(stable).unwrap_or_default()),
        stacks: by(&|it| it.frames.iter().map(stable).collect::<Vec<_>>().join(";")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_has_one_name_in_every_release() {
        let name = |method: &str| stable(&Frame { method: method.to_owned(), kind: "stub".to_owned() });
        assert_eq!(
            ["_new_array_Java", "C2 Runtime new_array", "new_array_blob (C2 runtime)"].map(name),
            ["new_array"; 3]
        );
        assert_eq!(["monitorenter Runtime1 stub", "C1 Runtime monitorenter_blob"].map(name), ["monitorenter"; 2]);
        assert_eq!(["jlong_arraycopy", "jlong_arraycopy_stub (stub gen)"].map(name), ["jlong_arraycopy"; 2]);
    }
}
