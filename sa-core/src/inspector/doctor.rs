//! The diagnosis, which is drawn from the other readings.

use std::time::Duration;

use crate::analysis::doctor::memory::{self, GcActivity};
use crate::analysis::doctor::{code, threads};
use crate::report::{Diagnosis, Finding, ThreadOptions};
use crate::{Budget, Inspector, Reading, Result};

/// A queue for a lock, or a pending safepoint, must still be there after this long.
const SECOND_LOOK: Duration = Duration::from_millis(300);

/// Gathers the warnings of several readings. One that fails costs only the findings that rest on it.
#[derive(Default)]
struct Examination {
    warnings: Vec<String>,
    pause_ms: Option<f64>,
}

impl Examination {
    fn take<T>(&mut self, subject: &str, reading: Result<Reading<T>>) -> Result<Option<T>> {
        match reading {
            Ok(Reading { report, warnings, pause_ms }) => {
                let new: Vec<_> = warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect();
                self.warnings.extend(new);
                self.pause_ms = pause_ms.map(|pause| pause + self.pause_ms.unwrap_or(0.0));
                Ok(Some(report))
            }
            Err(error) if error.is_fatal() => Err(error),
            Err(error) => {
                self.warnings.push(format!("{subject} could not be examined: {error}"));
                Ok(None)
            }
        }
    }
}

impl Inspector {
    /// Looks for the usual troubles of a JVM. Nothing is stopped.
    pub fn diagnose(&self, budget: &Budget) -> Result<Reading<Diagnosis>> {
        let (budget, mut exam) = (&budget.clone().with_freeze(false), Examination::default());
        if let Some(javacore) = self.javacore() {
            return Ok(Reading::new(Diagnosis { findings: javacore.findings() }, javacore.warnings.clone(), None));
        }
        self.hotspot()?;
        let mut findings = self.examine_threads(&mut exam, budget)?;

        let activity = exam.take("collections", self.read(budget, GcActivity::read))?.unwrap_or_default();
        findings.extend(
            exam.take("the heap", self.heap(budget))?.iter().flat_map(|heap| memory::findings(heap, &activity)),
        );
        findings.extend(exam.take("class loaders", self.loaders(budget))?.and_then(|it| memory::loader_leak(&it)));

        let heaps = exam.take("the code cache", self.code_heaps(budget))?.unwrap_or_default();
        findings
            .extend(exam.take("the compilers", self.jit(budget))?.iter().flat_map(|jit| code::findings(&heaps, jit)));
        findings.extend(
            exam.take("compile queues", self.compile_queues(budget))?.and_then(|it| code::compiler_behind(&it)),
        );
        findings.extend(exam.take("call sites", self.sites(None, budget))?.iter().flat_map(code::megamorphic_sites));

        findings.sort_by_key(|finding| finding.kind);
        Ok(Reading::new(Diagnosis { findings }, exam.warnings, exam.pause_ms))
    }

    fn examine_threads(&self, exam: &mut Examination, budget: &Budget) -> Result<Vec<Finding>> {
        let options = ThreadOptions { never_stop: true, ..ThreadOptions::default() };
        let Some(first) = exam.take("threads", self.threads(&options, budget))? else { return Ok(Vec::new()) };
        let mut second = None;
        if self.is_live() && threads::needs_confirming(&first) {
            std::thread::sleep(SECOND_LOOK);
            second = exam.take("threads", self.threads(&options, budget))?;
        }
        Ok(threads::findings(&first, second.as_ref().unwrap_or(&first)))
    }
}
