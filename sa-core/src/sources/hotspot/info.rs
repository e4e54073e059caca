//! The VM at a glance (`runtime/arguments.hpp`, `runtime/abstract_vm_version.hpp`).

use types_db::layout::vm::{Arguments, Version};

use super::Probe;
use super::collectors::survey::Collector;
use super::counters::perfdata::PerfData;
use super::threads::list::java_threads;
use crate::report::{Info, Signal, VmInfo};
use crate::{Addr, Error, Result};

pub fn read(probe: &Probe<'_>) -> Result<Info> {
    let target = probe.target();
    // JDK 8 leaves the counters out of its cores, and nothing here depends on them.
    let counters = probe.reread(|| PerfData::read(probe)).unwrap_or_default();
    let (command, jvm_args) = probe.row("the VM's", "arguments", || arguments(probe))?.unwrap_or_default();
    let uptime = target.uptime().map(|uptime| uptime.as_secs_f64()).or(counters.seconds("sun.os.hrt.ticks"));
    Ok(Info {
        vm: vm(probe)?,
        pid: target.pid(),
        file: target.dump().map(|dump| dump.path.display().to_string()),
        signal: target.dump().and_then(|dump| dump.signal).map(|signal| Signal::new(signal.number, signal.tid)),
        trigger: None,
        command,
        jvm_args,
        uptime_seconds: uptime,
        threads: probe.row("the VM's", "threads", || java_threads(probe))?.map(|threads| threads.len() as u64),
        max_heap: probe.flag_number("MaxHeapSize")?.map(|bytes| bytes as u64),
        collections: probe.row("the VM's", "collections", || probe.gc_epoch())?.map(|epoch| epoch.collections),
        compressed_oops: Some(probe.is_flag_on("UseCompressedOops")?),
        compact_headers: probe.is_flag_on("UseCompactObjectHeaders")?,
        inferred_layout: None,
    })
}

pub fn vm(probe: &Probe<'_>) -> Result<VmInfo> {
    let layout = probe.layout::<Version>()?;
    let release = probe.c_string(probe.global_ptr(layout.release)?)?;
    // "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08), built on …"
    let description = probe.c_string(probe.global_ptr(layout.description)?)?;
    Ok(VmInfo {
        name: description.split(" (").next().unwrap_or_default().to_owned(),
        version: jdk_version(&description).unwrap_or(&release).to_owned(),
        release: probe.vm.db.release().to_string(),
        gc: Collector::of(probe)?.name().to_owned(),
        arch: probe.target().arch().name().to_owned(),
        library: probe.vm.libjvm.module.path.display().to_string(),
        description,
        untested: probe.vm.untested(),
    })
}

/// Some vendors put their own version in a bracket before the JDK's.
fn jdk_version(description: &str) -> Option<&str> {
    let (_, jre) = description.split_once(" JRE ")?;
    let (brackets, _) = jre.split_once("), built")?;
    brackets.rsplit('(').next()
}

/// The main class or jar with its arguments, and the VM's own arguments.
pub fn arguments(probe: &Probe<'_>) -> Result<(Option<String>, Vec<String>)> {
    const MOST_BYTES: usize = 64 << 20;
    let layout = probe.layout::<Arguments>()?;
    let command = probe.global_ptr(layout.command)?.non_null().map(|text| probe.c_string(text)).transpose()?;
    let array = probe.pointers(probe.global_ptr(layout.jvm_args)?, probe.global(layout.jvm_arg_count)?)?;
    let mut total = 0;
    let read = |text: Addr| {
        let argument = probe.c_string(text)?;
        total += size_of::<String>() + argument.len();
        if total > MOST_BYTES { Err(Error::corrupt("the VM's arguments", text)) } else { Ok(argument) }
    };
    Ok((command, array.into_iter().map(read).collect::<Result<_>>()?))
}
