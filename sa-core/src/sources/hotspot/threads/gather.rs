//! Reads every platform thread: those that wait as they are, and the rest under short stops.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::describe::{Described, Describer, Identity};
use super::list::java_threads;
use super::{JavaThread, sleepers, waiting};
use crate::base::workers::{Jobs, in_order};
use crate::process::Tid;
use crate::report::{self, ThreadOptions};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::epoch::GcEpoch;
use crate::sources::hotspot::stack::Sample;
use crate::{Addr, Error, Result};

/// Threads whose stacks are copied in one system call. Their copies fit the CPU's cache.
const BATCH: usize = 32;
const THREADS_PER_WORKER: usize = 128;
const MAX_WORKERS: usize = 8;
/// The most threads that stand still together.
const HELD_AT_ONCE: usize = 32;
const ATTEMPTS: u32 = 12;
/// Lets a thread get out of a place where it cannot be walked.
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_micros(200);

pub struct Gatherer<'a> {
    pub options: &'a ThreadOptions,
    /// Whether a thread is to be listed, and so worth stopping.
    pub is_wanted: &'a (dyn Fn(&report::JavaThread) -> bool + Sync),
    /// A collection has gone on for too long to be waited for.
    pub is_collection_stuck: AtomicBool,
}

/// One probe's view of the heap, which holds from one collection to the next.
struct Reading<'a, 'vm> {
    probe: &'a Probe<'vm>,
    describer: Describer,
    epoch: Option<GcEpoch>,
}

/// What one worker keeps from batch to batch.
#[derive(Default)]
struct Copies {
    first: Vec<u8>,
    second: Vec<u8>,
    /// The least room that any stack had above its Java frames. The C library and the VM take most of a small stack.
    unused: Option<u64>,
}

