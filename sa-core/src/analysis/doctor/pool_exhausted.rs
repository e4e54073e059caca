//! A pool has nothing free, and those who ask for more go on waiting. One that is merely busy is no finding.

use super::{Evidence, MOST_OF_A_KIND, has_stood_still, whereabouts};
use crate::report::{Finding, FindingKind, JavaThread, Pool, PoolKind, ThreadDump, ThreadName, WaitKind};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(((earlier, dump), (before, now))) = evidence.both_looks().zip(evidence.both_backlogs()) else {
        return Vec::new();
    };
    let is_stuck = |name: &ThreadName| {
        thread(dump, name).is_some_and(|it| !it.idle && it.cut.is_none() && has_stood_still(earlier, it))
    };
    let is_exhausted = |pool: &&Pool| {
        let queued_before =
            before.pools.iter().find(|it| it.name == pool.name && it.is_saturated()).and_then(|it| it.queued);
        match pool.kind {
            _ if queued_before.is_none() || !pool.is_saturated() => false,
            PoolKind::Connections => pool.waiters.iter().any(is_stuck),
            PoolKind::Carriers => false,
            // One thread with a queue is how tasks are made to take turns.
            _ => {
                pool.queued >= queued_before
                    && pool.threads.iter().all(is_stuck)
                    && (pool.threads.len() > 1 || starves_itself(pool))
            }
        }
    };
    let mut exhausted: Vec<_> = now.pools.iter().filter(is_exhausted).collect();
    // Workers that wait for a connection are only its symptom.
    let wants_a_connection =
        |name| thread(dump, name).and_then(|it| it.waits_for.as_ref()).is_some_and(|it| it.kind == WaitKind::Pool);
    exhausted.retain(|pool| !pool.threads.iter().any(wants_a_connection));
    exhausted.into_iter().take(MOST_OF_A_KIND).map(|pool| describe(dump, pool)).collect()
}

fn thread<'a>(dump: &'a ThreadDump, name: &ThreadName) -> Option<&'a JavaThread> {
    dump.threads.iter().find(|thread| thread.id == name.id)
}

fn starves_itself(pool: &Pool) -> bool {
    !pool.threads.is_empty() && pool.threads.iter().all(|worker| pool.waiters.contains(worker))
}

fn describe(dump: &ThreadDump, pool: &Pool) -> Finding {
    let (name, active, queued) = (&pool.name, pool.active.unwrap_or(0), pool.queued.unwrap_or(0));
    let (summary, verb) = match pool.kind {
        PoolKind::Connections => (
            format!("All {active} connections of {name} are borrowed, and {queued} threads wait for one"),
            "borrowed by",
        ),
        _ if starves_itself(pool) => (
            format!("All {active} threads of {name} wait for tasks in its own queue, which none is left to run"),
            "held up:",
        ),
        _ => (format!("All {active} threads of {name} stand still, and {queued} tasks wait"), "held up:"),
    };
    let doing = pool.doing.iter().take(MOST_OF_A_KIND).filter_map(|it| {
        let others = if it.threads.len() > 1 { format!(" and {} more", it.threads.len() - 1) } else { String::new() };
        Some(format!("{verb} \"{}\"{others}, in {}", it.threads.first()?.name, it.what))
    });
    let unseen = active.saturating_sub(pool.doing.iter().map(|it| it.threads.len() as u64).sum());
    let leaked = (pool.kind == PoolKind::Connections && unseen > 0)
        .then(|| format!("{unseen} are in no waiting thread's frames: their borrowers run, or never closed them"));
    let waiters = pool.waiters.iter().take(MOST_OF_A_KIND).map(|it| format!("wanted by {}", whereabouts(dump, it)));
    let tasks = pool.queued_tasks.iter().take(1).map(|it| format!("{} of the tasks are {}", it.count, it.class));
    Finding::new(
        FindingKind::PoolExhausted,
        summary,
        doing.chain(leaked).chain(waiters).chain(tasks).collect(),
        "pools",
    )
}
