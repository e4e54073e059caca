//! Explains why the kernel refused us a process, and what would help.

use std::io;
use std::os::unix::fs::MetadataExt;

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, getuid};

use crate::Error;
use crate::base::host::Status;

const CAP_SYS_PTRACE: u64 = 1 << 19;

/// The effective user of a process.
pub fn owner(pid: i32, status: &Status) -> Option<u32> {
    let listed = status.text("Uid").split_whitespace().nth(1).and_then(|uid| uid.parse().ok());
    listed.or_else(|| Some(std::fs::metadata(format!("/proc/{pid}")).ok()?.uid()))
}

/// Why a process's folder in `/proc` cannot be read.
pub fn unlisted(pid: i32, error: &io::Error) -> Error {
    // Signal 0 is only a test.
    if pid <= 0 || kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH) {
        return Error::Access(format!("there is no process {pid}; `rsa ps` lists the JVMs on this machine"));
    }
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied if Status::of_ourselves().is_ok() => {
            Error::Access(format!(
                "process {pid} exists, but /proc hides it from this user (the mount option hidepid); \
                 run rsa as the process's user, with sudo, or with CAP_SYS_PTRACE"
            ))
        }
        io::ErrorKind::NotFound => {
            Error::Access(format!("process {pid} exists, but /proc is not mounted, or is another pid namespace's"))
        }
        _ => lost(pid, error),
    }
}

/// Why a file of a process that was there cannot be read. Running out of descriptors is not the process's end.
pub fn lost(pid: i32, error: &io::Error) -> Error {
    if error.kind() == io::ErrorKind::NotFound || error.raw_os_error() == Some(Errno::ESRCH as i32) {
        return Error::Exited;
    }
    Error::io(format_args!("cannot read /proc/{pid}"), error)
}

pub fn already_traced(pid: i32, tracer: i32) -> Error {
    let name = Status::of(tracer).map(|status| format!(" ({})", status.text("Name"))).unwrap_or_default();
    Error::Access(format!(
        "process {pid} is already traced by process {tracer}{name}, so rsa cannot stop it; detach that tracer first"
    ))
}

pub fn refusal(pid: i32) -> Error {
    let theirs = match Status::of(pid) {
        Ok(status) => status,
        Err(error) => return unlisted(pid, &error),
    };
    let capabilities = Status::of_ourselves().ok().and_then(|ours| u64::from_str_radix(ours.text("CapEff"), 16).ok());
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok();
    let our_uid = getuid().as_raw();
    let cause = cause(&Facts {
        our_uid,
        their_uid: owner(pid, &theirs).unwrap_or(our_uid),
        has_capability: capabilities.is_some_and(|all| all & CAP_SYS_PTRACE != 0),
        ptrace_scope: scope.and_then(|text| text.trim().parse().ok()).unwrap_or(0),
    });
    Error::Access(format!("no permission to read process {pid}: {cause}"))
}

struct Facts {
    our_uid: u32,
    their_uid: u32,
    has_capability: bool,
    ptrace_scope: u32,
}

fn cause(facts: &Facts) -> String {
    const GRANT: &str = "`docker run --cap-add SYS_PTRACE`, or securityContext.capabilities.add in Kubernetes";
    let Facts { our_uid, their_uid, has_capability, ptrace_scope } = *facts;
    if ptrace_scope >= 3 {
        "kernel.yama.ptrace_scope is 3, which forbids it until the next boot; open a core dump instead".into()
    } else if has_capability {
        "a security policy (seccomp, SELinux or AppArmor) or a user namespace forbids it; run rsa on the host".into()
    } else if our_uid == 0 {
        format!("rsa runs as root but without CAP_SYS_PTRACE; grant it ({GRANT})")
    } else if our_uid != their_uid {
        format!(
            "it belongs to another user (uid {their_uid}, and rsa runs as uid {our_uid}); \
             run rsa as that user, with sudo, or with CAP_SYS_PTRACE"
        )
    } else if ptrace_scope > 0 {
        format!(
            "kernel.yama.ptrace_scope is {ptrace_scope}; run rsa with sudo or CAP_SYS_PTRACE, \
             or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`"
        )
    } else {
        format!(
            "it has another group or more capabilities, or is not dumpable; run rsa with sudo or CAP_SYS_PTRACE ({GRANT})"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_is_named() {
        for (our_uid, their_uid, has_capability, ptrace_scope, expected) in [
            (1000, 1001, false, 1, "another user (uid 1001"),
            (1000, 1000, false, 1, "ptrace_scope is 1"),
            (0, 1000, false, 0, "root but without CAP_SYS_PTRACE"),
            (0, 0, true, 3, "ptrace_scope is 3"),
            (0, 0, true, 0, "security policy"),
            (1000, 1000, false, 0, "not dumpable"),
        ] {
            let cause = cause(&Facts { our_uid, their_uid, has_capability, ptrace_scope });
            assert!(cause.contains(expected), "{cause}");
        }
    }
}
