//! The list of `JavaThread`s, which a running JVM replaces or relinks whenever a thread starts or ends
//! (`runtime/threadSMR.hpp`).

use rustc_hash::FxHashSet;
use types_db::layout::vm::{ThreadArray, ThreadChain, ThreadList};

use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const MAX_THREADS: u64 = 4 << 20;
const ATTEMPTS: u32 = 16;

/// The address of every `JavaThread`, oldest first, read past the cache. Any of them may end a moment later.
///
/// If the list cannot be proved whole, a warning says so.
pub fn java_threads(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    let (layout, mut threads) = (probe.layout::<ThreadList>()?, Vec::new());
    let mut attempts_left = if probe.target().live().is_some() { ATTEMPTS } else { 1 };
    loop {
        let oldest_before = std::mem::take(&mut threads).first().copied();
        let proof = match &*layout {
            ThreadList::Array(array) => read_array(probe, array, &mut threads),
            ThreadList::Chain(chain) => read_chain(probe, chain, oldest_before, &mut threads),
        };
        attempts_left -= 1;
        match proof {
            Ok(()) => return Ok(threads),
            Err(error) if error.may_be_torn() && attempts_left > 0 => {}
            Err(error) if error.is_fatal() || threads.is_empty() => return Err(error),
            Err(error) => {
                probe.account.doubt(format!("threads may be missing: {error}"));
                return Ok(threads);
            }
        }
    }
}

fn damaged(addr: Addr) -> Error {
    Error::corrupt("the list of threads", addr)
}

/// A null follows the last thread.
fn read_array(probe: &Probe<'_>, array: &ThreadArray, threads: &mut Vec<Addr>) -> Result<()> {
    let current = || probe.get_fresh(Addr(array.list.address), array.list.field).map(Addr);
    let list = current()?;
    let length = Some(probe.get_fresh(list, array.length)?).filter(|it| *it <= MAX_THREADS).ok_or(damaged(list))?;
    let mut words = vec![[0; 8]; length as usize + 1];
    probe.memory().read(Addr(probe.get_fresh(list, array.threads)?), words.as_flattened_mut())?;
    // A list is never changed, only replaced and freed.
    if current()? != list {
        return Err(damaged(list));
    }
    let mut seen = FxHashSet::default();
    threads.extend(words.iter().filter_map(|word| Addr(u64::from_le_bytes(*word)).non_null()));
    threads.retain(|thread| seen.insert(*thread));
    if threads.len() as u64 == length && words.last() == Some(&[0; 8]) { Ok(()) } else { Err(damaged(list)) }
}

/// The VM counts its threads. While they come and go under the walk, it must end where the walk before it did.
fn read_chain(probe: &Probe<'_>, chain: &ThreadChain, oldest: Option<Addr>, threads: &mut Vec<Addr>) -> Result<()> {
    let count = probe.get_fresh(Addr(chain.count.address), chain.count.field)?;
    let mut seen = FxHashSet::default();
    let mut walk = || {
        let mut thread = Addr(probe.get_fresh(Addr(chain.newest.address), chain.newest.field)?);
        while !thread.is_null() {
            if !seen.insert(thread) || threads.len() as u64 >= MAX_THREADS {
                return Err(damaged(thread));
            }
            threads.push(thread);
            thread = Addr(probe.get_fresh(thread, chain.next)?);
        }
        Ok(())
    };
    let walked = walk();
    threads.reverse();
    let last = threads.first().copied();
    let is_whole = threads.len() as u64 == count || oldest.is_some() && oldest == last;
    walked.and_then(|()| is_whole.then_some(()).ok_or(damaged(last.unwrap_or_default())))
}
