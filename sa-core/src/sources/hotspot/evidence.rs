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

fn backlog(probe: &Probe<'_>, dump: &ThreadDump) -> Result<Backlog> {
    let finalizers = probe.between_collections(|| buffers::awaiting_finalization(probe))?;
    Ok(Backlog { finalizers, read_at: Instant::now(), pools: pools::read(probe, dump)?.pools })
}

fn cpu_time(live: &Live) -> Duration {
    let clock = nix::time::ClockId::pid_cpu_clock_id(nix::unistd::Pid::from_raw(live.pid()));
    clock.and_then(nix::time::ClockId::now).map(Duration::from).unwrap_or_default()
}

/// With no limit the flag has the largest value that it can.
fn most_metaspace(probe: &Probe<'_>) -> Result<Option<u64>> {
    Ok(probe.flag_number("MaxMetaspaceSize")?.and_then(|bytes| u64::try_from(bytes).ok()))
}

pub fn gather(vm: &Vm, budget: &Budget) -> Result<Reading<Evidence>> {
    let (budget, mut exam) = (&budget.clone().with_freeze(false), Examination::default());
    let cpu_before = vm.target.live().map(|live| (Instant::now(), cpu_time(live)));
    let mut look = |borrowers| -> Result<_> {
        let options = ThreadOptions { never_stop: true, waits: true, borrowers, ..ThreadOptions::default() };
        let threads = exam.take("threads", vm.read(budget, |probe| dump::dump(probe, &options)))?;
        let backlog = threads
            .as_ref()
            .map(|dump| exam.take("pools", vm.read(budget, |probe| backlog(probe, dump))))
            .transpose()?;
        Ok((threads, backlog.flatten()))
    };
    let is_live = vm.target.live().is_some();
    let ((mut threads, mut backlog), mut earlier_threads, mut earlier_backlog) = (look(!is_live)?, None, None);
    if is_live && threads.as_ref().is_some_and(|dump| doctor::needs_confirming(dump, backlog.as_ref())) {
        std::thread::sleep(SECOND_LOOK);
        let later = look(true)?;
        (earlier_threads, earlier_backlog) =
            (later.0.and_then(|it| threads.replace(it)), later.1.and_then(|it| backlog.replace(it)));
    }
    let mut evidence = Evidence {
        threads,
        earlier_threads,
        backlog,
        earlier_backlog,
        gc: exam.take("collections", vm.read(budget, activity::read))?,
        errors: exam.take("errors", vm.read(budget, memory::errors::read))?,
        memory: exam.take("resident memory", vm.read(budget, memory::read))?,
        most_metaspace: exam.take("flags", vm.read(budget, most_metaspace))?.flatten(),
        limits: vm.target.limits(),
        heap: exam.take("the heap", vm.read(budget, spaces::read))?,
        loaders: exam.take("class loaders", vm.read(budget, loaders::read))?,
        code_heaps: exam.take("the code cache", vm.read(budget, usage::heaps))?.unwrap_or_default(),
        jit: exam.take("the compilers", vm.read(budget, compiler::status::read))?,
        queues: exam.take("compile queues", vm.read(budget, compiler::queue::read))?,
        sites: exam.take("call sites", vm.read(budget, |probe| mdo::sites(probe, None)))?,
        ..Evidence::default()
    };
    if let Some((live, (start, before))) = vm.target.live().zip(cpu_before) {
        std::thread::sleep(SHORTEST_WATCH.saturating_sub(start.elapsed()));
        let is_busy = cpu_time(live).saturating_sub(before) * IDLE_BELOW_ONE_IN >= start.elapsed();
        let sample = |probe: &Probe<'_>| if is_busy { causes::sample(probe, live) } else { Ok(Ok(Costs::default())) };
        let failed = || Err("sampling failed".to_owned());
        evidence.costs = Some(exam.take("samples", vm.read(budget, sample))?.unwrap_or_else(failed));
    }
    if doctor::is_native_memory_high(&evidence) {
        let count = |probe: &Probe<'_>| probe.between_collections(|| buffers::open_streams(probe));
        // A snapshot may lack these objects, and the finding stands without them.
        evidence.open_streams = vm.read(budget, count).map(|it| it.report).unwrap_or_default();
    }
    let was_throttled =
        evidence.limits.as_ref().and_then(|it| it.cpu.as_ref()).is_some_and(|it| it.throttled_periods > 0);
    if let Some(live) = vm.target.live().filter(|_| was_throttled) {
        std::thread::sleep(2 * SECOND_LOOK);
        evidence.later_cpu = live.cgroup_cpu();
    }
    Ok(Reading::new(evidence, exam.warnings, exam.pause_ms))
}
