//! Repeats the diagnosis on a thread of its own, for a page that must not wait for it.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use sa_core::report::Diagnosis;
use sa_core::{Budget, Error, Inspector, Reading, Result};

use crate::request::contain_panic;

/// From the end of one diagnosis to the start of the next.
const REST: Duration = Duration::from_secs(10);

type Outcome = Result<Reading<Diagnosis>>;

#[derive(Default)]
pub struct Checkups {
    budget: Budget,
    running: Option<mpsc::Receiver<Outcome>>,
    latest: Option<(Outcome, Instant)>,
}

impl Checkups {
    /// The last diagnosis that has ended. Starts the next if it is due.
    pub fn latest(&mut self, jvm: &Arc<Inspector>) -> Option<Outcome> {
        let ended = match self.running.as_ref().map(mpsc::Receiver::try_recv) {
            Some(Ok(outcome)) => Some(outcome),
            Some(Err(mpsc::TryRecvError::Disconnected)) => Some(Err(Error::Access("it ended in a fault".to_owned()))),
            _ => None,
        };
        if let Some(outcome) = ended {
            (self.running, self.latest) = (None, Some((outcome, Instant::now())));
        }
        if self.running.is_none() && self.latest.as_ref().is_none_or(|(_, end)| end.elapsed() >= REST) {
            let ((sender, receiver), jvm, budget) = (mpsc::channel(), Arc::clone(jvm), self.budget.clone());
            // A diagnosis stops nothing, so it may be left to itself when rsa ends.
            thread::spawn(move || contain_panic(|| Ok(sender.send(jvm.diagnose(&budget)))));
            self.running = Some(receiver);
        }
        self.latest.as_ref().map(|(outcome, _)| outcome.clone())
    }
}

impl Drop for Checkups {
    fn drop(&mut self) {
        self.budget.cancel();
    }
}
