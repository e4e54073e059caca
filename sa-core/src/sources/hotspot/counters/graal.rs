//! Graal's benchmark counters (`runtime/javaThread.hpp`). Compiled code counts in each thread's native slots; the names
//! are Java objects.

use types_db::layout::classes::counters::JvmciCounters;

use crate::model::{Class, Object};
use crate::report::{Counter, CounterValue};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::find_classes;
use crate::sources::hotspot::threads::JavaThread;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Error, Result};

/// The largest `-XX:JVMCICounterSize` that the VM accepts.
const MAX_SLOTS: u64 = 1_000_000;
const ATTEMPTS: u32 = 8;

struct Named {
    name: String,
    group: String,
    slot: usize,
    /// How often the compiler emitted the counter, weighted by its increment.
    emitted: i64,
    /// The slot's sum when Graal last reported.
    reported: i64,
}

/// Empty unless the JVM runs with `-XX:JVMCICounterSize`.
pub fn counters(probe: &Probe<'_>) -> Result<Vec<Counter>> {
    let slots = match probe.flag_number("JVMCICounterSize")?.unwrap_or(0) as u64 {
        0 => return Ok(Vec::new()),
        slots @ ..=MAX_SLOTS => slots,
        slots => return Err(Error::corrupt("the flag JVMCICounterSize", Addr(slots))),
    };
    // Before the sums, so that none is older than the report that is subtracted from it.
    let named = probe.row("counters", "by name", || names(probe))?.unwrap_or_default();
    let sums = sums(probe, slots)?;
    let counter = |name: &str, group: &str, kind, value, cumulative| Counter {
        name: name.to_owned(),
        value: CounterValue::Number(value),
        group: format!("{group} ({kind})"),
        kind,
        share: None,
        cumulative,
        change: None,
        rate: None,
    };
    let mut counters = Vec::new();
    for Named { name, group, slot, emitted, reported } in &named {
        counters.push(counter(name, group, "static", *emitted, None));
        let dynamic = |sum: &i64| counter(name, group, "dynamic", sum.wrapping_sub(*reported), Some(*sum));
        counters.extend(sums.get(*slot).map(dynamic));
    }
    if named.is_empty() {
        let used = sums.iter().enumerate().filter(|(_, sum)| **sum != 0);
        counters.extend(used.map(|(slot, sum)| counter(&format!("slot {slot}"), "Graal", "dynamic", *sum, Some(*sum))));
        if !counters.is_empty() && probe.is_flag_on("UseJVMCINativeLibrary")? {
            probe.warn(
                "counters",
                "libgraal keeps its counters' names and static counts outside the Java heap; \
                 start the JVM with -XX:-UseJVMCINativeLibrary to see them",
            );
        }
    }
    Ok(counters)
}

fn names(probe: &Probe<'_>) -> Result<Vec<Named>> {
    let classes = match find_classes(probe, "*.compiler.hotspot.debug.BenchmarkCounters") {
        Err(Error::NoMatch(_)) => return Ok(Vec::new()),
        found => found?,
    };
    let Some(class) = classes.first() else { return Ok(Vec::new()) };
    probe.between_collections(|| read_names(probe, (*class).into()))
}

fn read_names(probe: &Probe<'_>, class: Class) -> Result<Vec<Named>> {
    let Some(map) = class.static_value(probe, "counterMap")?.as_object() else { return Ok(Vec::new()) };
    let reported = class.static_value(probe, "delta")?.as_object().map(|array| array.elements(probe)).transpose()?;
    let required = |object: Option<Object>| object.ok_or(Error::corrupt("Graal's map of counters", map.0));
    let mut named = Vec::new();
    for (key, counter) in map.hash_entries(probe, MAX_SLOTS as usize)? {
        let (key, counter) = (required(key)?.string(probe)?, required(counter)?);
        let group = required(counter.reference(probe, "group")?)?.string(probe)?;
        let slot = counter.integer(probe, "index")? as u64;
        let reported = reported.filter(|array| slot < array.length).map(|array| probe.u64(array.start.index(slot, 8)));
        named.push(Named {
            // The name itself may hold a `#`.
            name: key.strip_suffix(&format!("#{group}")).unwrap_or(&key).to_owned(),
            group,
            slot: slot as usize,
            emitted: required(counter.reference(probe, "staticCounters")?)?.integer(probe, "value")?,
            reported: reported.transpose()?.unwrap_or(0) as i64,
        });
    }
    Ok(named)
}

/// A thread that ends moves its counts to a common array, so the sum is taken again if one did meanwhile.
fn sums(probe: &Probe<'_>, slots: u64) -> Result<Vec<i64>> {
    let of_ended = probe.pointer(probe.local_symbol("_ZN10JavaThread26_jvmci_old_thread_countersE")?)?;
    let layout = probe.layout::<JvmciCounters>()?;
    let excludes_compilers = probe.is_flag_on("JVMCICountersExcludeCompiler")?;
    let read = |array: Addr| -> Result<Vec<i64>> {
        let mut words = vec![[0; 8]; slots as usize];
        probe.memory().read(array, words.as_flattened_mut())?;
        Ok(words.into_iter().map(i64::from_le_bytes).collect())
    };
    let attempt = || -> Result<(Vec<i64>, bool)> {
        let (threads, ended) = (java_threads(probe)?, read(of_ended)?);
        let mut sums = ended.clone();
        for thread in &threads {
            probe.budget.check()?;
            let array = Addr(probe.get_fresh(*thread, layout.of_thread)?);
            if !(array.is_null() || (excludes_compilers && is_compiler_thread(probe, *thread)?)) {
                sums.iter_mut().zip(read(array)?).for_each(|(sum, count)| *sum = sum.wrapping_add(count));
            }
        }
        Ok((sums, read(of_ended)? == ended && java_threads(probe)?.starts_with(&threads)))
    };
    for _ in 0..ATTEMPTS {
        match attempt() {
            Ok((sums, true)) => return Ok(sums),
            Err(error) if !error.may_be_torn() || probe.is_still() => return Err(error),
            _ => probe.refresh(),
        }
    }
    probe.warn("counters", "threads kept ending while Graal's counters were summed; use --freeze for exact sums");
    Ok(attempt()?.0)
}

/// Graal's own Java code counts too, once Graal has compiled it.
fn is_compiler_thread(probe: &Probe<'_>, thread: Addr) -> Result<bool> {
    Ok(JavaThread::read(probe, thread)?.name(probe)?.is_some_and(|name| name.contains(" CompilerThread")))
}
