//! What a reading has missed, and how long it has held the target.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::Result;

/// Of each kind, this many warnings are spelled out and the rest are counted.
const WARNINGS_PER_KIND: usize = 5;

#[derive(Default)]
pub struct Account {
    warnings: RefCell<Vec<Warnings>>,
    doubts: RefCell<BTreeSet<String>>,
    paused_nanos: Arc<AtomicU64>,
}

struct Warnings {
    kind: &'static str,
    first: Vec<String>,
    more: usize,
}

impl Account {
    pub fn warn(&self, kind: &'static str, message: impl Display) {
        let mut all = self.warnings.borrow_mut();
        match all.iter_mut().find(|warnings| warnings.kind == kind) {
            Some(warnings) if warnings.first.len() >= WARNINGS_PER_KIND => warnings.more += 1,
            Some(warnings) => warnings.first.push(message.to_string()),
            None => all.push(Warnings { kind, first: vec![message.to_string()], more: 0 }),
        }
    }

    /// Warns, once, of what rsa cannot tell of this JVM. No second attempt changes that, so it is never taken back.
    pub fn doubt(&self, message: String) {
        self.doubts.borrow_mut().insert(message);
    }

    pub fn has_warnings(&self) -> bool {
        !self.warnings.borrow().is_empty()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        let spell = |Warnings { kind, first, more }| {
            first.into_iter().chain((more > 0).then(|| format!("{more} more warnings of the kind \"{kind}\"")))
        };
        self.doubts.take().into_iter().chain(self.warnings.take().into_iter().flat_map(spell)).collect()
    }

    /// Runs `attempt`, and takes back its warnings unless it returns `Some`.
    pub fn tentatively<T>(&self, attempt: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
        let earlier = self.warnings.take();
        let result = attempt();
        let new = self.warnings.replace(earlier);
        if matches!(result, Ok(Some(_))) {
            self.add(new);
        }
        result
    }

    /// Takes over a worker's warnings.
    pub fn absorb(&self, worker: Self) {
        self.doubts.borrow_mut().extend(worker.doubts.into_inner());
        self.add(worker.warnings.into_inner());
    }

    /// Takes over the warnings of an earlier reading, which are cut to size already.
    pub fn repeat(&self, messages: &[String]) {
        self.warnings.borrow_mut().push(Warnings { kind: "earlier", first: messages.to_vec(), more: 0 });
    }

    fn add(&self, warnings: Vec<Warnings>) {
        for Warnings { kind, first, more } in warnings {
            first.iter().for_each(|message| self.warn(kind, message));
            self.warnings.borrow_mut().iter_mut().filter(|it| it.kind == kind).for_each(|it| it.more += more);
        }
    }

    /// Where pauses add the nanoseconds that they have lasted.
    pub fn pause_clock(&self) -> Arc<AtomicU64> {
        self.paused_nanos.clone()
    }

    /// How long the pauses that have ended lasted, in all.
    pub fn paused(&self) -> Duration {
        Duration::from_nanos(self.paused_nanos.load(SeqCst))
    }

    /// What was read, or a warning that names it. Only a fatal error is passed on.
    pub fn or_warning<T>(&self, kind: &'static str, name: impl Display, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_fatal() => Err(error),
            Err(error) => {
                self.warn(kind, format_args!("{kind} {name}: {error}"));
                Ok(None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warnings_of_workers_are_counted_together() {
        let all = Account::default();
        for _ in 0..3 {
            let worker = Account::default();
            (0..7).for_each(|number| worker.warn("class", number));
            all.absorb(worker);
        }
        assert_eq!(all.take_warnings(), ["0", "1", "2", "3", "4", "16 more warnings of the kind \"class\""]);
    }
}
