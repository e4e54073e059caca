//! A shared class cache, from a javacore's SHARED CLASSES section or from `-Xshareclasses:printStats`.

use super::{Javacore, quoted};
use crate::base::text::{after, leading_number};
use crate::report::{CacheFigure, CacheSetting, Cds, SharedCache};
use crate::{Error, Result};

/// Figures that `printStats` gives whole, and a javacore in these parts.
const SUMS: [(&str, &[&str]); 2] = [
    ("aot bytes", &["aot code bytes", "aot data bytes", "aot class hierarchy bytes", "aot thunk bytes"]),
    ("jit data bytes", &["jit hint bytes", "jit profile bytes"]),
];

impl Javacore {
    pub fn cds(&self) -> Result<Cds> {
        let shared_cache = self.shared_cache()?;
        if shared_cache.is_none() {
            // Only a javacore that goes on past the section shows that the VM had none.
            self.require("2CLTEXTCLLOADER", "SHARED CLASSES")?;
        }
        Ok(Cds { archives: Vec::new(), unshared_classes: 0, classes: Vec::new(), shared_cache })
    }

    pub(super) fn shared_cache(&self) -> Result<Option<SharedCache>> {
        let mut cache = SharedCache::default();
        if self.is_print_stats {
            self.lines().try_for_each(|line| cache.add(line))?;
        } else {
            let mut lines =
                self.records().filter(|(tag, _)| tag.get(1..).is_some_and(|tag| tag.starts_with("SCLTEXT")));
            lines.try_for_each(|(_, text)| cache.add(text))?;
            cache.name = self.value("2SCLTEXTCMDT").and_then(|row| row.split_whitespace().next()).map(str::to_owned);
        }
        for (name, parts) in SUMS {
            if cache.figure(name).is_none()
                && let Some(sum) = parts.iter().filter_map(|part| cache.figure(part)).reduce(u64::saturating_add)
            {
                cache.figures.push(CacheFigure { name: name.to_owned(), unit: "bytes", value: Some(sum) });
            }
        }
        (cache.size, cache.free) = (cache.figure("cache size"), cache.figure("free bytes"));
        (cache.rom_classes, cache.aot_methods) = (cache.figure("romclasses"), cache.figure("aot methods"));
        match cache.figures.is_empty() {
            true if self.is_print_stats => Err(Error::Access(format!("{} has no figures", self.path.display()))),
            is_empty => Ok((!is_empty).then_some(cache)),
        }
    }
}

impl SharedCache {
    /// The figure with this name, if it is set.
    pub fn figure(&self, name: &str) -> Option<u64> {
        self.figures.iter().find(|figure| figure.name == name)?.value
    }

    fn add(&mut self, line: &str) -> Result<()> {
        if line.contains("Current statistics for") {
            if self.name.is_some() && !line.contains("all layers") {
                return Err(Error::Access(
                    "this file holds the statistics of several caches: give each its own".into(),
                ));
            }
            self.name = quoted(line).map(str::to_owned);
        }
        self.layered |= line.to_lowercase().contains("for all layers");
        if let Some(percent) = after(line, "Cache is ").filter(|_| line.ends_with("full")).and_then(leading_number) {
            self.percent_full = Some(percent);
        }
        let Some((name, value)) = line.split_once('=') else {
            // Only this setting runs on over several lines.
            let open = self.settings.last_mut().filter(|last| last.name == "processor features");
            if let Some(last) = open.filter(|_| !line.contains(char::is_uppercase)) {
                last.value = line.split_whitespace().fold(std::mem::take(&mut last.value), |all, it| all + " " + it);
            }
            return Ok(());
        };
        let (name, value) = (name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(), value.trim());
        let Ok(number) = value.trim_end_matches('%').parse::<i64>() else {
            // Addresses differ in every run, and say nothing of the cache.
            if !value.starts_with("0x") {
                self.settings.push(CacheSetting { name, value: value.to_owned() });
            }
            return Ok(());
        };
        let bare = |prefixes: [&str; 2]| prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        let (name, unit) = match name.as_str() {
            _ if value.ends_with('%') => (name.replace("percent ", "% "), "percent"),
            _ if name.ends_with("bytes") || name.ends_with("size") => (name, "bytes"),
            "number startup hint entries" => ("startup hints".to_owned(), "count"),
            _ => (bare(["# ", "number "]).to_owned(), "count"),
        };
        self.figures.push(CacheFigure { name, unit, value: number.try_into().ok() });
        Ok(())
    }
}
