//! Class loaders that were replaced are still there, or pile up without end.

use std::collections::BTreeMap;

use super::{Evidence, MOST_OF_A_KIND};
use crate::report::{Finding, FindingKind, Loaders};

/// One or two may simply not have met a collection yet.
const FEWEST_REPLACED: usize = 3;
/// Engines that generate code keep a cache of it, with a loader for each piece: Spark has 100.
const FEWEST_GENERATED_COPIES: usize = 1000;
/// A javacore does not say where a class came from, so only their number tells.
const FEWEST_COPIES_IN_A_JAVACORE: usize = 50;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let fewest = if evidence.file == Some("javacore") { FEWEST_COPIES_IN_A_JAVACORE } else { FEWEST_GENERATED_COPIES };
    evidence.loaders.iter().filter_map(|loaders| replaced(loaders).or_else(|| pile(loaders, fewest))).collect()
}

fn replaced(loaders: &Loaders) -> Option<Finding> {
    let mut by_class = BTreeMap::<_, (usize, u64)>::new();
    for loader in loaders.loaders.iter().filter(|loader| loader.replaced) {
        let (count, classes) = by_class.entry(loader.class.as_ref().unwrap_or(&loader.name)).or_default();
        (*count, *classes) = (*count + 1, *classes + loader.classes);
    }
    let count = Some(by_class.values().map(|(count, _)| count).sum::<usize>()).filter(|it| *it >= FEWEST_REPLACED)?;
    let kinds = by_class.iter().map(|(class, (count, classes))| format!("{count} of {class}, with {classes} classes"));
    let facts = kinds.take(MOST_OF_A_KIND).chain(["some may only await a collection".to_owned()]).collect();
    let summary = format!("{count} class loaders have been replaced, and are still loaded");
    Some(Finding::new(FindingKind::LoaderLeak, summary, facts, "loaders --stale"))
}

fn pile(loaders: &Loaders, fewest: usize) -> Option<Finding> {
    let leaked = || loaders.duplicates.iter().filter(|class| class.copies.len() >= fewest);
    let worst = leaked().next()?;
    let facts =
        leaked().take(MOST_OF_A_KIND).map(|class| format!("{} is loaded {} times", class.name, class.copies.len()));
    let summary = format!("Class loaders pile up: {} of them define {}", worst.copies.len(), worst.name);
    Some(Finding::new(FindingKind::LoaderLeak, summary, facts.collect(), "loaders"))
}
