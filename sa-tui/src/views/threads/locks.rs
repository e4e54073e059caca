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
    if let Some(count) = dump.unexamined_virtual_threads {
        doc.note(
            Tone::Warn,
            format!("{} unmounted virtual threads were not looked at; --virtual does.", units::count(count)),
        );
    }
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
            Node::Thread(name) => {
                let line = bare_thread_line(depth, name, threads.get(&name.id).copied());
                listing.push(line.span(Tone::Bad, " again: a deadlock"));
            }
        }
    }
    listing
}

fn thread_line(depth: usize, name: &ThreadName, thread: Option<&JavaThread>) -> Line {
    let mut line = bare_thread_line(depth, name, thread);
    if let Some(thread) = thread {
        line = line.span(state_tone(thread.state), format!(" {}", thread.state.name()));
        line = line.spans(thread.uninterruptible.then(|| Span::new(Tone::Bad, " in uninterruptible sleep")));
        line = line.spans(thread.own_frame().map(|frame| Span::dim(format!(" in {}", frame.place()))));
        line = line.spans(
            thread.carrier.as_ref().map(|carrier| Span::new(Tone::Warn, format!(", pinning \"{}\"", carrier.name))),
        );
        line = line.spans(thread.waits_on.iter().map(|it| Span::plain(format!(", {it}"))));
    }
    line
}

fn bare_thread_line(depth: usize, name: &ThreadName, thread: Option<&JavaThread>) -> Line {
    let line = Line::new(depth).span(Tone::Strong, format!("\"{}\"", name.name));
    // An owner that the dump does not list is a virtual thread.
    let is_virtual = thread.is_none_or(|thread| thread.is_virtual);
    name.id.into_iter().fold(line, |line, id| line.link_as("stack", thread_page(id, is_virtual)))
}

fn lock_line(depth: usize, lock: &ContendedLock) -> Line {
    let Wait { kind, owner, lock: object, .. } = &lock.wanted;
    let named = |verb: &str| with_lock(Line::new(depth).plain(verb), object, true);
    let line = match (kind, owner) {
        (WaitKind::ClassInitialization, _) => {
            Line::new(depth).plain("initialises ").span(Tone::Class, object.mirror_of.as_deref().unwrap_or_default())
        }
        (WaitKind::Join, _) => {
            return Line::new(depth).plain("is to end").dim(format!(", awaited by {}", lock.waiters.len()));
        }
        (WaitKind::Future, Some(_)) => named("runs "),
        (WaitKind::Future, None) => named(
            &lock.wanted.executor.as_ref().map_or("nobody runs ".to_owned(), |pool| format!("{pool} has queued ")),
        ),
        (WaitKind::Pool, _) => named("no connection is free in ").link(Command::new("pools")),
        (WaitKind::ReadLock, Some(_)) => named("reads "),
        (_, Some(_)) => named("holds "),
        (_, None) => named("no known owner has "),
    };
    let others = lock
        .wanted
        .readers
        .iter()
        .filter(|reader| Some(*reader) != owner.as_ref())
        .map(|it| format!(", also read by \"{}\"", it.name));
    let line = line.spans(lock.wanted.detail.iter().map(|it| format!(", {it}")).chain(others).map(Span::plain));
    let line = line.spans(lock.wanted.owner_ended.then(|| Span::new(Tone::Bad, ", but has ended")));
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
