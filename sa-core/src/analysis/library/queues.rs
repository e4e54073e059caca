//! The queues in which executors keep their tasks.

use super::peek::Peek;
use crate::{Error, Result};

/// Only so many tasks are looked at.
pub const SAMPLED_TASKS: usize = 1000;
/// A queue that keeps no count is counted so far, and an array searched so far for its tasks.
const LONGEST_WALK: usize = 100_000;

#[derive(Default)]
pub struct Queue<'a> {
    pub length: u64,
    pub first: Vec<Peek<'a>>,
}

impl<'a> Queue<'a> {
    pub fn of(queue: Peek<'a>) -> Result<Self> {
        let linked = |head, limit| -> Result<Vec<_>> {
            let nodes = queue.nullable(head)?.map(|head| head.chain("next", limit)).unwrap_or_default();
            Ok(nodes.into_iter().filter_map(|node| node.maybe("item")).collect())
        };
        let in_array = |array, length| -> Result<Self> {
            let length = queue.count(length)?;
            let first = if length == 0 { Vec::new() } else { queue.at(array)?.elements(LONGEST_WALK)? };
            Ok(Self { length, first })
        };
        let mut found = match () {
            () if queue.is_like("concurrent.LinkedBlockingQueue") => {
                Self { length: queue.count("count")?, first: linked("head", SAMPLED_TASKS + 1)? }
            }
            () if queue.is_like("concurrent.LinkedBlockingDeque") => {
                Self { length: queue.count("count")?, first: linked("first", SAMPLED_TASKS)? }
            }
            () if queue.is_like("concurrent.ArrayBlockingQueue") => in_array("items", "count")?,
            () if queue.is_like("$DelayedWorkQueue") || queue.is_like("PriorityBlockingQueue") => {
                in_array("queue", "size")?
            }
            () if queue.is_like("jetty.util.BlockingArrayQueue") => in_array("_elements", "_size")?,
            () if queue.is_like("concurrent.SynchronousQueue") => Self::default(),
            () if queue.is_like("concurrent.ConcurrentLinkedQueue")
                || queue.is_like("concurrent.LinkedTransferQueue") =>
            {
                let first = linked("head", LONGEST_WALK)?;
                Self { length: first.len() as u64, first }
            }
            // JCTools' queue, which Netty uses, counts in steps of two. Its buffer ends with the link to the next.
            () if queue.is_like("BaseMpscLinkedArrayQueue") || queue.is_like("BaseMpscLinkedAtomicArrayQueue") => {
                let length = queue.count("producerIndex")?.saturating_sub(queue.count("consumerIndex")?) / 2;
                let buffer = queue.maybe("consumerBuffer.array").map_or_else(|| queue.at("consumerBuffer"), Ok)?;
                let is_task = |it: &Peek<'_>| {
                    it.class_name().is_ok_and(|name| &*name != "java.lang.Object" && !name.starts_with('['))
                };
                Self { length, first: buffer.elements(LONGEST_WALK)?.into_iter().filter(is_task).collect() }
            }
            () => return Err(Error::Unsupported(format!("rsa cannot read its queue, a {}", queue.class_name()?))),
        };
        found.first.truncate(SAMPLED_TASKS);
        Ok(found)
    }

    pub fn followed_by(mut self, next: Self) -> Self {
        self.first.extend(next.first.into_iter().take(SAMPLED_TASKS.saturating_sub(self.first.len())));
        Self { length: self.length.saturating_add(next.length), ..self }
    }
}

/// The application's own task, inside the wrappers that executors put around it.
pub fn unwrapped(task: Peek<'_>) -> Peek<'_> {
    let is_wrapper = |it: &Peek<'_>| {
        it.class_name()
            .is_ok_and(|name| name.starts_with("java.util.concurrent.") || name.contains("netty.util.concurrent."))
    };
    let inner = |it: &Peek<'_>| {
        is_wrapper(it)
            .then(|| ["callable", "task", "fn", "runnable"].into_iter().find(|name| it.maybe(name).is_some()))?
    };
    std::iter::successors(Some(task), |it| it.maybe(inner(it)?)).take(4).last().unwrap_or(task)
}
