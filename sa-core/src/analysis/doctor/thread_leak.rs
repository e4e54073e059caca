//! Pools or timers are made and never shut down; or threads of one kind are beyond any pool's size.

use std::collections::{BTreeMap, BTreeSet};

use super::{Evidence, MOST_OF_A_KIND, whereabouts};
use crate::report::{Finding, FindingKind, JavaThread};

const FEWEST_POOLS: usize = 100;
const FEWEST_THREADS: usize = 5000;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(dump) = &evidence.threads else { return Vec::new() };
    let mut kinds = BTreeMap::<String, Vec<&JavaThread>>::new();
    for thread in dump.threads.iter().filter(|thread| !thread.is_virtual) {
        let words: Vec<_> = thread.name.split(|c: char| c.is_ascii_digit()).filter(|word| !word.is_empty()).collect();
        kinds.entry(words.join("*")).or_default().push(thread);
    }
    let finding = |(pattern, threads): (&String, &Vec<&JavaThread>)| {
        // Threads of one pool differ only in their last number, and each timer is a pool of its own.
        let is_timer =
            |thread: &JavaThread| thread.frames.iter().any(|frame| frame.method.ends_with("TimerThread::mainLoop"));
        let pool = |it: &&JavaThread| {
            if is_timer(it) {
                format!("{:?}", it.id)
            } else {
                it.name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned()
            }
        };
        let pools = threads.iter().filter(|thread| thread.idle).map(pool).collect::<BTreeSet<_>>().len();
        let summary = match threads.len() {
            count if pools >= FEWEST_POOLS => format!(
                "{pools} idle pools or timers keep {count} threads named {pattern}*: they are made and never shut down"
            ),
            count @ FEWEST_THREADS.. => format!("{count} threads are named {pattern}*"),
            _ => return None,
        };
        let newest = format!("the newest is {}", whereabouts(dump, &threads.last()?.reference()));
        Some(Finding::new(FindingKind::ThreadLeak, summary, vec![newest], "threads --group"))
    };
    kinds.iter().filter_map(finding).take(MOST_OF_A_KIND).collect()
}