impl Gatherer<'_> {
    /// The threads at `addrs`, in that order, less those that have ended.
    pub fn read(&self, probe: &Probe<'_>, addrs: &[Addr]) -> Result<Vec<Described>> {
        let mut found = self.read_waiting(probe, addrs)?;
        // C frames can only be unwound from registers.
        for slot in found.iter_mut().filter(|_| self.options.native && !self.options.never_stop) {
            slot.take_if(|described| (self.is_wanted)(&described.thread));
        }
        let mut reading = self.reading(probe);
        let mut missing: Vec<_> = addrs.iter().copied().zip(&mut found).filter(|(_, slot)| slot.is_none()).collect();
        for group in missing.chunks_mut(HELD_AT_ONCE) {
            self.read_held(&mut reading, group)?;
        }
        if self.is_collection_stuck.load(Relaxed) {
            probe.warn("collection", "a garbage collection was moving objects, so names and locks may be wrong");
        }
        Ok(found.into_iter().flatten().collect())
    }

    fn reading<'p, 'vm>(&self, probe: &'p Probe<'vm>) -> Reading<'p, 'vm> {
        Reading { probe, describer: Describer::new(self.options), epoch: None }
    }

    /// Drops what is cached of the heap, and waits for a collection to end.
    fn begin(&self, reading: &mut Reading<'_, '_>) -> Result<()> {
        let probe = reading.probe;
        probe.budget.check()?;
        let is_stuck = self.is_collection_stuck.load(Relaxed);
        let epoch = if is_stuck { probe.gc_epoch() } else { probe.await_collection_end() }?;
        self.is_collection_stuck.fetch_or(epoch.is_collecting, Relaxed);
        if reading.epoch.replace(epoch) != Some(epoch) {
            probe.refresh();
            reading.describer = Describer::new(self.options);
        } else if probe.target().live().is_some() {
            probe.forget();
        }
        Ok(())
    }

    fn read_waiting(&self, probe: &Probe<'_>, addrs: &[Addr]) -> Result<Vec<Option<Described>>> {
        let jobs = Jobs::new(addrs.chunks(BATCH));
        let batches = probe.on_workers((addrs.len() / THREADS_PER_WORKER).min(MAX_WORKERS), |probe| {
            let (mut reading, mut copies) = (self.reading(probe), Copies::default());
            jobs.work_off(|batch| self.read_batch(&mut reading, batch, &mut copies))
        })?;
        Ok(in_order(batches).flatten().collect())
    }

    /// `None` stands for a thread that must be held.
    fn read_batch(
        &self,
        reading: &mut Reading<'_, '_>,
        addrs: &[Addr],
        copies: &mut Copies,
    ) -> Result<Vec<Option<Described>>> {
        let (probe, mut is_shortened) = (reading.probe, true);
        let layout = probe.layout()?;
        let source = (probe.memory(), &*layout);
        for _ in 0..ATTEMPTS {
            self.begin(reading)?;
            let unused = if is_shortened { copies.unused.unwrap_or(0) } else { 0 };
            let samples = waiting::copy(source, &waiting::headers(probe, addrs)?, unused, &mut copies.first);
            let mut is_too_short = false;
            let mut walk = |(index, sample): (usize, Option<_>)| {
                let (sample, os_thread): (Sample<'_>, _) = sample?;
                let trace = sample.trace(probe, false).ok()?;
                is_too_short |= trace.cut.is_some() && unused > 0;
                // The state in a thread's object belongs to the copy only if it is read before the proof.
                let identity = Identity::with_os_thread(probe, &sample.thread, os_thread).ok()?;
                trace.cut.is_none().then_some((index, sample, trace, identity))
            };
            let walked: Vec<_> = samples.into_iter().enumerate().filter_map(&mut walk).collect();
            if is_too_short {
                is_shortened = false;
                continue;
            }
            let ends: Vec<_> =
                walked.iter().map(|(_, it, trace, _)| (it, trace.end.unwrap_or(it.stack.end()))).collect();
            let proofs = waiting::are_unmoved(source, &ends, &mut copies.second);
            let mut found: Vec<_> = addrs.iter().map(|_| None).collect();
            for ((index, sample, trace, identity), _) in walked.into_iter().zip(proofs).filter(|(_, it)| *it) {
                let unused = trace.end.map(|end| sample.thread.stack_base.since(end));
                copies.unused = copies.unused.into_iter().chain(unused).min();
                if let Some(slot) = found.get_mut(index) {
                    *slot = reading.describer.platform(probe, identity, &sample, &trace).ok();
                }
            }
            if reading.is_undisturbed()? {
                found.iter_mut().flatten().for_each(|described| reading.add_scheduling(described));
                return Ok(found);
            }
        }
        Ok(addrs.iter().map(|_| None).collect())
    }

    /// Fills each slot, stopping its thread again while the walk is unsure.
    fn read_held(&self, reading: &mut Reading<'_, '_>, slots: &mut [(Addr, &mut Option<Described>)]) -> Result<()> {
        let probe = reading.probe;
        let mut pending: Vec<_> = slots.iter_mut().map(|(addr, slot)| (*addr, &mut **slot, None)).collect();
        for attempt in 1..=ATTEMPTS {
            self.begin(reading)?;
            reading.describer.is_last_attempt = attempt == ATTEMPTS || probe.is_still();
            let addrs: Vec<_> = pending.iter().map(|(addr, ..)| *addr).collect();
            let mut outcomes = self.attempt(reading, &addrs)?.into_iter();
            let is_disturbed = !reading.is_undisturbed()?;
            pending.retain_mut(|(_, slot, problem)| {
                let Some(Outcome { described, problem: latest }) = outcomes.next() else { return false };
                *problem =
                    latest.or_else(|| is_disturbed.then(|| "a garbage collection was moving its objects".into()));
                **slot = described.or(slot.take());
                slot.iter_mut().for_each(|described| reading.add_scheduling(described));
                problem.is_some()
            });
            if pending.is_empty() || probe.is_still() {
                break;
            }
            // The code that a thread runs may be newer than what was read of the code cache.
            if !is_disturbed {
                probe.refresh();
            }
            std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS * attempt);
        }
        let alive = if pending.is_empty() { Vec::new() } else { java_threads(probe)? };
        for (addr, slot, problem) in pending {
            let name = slot.as_ref().map_or_else(|| addr.to_string(), |it| format!("\"{}\"", it.thread.name));
            match problem.filter(|_| alive.contains(&addr)) {
                Some(problem) => probe.warn("thread", format_args!("thread {name}: {problem}")),
                None => *slot = None,
            }
        }
        Ok(())
    }

    fn attempt(&self, reading: &mut Reading<'_, '_>, addrs: &[Addr]) -> Result<Vec<Outcome>> {
        let probe = reading.probe;
        let identify = |addr: &Addr| {
            let header = JavaThread::read(probe, *addr)?;
            Ok((header, Identity::of_platform(probe, &header)?))
        };
        let before: Vec<Result<_>> = addrs.iter().map(identify).collect();
        let may_stop = !self.options.never_stop || probe.target().live().is_none();
        let to_hold = |known: &Result<(JavaThread, Identity)>| {
            let (_, identity) = known.as_ref().ok()?;
            identity.thread().tid.filter(|_| may_stop && identity.threads().any(self.is_wanted))
        };
        let tids: Vec<Option<Tid>> = before.iter().map(to_hold).collect();
        let held = match copy_held(probe, addrs, &tids) {
            Err(error) if error.is_fatal() => return Err(error),
            held => held,
        };

        let mut held = held.map(Vec::into_iter);
        let mut conclude = |(known, tid): (Result<(JavaThread, Identity)>, Option<Tid>)| {
            let copy = held.as_mut().map(|held| held.next().flatten()).map_err(|error| error.clone());
            let (header, identity) = match known {
                Ok(known) => known,
                Err(error) => return Outcome { described: None, problem: Some(error.to_string()) },
            };
            let describe = |(sample, identity): (Sample<'_>, Identity)| {
                let trace = sample.trace(probe, self.options.native)?;
                reading.describer.platform(probe, identity, &sample, &trace)
            };
            match copy.map(|copy| copy.map(|copy| copy.and_then(describe))) {
                Ok(Some(Ok(described))) => {
                    let problem = described.thread.cut.as_ref().map(|why| format!("its stack is cut, since {why}"));
                    Outcome { described: Some(described), problem }
                }
                Ok(Some(Err(error))) => Outcome {
                    described: Some(identity.without_stack(Some(&header), &error)),
                    problem: Some(error.to_string()),
                },
                // The thread cannot be stopped, so trying again is of no use.
                Err(error) if tid.is_some() => {
                    probe.warn("thread", format_args!("thread \"{}\": {error}", identity.thread().name));
                    Outcome { described: Some(identity.without_stack(Some(&header), &error)), problem: None }
                }
                Ok(None) | Err(_) => Outcome { described: Some(identity.unstopped(probe, &header)), problem: None },
            }
        };
        Ok(before.into_iter().zip(tids).map(&mut conclude).collect())
    }
}

