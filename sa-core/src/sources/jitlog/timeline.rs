//! A run of unknown length, in a bounded number of equal steps.

use crate::report::JitTimeline;

const MOST_STEPS: u64 = 128;

#[derive(Clone, Copy, Default)]
pub struct Step {
    pub compilations: u64,
    pub queue: Option<u64>,
}

#[derive(Default)]
pub struct Timeline {
    steps: Vec<Step>,
    /// A step is 2 to this power long.
    scale: u32,
}

impl Timeline {
    pub fn update(&mut self, position: u64, change: impl FnOnce(&mut Step)) {
        while position >> self.scale >= MOST_STEPS {
            let merge =
                |a: Step, b: Step| Step { compilations: a.compilations + b.compilations, queue: a.queue.max(b.queue) };
            self.steps = self.steps.chunks(2).filter_map(|pair| pair.iter().copied().reduce(merge)).collect();
            self.scale += 1;
        }
        let index = (position >> self.scale) as usize;
        if self.steps.len() <= index {
            self.steps.resize(index + 1, Step::default());
        }
        if let Some(step) = self.steps.get_mut(index) {
            change(step);
        }
    }

    pub fn report(&self, unit: &str) -> JitTimeline {
        JitTimeline {
            unit: unit.to_owned(),
            step: 1 << self.scale,
            compilations: self.steps.iter().map(|step| step.compilations).collect(),
            queue: self.steps.iter().map(|step| step.queue).collect(),
        }
    }
}
