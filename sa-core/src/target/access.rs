//! Explains why the kernel refused us a process, and what would help.

use procfs::FromRead;
use procfs::process::Status;

use crate::Error;

const CAP_SYS_PTRACE: u64 = 1 << 19;

pub fn status(pid: i32) -> Option<Status> {
    // A name is cut at 15 bytes, even inside a character.
    let bytes = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    Status::from_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()
}

pub fn no_such_process(pid: i32) -> Error {
    Error::Access(format!("there is no process {pid}; `rsa ps` lists the JVMs on this machine"))
}

pub fn already_traced(pid: i32, tracer: i32) -> Error {
    let name = status(tracer).map(|status| format!(" ({})", status.name)).unwrap_or_default();
    Error::Access(format!(
        "process {pid} is already traced by process {tracer}{name}, so rsa cannot stop it; detach that tracer first"
    ))
}

pub fn refusal(pid: i32) -> Error {
    let (Some(theirs), Some(ours)) = (status(pid), status(std::process::id() as i32)) else {
        return no_such_process(pid);
    };
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok();
    let cause = cause(&Facts {
        our_uid: ours.ruid,
        their_uid: theirs.euid,
        has_capability: ours.capeff & CAP_SYS_PTRACE != 0,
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
