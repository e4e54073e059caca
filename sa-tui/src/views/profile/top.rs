//! The table of hot methods: of one run of `profile`, or of the last few under `--watch`.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use sa_core::report::{MethodSamples, Samples};

use crate::views::jit::links;
use crate::views::prelude::*;

/// One second has too few samples for a table that stands still long enough to be read.
const MOST_RUNS: usize = 10;

#[derive(Default)]
pub struct RecentRuns(VecDeque<Arc<Samples>>);

impl RecentRuns {
    pub fn add(&mut self, run: &Arc<Samples>) {
        self.0.push_front(Arc::clone(run));
        self.0.truncate(MOST_RUNS);
    }

    /// The latest run, with the time, the samples and the methods of them all.
    pub fn sum(&self) -> Option<Samples> {
        let mut sum = Samples::clone(self.0.front()?);
        let mut methods = HashMap::<_, MethodSamples>::new();
        for method in self.0.iter().flat_map(|run| &run.methods) {
            let add = |known: &mut MethodSamples| {
                known.samples += method.samples;
                known.osr_samples = known.osr_samples.into_iter().chain(method.osr_samples).reduce(|a, b| a + b);
                known.total_samples += method.total_samples;
                known.module = known.module.take().or_else(|| method.module.clone());
            };
            methods.entry((&method.method, &method.descriptor)).and_modify(add).or_insert_with(|| method.clone());
        }
        sum.methods = methods.into_values().collect();
        sum.methods.sort_by_key(|it| (Reverse(it.samples), it.method.clone(), it.descriptor.clone()));
        sum.samples = self.0.iter().map(|run| run.samples).sum();
        sum.incomplete_stacks = self.0.iter().map(|run| run.incomplete_stacks).sum();
        sum.duration_seconds = self.0.iter().map(|run| run.duration_seconds).sum();
        Some(sum)
    }
}

pub fn methods(report: &Samples) -> Table {
    let row = |it: &MethodSamples| {
        let osr = if it.osr_samples.is_some_and(|osr| osr * 2 > it.samples) { ", OSR" } else { "" };
        let cells = [
            Cell::bar(units::ratio(it.samples, report.samples)),
            Cell::count(it.samples),
            Cell::share(units::ratio(it.total_samples, report.samples)),
            Cell::method(&it.method),
            it.module.as_ref().map(|module| Cell::dim(format!("{module}{osr}"))).into(),
        ];
        match &it.descriptor {
            Some(descriptor) => links::method_row(cells, "annotate", &it.method, descriptor),
            None => Row::new(cells).key(&it.method),
        }
    };
    Table::new(["share", "samples", "with callees", "method", "module"])
        .rows(report.methods.iter().filter(|it| it.samples > 0).map(row))
        .optional(["samples", "module"])
        .when_empty("No thread used a CPU.")
}
