//! `CompileQueue`: a doubly linked list of tasks (`compiler/compileBroker.hpp`, `compiler/compileTask.hpp`). Nothing
//! exports it, but each compiler thread points at its own.

use std::sync::Arc;
use std::time::SystemTime;

use types_db::layout::jit::Compilers;

use crate::report::{CompileQueue, CompileQueues, CompileTask, CompilerThread, FlagValue};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::meta::Method;
use crate::sources::hotspot::threads::JavaThread;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Error, Result};

/// A busy queue changes under most readings.
const ATTEMPTS: u32 = 20;
/// The VM's clock and ours start this many seconds apart, at the most.
const CLOCK_SLACK: f64 = 1.0;

struct Worker {
    thread: Addr,
    queue: Addr,
    compiler: String,
}

pub fn read(probe: &Probe<'_>) -> Result<CompileQueues> {
    probe.with_checked(|layout: &Arc<Compilers>| {
        let (mut report, mut seen, now) = (CompileQueues::default(), Vec::new(), uptime(probe));
        for worker in workers(probe, layout)? {
            if !seen.contains(&worker.queue) {
                seen.push(worker.queue);
                let tasks = waiting_tasks(probe, layout, &worker, now)?;
                report.queues.push(CompileQueue { compiler: worker.compiler.clone(), tasks });
            }
            if let Some((thread, task)) = probe.row("thread", worker.thread, || at_work(probe, layout, &worker, now))? {
                report.threads.push(thread);
                report.active.extend(task);
            }
        }
        report.queues.sort_by(|a, b| a.compiler.cmp(&b.compiler));
        report.threads.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(report)
    })
}

fn workers(probe: &Probe<'_>, layout: &Compilers) -> Result<Vec<Worker>> {
    let (threads, mut workers, mut compiler_class) = (java_threads(probe)?, Vec::new(), None);
    let name_of = |queue| probe.c_string(probe.get_ptr(queue, layout.queue_name)?);
    for thread in threads.iter().copied() {
        // Past the end of a plain thread may lie the remains of a compiler thread. The oldest one is real.
        let Ok(class) = probe.pointer(thread) else { continue };
        let queue =
            probe.get_ptr(thread, layout.thread_queue).ok().filter(|_| compiler_class.unwrap_or(class) == class);
        if let Some((queue, Ok(name))) = queue.map(|queue| (queue, name_of(queue)))
            && let Some((compiler, "compile queue" | "CompileQueue")) = name.split_once(' ')
        {
            compiler_class = Some(class);
            workers.push(Worker { thread, queue, compiler: compiler.to_owned() });
        }
    }
    let is_compiling = probe.is_flag_on("UseCompiler")? && probe.flag_number("TieredStopAtLevel")? != Some(0);
    if workers.is_empty() && is_compiling {
        return Err(Error::corrupt("the list of compiler threads", threads.first().copied().unwrap_or_default()));
    }
    // Each compiler keeps one thread at least, so both of a tiered VM must have turned up.
    let has_both = is_compiling
        && probe.is_flag_on("TieredCompilation")?
        && probe.flag_number("TieredStopAtLevel")? == Some(4)
        && probe.flag("CompilationMode")?.is_none_or(|mode| matches!(mode, FlagValue::Text(mode) if mode == "default"))
        && !matches!(probe.flag("NeverActAsServerClassMachine")?, Some(FlagValue::Bool(true)));
    if let Some(first) = workers.first().filter(|first| has_both && workers.iter().all(|it| it.queue == first.queue)) {
        probe.warn("queue", format_args!("only the threads of {} were found, so a queue is missing", first.compiler));
    }
    Ok(workers)
}

