//! `threads --locks`: the tree of who blocks whom.

use std::collections::{HashMap, HashSet};

use sa_core::report::{ContendedLock, JavaThread, ThreadDump, ThreadName, Wait, WaitKind};

use super::dump::thread_page;
use super::frames::{class_of, state_tone, with_lock};
use crate::views::prelude::*;

enum Node<'a> {
    Thread(&'a ThreadName),
    Lock(&'a ContendedLock),
}

pub fn present(dump: &ThreadDump, doc: &mut Doc) {
    if dump.locks.is_empty() {
        doc.note(Tone::Good, "No thread waits for a lock that another holds.");
    } else {
        doc.push(tree(dump));
    }
}

fn owner_id(lock: &ContendedLock) -> Option<i64> {
    lock.wanted.owner.as_ref()?.id
}

fn tree(dump: &ThreadDump) -> Listing {
    let threads: HashMap<_, _> = dump.threads.iter().map(|thread| (thread.id, thread)).collect();
    let mut owned = HashMap::<_, Vec<_>>::new();
    dump.locks.iter().for_each(|lock| owned.entry(owner_id(lock)).or_default().push(lock));
    let waiting: HashSet<_> = dump.locks.iter().flat_map(|lock| &lock.waiters).map(|waiter| waiter.id).collect();

    // Cycles have no root, so each is entered at its first thread; they come first, being the worst.
    let owners = || dump.locks.iter().filter_map(|lock| lock.wanted.owner.as_ref());
    let by_id: HashMap<_, _> = owners().map(|owner| (owner.id, owner)).collect();
    let deadlocked = dump.deadlocks.iter().filter_map(|it| by_id.get(&it.ids.first().copied()).copied());
    let roots = deadlocked.chain(owners().filter(|owner| !waiting.contains(&owner.id))).map(Node::Thread);
    let ownerless = owned.remove(&None).into_iter().flatten().map(Node::Lock);
    let mut pending: Vec<_> = roots.chain(ownerless).chain(owners().map(Node::Thread)).map(|node| (0, node)).collect();
    pending.reverse();

    let (mut listing, mut shown) = (Listing::tree(), HashSet::new());
    while let Some((depth, node)) = pending.pop() {
        match node {
            Node::Lock(lock) => {
                listing.push(lock_line(depth, lock));
                pending.extend(lock.waiters.iter().rev().map(|waiter| (depth + 1, Node::Thread(waiter))));
            }
            Node::Thread(name) if shown.insert(name.id) => {
                listing.push(thread_line(depth, name, threads.get(&name.id).copied()));
                let locks = owned.remove(&name.id).into_iter().flatten().rev();
                pending.extend(locks.map(|lock| (depth + 1, Node::Lock(lock))));
            }
            Node::Thread(_) if depth == 0 => {}
            Node::Thread(name) => listing.push(thread_line(depth, name, None).span(Tone::Bad, " again: a deadlock")),
        }
    }
    listing
}

fn thread_line(depth: usize, name: &ThreadName, thread: Option<&JavaThread>) -> Line {
    let mut line = Line::new(depth).span(Tone::Strong, format!("\"{}\"", name.name));
    if let Some(thread) = thread {
        line = line.span(state_tone(thread.state), format!(" {}", thread.state.name()));
        line = line.spans(thread.uninterruptible.then(|| Span::new(Tone::Bad, " in uninterruptible sleep")));
        line =
            line.spans(super::activity::telling_frame(thread).map(|frame| Span::dim(format!(" in {}", frame.method))));
    }
    // An owner that the dump does not list is a virtual thread.
    let is_virtual = thread.is_none_or(|thread| thread.is_virtual);
    name.id.into_iter().fold(line, |line, id| line.link_as("stack", thread_page(id, is_virtual)))
}

fn lock_line(depth: usize, lock: &ContendedLock) -> Line {
    let Wait { kind, owner, lock: object, .. } = &lock.wanted;
    let line = match (kind, owner) {
        (WaitKind::ClassInitialization, _) => {
            Line::new(depth).plain("initialises ").span(Tone::Class, object.mirror_of.as_deref().unwrap_or_default())
        }
        (_, Some(_)) => with_lock(Line::new(depth).plain("holds "), object, true),
        (_, None) => with_lock(Line::new(depth).plain("no known owner has "), object, true),
    };
    line.dim(format!(", wanted by {}", lock.waiters.len()))
}

pub fn table(dump: &ThreadDump) -> Table {
    let rows = dump.locks.iter().flat_map(|ContendedLock { wanted, waiters, .. }| {
        waiters.iter().map(|waiter| {
            let owner = wanted.owner.as_ref().map(|owner| &owner.name);
            Row::new([
                Cell::text(&waiter.name),
                wanted.lock.object.into(),
                Cell::class(class_of(&wanted.lock)),
                owner.into(),
            ])
        })
    });
    Table::new(["waiter", "object", "class", "owner"]).rows(rows)
}
