//! Whether compilation runs, what it has cost, and which methods it struggles with (`compiler/compileBroker.hpp`).

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use types_db::layout::jit::MethodMarks;

use super::{deoptimizations, events, queue, tiers};
use crate::report::{
    CodeState, CompileQueues, CompileTotals, CompilerSummary, Deoptimization, Event, Jit, NotCompilable, Recompiled,
    TierSummary, TrapCount,
};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::NMethod;
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::mdo::{MethodData, Traps, each_method};
use crate::sources::hotspot::meta::Method;
use crate::{Absence, Error, Result};

/// `HugeMethodLimit`, which product builds fix.
const HUGE_METHOD: u64 = 8000;

/// What is wrong with one method.
struct Trouble {
    not_compilable: Option<NotCompilable>,
    recompiled: Option<Recompiled>,
    deoptimizations: Vec<Deoptimization>,
}

pub fn read(probe: &Probe<'_>) -> Result<Jit> {
    let queues = probe.row("the compilers'", "queues", || queue::read(probe))?.unwrap_or_default();
    let events = probe.row("the VM's", "events", || events::read(probe))?.map(|it| it.events).unwrap_or_default();
    let (nmethods, marks) = (probe.nmethods()?, probe.layout::<MethodMarks>()?);
    let (tiers, retired) = (tiers::summaries(probe, &nmethods, &events), retired_code(&nmethods));
    let (enabled, restriction) = restriction(probe)?;
    let mut jit = Jit {
        enabled,
        restriction,
        totals: probe.row("the VM's", "counters", || totals(probe, &events))?.flatten(),
        compilers: compilers(&queues, &tiers),
        tiers,
        threads: queues.threads,
        not_compilable: Vec::new(),
        recompiled: Vec::new(),
        deoptimizations: Vec::new(),
        traps: probe.row("the VM's", "traps", || all_traps(probe))?.flatten(),
    };
    for trouble in
        each_method(probe, |method| trouble(probe, method, &marks, retired.get(&method).map_or(0, |it| *it)))?
    {
        jit.not_compilable.extend(trouble.not_compilable);
        jit.recompiled.extend(trouble.recompiled);
        jit.deoptimizations.extend(trouble.deoptimizations);
    }
    deoptimizations::add_logged(&events, &mut jit.deoptimizations);
    jit.not_compilable.sort_by_key(|it| Reverse(it.invocations));
    jit.recompiled.sort_by_key(|it| Reverse(it.decompiles));
    jit.deoptimizations.sort_by_key(|it| Reverse((it.count, it.recent)));
    Ok(jit)
}

/// Whether anything is being compiled, and what keeps the VM from using both compilers.
pub fn restriction(probe: &Probe<'_>) -> Result<(bool, Option<String>)> {
    let switch = probe.local_symbol("_ZN13CompileBroker24_should_compile_new_jobsE").and_then(|at| probe.i32(at)).ok();
    let was_full = crate::sources::hotspot::code::usage::heaps(probe)?.iter().any(|heap| heap.times_full > Some(0));
    let stop_level = probe.flag_number("TieredStopAtLevel")?.unwrap_or(4);
    let is_tiered = probe.is_flag_on("TieredCompilation")?;
    let uses_compiler = probe.is_flag_on("UseCompiler")?;
    let (enabled, why) = match switch {
        Some(0) => (false, "the code cache is full, and compilation waits for space; raise -XX:ReservedCodeCacheSize"),
        _ if !uses_compiler && (was_full || switch == Some(2)) => {
            (false, "the code cache filled up, and compilation was shut down; raise -XX:ReservedCodeCacheSize")
        }
        _ if !uses_compiler => (false, "the JVM only interprets (-Xint or -XX:-UseCompiler)"),
        _ if is_tiered && stop_level == 0 => (false, "the JVM only interprets (-XX:TieredStopAtLevel=0)"),
        _ if is_tiered && stop_level < 4 => (true, "only C1 is used (-XX:TieredStopAtLevel)"),
        _ if !is_tiered => (true, "only one compiler is used (-XX:-TieredCompilation)"),
        _ => return Ok((true, None)),
    };
    Ok((enabled, Some(why.to_owned())))
}

fn totals(probe: &Probe<'_>, events: &[Event]) -> Result<Option<CompileTotals>> {
    let counters = match PerfData::read(probe) {
        // They lie in a shared file, which a core usually leaves out.
        Err(Error::Fault { why: Absence::NotDumped, .. }) => return Ok(None),
        counters => counters?,
    };
    let count = |name: &str| counters.number(&format!("sun.ci.{name}")).map(|count| count as u64);
    // They read `java/lang/String hashCode`.
    let method =
        |name| counters.text(name).filter(|it| !it.is_empty()).map(|it| it.replace('/', ".").replace(' ', "::"));
    let failure = events.iter().rev().find_map(|event| event.text.split_once("COMPILE SKIPPED: "));
    Ok(count("totalCompiles").map(|compiles| CompileTotals {
        compiles,
        osr_compiles: count("osrCompiles").unwrap_or(0),
        bailouts: count("totalBailouts").unwrap_or(0),
        invalidated: count("totalInvalidates").unwrap_or(0),
        bytes: count("nmethodSize").unwrap_or(0),
        seconds: counters.seconds("java.ci.totalTime"),
        last_method: method("sun.ci.lastMethod"),
        last_failed: method("sun.ci.lastFailedMethod"),
        last_failure: failure.map(|(_, why)| why.to_owned()),
    }))
}