fn waiting_tasks(probe: &Probe<'_>, layout: &Compilers, worker: &Worker, now: Option<f64>) -> Result<Vec<CompileTask>> {
    let (queue, mut tasks) = (worker.queue, Vec::new());
    for attempt in 0..if probe.is_still() { 1 } else { ATTEMPTS } {
        if attempt > 0 {
            probe.refresh();
        }
        tasks.clear();
        let mut walk = || {
            let mut previous = Addr::NULL;
            for node in probe.list("a compile queue", probe.get_ptr(queue, layout.first)?, layout.task.next) {
                let node = node?;
                if probe.get_ptr(node, layout.task.previous)? != previous {
                    return Ok(false);
                }
                tasks.push(task(probe, layout, node, layout.task.queued_at.zip(now))?);
                previous = node;
            }
            Ok(previous == probe.get_ptr(queue, layout.last)?
                && tasks.len() as u64 == probe.get(queue, layout.length)?)
        };
        let is_whole: Result<bool> = walk();
        match is_whole {
            Ok(true) => return Ok(tasks),
            Err(error) if !error.may_be_torn() => return Err(error),
            _ => probe.budget.check()?,
        }
    }
    let damaged = Error::corrupt("the queue", queue);
    probe.warn("queue", format_args!("{}: {damaged}, so tasks may be missing", worker.compiler));
    Ok(tasks)
}

fn at_work(
    probe: &Probe<'_>,
    layout: &Compilers,
    worker: &Worker,
    now: Option<f64>,
) -> Result<(CompilerThread, Option<CompileTask>)> {
    let thread = JavaThread::read(probe, worker.thread)?;
    let tid = thread.tid(probe)?;
    // The name is on the heap, which may be moving or left out.
    let name = thread.name(probe).ok().flatten().filter(|name| name.contains("CompilerThread"));
    let name = name.unwrap_or_else(|| format!("{} thread {tid}", worker.compiler));
    let current = || probe.get_fresh(worker.thread, layout.thread_task).map(Addr);
    let task = match current()?.non_null() {
        None => None,
        Some(node) => match task(probe, layout, node, layout.task.started_at.zip(now)) {
            // It ended while it was read.
            _ if current()? != node => None,
            task => Some(CompileTask { thread: Some(name.clone()), ..task? }),
        },
    };
    let cpu_time = probe.target().task(tid).and_then(|task| task.cpu_time);
    let thread = CompilerThread {
        name,
        compiler: worker.compiler.clone(),
        tid,
        cpu_seconds: cpu_time.map(|time| time.as_secs_f64()),
        compile_id: task.as_ref().map(|task| task.compile_id),
    };
    Ok((thread, task))
}

/// `clock` is the field that its time counts from, and the present.
fn task(
    probe: &Probe<'_>,
    layout: &Compilers,
    node: Addr,
    clock: Option<(types_db::Field, f64)>,
) -> Result<CompileTask> {
    let method = Method(probe.get_ptr(node, layout.task.method)?);
    let (name, level) = (method.name(probe)?, probe.get(node, layout.task.level)?);
    if !(1..=4).contains(&level) {
        return Err(Error::corrupt("a compile task", node));
    }
    let osr_bci = u32::try_from(probe.get_int(node, layout.task.osr_bci)?).ok();
    let seconds = clock.and_then(|(field, now)| {
        let since = probe.get_int(node, field).ok().filter(|nanos| *nanos > 0)? as f64 / 1e9;
        (since < now + CLOCK_SLACK).then(|| ((now - since).max(0.0) * 100.0).round() / 100.0)
    });
    Ok(CompileTask {
        compile_id: probe.get(node, layout.task.id)? as u32,
        method: name.qualified.clone(),
        descriptor: name.descriptor.clone(),
        level: level as u8,
        osr: osr_bci.is_some(),
        osr_bci,
        bytecode_size: method.code_range(probe)?.1,
        seconds,
        thread: None,
    })
}

/// Seconds on the VM's own clock, which may start long after its process.
fn uptime(probe: &Probe<'_>) -> Option<f64> {
    let counters = PerfData::read(probe).ok()?;
    if probe.target().live().is_none() {
        return counters.seconds("sun.os.hrt.ticks");
    }
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64();
    Some(now - counters.number("sun.rt.createVmBeginTime")? as f64 / 1e3)
}
