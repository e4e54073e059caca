//! What the front door asks of any target. What only HotSpot has is asked of it directly.

use std::any::Any;

use crate::analysis::doctor::Evidence;
use crate::model::HeapReader;
use crate::process::Target;
use crate::report::{Cds, Classes, Heap, Info, Loaders, ThreadCounts, ThreadDump, ThreadOptions, ThreadState};
use crate::{Budget, Error, Reading, Result};

/// The views that a target has, if it lacks some.
pub struct Offer {
    /// Why it has no others, as in "x.hprof is a heap dump, which has no such data".
    pub why: String,
    pub views: &'static [&'static str],
    /// Where else to look. It goes on with the sentence, or begins another.
    pub advice: String,
}

/// How much of the heap a reading takes in, which decides how long a freeze may last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    FewObjects,
    EveryObject,
    /// It is of one instant anyway, so a freeze would only hold the JVM for the work that follows.
    Graph,
}

pub type HeapWork<'a> = &'a mut dyn FnMut(&dyn HeapReader) -> Result<()>;

/// A method that a source leaves out answers with its [`refusal`](Self::refusal).
pub trait Source: Any + Send + Sync {
    /// `None` if it has every view.
    fn offer(&self) -> Option<Offer>;

    /// The answer to a view that it does not have.
    fn refusal(&self) -> Error {
        let Some(Offer { why, views, advice }) = self.offer() else {
            return Error::Unsupported("this target has no such data".to_owned());
        };
        let views: Vec<_> = views.iter().map(|view| format!("`{view}`")).collect();
        let list = match views.split_last() {
            Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
            _ => views.concat(),
        };
        Error::Unsupported(format!("{why}: use {list}{advice}"))
    }

    /// The process or its core.
    fn target(&self) -> Option<&Target> {
        None
    }

    fn pid(&self) -> Option<i32> {
        self.target()?.pid()
    }

    fn info(&self, budget: &Budget) -> Result<Reading<Info>>;

    fn threads(&self, _options: &ThreadOptions, _budget: &Budget) -> Result<Reading<ThreadDump>> {
        Err(self.refusal())
    }

    fn thread_counts(&self, budget: &Budget) -> Result<Reading<ThreadCounts>> {
        Ok(self.threads(&ThreadOptions::default(), budget)?.map(|ThreadDump { threads, .. }| {
            let count = |state| threads.iter().filter(|thread| thread.state == state).count() as u64;
            ThreadCounts {
                total: threads.len() as u64,
                runnable: count(ThreadState::Runnable),
                blocked: count(ThreadState::Blocked),
                waiting: count(ThreadState::Waiting),
                timed_waiting: count(ThreadState::TimedWaiting),
            }
        }))
    }

    fn classes(&self, _class: &str, _loader: Option<&str>, _budget: &Budget) -> Result<Reading<Classes>> {
        Err(self.refusal())
    }

    fn loaders(&self, _budget: &Budget) -> Result<Reading<Loaders>> {
        Err(self.refusal())
    }

    fn cds(&self, _budget: &Budget) -> Result<Reading<Cds>> {
        Err(self.refusal())
    }

    fn heap(&self, _budget: &Budget) -> Result<Reading<Heap>> {
        Err(self.refusal())
    }

    fn evidence(&self, _budget: &Budget) -> Result<Reading<Evidence>> {
        Err(self.refusal())
    }

    /// Lends its objects to `work`, which may have to run more than once.
    fn read_objects(&self, _span: Span, _budget: &Budget, _work: HeapWork<'_>) -> Result<Reading<()>> {
        Err(self.refusal())
    }
}
