//! What only a search of the heap finds: virtual threads that have no carrier, and locks that nobody waits for.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::describe::{Described, Describer, Identity, Walked, locked_object};
use super::monitor::Owner;
use crate::analysis::library::synchronizers;
use crate::analysis::library::thread::{OWNABLE_SYNCHRONIZER, synchronizer_owner};
use crate::analysis::library::virtual_threads::Registry;
use crate::model::Instance;
use crate::model::{Object, Scope};
use crate::report::{LockedObject, ThreadOptions, ThreadState};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::heap::select::instances_of;
use crate::sources::hotspot::heap::visit::with_objects_in_place;
use crate::sources::hotspot::meta::{Klass, all_classes};
use crate::sources::hotspot::stack::{Stack, Walker, continuation};
use crate::{Error, Result};

/// These must be read between two collections.
const MOST_TRACKED: usize = 10_000;
const ATTEMPTS: u32 = 8;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(1);

fn subclasses(probe: &Probe<'_>, name: &'static str) -> Result<Vec<Klass>> {
    let mut classes = all_classes(probe)?;
    classes.retain(|klass| klass.extends(probe, name).unwrap_or(false));
    Ok(classes)
}

/// Every owned lock of `java.util.concurrent`, with its owner's id.
pub fn owned_synchronizers(probe: &Probe<'_>) -> Result<Vec<(i64, LockedObject)>> {
    let owned = |object: Object| {
        let owner = synchronizer_owner(probe, object).ok()??;
        Some((probe.thread_class().ok()?.id(probe, owner).ok()?, locked_object(probe, object).ok()?))
    };
    with_objects_in_place(probe, Scope::All, || {
        let instances = instances_of(probe, Scope::All, &subclasses(probe, OWNABLE_SYNCHRONIZER)?)?;
        Ok(instances.into_iter().filter_map(|instance| owned(instance.object)).collect())
    })
}

/// Hands each live virtual thread whose id is not among `mounted` to `add`. If a collection disturbs that, it starts
/// again from a new `T`.
pub fn virtual_threads<T: Default>(
    probe: &Probe<'_>,
    options: &ThreadOptions,
    mounted: &FxHashSet<i64>,
    add: impl Fn(&mut T, Described),
) -> Result<T> {
    let classes = subclasses(probe, continuation::VIRTUAL_THREAD)?;
    if classes.is_empty() {
        return Ok(T::default());
    }
    with_objects_in_place(probe, Scope::All, || {
        let (mut found, mut describer) = (T::default(), Describer::new(options));
        let mut pending = without_remains(probe, instances_of(probe, Scope::All, &classes)?);
        probe.budget.begin("Reading virtual threads", pending.len() as u64);
        for attempt in 1..=ATTEMPTS {
            let is_last = attempt == ATTEMPTS || probe.is_still();
            describer.is_last_attempt = is_last;
            for object in std::mem::take(&mut pending) {
                probe.budget.advance(1)?;
                match read(probe, &mut describer, object, mounted) {
                    Ok(None) => {}
                    Ok(Some(described)) if described.thread.cut.is_none() => add(&mut found, described),
                    _ if !is_last => pending.push(object),
                    Ok(Some(described)) => {
                        let (name, why) =
                            (described.thread.reference().name, described.thread.cut.as_deref().unwrap_or_default());
                        probe.warn("virtual thread", format_args!("virtual thread {name}: {why}"));
                        add(&mut found, described);
                    }
                    Err(error) => probe.warn("virtual thread", format_args!("virtual thread {}: {error}", object.0)),
                }
            }
            if pending.is_empty() {
                break;
            }
            std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS);
            probe.refresh();
        }
        Ok(found)
    })
}

/// The unmounted threads that the JDK keeps track of, with no search of the heap and no stop.
pub struct Tracked {
    pub threads: Vec<Described>,
    /// How many were too many to be looked at.
    pub unexamined: u64,
}

