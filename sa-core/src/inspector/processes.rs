//! Finds the JVMs on this machine, those in containers too.

use crate::base::host::Status;
use crate::report::{Process, Processes};
use crate::sources::hotspot::{Probe, info};
use crate::{Budget, Error, Inspector, OpenOptions, Reading, Result};

/// Lists every process that has a JVM loaded. None is stopped.
///
/// A process that we may not read is listed, with the reason, if it is called `java`.
pub fn running_jvms() -> Result<Reading<Processes>> {
    let all = procfs::process::all_processes().map_err(|error| Error::Access(format!("cannot list /proc: {error}")))?;
    let mut jvms: Vec<_> = all.flatten().filter_map(|process| describe(&process)).collect();
    jvms.sort_by_key(|jvm| jvm.pid);
    // Every pid namespace has a process 1.
    let hidden = Status::of(1).err().map(|_| {
        "/proc hides other users' processes (the mount option hidepid); run rsa with sudo to list them too".to_owned()
    });
    Ok(Reading::new(Processes { jvms }, Vec::from_iter(hidden), None))
}

fn describe(process: &procfs::process::Process) -> Option<Process> {
    let is_jvm = match std::fs::read(format!("/proc/{}/maps", process.pid)) {
        Ok(maps) => {
            ["/libjvm.so", "/libj9vm"].iter().any(|name| memchr::memmem::find(&maps, name.as_bytes()).is_some())
        }
        Err(_) => process.stat().ok()?.comm == "java",
    };
    if !is_jvm {
        return None;
    }
    let status = Status::of(process.pid).ok()?;
    let mut jvm = Process {
        pid: process.pid,
        container_pid: status.inner_id(),
        uid: crate::process::owner(process.pid, &status)?,
        version: None,
        gc: None,
        command: process.cmdline().unwrap_or_default().join(" "),
        threads: status.value("Threads")?,
        rss: status.bytes("VmRSS")?,
        uptime_seconds: None,
        problem: None,
    };
    jvm.problem = add_vm_facts(&mut jvm).err().map(|error| error.to_string());
    Some(jvm)
}

fn add_vm_facts(jvm: &mut Process) -> Result<()> {
    let (inspector, budget) = (Inspector::attach(jvm.pid, &OpenOptions::default())?, Budget::default());
    let Ok(hotspot) = inspector.hotspot() else {
        let info = inspector.info(&budget)?.report;
        (jvm.version, jvm.gc) = (Some(format!("{} (OpenJ9)", info.vm.version)), Some(info.vm.gc));
        jvm.uptime_seconds = info.uptime_seconds;
        jvm.command = info.command.unwrap_or(std::mem::take(&mut jvm.command));
        return Ok(());
    };
    let probe = Probe::new(hotspot, &budget);
    let vm = info::vm(&probe)?;
    (jvm.version, jvm.gc) = (Some(vm.version), Some(vm.gc));
    jvm.uptime_seconds = probe.target().live().and_then(|live| Some(live.uptime()?.as_secs_f64()));
    if let (Some(command), _) = info::arguments(&probe)? {
        jvm.command = command;
    }
    Ok(())
}
