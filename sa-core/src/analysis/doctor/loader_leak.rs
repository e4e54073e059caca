//! The same classes are loaded over and over.

use super::{Evidence, MOST_OF_A_KIND};
use crate::report::{Finding, FindingKind, Loaders};

const FEWEST_LEAKED_COPIES: usize = 50;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.loaders.as_ref().and_then(pile).into_iter().collect()
}

fn pile(loaders: &Loaders) -> Option<Finding> {
    let leaked = || loaders.duplicates.iter().filter(|class| class.copies.len() >= FEWEST_LEAKED_COPIES);
    let worst = leaked().next()?;
    let evidence =
        leaked().take(MOST_OF_A_KIND).map(|class| format!("{} is loaded {} times", class.name, class.copies.len()));
    let summary = format!("Class loaders pile up: {} of them define {}", worst.copies.len(), worst.name);
    Some(Finding::new(FindingKind::LoaderLeak, summary, evidence.collect(), "loaders"))
}
