//! What is wrong in a javacore.

use super::Javacore;
use crate::analysis::doctor::memory::{self, GcActivity};
use crate::analysis::doctor::threads;
use crate::report::{Finding, FindingKind, ThreadOptions};

const FULL_PERCENT: u64 = 95;

impl Javacore {
    /// A section that the file lacks gives none.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        match self.threads(&ThreadOptions::default()) {
            Ok(dump) => findings.extend(threads::findings(&dump, &dump)),
            Err(_) => findings.extend(self.crash_of_unknown_thread()),
        }
        if let Ok(heap) = self.heap() {
            // A javacore has no histogram to go on to.
            let full = memory::findings(&heap, &GcActivity::default());
            findings.extend(full.into_iter().map(|finding| Finding { next: "heap".to_owned(), ..finding }));
        }
        findings.extend(self.loaders().ok().and_then(|loaders| memory::loader_leak(&loaders)));
        findings.extend([self.out_of_memory(), self.full_code_cache(), self.full_shared_cache()].into_iter().flatten());
        findings.sort_by_key(|finding| finding.kind);
        findings
    }

    /// A VM that crashes may die before it has written its threads.
    fn crash_of_unknown_thread(&self) -> Option<Finding> {
        let crash = self.crash(None)?;
        let place = crash.frames.first().map(|frame| format!("in {}", frame.method));
        let evidence = self.trigger().map(str::to_owned).into_iter().chain(crash.signal).chain(place).collect();
        let summary = "The JVM crashed, and this javacore lacks its threads".to_owned();
        Some(Finding::new(FindingKind::Crash, summary, evidence, "info"))
    }

    fn out_of_memory(&self) -> Option<Finding> {
        let trigger = self.trigger().filter(|trigger| trigger.contains("OutOfMemoryError"))?;
        let summary = "An OutOfMemoryError made the VM write this javacore".to_owned();
        Some(Finding::new(FindingKind::OutOfMemory, summary, vec![trigger.to_owned()], "heap"))
    }

    fn full_code_cache(&self) -> Option<Finding> {
        let cache = self.segments().into_iter().find(|segments| segments.name == "JIT Code Cache")?;
        let (used, limit) = cache.used.zip(cache.limit)?;
        let percent = used.saturating_mul(100).checked_div(limit).filter(|percent| *percent >= FULL_PERCENT)?;
        let evidence = vec![format!("{used} of at most {limit} bytes are in use; -Xcodecachetotal sets the limit")];
        let summary = format!("The JIT code cache is {percent}% full");
        Some(Finding::new(FindingKind::CodeCacheFull, summary, evidence, "heap"))
    }

    fn full_shared_cache(&self) -> Option<Finding> {
        let percent = self.shared_cache().ok()??.percent_full.filter(|percent| *percent >= FULL_PERCENT)?;
        let evidence = vec!["a full cache takes no more classes or AOT code; -Xscmx sets its size".to_owned()];
        let summary = format!("The shared class cache is {percent}% full");
        Some(Finding::new(FindingKind::SharedCacheFull, summary, evidence, "cds"))
    }
}
