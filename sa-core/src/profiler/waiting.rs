//! Counts time by the clock, and time spent waiting for locks, from threads as a thread dump has them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::counts::{SampleCounts, by_name, ranked};
use crate::analysis::is_of_the_jdk;
use crate::report::{
    FrameKind, JavaThread, MethodSamples, SampledEvent, SampledFrame, SampledKind, Sampler, Samples, StackSamples,
    ThreadState,
};

/// By thread, state and frames, outermost first.
type Stacks = BTreeMap<(Arc<str>, Arc<str>, Vec<SampledFrame>), u64>;

pub struct WaitCounts {
    event: SampledEvent,
    stacks: Stacks,
    holders: Stacks,
    incomplete: u64,
}

impl SampledKind {
    pub(crate) fn of(kind: FrameKind) -> Self {
        match kind {
            FrameKind::Interpreted => Self::Interpreted,
            FrameKind::Inlined => Self::Inlined,
            FrameKind::Native => Self::Native,
            _ => Self::Compiled,
        }
    }
}

/// Virtual threads seldom have names, and are too many to have a row each.
fn name(thread: &JavaThread) -> Arc<str> {
    if thread.is_virtual && thread.name.is_empty() { "[virtual threads]".into() } else { thread.name.as_str().into() }
}

fn frames(thread: &JavaThread) -> Vec<SampledFrame> {
    let unknown = thread.cut.as_ref().map(|_| SampledFrame::unknown_callers());
    let known = thread.frames.iter().rev().map(|it| SampledFrame {
        method: it.method.clone(),
        descriptor: it.descriptor.clone(),
        kind: SampledKind::of(it.kind),
    });
    unknown.into_iter().chain(known).collect()
}

impl WaitCounts {
    pub fn new(event: SampledEvent) -> Self {
        Self { event, stacks: Stacks::new(), holders: Stacks::new(), incomplete: 0 }
    }

    pub fn add(&mut self, thread: &JavaThread, samples: u64) {
        let lock =
            thread.waits_for.as_ref().filter(|_| self.event == SampledEvent::Lock).map(|wait| wait.lock.class.clone());
        if samples > 0 {
            *self
                .stacks
                .entry((name(thread), lock.unwrap_or_else(|| thread.state.name().into()), frames(thread)))
                .or_default() += samples;
            self.incomplete += if thread.cut.is_some() { samples } else { 0 };
        }
    }

    /// `None` for a lock that nobody holds just now, or that does not record who does.
    pub fn add_holder(&mut self, holder: Option<&JavaThread>, samples: u64) {
        let nobody = || {
            (
                "[no known holder]".into(),
                ThreadState::Runnable.name().into(),
                vec![SampledFrame::other("[no known holder]".into(), SampledKind::Unknown)],
            )
        };
        *self
            .holders
            .entry(holder.map_or_else(nobody, |it| (name(it), it.state.name().into(), frames(it))))
            .or_default() += samples;
    }

    pub fn finish(self) -> Samples {
        let is_of_locks = self.event == SampledEvent::Lock;
        Samples {
            event: self.event,
            sampler: Sampler::Stacks,
            samples: self.stacks.values().sum(),
            incomplete_stacks: self.incomplete,
            threads: by_name(self.stacks.iter().map(|((thread, ..), samples)| (thread, *samples))),
            states: Some(by_name(self.stacks.iter().map(|((_, state, _), samples)| (state, *samples)))),
            methods: methods(&self.stacks),
            holders: is_of_locks.then(|| methods(&self.holders).into_iter().filter(|it| it.samples > 0).collect()),
            holder_stacks: is_of_locks.then(|| stacks(self.holders)),
            stacks: stacks(self.stacks),
            ..SampleCounts::default().finish()
        }
    }
}

/// A stack's samples go to its innermost method outside the JDK, or else to its innermost.
fn methods(stacks: &Stacks) -> Vec<MethodSamples> {
    let mut sums = BTreeMap::<_, (u64, u64)>::new();
    for ((.., frames), samples) in stacks {
        let own = frames
            .iter()
            .rfind(|frame| !is_of_the_jdk(&frame.method) && **frame != SampledFrame::unknown_callers())
            .or(frames.last());
        own.into_iter().for_each(|frame| sums.entry(frame.key()).or_default().0 += samples);
        BTreeSet::from_iter(frames.iter().map(SampledFrame::key))
            .into_iter()
            .for_each(|key| sums.entry(key).or_default().1 += samples);
    }
    let rows = sums.into_iter().map(|((method, descriptor), (samples, total_samples))| MethodSamples {
        method,
        descriptor,
        module: None,
        osr_samples: None,
        samples,
        total_samples,
        bytes: None,
        total_bytes: None,
    });
    ranked(rows, |it| (it.samples, it.total_samples))
}

fn stacks(stacks: Stacks) -> Vec<StackSamples> {
    let rows = stacks.into_iter().map(|((thread, state, mut frames), samples)| {
        frames.extend(
            (*state != *ThreadState::Runnable.name())
                .then(|| SampledFrame::other(format!("[{state}]").into(), SampledKind::State)),
        );
        StackSamples { thread, frames, samples, bytes: None }
    });
    ranked(rows, |it| it.samples)
}
