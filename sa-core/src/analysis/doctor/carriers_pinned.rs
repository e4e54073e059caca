//! Every carrier is kept by a virtual thread that waits, so no other can run.

use super::{Evidence, MOST_OF_A_KIND, whereabouts};
use crate::report::{Finding, FindingKind, JavaThread, Pool, PoolKind, ThreadDump, ThreadState};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(((earlier, dump), backlog)) = evidence.both_looks().zip(evidence.backlog.as_ref()) else {
        return Vec::new();
    };
    let finding = |pool: &Pool| {
        let carried = |carrier: &JavaThread| carrier.carrying.as_ref().map(|it| it.id);
        let has_lasted =
            |carrier: &&JavaThread| pinned(earlier, pool).any(|before| carried(before) == carried(carrier));
        let kept: Vec<_> = pinned(dump, pool).filter(has_lasted).collect();
        let summary =
            format!("All {} carriers are pinned, and {} virtual threads are ready to run", kept.len(), pool.queued?);
        let fact = |carrier: &&JavaThread| {
            Some(format!("{}, by \"{}\"", whereabouts(dump, &carrier.reference()), carrier.carrying.as_ref()?.name))
        };
        let facts = kept.iter().take(MOST_OF_A_KIND).filter_map(fact).collect();
        let is_all = Some(kept.len() as u64) >= pool.active && !kept.is_empty();
        is_all.then(|| {
            Finding::new(
                FindingKind::CarriersPinned,
                summary,
                facts,
                format!("threads {}", super::quoted(&format!("{}*", pool.name))),
            )
        })
    };
    backlog
        .pools
        .iter()
        .filter(|pool| pool.kind == PoolKind::Carriers && pool.is_saturated())
        .filter_map(finding)
        .collect()
}

fn pinned<'a>(dump: &'a ThreadDump, pool: &'a Pool) -> impl Iterator<Item = &'a JavaThread> {
    let waiting =
        dump.threads.iter().filter(|thread| thread.carrying.is_some() && thread.state != ThreadState::Runnable);
    waiting.filter(|thread| pool.threads.iter().any(|it| it.id == thread.id))
}
