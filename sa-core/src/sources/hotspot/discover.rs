//! Finds HotSpot among a process's modules, whatever launched it and whatever its file is called.

use std::path::Path;

use crate::process::native::exports::Exports;
use crate::process::reader::Reader;
use crate::process::{Module, Target};
use crate::{Error, Result};

const TABLE_SYMBOL: &str = "gHotSpotVMStructs";

pub fn is_libjvm(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "libjvm.so")
}

pub fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

pub fn find_vm(target: &Target) -> Result<(Module, Exports)> {
    let reader = Reader::new(target.memory());
    let exports_tables = |module: &Module| {
        let exports = Exports::locate(target, module.base).ok()?;
        exports.find(&reader, TABLE_SYMBOL).ok()?.map(|_| (module.clone(), exports))
    };
    if let Some(found) = target.linked_modules(is_libjvm).iter().find_map(exports_tables) {
        return Ok(found);
    }
    let mut modules = target.modules()?;
    // Reading a device's mapping can have effects.
    modules.retain(|module| module.path.is_absolute() && !is_device(&module.path));
    modules.sort_by_key(|module| !is_libjvm(&module.path));
    modules.iter().find_map(exports_tables).ok_or_else(|| explain_absence(target, &modules))
}

fn explain_absence(target: &Target, modules: &[Module]) -> Error {
    let subject = target.name();
    let libjvm = modules.iter().find(|module| is_libjvm(&module.path));
    let has_launcher = modules.iter().any(|module| module.path.ends_with("libjli.so"));
    if let Some(cause) = cause_outside_the_vm(target, libjvm) {
        return cause;
    }
    Error::Access(match (libjvm, target) {
        (Some(libjvm), _) if !is_being_loaded(target, libjvm) => {
            format!("{subject} is not a HotSpot JVM: {} has no type tables", libjvm.path.display())
        }
        (None, Target::Live(live)) if !has_launcher => {
            let name = live.process().stat().map(|stat| format!(" ({})", stat.comm)).unwrap_or_default();
            format!("{subject}{name} is not a JVM: it has not loaded libjvm.so; `rsa ps` lists the JVMs")
        }
        (None, Target::Dump(_)) if !has_launcher => format!("{subject} is the core of a process that is not a JVM"),
        _ => return still_starting(target),
    })
}

fn is_being_loaded(target: &Target, libjvm: &Module) -> bool {
    let reader = Reader::new(target.memory());
    Exports::locate(target, libjvm.base).and_then(|exports| exports.find(&reader, TABLE_SYMBOL)).is_err()
}

const STILL_STARTING: &str = "is still starting; try again in a moment";

pub fn is_still_starting(error: &Error) -> bool {
    matches!(error, Error::Access(message) if message.ends_with(STILL_STARTING))
}

pub fn still_starting(target: &Target) -> Error {
    Error::Access(match target {
        Target::Live(_) => format!("the JVM in {} {STILL_STARTING}", target.name()),
        Target::Dump(_) => format!("the JVM in {} was still starting, or its tables are damaged", target.name()),
    })
}

/// Why the VM's tables cannot be read, if the process is gone, the file is cut off or the library is not at hand.
pub fn cause_outside_the_vm(target: &Target, libjvm: Option<&Module>) -> Option<Error> {
    let dump = match target {
        Target::Live(live) => return (!live.is_alive()).then_some(Error::Exited),
        Target::Dump(dump) => dump,
    };
    if let Some(truncation) = truncation(target) {
        return Some(Error::Access(format!(
            "{truncation}, and the JVM's own tables are in the lost part; check `ulimit -c` and the free disk space"
        )));
    }
    let error = target.map_module(libjvm?).err()?;
    let version =
        super::libjvm::version_in(dump, &libjvm?.path).map_or("the JDK that wrote it".into(), |it| format!("JDK {it}"));
    Some(Error::Access(format!(
        "{error}; this core needs the libjvm.so of {version}: give its place with --sysroot or --jdk"
    )))
}

pub fn truncation(target: &Target) -> Option<String> {
    let (actual, claimed) = target.dump()?.truncation()?;
    Some(format!("{} is cut off (truncated at {actual} of {claimed} bytes)", target.name()))
}
