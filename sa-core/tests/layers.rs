//! Each layer of the crate uses only those before it, and no source uses another.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const LAYERS: [&str; 9] =
    ["base", "report", "model", "process", "analysis", "profiler", "sources", "export", "inspector"];
/// Uses of an earlier layer that are forbidden all the same.
const APART: [(&str, &str); 2] = [("analysis", "process"), ("process", "model")];
/// What `lib.rs` exports from layers other than `base`.
const EXPORTED: [(&str, &str); 6] = [
    ("Reading", "report"),
    ("OpenOptions", "process"),
    ("SampleOptions", "profiler"),
    ("Inspector", "inspector"),
    ("RecordOptions", "model"),
    ("When", "sources"),
];

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The first two modules of each path that the code of a module names. `module` is its own path.
fn uses(module: &[&str], text: &str) -> Vec<(String, String)> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ");
    let path = Regex::new(r"\b(crate::|(?:super::)+)(\w+::)?(\w+|\{[^;]*\})").unwrap();
    let mut found = Vec::new();
    for parts in path.captures_iter(&code) {
        let above = parts[1].matches("super").count();
        let start = if above == 0 { &[] } else { &module[..module.len().saturating_sub(above)] };
        for last in parts[3].trim_matches(['{', '}']).split(',').map(str::trim) {
            let whole = format!("{}::{}{last}::", start.join("::"), parts.get(2).map_or("", |it| it.as_str()));
            let mut names = whole.trim_start_matches("::").split("::").map(str::to_owned);
            let first = names.next().unwrap();
            let layer = EXPORTED.iter().find(|(name, _)| *name == first).map_or(first, |(_, layer)| layer.to_string());
            found.push((layer, names.next().unwrap_or_default()));
        }
    }
    found
}

fn wrong_arrows(module: &[&str], text: &str, sources: &[String]) -> Vec<String> {
    let rank = |layer: &str| LAYERS.iter().position(|known| *known == layer);
    let is_wrong = |(layer, part): &(String, String)| {
        let is_other_source = layer == "sources" && sources.contains(part) && module.get(1) != Some(&part.as_str());
        rank(layer) > rank(module[0])
            || APART.contains(&(module[0], layer))
            || module[0] == "sources" && is_other_source
    };
    uses(module, text).into_iter().filter(is_wrong).map(|(layer, part)| format!("{layer}::{part}")).collect()
}

#[test]
fn every_arrow_points_the_right_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let folders = fs::read_dir(root.join("sources")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let sources: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    for file in files(&root).into_iter().filter(|file| !file.ends_with("src/lib.rs")) {
        let name = file.strip_prefix(&root).unwrap().with_extension("").into_os_string().into_string().unwrap();
        let module: Vec<_> = name.trim_end_matches("/mod").split('/').collect();
        assert!(LAYERS.contains(&module[0]), "{name} is in no layer");
        assert_eq!(wrong_arrows(&module, &fs::read_to_string(&file).unwrap(), &sources), [""; 0], "in {name}");
    }
}

#[test]
fn each_way_to_write_a_wrong_arrow_is_found() {
    let sources = ["hotspot", "hprof"].map(str::to_owned);
    for (module, code) in [
        ("analysis/heap/paths", "use crate::sources::hotspot::Probe;"),
        ("analysis/heap/paths", "use crate::{Result,\n process::Target};"),
        ("model/graph", "fn open() -> crate::Inspector {}"),
        ("sources/hprof/heap", "use super::super::hotspot::Vm;"),
        ("sources/hprof", "use crate::sources::{Source, hotspot};"),
    ] {
        assert_eq!(wrong_arrows(&Vec::from_iter(module.split('/')), code, &sources).len(), 1, "{code}");
    }
}
