//! Gathers what the doctor goes by, in several readings that stop nothing.

use std::time::{Duration, Instant};

use super::classes::loaders;
use super::code::usage;
use super::collectors::{activity, spaces};
use super::samples::causes;
use super::threads::dump;
use super::{Probe, Vm, compiler, mdo, memory};
use crate::analysis::doctor::{self, Backlog, Costs, Evidence};
use crate::analysis::library::buffers;
use crate::analysis::threads::pools;
use crate::process::Live;
use crate::report::{ThreadDump, ThreadOptions};
use crate::{Budget, Reading, Result};

/// A queue for a lock, or a pending safepoint, must still be there after this long.
const SECOND_LOOK: Duration = Duration::from_millis(300);
/// A JVM that has used less of a CPU than this, over at least so long, is not worth a second of samples.
const IDLE_BELOW_ONE_IN: u32 = 10;
const SHORTEST_WATCH: Duration = Duration::from_millis(60);

/// Several readings, and their warnings. One that fails costs only the findings that rest on it.
pub struct Examination<'a> {
    vm: &'a Vm,
    budget: &'a Budget,
    pub evidence: Evidence,
    pub warnings: Vec<String>,
    pub pause_ms: Option<f64>,
}

impl<'a> Examination<'a> {
    pub fn new(vm: &'a Vm, budget: &'a Budget) -> Self {
        Self { vm, budget, evidence: Evidence::default(), warnings: Vec::new(), pause_ms: None }
    }

    pub fn take<T>(&mut self, subject: &str, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Option<T>> {
        let (report, warnings) = match self.vm.read(self.budget, walk) {
            Ok(Reading { report, warnings, pause_ms, .. }) => {
                self.pause_ms = pause_ms.map(|pause| pause + self.pause_ms.unwrap_or(0.0));
                (Some(report), warnings)
            }
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => (None, vec![format!("{subject} could not be examined: {error}")]),
        };
        let new: Vec<_> = warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect();
        self.warnings.extend(new);
        Ok(report)
    }

    /// Twice, if what they show could be over in a moment.
    pub fn threads(&mut self, never_stop: bool) -> Result<()> {
        let is_live = self.vm.target.live().is_some();
        let mut look = |borrowers| -> Result<_> {
            let options = ThreadOptions { never_stop, waits: true, borrowers, ..ThreadOptions::default() };
            let threads = self.take("threads", |probe| dump::dump(probe, &options))?;
            let backlog = threads.as_ref().map(|dump| self.take("pools", |probe| backlog(probe, dump))).transpose()?;
            Ok((threads, backlog.flatten()))
        };
        let ((mut threads, mut backlog), mut earlier_threads, mut earlier_backlog) = (look(!is_live)?, None, None);
        if is_live && threads.as_ref().is_some_and(|dump| doctor::needs_confirming(dump, backlog.as_ref())) {
            std::thread::sleep(SECOND_LOOK);
            let later = look(true)?;
            (earlier_threads, earlier_backlog) =
                (later.0.and_then(|it| threads.replace(it)), later.1.and_then(|it| backlog.replace(it)));
        }
        let it = &mut self.evidence;
        (it.threads, it.earlier_threads, it.backlog, it.earlier_backlog) =
            (threads, earlier_threads, backlog, earlier_backlog);
        Ok(())
    }

    pub fn memory(&mut self) -> Result<()> {
        self.evidence.memory = self.take("resident memory", memory::read)?;
        Ok(())
    }

    /// What takes no walk of a large structure. It comes after the memory.
    pub fn totals(&mut self) -> Result<()> {
        self.evidence.gc = self.take("collections", activity::read)?;
        self.evidence.errors = self.take("errors", memory::errors::read)?;
        self.evidence.most_metaspace = self.take("flags", most_metaspace)?.flatten();
        self.evidence.heap = self.take("the heap", spaces::read)?;
        self.evidence.code_heaps = self.take("the code cache", usage::heaps)?.unwrap_or_default();
        self.evidence.queues = self.take("compile queues", compiler::queue::read)?;
        self.evidence.limits = self.vm.target.limits();
        let cpu = self.evidence.limits.as_ref().and_then(|it| it.cpu.as_ref());
        if let Some(live) = self.vm.target.live().filter(|_| cpu.is_some_and(|it| it.throttled_periods > 0)) {
            std::thread::sleep(2 * SECOND_LOOK);
            self.evidence.later_cpu = live.cgroup_cpu();
        }
        if doctor::is_native_memory_high(&self.evidence) {
            let count = |probe: &Probe<'_>| probe.between_collections(|| buffers::open_streams(probe));
            // A snapshot may lack these objects, and the finding stands without them.
            self.evidence.open_streams = self.vm.read(self.budget, count).map(|it| it.report).unwrap_or_default();
        }
        Ok(())
    }

    /// What takes a walk of every class and method.
    pub fn metadata(&mut self) -> Result<()> {
        self.evidence.loaders = self.take("class loaders", loaders::read)?;
        self.evidence.jit = self.take("the compilers", compiler::status::read)?;
        self.evidence.sites = self.take("call sites", |probe| mdo::sites(probe, None))?;
        Ok(())
    }

    /// `before` is the JVM's CPU time at `start`.
    pub fn costs(&mut self, live: &Live, (start, before): (Instant, Duration)) -> Result<()> {
        std::thread::sleep(SHORTEST_WATCH.saturating_sub(start.elapsed()));
        let is_busy = live.total_cpu_time().saturating_sub(before) * IDLE_BELOW_ONE_IN >= start.elapsed();
        let sample = |probe: &Probe<'_>| if is_busy { causes::sample(probe, live) } else { Ok(Ok(Costs::default())) };
        self.evidence.costs = Some(self.take("samples", sample)?.unwrap_or_else(|| Err("sampling failed".to_owned())));
        Ok(())
    }
}

fn backlog(probe: &Probe<'_>, dump: &ThreadDump) -> Result<Backlog> {
    let finalizers = probe.between_collections(|| buffers::awaiting_finalization(probe))?;
    Ok(Backlog { finalizers, read_at: Instant::now(), pools: pools::read(probe, dump)?.pools })
}

/// With no limit the flag has the largest value that it can.
fn most_metaspace(probe: &Probe<'_>) -> Result<Option<u64>> {
    Ok(probe.flag_number("MaxMetaspaceSize")?.and_then(|bytes| u64::try_from(bytes).ok()))
}

pub fn gather(vm: &Vm, budget: &Budget) -> Result<Reading<Evidence>> {
    let budget = &budget.clone().with_freeze(false);
    let mut exam = Examination::new(vm, budget);
    let cpu_before = vm.target.live().map(|live| (live, (Instant::now(), live.total_cpu_time())));
    exam.threads(true)?;
    exam.memory()?;
    exam.totals()?;
    exam.metadata()?;
    cpu_before.map(|(live, before)| exam.costs(live, before)).transpose()?;
    Ok(Reading::new(exam.evidence, exam.warnings, exam.pause_ms))
}
