//! Who waits for whom in a javacore: by each thread's own line, and where that is missing by the LOCKS section.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Javacore, address_after, frame, quoted};
use crate::Addr;
use crate::base::text::after;
use crate::report::{JavaThread, LockedObject, ThreadName, Wait, WaitKind};

/// A thread as another line refers to it.
#[derive(Clone, Copy, Default)]
struct Mention<'a> {
    name: Option<&'a str>,
    address: Option<Addr>,
    object: Option<Addr>,
}

impl<'a> Mention<'a> {
    fn of(text: &'a str) -> Self {
        let tail = text.rsplit('"').next().unwrap_or_default();
        let address = address_after(tail, "J9VMThread:").or(address_after(tail, "("));
        Self { name: quoted(text), address, object: address_after(tail, "java/lang/Thread:") }
    }
}

#[derive(Clone)]
pub struct Claim<'a> {
    kind: WaitKind,
    lock: LockedObject,
    owner: Mention<'a>,
}

/// From `Blocked on: a/B@0x1 Owned by: "name" (J9VMThread:0x2, …)`, `Parked on: …` or `Waiting on: …`.
pub fn claim(text: &str) -> Option<Claim<'_>> {
    let (verb, rest) = text.split_once(" on: ")?;
    let owner = Mention::of(after(rest, "Owned by: ").unwrap_or_default());
    let (kind, owner) = match (verb, after(rest, "Initializing thread: ")) {
        (_, Some(initialiser)) => (WaitKind::ClassInitialization, Mention::of(initialiser)),
        ("Blocked", _) => (WaitKind::Monitor, owner),
        // Most parked threads wait for a condition, which nobody owns.
        ("Parked", _) if owner.name.is_some() || owner.object.is_some() => (WaitKind::Synchronizer, owner),
        _ => return None,
    };
    Some(Claim { kind, lock: frame::object(rest)?, owner })
}

/// The claims of the LOCKS section, by the waiting thread's address.
fn listed_claims(dump: &Javacore) -> FxHashMap<Addr, Claim<'_>> {
    let mut claims = FxHashMap::default();
    let (mut monitor, mut waiter, mut wanted, mut kind) = (None, None, None, WaitKind::Synchronizer);
    for (tag, text) in dump.records() {
        match tag {
            "3LKMONOBJECT" => {
                monitor =
                    frame::object(text).map(|lock| Claim { kind: WaitKind::Monitor, lock, owner: Mention::of(text) });
            }
            "2LKMONINUSE" | "2LKREGMON" => monitor = None,
            "3LKWAITER" => claims.extend(Mention::of(text).address.zip(monitor.clone())),
            "1LKDEADLOCK" => (waiter, wanted) = (None, None),
            "4LKDEADLOCKMON" => kind = WaitKind::Monitor,
            "4LKDEADLOCKOBJ" => wanted = frame::object(text),
            "4LKDEADLOCKREG" => {
                let name = text.rsplit_once(" (").map_or(text, |(name, _)| name);
                let lock = LockedObject { object: address_after(text, "("), class: name.into(), mirror_of: None };
                (kind, wanted) = (WaitKind::Monitor, Some(lock));
            }
            "2LKDEADLOCKTHR" => {
                let owner = Mention::of(text);
                claims.extend(waiter.zip(wanted.take()).map(|(waiter, lock)| (waiter, Claim { kind, lock, owner })));
                (waiter, kind) = (owner.address, WaitKind::Synchronizer);
            }
            _ => {}
        }
    }
    claims
}

/// Fills in what each thread waits for, given the claims on their own lines, and gives the index of each owner.
pub fn link(dump: &Javacore, threads: &mut [JavaThread], own: Vec<Option<Claim<'_>>>) -> Vec<Option<usize>> {
    let mut listed = listed_claims(dump);
    let mut by_address = FxHashMap::default();
    // A name identifies a thread only if no other has it.
    let mut by_name: FxHashMap<String, Option<usize>> = FxHashMap::default();
    for (index, thread) in threads.iter().enumerate() {
        by_address.extend([thread.address, thread.object].into_iter().flatten().map(|address| (address, index)));
        by_name.entry(thread.name.clone()).and_modify(|known| *known = None).or_insert(Some(index));
    }
    let names: Vec<_> = threads.iter().map(JavaThread::reference).collect();
    let mut owners = Vec::new();
    for (thread, own) in threads.iter_mut().zip(own) {
        let listed = thread.address.and_then(|address| listed.remove(&address));
        let claim = own.into_iter().chain(listed).min_by_key(|claim| claim.owner.name.is_none());
        let owner = claim.as_ref().and_then(|Claim { owner, .. }| match owner.address.or(owner.object) {
            Some(address) => by_address.get(&address).copied(),
            None => *by_name.get(owner.name?)?,
        });
        owners.push(owner);
        thread.waits_for = claim.map(|claim| {
            let known = owner.and_then(|index| names.get(index).cloned());
            let owner = known.or(claim.owner.name.map(|name| ThreadName::new(name, None)));
            Box::new(Wait::new(claim.kind, claim.lock, owner))
        });
    }
    for (index, owner) in owners.iter().enumerate() {
        let class = owner.and_then(|owner| threads.get(owner)).and_then(class_being_initialised);
        let wait = threads.get_mut(index).and_then(|thread| thread.waits_for.as_mut());
        if let Some(wait) = wait.filter(|wait| wait.kind == WaitKind::ClassInitialization) {
            wait.lock.mirror_of = Some(class.unwrap_or("an unknown class".into()));
        }
    }
    owners
}

/// A javacore does not name the class, but a stack with one initialiser does.
fn class_being_initialised(thread: &JavaThread) -> Option<Arc<str>> {
    let mut classes = thread.frames.iter().filter_map(|frame| frame.method.strip_suffix("::<clinit>"));
    classes.next().filter(|_| classes.next().is_none()).map(Into::into)
}
