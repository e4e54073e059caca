//! Counts threads that have the same state and stack.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHasher};

use crate::report::{JavaThread, StackFrame, StackGroup};

const NAMES_PER_GROUP: usize = 10;

#[derive(Default)]
pub struct Groups(FxHashMap<u64, Vec<StackGroup>>);

/// Whether a frame is interpreted or compiled, and which objects it has, does not make it another.
fn place(frame: &StackFrame) -> (&str, Option<u32>) {
    (&frame.method, frame.line)
}

impl Groups {
    pub fn add(&mut self, thread: &JavaThread) {
        let mut hasher = FxHasher::default();
        thread.frames.iter().for_each(|frame| (frame.method.len(), frame.line).hash(&mut hasher));
        let candidates = self.0.entry(hasher.finish()).or_default();
        let is_alike = |group: &&mut StackGroup| {
            let same = |(a, b): (&Arc<StackFrame>, &Arc<StackFrame>)| Arc::ptr_eq(a, b) || place(a) == place(b);
            (group.state, group.is_virtual, &group.cut) == (thread.state, thread.is_virtual, &thread.cut)
                && group.frames.len() == thread.frames.len()
                && group.frames.iter().zip(&thread.frames).all(same)
        };
        if let Some(group) = candidates.iter_mut().find(is_alike) {
            group.count += 1;
            group.threads.extend((group.threads.len() < NAMES_PER_GROUP).then(|| thread.reference()));
            return;
        }
        let bare = |frame: &Arc<StackFrame>| match frame.locks.is_empty() && frame.locals.is_empty() {
            true => frame.clone(),
            false => Arc::new(StackFrame { locks: Vec::new(), locals: Vec::new(), ..(**frame).clone() }),
        };
        candidates.push(StackGroup {
            count: 1,
            state: thread.state,
            is_virtual: thread.is_virtual,
            threads: vec![thread.reference()],
            frames: thread.frames.iter().map(bare).collect(),
            cut: thread.cut.clone(),
        });
    }

    /// The commonest first.
    pub fn finish(self) -> Vec<StackGroup> {
        let mut groups: Vec<_> = self.0.into_values().flatten().collect();
        groups.sort_by_key(|group| (std::cmp::Reverse(group.count), group.threads.first().map(|thread| thread.id)));
        groups
    }
}
