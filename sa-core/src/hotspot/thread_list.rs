//! The list of `JavaThread`s, which a running JVM replaces or relinks whenever a thread starts or ends.

use types_db::layout::vm::ThreadList;

use super::Probe;
use crate::{Addr, Error, Result};

const MAX_THREADS: u64 = 4 << 20;
const ATTEMPTS: u32 = 16;

/// The address of every `JavaThread`, oldest first, read past the cache. Any of them may end a moment later.
pub fn java_threads(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    let layout = probe.layout::<ThreadList>()?;
    for _ in 1..ATTEMPTS {
        match read_once(probe, &layout) {
            Err(error) if error.may_be_torn() && probe.target().live().is_some() => {}
            result => return result,
        }
    }
    read_once(probe, &layout)
}

fn read_once(probe: &Probe<'_>, layout: &ThreadList) -> Result<Vec<Addr>> {
    let damaged = |addr| Error::corrupt("the list of threads", addr);
    match layout {
        ThreadList::Array(array) => {
            let current = || probe.get_fresh(Addr(array.list.address), array.list.field).map(Addr);
            let list = current()?;
            let length =
                Some(probe.get_fresh(list, array.length)?).filter(|it| *it <= MAX_THREADS).ok_or(damaged(list))?;
            let mut words = vec![[0; 8]; length as usize];
            probe.memory().read(Addr(probe.get_fresh(list, array.threads)?), words.as_flattened_mut())?;
            // A list is never changed, only replaced and freed.
            if current()? != list {
                return Err(damaged(list));
            }
            Ok(words.into_iter().map(|word| Addr(u64::from_le_bytes(word))).collect())
        }
        ThreadList::Chain(chain) => {
            let mut seen = rustc_hash::FxHashSet::default();
            let mut threads = Vec::new();
            let mut thread = Addr(probe.get_fresh(Addr(chain.newest.address), chain.newest.field)?);
            while !thread.is_null() {
                if !seen.insert(thread) || threads.len() as u64 >= MAX_THREADS {
                    return Err(damaged(thread));
                }
                threads.push(thread);
                thread = Addr(probe.get_fresh(thread, chain.next)?);
            }
            threads.reverse();
            Ok(threads)
        }
    }
}