/// How many pieces of optimised code each method has in the code cache that no call enters any more.
fn retired_code(nmethods: &[Rc<NMethod>]) -> FxHashMap<Method, u64> {
    let mut counts = FxHashMap::default();
    for nmethod in nmethods.iter().filter(|it| it.level == 4 && it.state == CodeState::NotEntrant) {
        *counts.entry(nmethod.method).or_default() += 1;
    }
    counts
}

fn compilers(queues: &CompileQueues, tiers: &[TierSummary]) -> Vec<CompilerSummary> {
    let summaries = queues.queues.iter().map(|queue| {
        let levels = if queue.compiler == "C1" { 1..=3 } else { 4..=4 };
        let own = || tiers.iter().filter(|tier| levels.contains(&tier.level));
        let threads = queues.threads.iter().filter(|thread| thread.compiler == queue.compiler);
        CompilerSummary {
            compiler: queue.compiler.clone(),
            queued: queue.tasks.len() as u64,
            nmethods: own().map(|tier| tier.nmethods).sum(),
            bytes: own().map(|tier| tier.bytes).sum(),
            cpu_seconds: threads.map(|thread| thread.cpu_seconds).sum(),
        }
    });
    summaries.collect()
}

/// The VM's table has a row for each reason, which starts with its total. The first row is the sum.
pub fn all_traps(probe: &Probe<'_>) -> Result<Option<Vec<TrapCount>>> {
    let symbol = probe.vm.libjvm.local_symbol(probe.target(), "_ZN14Deoptimization20_deoptimization_histE");
    let (Ok((table, size)), traps) = (symbol, Traps::of(probe)?) else { return Ok(None) };
    let Some(stride) = size.checked_div(traps.reason_limit().into()) else { return Ok(None) };
    let mut counts = Vec::new();
    for reason in 1..traps.reason_limit() {
        let count = probe.u32(table.index(reason.into(), stride))?.into();
        counts.extend((count > 0).then(|| TrapCount { reason: traps.reason(reason), count }));
    }
    counts.sort_by_key(|it| Reverse(it.count));
    Ok(Some(counts))
}

fn trouble(probe: &Probe<'_>, method: Method, marks: &MethodMarks, retired: u64) -> Result<Option<Trouble>> {
    let (status, data) = (probe.get(method.0, marks.status)?, method.data(probe)?);
    let decompiles = data.as_ref().map_or(0, MethodData::decompiles);
    let deoptimizations = data.as_ref().map_or(Ok(Vec::new()), |data| deoptimizations::in_profile(probe, data))?;
    let barred = [("C1", marks.not_for_c1), ("C2", marks.not_for_c2), ("C2 OSR", marks.not_for_c2_osr)];
    let compilers: Vec<_> = barred.into_iter().filter(|(_, bit)| status & bit != 0).map(|(name, _)| name).collect();
    let is_huge = method.counters(probe)?.is_some()
        && method.code_range(probe)?.1 > HUGE_METHOD
        && probe.is_flag_on("DontCompileHugeMethods")?
        && method.counts(probe)?.invocations > 1;
    if compilers.is_empty() && !is_huge && decompiles.max(retired) == 0 && deoptimizations.is_empty() {
        return Ok(None);
    }
    let name = method.name(probe)?;
    let cutoff = probe.flag_number("PerMethodRecompilationCutoff")?.filter(|cutoff| *cutoff >= 0);
    let inferred_cause = match compilers.as_slice() {
        _ if is_huge => format!("over {HUGE_METHOD} bytes of bytecode (-XX:+DontCompileHugeMethods)"),
        _ if cutoff.is_some_and(|cutoff| decompiles > cutoff as u64) => {
            "recompiled too often (-XX:PerMethodRecompilationCutoff)".into()
        }
        ["C1", "C2", ..] => "excluded by a CompileCommand, or both compilers bailed out".into(),
        _ => "the compiler bailed out, or a directive excludes it".into(),
    };
    let (invocations, method, descriptor) = (method.counts(probe)?.invocations, &name.qualified, &name.descriptor);
    let compilers = if is_huge { barred.map(|(name, _)| name).into() } else { compilers };
    let not_compilable = (!compilers.is_empty()).then(|| NotCompilable {
        method: method.clone(),
        descriptor: descriptor.clone(),
        compilers,
        inferred_cause,
        invocations,
    });
    let recompiled = (decompiles.max(retired) > 0).then(|| Recompiled {
        method: method.clone(),
        descriptor: descriptor.clone(),
        decompiles: decompiles.max(retired),
        uncounted: retired.saturating_sub(decompiles),
    });
    Ok(Some(Trouble { not_compilable, recompiled, deoptimizations }))
}
