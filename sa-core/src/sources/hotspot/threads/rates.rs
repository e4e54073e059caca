//! Follows what threads allocate, while they come and go.

use rustc_hash::FxHashMap;

use super::JavaThread;
use super::allocation::{self, Allocated};
use crate::process::Tid;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

pub struct Followed {
    pub tid: Tid,
    pub name: String,
    pub id: Option<i64>,
    /// At the first look; 0 for a thread that has started since.
    pub first: u64,
    pub latest: Allocated,
    /// Since the look before the last.
    pub is_allocating: bool,
}

#[derive(Default)]
pub struct Allocators {
    /// By the address of the `JavaThread`, which a later one may be given.
    pub running: FxHashMap<Addr, Followed>,
    pub ended: Vec<Followed>,
    has_looked: bool,
}

impl Followed {
    pub fn bytes(&self) -> u64 {
        self.latest.bytes.saturating_sub(self.first)
    }
}

impl Allocators {
    pub fn look(&mut self, probe: &Probe<'_>) -> Result<()> {
        let mut before = std::mem::take(&mut self.running);
        for now in allocation::of_all_threads(probe)? {
            let known = before.remove(&now.thread);
            let is_quiet = known.as_ref().is_some_and(|it| it.latest.bytes == now.bytes);
            let thread = (!is_quiet).then(|| JavaThread::read(probe, now.thread).ok()).flatten();
            let tid = thread.and_then(|it| it.tid(probe).ok());
            let followed = match known {
                Some(known) if tid.is_none_or(|tid| tid == known.tid) => {
                    // A torn look can be short by a buffer.
                    let latest = if now.bytes > known.latest.bytes { now } else { known.latest };
                    Some(Followed { is_allocating: !is_quiet, latest, ..known })
                }
                known => {
                    self.ended.extend(known);
                    thread.zip(tid).map(|(thread, tid)| self.follow(probe, &thread, tid, now))
                }
            };
            self.running.extend(followed.map(|it| (now.thread, it)));
        }
        self.ended.extend(before.into_values().filter(|it| it.bytes() > 0));
        self.has_looked = true;
        Ok(())
    }

    fn follow(&self, probe: &Probe<'_>, thread: &JavaThread, tid: Tid, now: Allocated) -> Followed {
        let named = probe.between_collections(|| {
            thread.object(probe)?.map(|it| probe.thread_class()?.reference(probe, it)).transpose()
        });
        let (name, id) = named.ok().flatten().map_or_else(|| (format!("thread {tid}"), None), |it| (it.name, it.id));
        Followed {
            tid,
            name,
            id,
            first: if self.has_looked { 0 } else { now.bytes },
            latest: now,
            is_allocating: self.has_looked,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Followed> {
        self.running.values().chain(&self.ended)
    }
}
