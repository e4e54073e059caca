//! The one way to work in parallel: a few threads share a list of jobs, each with buffers of its own that it reuses.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use super::budget::lock;
use crate::Result;

/// More would only compete for the memory bus, and with the JVM.
const MAX_WORKERS: usize = 8;

pub fn worker_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS)
}

/// Runs `own` on this thread, and `help` on up to `helpers` others: fewer if the system has no threads to give.
pub fn with_helpers<T, H: Send>(helpers: usize, help: impl Fn() -> H + Sync, own: impl FnOnce() -> T) -> (T, Vec<H>) {
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, &help).ok();
        let others: Vec<_> = (0..helpers).filter_map(spawn).collect();
        let own = own();
        let joined =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        (own, joined.collect())
    })
}

/// Runs `work` on up to `wanted` threads, this one among them.
pub fn on_workers<T: Send>(wanted: usize, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    let (own, others) = with_helpers(wanted.min(worker_count()).saturating_sub(1), &work, &work);
    [own].into_iter().chain(others).collect()
}

/// Jobs that workers take one at a time.
pub struct Jobs<I>(Mutex<std::iter::Enumerate<I>>);

impl<I: Iterator> Jobs<I> {
    pub fn new(jobs: I) -> Self {
        Self(Mutex::new(jobs.enumerate()))
    }

    /// Does jobs until none is left, and gives each result with the job's number.
    pub fn work_off<T>(&self, mut work: impl FnMut(I::Item) -> Result<T>) -> Result<Vec<(usize, T)>> {
        std::iter::from_fn(|| lock(&self.0).next()).map(|(number, job)| Ok((number, work(job)?))).collect()
    }
}

/// What the workers gave for their [`Jobs`], in the order of the jobs.
pub fn in_order<T>(parts: Vec<Vec<(usize, T)>>) -> impl Iterator<Item = T> {
    let mut slots: Vec<_> = parts.iter().flatten().map(|_| None).collect();
    for (number, result) in parts.into_iter().flatten() {
        if let Some(slot) = slots.get_mut(number) {
            *slot = Some(result);
        }
    }
    slots.into_iter().flatten()
}

/// The result of `work` for each job, in their order.
pub fn map<I: ExactSizeIterator + Send, T: Send>(
    jobs: I,
    work: impl Fn(I::Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (count, jobs) = (jobs.len(), Jobs::new(jobs));
    Ok(in_order(on_workers(count, || jobs.work_off(&work))?).collect())
}

/// The result of `work` for each item, in no order.
pub fn map_unordered<I: Sync, S, T: Send>(
    items: &[I],
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let results = on_workers(items.len(), || {
        let mut state = state();
        let taken = std::iter::from_fn(|| items.get(next.fetch_add(1, Relaxed)));
        taken.map(|item| work(&mut state, item)).collect::<Result<Vec<_>>>()
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// Runs `produce` for the items in parallel, and then `consume` for each in their order.
pub fn pipeline<I: Sync, S>(
    items: &[I],
    state: impl Fn() -> S + Sync,
    produce: impl Fn(&mut S, &I) -> Result<()> + Sync,
    consume: impl FnMut(&mut S, &I) -> Result<()> + Send,
) -> Result<()> {
    /// Lets the others go when a worker ends early, by an error or a panic.
    struct Abandon<'a, C>(&'a Mutex<(Option<usize>, C)>, &'a Condvar);
    impl<C> Drop for Abandon<'_, C> {
        fn drop(&mut self) {
            lock(self.0).0 = None;
            self.1.notify_all();
        }
    }

    let (next, turn, turned) = (AtomicUsize::new(0), Mutex::new((Some(0), consume)), Condvar::new());
    let work = || {
        let (mut state, abandon) = (state(), Abandon(&turn, &turned));
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { break };
            produce(&mut state, item)?;
            let waited = turned.wait_while(lock(&turn), |(due, _)| due.is_some_and(|due| due != index));
            let (Some(due), consume) = &mut *waited.unwrap_or_else(PoisonError::into_inner) else { break };
            consume(&mut state, item)?;
            *due += 1;
            turned.notify_all();
        }
        std::mem::forget(abandon);
        Ok(())
    };
    on_workers(items.len(), work).map(drop)
}