impl Tracked {
    /// Those that wait for a lock or hold one that is wanted, by them or by `others`. With `all`, every one.
    pub fn read(probe: &Probe<'_>, registry: &Registry, others: &[Described], all: bool) -> Result<Self> {
        let mounted: FxHashSet<_> = others
            .iter()
            .flat_map(|it| [it.thread.id, it.thread.carrying.as_ref().and_then(|it| it.id)])
            .flatten()
            .collect();
        probe.between_collections(|| {
            let ((objects, unexamined), class) = (registry.threads(probe, MOST_TRACKED)?, probe.thread_class()?);
            let is_in_a_queue = |object: Object| match continuation::state(probe, object)? {
                Some((ThreadState::Blocked, _)) => Ok::<_, Error>(true),
                _ => Ok(class.park_blocker(probe, object)?.is_some_and(|it| synchronizers::is_lock(it.peek(probe)))),
            };
            let (mut pending, rest): (Vec<_>, Vec<_>) =
                objects.into_iter().partition(|it| all || is_in_a_queue(*it).unwrap_or(false));
            let mut by_id: FxHashMap<_, _> =
                rest.into_iter().filter_map(|it| Some((class.id(probe, it).ok()?, it))).collect();
            let owner = |it: &Described| match it.owner {
                Owner::Id(id) => Some(id),
                _ => it.thread.waits_for.as_ref()?.owner.as_ref()?.id,
            };
            pending.extend(others.iter().filter_map(|it| by_id.remove(&owner(it)?)));
            let (mut threads, mut describer) = (Vec::new(), Describer::default());
            while let Some(object) = pending.pop() {
                probe.budget.check()?;
                // One that is being mounted waits for nothing.
                let described =
                    read(probe, &mut describer, object, &mounted).ok().flatten().filter(|it| it.thread.cut.is_none());
                pending.extend(described.as_ref().and_then(|it| by_id.remove(&owner(it)?)));
                threads.extend(described);
            }
            Ok(Self { threads, unexamined })
        })
    }
}

/// ZGC never overwrites what an object leaves behind when it moves, and a dead slot of a stack can still point there.
/// So a thread that nothing certain leads to counts only if its continuation leads back to it, and its id is new.
fn without_remains(probe: &Probe<'_>, instances: Vec<Instance>) -> Vec<Object> {
    let (doubtful, certain): (Vec<_>, Vec<_>) = instances.into_iter().partition(|it| it.is_doubtful);
    let mut threads: Vec<_> = certain.into_iter().map(|it| it.object).collect();
    if !doubtful.is_empty() {
        let id = |thread: &Object| probe.thread_class().ok()?.id(probe, *thread).ok();
        let mut ids: FxHashSet<_> = threads.iter().filter_map(id).collect();
        let is_own = |thread: &Object| {
            let runner = |continuation| continuation::thread_of(probe, continuation).ok();
            thread.reference(probe, "cont").ok().flatten().and_then(runner).flatten() == Some(*thread)
        };
        let sound = doubtful.into_iter().map(|it| it.object).filter(is_own);
        threads.extend(sound.filter(|thread| id(thread).is_some_and(|id| ids.insert(id))));
    }
    threads
}

fn read(
    probe: &Probe<'_>,
    describer: &mut Describer,
    object: Object,
    mounted: &FxHashSet<i64>,
) -> Result<Option<Described>> {
    let state = continuation::state(probe, object)?;
    let is_alive = !matches!(state, Some((ThreadState::New | ThreadState::Terminated, _)));
    if !is_alive || mounted.contains(&probe.thread_class()?.id(probe, object)?) {
        return Ok(None);
    }
    let identity = Identity::of_virtual(probe, object)?;
    if state.is_none() || object.reference(probe, "carrierThread")?.is_some() {
        return Ok(Some(identity.without_stack(None, &"it was mounted after the carriers were read")));
    }
    let continuation = object.reference(probe, "cont")?.ok_or(Error::corrupt("a virtual thread", object.0))?;
    let stack = Stack { chunks: continuation::chunks(probe, continuation)?, ..Stack::default() };
    let trace = Walker::new(probe, &stack, None)?.unmounted();
    let walked = Walked { stack: &stack, trace: &trace, frames: 0..trace.frames.len(), registers: None, header: None };
    describer.thread(probe, identity, &walked).map(Some)
}
