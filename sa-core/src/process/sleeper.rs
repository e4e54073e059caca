//! Threads that sleep in a system call which a stop would make fail.
//!
//! The kernel restarts most calls after a stop, but these return EINTR or a short count (signal(7) lists them), and
//! native code that has never met either may not expect it. A thread that sleeps throughout is as good as stopped.

use nix::libc;

use super::arch::{Arch, Registers};
use super::live::thread_status;
use super::{Live, Tid};
use crate::Addr;

/// Those on sockets fail only if a timeout is set, which cannot be seen from outside.
const FRAGILE_CALLS: &[libc::c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_io_getevents,
    libc::SYS_io_uring_enter,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_connect,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_recvmmsg,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
];
/// These are fragile on a socket, and may be on any other file.
const FILE_CALLS: &[libc::c_long] = &[libc::SYS_read, libc::SYS_readv, libc::SYS_write, libc::SYS_writev];

#[derive(Clone, Copy, Debug)]
pub struct Sleeper {
    pub tid: Tid,
    /// Without a stop the kernel tells only the pc and the stack pointer. The others are zero.
    pub registers: Registers,
    /// Whether the call is one that any file takes.
    pub is_in_file_call: bool,
    /// Whether it may run during the pause.
    pub(super) is_excused: bool,
    pub(super) host_tid: i32,
    pid: i32,
    switches: u64,
}

impl Live {
    pub fn sleeper(&self, tid: Tid) -> Option<Sleeper> {
        self.sleeper_by_host_id(self.host_tid(tid)?)
    }

    pub fn sleepers(&self) -> Vec<Sleeper> {
        self.host_tids().unwrap_or_default().into_iter().filter_map(|host| self.sleeper_by_host_id(host)).collect()
    }

    fn sleeper_by_host_id(&self, host_tid: i32) -> Option<Sleeper> {
        let pid = self.pid();
        fragile_call(pid, host_tid)?;
        // The count comes first: if the thread then runs on to the call that is seen, it counts as having run.
        let switches = switches_if_asleep(pid, host_tid)?;
        let (number, registers) = fragile_call(pid, host_tid)?;
        Some(Sleeper {
            tid: self.own_tid(host_tid)?,
            registers,
            is_in_file_call: FILE_CALLS.contains(&number),
            is_excused: false,
            host_tid,
            pid,
            switches,
        })
    }
}

impl Sleeper {
    /// Since it was found.
    pub fn has_run(&self) -> bool {
        // The kernel names the call only once the thread is off its CPU, and by then has counted that switch.
        fragile_call(self.pid, self.host_tid).is_none()
            || switches_if_asleep(self.pid, self.host_tid) != Some(self.switches)
    }
}

/// From a line of the call's number, its arguments, the stack pointer and the pc.
fn fragile_call(pid: i32, host_tid: i32) -> Option<(libc::c_long, Registers)> {
    let line = std::fs::read_to_string(format!("/proc/{pid}/task/{host_tid}/syscall")).ok()?;
    let mut words = line.split_whitespace();
    let number = words.next()?.parse().ok().filter(|it| FRAGILE_CALLS.contains(it) || FILE_CALLS.contains(it))?;
    let (pc, sp) = (words.next_back()?.parse().ok()?, words.next_back()?.parse().ok()?);
    Some((number, Arch::HOST.frame_registers(pc, sp, Addr::NULL)))
}

/// How often a thread has left a CPU.
fn switches_if_asleep(pid: i32, host_tid: i32) -> Option<u64> {
    let status = thread_status(pid, host_tid).filter(|status| status.text("State").starts_with('S'))?;
    Some(status.value::<u64>("voluntary_ctxt_switches")? + status.value::<u64>("nonvoluntary_ctxt_switches")?)
}
