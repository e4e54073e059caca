//! Reads what javap prints.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The lines under each declaration, by `class member`. A class's own attributes are under its name alone.
pub type Members = BTreeMap<String, Vec<String>>;

/// Leaves out the pool, and what describes the file and not the class.
pub fn members(jdk: &Jdk, options: &str, classes: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Members {
    let text = jdk.quick_tool("javap").line(options).args(classes).text();
    let (mut members, mut class, mut key) = (Members::new(), String::new(), String::new());
    let (mut is_skipped, mut is_in_body) = (false, false);
    for line in text.lines().filter(|line| !line.is_empty()) {
        let indent = line.len() - line.trim_start().len();
        if indent == 0 {
            is_skipped = ["Classfile ", "Constant pool:", "Compiled from"].iter().any(|start| line.starts_with(start));
            is_in_body = line.ends_with('{');
            if !is_skipped && line.split(' ').any(|word| word == "class" || word == "interface") {
                class = line.to_owned();
            }
            key = class.clone();
        } else if indent == 2 && is_in_body {
            key = format!("{class} {line}");
        }
        if !is_skipped {
            members.entry(key.clone()).or_default().push(line.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
    members
}

#[track_caller]
pub fn assert_same(written: &Members, original: &Members) {
    assert_eq!(Vec::from_iter(written.keys()), Vec::from_iter(original.keys()));
    for (member, lines) in written {
        assert_eq!(lines, &original[member], "{member}");
    }
}

/// The files of a report of `class -o`.
pub fn paths(report: &Value) -> Vec<PathBuf> {
    report["files"].column("path").into_iter().map(PathBuf::from).collect()
}

pub fn write_command(pattern: &str, directory: &Path) -> String {
    format!("class '{pattern}' -o '{}'", directory.display())
}
