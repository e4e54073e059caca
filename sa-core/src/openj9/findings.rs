//! What is wrong in a javacore that the reports common to both VMs do not show.

use super::Javacore;

const FULL_PERCENT: u64 = 95;

/// A finding's kind, its summary, and the view that shows more.
pub type Finding = (&'static str, String, &'static str);

impl Javacore {
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(trigger) = self.trigger().filter(|trigger| trigger.contains("OutOfMemoryError")) {
            let detail = trigger.rsplit('"').nth(1).unwrap_or_default().trim();
            findings.push(("out-of-memory", format!("An OutOfMemoryError caused this javacore: {detail}"), "heap"));
        }
        let code_cache = self.segments().into_iter().find(|segments| segments.name == "JIT Code Cache");
        let percent = code_cache.and_then(|cache| cache.used?.saturating_mul(100).checked_div(cache.limit?));
        if let Some(percent) = percent.filter(|percent| *percent >= FULL_PERCENT) {
            let summary = format!("The JIT code cache is {percent}% full; raise -Xcodecachetotal");
            findings.push(("code-cache-full", summary, "heap"));
        }
        let percent = self.shared_cache().ok().flatten().and_then(|cache| cache.percent_full);
        if let Some(percent) = percent.filter(|percent| *percent >= FULL_PERCENT) {
            let summary =
                format!("The shared class cache is {percent}% full, so new classes and AOT code are not kept");
            findings.push(("shared-cache-full", summary, "cds"));
        }
        findings
    }
}
