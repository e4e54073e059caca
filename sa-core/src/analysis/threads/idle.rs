//! Tells a thread that only waits for work from one that is stuck.

use crate::analysis::is_of_the_jdk;
use crate::analysis::library::subjects::{Clue, clue};
use crate::report::{JavaThread, ThreadState, VmState};

/// Where threads wait for a task, an event, a connection or their time: how the class's name ends, and the method's starts.
const WAITING_FOR_WORK: [(&str, &str); 24] = [
    ("ThreadPoolExecutor", "getTask"),
    ("ForkJoinPool", "awaitWork"),
    ("DelayScheduler", "loop"),
    ("TimerThread", "mainLoop"),
    ("ReferenceQueue", "remove"),
    ("Reference", "waitForReferencePendingList"),
    ("Reference", "tryHandlePending"),
    ("VirtualThread", "takeVirtualThreadListToUnblock"),
    ("SelectorImpl", "lockAndDoSelect"),
    ("sun.nio.ch.EPoll", "wait"),
    ("epoll.Native", "epollWait"),
    ("Net", "accept"),
    ("", "accept0"),
    ("", "socketAccept"),
    ("NioSocketImpl", "accept"),
    ("BlockingQueue", "take"),
    ("BlockingQueue", "poll"),
    ("BlockingDeque", "take"),
    ("BlockingDeque", "poll"),
    ("SynchronousQueue", "take"),
    ("SynchronousQueue", "poll"),
    ("DelayQueue", "take"),
    ("jetty.util.BlockingArrayQueue", "poll"),
    ("CoroutineScheduler$Worker", "park"),
];

fn waits_for_work(method: &str) -> bool {
    let Some((class, name)) = method.rsplit_once(':') else { return false };
    let class = class.trim_end_matches(':');
    WAITING_FOR_WORK.iter().any(|(end, start)| name.starts_with(start) && class.ends_with(end))
}

pub fn is_idle(thread: &JavaThread) -> bool {
    let mut java = thread.frames.iter().filter(|frame| frame.code.is_none()).map(|frame| &*frame.method).peekable();
    if java.peek().is_none() {
        // The VM's own service threads have no frames. A compiler at work runs native code.
        return thread.cut.is_none() && thread.carrying.is_none() && thread.vm_state == Some(VmState::Blocked);
    }
    if thread.vm_state == Some(VmState::Java) || thread.carrying.is_some() {
        return false;
    }
    // Only the wait itself counts, and the code that has called it.
    let top = java.clone().position(|method| !is_of_the_jdk(method)).map_or(usize::MAX, |own| own + 1);
    let is_parked_worker =
        thread.state != ThreadState::Runnable && java.clone().take(4).any(|it| it.ends_with("ForkJoinPool::runWorker"));
    let waits = is_parked_worker || java.clone().take(top).any(waits_for_work);
    waits && thread.state != ThreadState::Blocked && !java.any(|method| clue(method) == Some(Clue::Borrowing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::StackFrame;

    fn waits_in(methods: &[&str]) -> bool {
        let frames = methods
            .iter()
            .map(|method| StackFrame { method: (*method).into(), ..StackFrame::default() }.into())
            .collect();
        is_idle(&JavaThread { state: ThreadState::Waiting, frames, ..JavaThread::default() })
    }

    #[test]
    fn a_queue_means_idleness_unless_a_connection_is_wanted_from_it() {
        let (park, poll) = ("jdk.internal.misc.Unsafe::park", "java.util.concurrent.SynchronousQueue::poll");
        assert!(waits_in(&[park, poll, "Mailer::run"]));
        assert!(!waits_in(&[
            park,
            poll,
            "com.zaxxer.hikari.util.ConcurrentBag::borrow",
            "com.zaxxer.hikari.pool.HikariPool::getConnection"
        ]));
        assert!(!waits_in(&[park, "Mailer::send", "java.util.TimerThread::mainLoop"]));
    }
}
