//! Progress and Ctrl-C while a command works.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use sa_core::Budget;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use super::messages;
use crate::context::wait;
use crate::error::Result;
use crate::render::spans::escape;

const POLL: Duration = Duration::from_millis(20);
/// The recorder works for days, and waking costs it CPU time.
const SLOWEST_POLL: Duration = Duration::from_millis(150);
/// Quicker work shows no progress.
const PATIENCE: Duration = Duration::from_millis(300);

/// During work a signal is noted, so that a half-written file can be removed. Otherwise it ends rsa as usual.
struct Signals {
    is_fatal: Arc<AtomicBool>,
    caught: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_fatal: Arc::new(true.into()), caught: Arc::default() };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without a handler the signal still ends rsa, which leaves the JVM unharmed.
        let _ = flag::register_conditional_default(signal, Arc::clone(&signals.is_fatal))
            .and_then(|_| flag::register_usize(signal, Arc::clone(&signals.caught), signal as usize))
            .and_then(|_| flag::register(signal, Arc::clone(&signals.is_fatal)));
    }
    signals
});

/// Runs `work`, which the first Ctrl-C cancels through `budget`. A second one ends rsa.
pub fn work<T>(budget: &Budget, ends_by_interrupt: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
    SIGNALS.is_fatal.store(false, Ordering::SeqCst);
    let (working, done) = mpsc::channel::<()>();
    let result = thread::scope(|scope| {
        scope.spawn(move || watch(budget, &done));
        let _working = working;
        work()
    });
    SIGNALS.is_fatal.store(true, Ordering::SeqCst);
    match SIGNALS.caught.swap(0, Ordering::SeqCst) as i32 {
        0 => result,
        SIGINT if ends_by_interrupt => result,
        // Even if the work was done by then, or a loop of quick commands could not be stopped.
        SIGINT => Err(sa_core::Error::Cancelled.into()),
        signal => low_level::emulate_default_handler(signal).map_err(Into::into).and(result),
    }
}

/// Waits, or fails as cancelled.
pub fn sleep_until(due: Instant) -> Result<()> {
    let budget = Budget::default();
    work(&budget, false, || wait(due.saturating_duration_since(Instant::now()), &budget))
}

fn watch(budget: &Budget, done: &mpsc::Receiver<()>) {
    let started = Instant::now();
    let mut bar: Option<ProgressBar> = None;
    loop {
        let is_done =
            done.recv_timeout((started.elapsed() / 100).clamp(POLL, SLOWEST_POLL)) != Err(RecvTimeoutError::Timeout);
        if SIGNALS.caught.load(Ordering::SeqCst) != 0 {
            budget.cancel();
        }
        let notices = budget.take_notices();
        if let Some(bar) = bar.take_if(|_| is_done || !notices.is_empty()) {
            bar.finish_and_clear();
        }
        notices.iter().for_each(|notice| messages::notice(notice));
        if is_done {
            return;
        }
        if let Some(progress) = budget.progress().filter(|_| started.elapsed() > PATIENCE) {
            // indicatif draws only on a terminal.
            let bar = bar.get_or_insert_with(ProgressBar::no_length);
            let template = if progress.total == 0 { "{spinner} {msg}" } else { "{spinner} {msg} {bar:30} {percent}%" };
            bar.set_style(ProgressStyle::with_template(template).expect("a valid template").progress_chars("━╸─"));
            bar.set_message(escape(&progress.label).into_owned());
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
    }
}