type Held = Result<(Sample<'static>, Identity)>;

/// Stops the threads that have a tid, for one copy of each.
fn copy_held(probe: &Probe<'_>, addrs: &[Addr], tids: &[Option<Tid>]) -> Result<Vec<Option<Held>>> {
    let selected: Vec<_> = tids.iter().flatten().copied().collect();
    if selected.is_empty() {
        return Ok(Vec::new());
    }
    sleepers::while_held(probe, &selected, |pause| {
        probe.forget();
        let copy = |addr: Addr, tid| {
            let sample = Sample::of_held(probe, addr, pause.registers(tid))?;
            let identity = Identity::of_platform(probe, &sample.thread)?;
            // The thread may have ended, and left its structure to a new one.
            if identity.thread().tid == Some(tid) {
                Ok((sample, identity))
            } else {
                Err(Error::corrupt("a thread", addr))
            }
        };
        let copies = addrs.iter().zip(tids).map(|(addr, tid)| tid.map(|tid| copy(*addr, tid))).collect();
        pause.check().map(|()| copies)
    })
}

struct Outcome {
    described: Option<Described>,
    /// Why another attempt should be made.
    problem: Option<String>,
}

impl Reading<'_, '_> {
    /// Once it is not, the next attempt starts afresh.
    fn is_undisturbed(&mut self) -> Result<bool> {
        let is_undisturbed = self.epoch.map_or(Ok(false), |epoch| self.probe.is_undisturbed_since(epoch))?;
        self.epoch = self.epoch.filter(|_| is_undisturbed);
        Ok(is_undisturbed)
    }

    fn add_scheduling(&self, described: &mut Described) {
        let (target, thread) = (self.probe.target(), &mut described.thread);
        thread.cpu_ms = thread.tid.and_then(|tid| target.cpu_ms(tid));
        thread.os_priority = thread.tid.and_then(|tid| target.live()?.nice(tid));
    }
}
