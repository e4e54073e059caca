//! How much metaspace one `ClassLoaderData` holds (`memory/metaspace/metaspaceArena.hpp`).
//!
//! All of the layout is inferred. It is trusted when it leads back to the loader's own lock and the figures make sense.

use std::sync::Arc;

use types_db::layout::classes::metaspace::{Allocator, LoaderMetaspace};

use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// A terabyte.
const MAX_WORDS: u64 = 1 << 37;
const MAX_CHUNKS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub used: u64,
    pub committed: u64,
}

pub fn usage(probe: &Probe<'_>, data: Addr) -> Result<Usage> {
    probe.with_checked(|layout| read(probe, layout, data))
}

fn read(probe: &Probe<'_>, layout: &Arc<LoaderMetaspace>, data: Addr) -> Result<Usage> {
    let mut usage = Usage::default();
    let Some(metaspace) = probe.get_ptr(data, layout.metaspace)?.non_null() else { return Ok(usage) };
    let damaged = || Error::corrupt("a loader's metaspace", metaspace);
    let check_lock = |base, field| {
        (probe.get_ptr(base, field)? == probe.get_ptr(data, layout.lock)?).then_some(()).ok_or_else(damaged)
    };
    let mut add = |base, used, committed| {
        let (used, committed) = (probe.get(base, used)?, probe.get(base, committed)?);
        if used > committed || committed > MAX_WORDS {
            return Err(damaged());
        }
        usage = Usage { used: usage.used + 8 * used, committed: usage.committed + 8 * committed };
        Ok(())
    };
    let parts = |metadata, classes| -> Result<_> {
        Ok([probe.get_ptr(metaspace, metadata)?, probe.get_ptr(metaspace, classes)?]
            .into_iter()
            .filter_map(Addr::non_null))
    };
    match &layout.allocator {
        Allocator::SpaceManagers(managers) => {
            for manager in parts(managers.metadata, managers.classes)? {
                check_lock(manager, managers.lock)?;
                add(manager, managers.used_words, managers.capacity_words)?;
            }
        }
        Allocator::Arenas(arenas) => {
            check_lock(metaspace, arenas.lock)?;
            for arena in parts(arenas.metadata, arenas.classes)? {
                let first = probe.get_ptr(arena, arenas.first_chunk)?;
                for (count, chunk) in probe.list("a list of metaspace chunks", first, arenas.next_chunk).enumerate() {
                    if count >= MAX_CHUNKS {
                        return Err(damaged());
                    }
                    add(chunk?, arenas.used_words, arenas.committed_words)?;
                }
            }
        }
    }
    Ok(usage)
}
