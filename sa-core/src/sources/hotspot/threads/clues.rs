//! Reads the objects of the few frames that tell what a thread waits on.

use rustc_hash::FxHashMap;

use crate::analysis::library::subjects::{Clue, clue, subject};
use crate::analysis::library::{connection_pools, synchronizers};
use crate::report::{JavaThread, ThreadState, Wait, WaitKind};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::Method;
use crate::sources::hotspot::stack::{JavaFrame, Values, locals};

/// A recursion repeats its frames, and tells nothing new.
const MOST_FRAMES: usize = 64;

#[derive(Default)]
pub struct Clues {
    with_own_frames: bool,
    by_method: FxHashMap<Method, Option<Clue>>,
}

impl Clues {
    pub fn new(with_own_frames: bool) -> Self {
        Self { with_own_frames, ..Self::default() }
    }

    pub fn of(&mut self, method: Method, name: &str) -> Option<Clue> {
        (*self.by_method.entry(method).or_insert_with(|| clue(name)))
            .filter(|clue| *clue != Clue::Own || self.with_own_frames)
    }
}

/// `frames` are youngest first. A variable that cannot be read tells nothing.
pub fn follow(probe: &Probe<'_>, thread: &mut JavaThread, frames: &[(Clue, Values<'_, '_>, JavaFrame, usize)]) {
    let is_waiting = matches!(thread.state, ThreadState::Waiting | ThreadState::TimedWaiting);
    let of = |wanted: fn(Clue) -> bool| frames.iter().filter(move |it| wanted(it.0)).take(MOST_FRAMES);
    let telling = of(|clue| clue != Clue::Own).chain(of(|clue| clue == Clue::Own)).map(|frame| (frame.0, frame));
    // A pool's statement is a borrowed connection's too.
    let frames = telling.chain(of(|clue| clue == Clue::Sql).map(|frame| (Clue::Own, frame)));
    let mut is_named = false;
    for (clue, &(_, values, java, depth)) in frames {
        for it in locals::objects(values, java, depth).into_iter().map(|object| object.peek(probe)) {
            let bare = |kind| it.as_lock().ok().map(|lock| Wait::new(kind, lock, None));
            let wait = match clue {
                Clue::Borrowing if connection_pools::is_pool(it) => {
                    bare(WaitKind::Pool).map(|wait| Wait { detail: connection_pools::name(it), ..wait })
                }
                Clue::Joining
                    if it.is("java.lang.VirtualThread")
                        && java.method.simple_name(probe).is_ok_and(|it| it == "joinNanos") =>
                {
                    probe
                        .thread_class()
                        .and_then(|class| synchronizers::owned(WaitKind::Join, it, Some(it), &class))
                        .ok()
                }
                Clue::Joining
                    if it.is("java.util.concurrent.CompletableFuture")
                        || it.is("java.util.concurrent.ForkJoinTask") =>
                {
                    bare(WaitKind::Future)
                }
                Clue::Completing if it.is("java.util.concurrent.CompletableFuture") => {
                    thread.completes = thread.completes.or(Some(it.object.0));
                    None
                }
                _ => None,
            };
            // These park on something of their own, which says less.
            if let Some(wait) = wait.filter(|_| is_waiting && !is_named) {
                (thread.waits_for, is_named) = (Some(Box::new(wait)), true);
            }
            if let Some(mut found) =
                subject(clue, it).filter(|new| !thread.waits_on.iter().any(|known| known.kind == new.kind))
            {
                let descriptor = found
                    .text
                    .strip_prefix("descriptor ")
                    .and_then(|number| number.parse::<u32>().ok())
                    .zip(probe.target().live());
                found.opened = descriptor.and_then(|(number, live)| {
                    Some(live.proc_path(format_args!("fd/{number}")).read_link().ok()?.display().to_string())
                });
                thread.waits_on.push(found);
            }
        }
    }
}
