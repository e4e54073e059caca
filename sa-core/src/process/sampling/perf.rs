//! Sampling through `perf_event_open`: the kernel copies registers and stack at a timer's interrupt, and nothing stops.
//!
//! Each thread has one event on each CPU, which the threads that it starts inherit. A CPU's events share one ring.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::ring::Ring;
use super::{STACK_BYTES, Sample};
use crate::base::cursor::Cursor;
use crate::process::Live;
use crate::process::arch::{Arch, Registers};
use crate::{Addr, Result};

pub(super) const TYPE_SOFTWARE: u32 = 1;
const COUNT_TASK_CLOCK: u64 = 1;
const SAMPLE_TID_REGISTERS_STACK: u64 = 1 << 1 | 1 << 12 | 1 << 13;
const INHERIT: u64 = 1 << 1;
/// Disabled, until a thread that has inherited the event runs a new program.
const FROM_EXEC: u64 = 1 | 1 << 12;
const THIS_THREAD: i32 = 0;
pub(super) const EXCLUDE_KERNEL: u64 = 1 << 5;
const FLAG_FD_CLOEXEC: u64 = 8;
const IOC_SET_OUTPUT: libc::Ioctl = 0x2405;
const RECORD_LOST: u32 = 2;
const RECORD_SAMPLE: u32 = 9;
/// The smaller is what the kernel lets anyone lock for each CPU.
pub(super) const RING_SIZES: [usize; 2] = [4 << 20, 512 << 10];
/// From this sampling period up, the smaller ring is enough.
const SMALL_RING_FROM: Duration = Duration::from_millis(20);
/// Left for the files that are read while samples are named.
const SPARE_DESCRIPTORS: usize = 32;

/// Why there are no perf events, and what would help.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "perf_event_open failed ({0}); it needs CAP_PERFMON or kernel.perf_event_paranoid of 2 or less, and a seccomp \
         profile that allows it"
    )]
    Forbidden(io::Error),
    #[error("perf events need {0} file descriptors, one for each thread on each CPU; raise the limit with `ulimit -n`")]
    Descriptors(usize),
    #[error("the buffer for perf events cannot be locked ({0}); raise `ulimit -l` or kernel.perf_event_mlock_kb")]
    LockedMemory(io::Error),
    #[error("this machine has no hardware watchpoints to spare ({0}), as some virtual ones do not")]
    NoWatchpoints(io::Error),
    #[error("perf events cannot be used here ({0})")]
    Other(#[from] io::Error),
}

/// `perf_event_attr`, in its fourth size.
#[repr(C)]
#[derive(Default)]
pub(super) struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup: u32,
    pub watched_access: u32,
    pub watched_address: u64,
    pub watched_length: u64,
    branches: u64,
    user_registers: u64,
    user_stack: u32,
    clock: i32,
}

impl Attributes {
    /// An event whose samples have the thread, its registers and its stack.
    pub fn new(kind: u32, config: u64, period: u64, flags: u64) -> Self {
        let (size, sample_type) = (size_of::<Self>() as u32, SAMPLE_TID_REGISTERS_STACK);
        let (user_registers, user_stack) = (register_mask(), STACK_BYTES as u32);
        Self { kind, size, config, period, sample_type, flags, user_registers, user_stack, ..Self::default() }
    }
}

pub struct PerfSampler<'a> {
    live: Option<&'a Live>,
    rings: Vec<Ring>,
    _events: Vec<OwnedFd>,
    record: Vec<u8>,
    pub lost: u64,
    /// Whether time in the kernel is sampled too.
    pub sees_kernel: bool,
}

impl<'a> PerfSampler<'a> {
    /// With no process, it samples the programs that this thread starts from now on, and all that they start.
    pub fn start(live: Option<&'a Live>, period: Duration) -> Result<Self, Refusal> {
        allow_many_descriptors();
        // The rights to lock a large ring and to see into the kernel are granted apart.
        let first_size = if period >= SMALL_RING_FROM { RING_SIZES[1] } else { RING_SIZES[0] };
        let with_either_ring = |flags| match Self::open(live, period, flags, first_size) {
            Err(Refusal::LockedMemory(_)) => Self::open(live, period, flags, RING_SIZES[1]),
            outcome => outcome,
        };
        match with_either_ring(0) {
            Err(Refusal::Forbidden(_)) => with_either_ring(EXCLUDE_KERNEL),
            outcome => outcome,
        }
    }

    fn open(live: Option<&'a Live>, period: Duration, flags: u64, ring_size: usize) -> Result<Self, Refusal> {
        let flags = flags | INHERIT | if live.is_none() { FROM_EXEC } else { 0 };
        let attributes = Attributes::new(TYPE_SOFTWARE, COUNT_TASK_CLOCK, period.as_nanos() as u64, flags);
        let tids = live.map_or(Ok(vec![THIS_THREAD]), Live::host_tids).map_err(io::Error::other)?;
        let cpus = online_cpus()?;
        let needed = tids.len() * cpus.len() + SPARE_DESCRIPTORS;
        if getrlimit(Resource::RLIMIT_NOFILE).is_ok_and(|(limit, _)| limit < needed as u64) {
            return Err(Refusal::Descriptors(needed));
        }
        let explain = |error: io::Error| match error.raw_os_error() {
            Some(libc::EMFILE | libc::ENFILE) => Refusal::Descriptors(needed),
            Some(libc::EACCES | libc::EPERM) => Refusal::Forbidden(error),
            _ => Refusal::Other(error),
        };
        let (mut rings, mut events) = (Vec::new(), Vec::new());
        for cpu in cpus {
            let mut owner = None;
            for tid in &tids {
                let event = match open_event(&attributes, *tid, cpu) {
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => continue,
                    event => event.map_err(explain)?,
                };
                match owner {
                    Some(owner) => redirect(&event, owner)?,
                    None => rings.push(Ring::map(&event, ring_size).map_err(Refusal::LockedMemory)?),
                }
                owner.get_or_insert(event.as_raw_fd());
                events.push(event);
            }
        }
        Ok(Self { live, rings, _events: events, record: Vec::new(), lost: 0, sees_kernel: flags & EXCLUDE_KERNEL == 0 })
    }

    /// Hands over the samples that have been taken since the last call.
    pub fn drain(&mut self, visit: impl FnMut(&Sample<'_>) -> Result<()>) -> Result<()> {
        self.lost += drain(self.live, &self.rings, &mut self.record, visit)?;
        Ok(())
    }
}

/// Returns how many samples the kernel had no room for.
pub(super) fn drain(
    live: Option<&Live>,
    rings: &[Ring],
    record: &mut Vec<u8>,
    mut visit: impl FnMut(&Sample<'_>) -> Result<()>,
) -> Result<u64> {
    let mut lost = 0;
    for ring in rings {
        ring.drain(record, |kind, body| {
            let mut body = Cursor::new(body, "a sample", Addr::NULL);
            match kind {
                RECORD_LOST => body.u64().and_then(|_id| body.u64()).map(|count| lost += count),
                RECORD_SAMPLE => parse_sample(live, body).as_ref().map_or(Ok(()), &mut visit),
                _ => Ok(()),
            }
        })?;
    }
    Ok(lost)
}

pub(super) fn allow_many_descriptors() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

/// `None` for a process that the JVM started, and for a thread that has no user registers.
fn parse_sample<'a>(live: Option<&Live>, mut body: Cursor<'a>) -> Option<Sample<'a>> {
    let (pid, host_tid, abi) = (body.u32().ok()? as i32, body.u32().ok()? as i32, body.u64().ok()?);
    if live.is_some_and(|live| pid != live.pid()) || abi == 0 {
        return None;
    }
    let values: Vec<_> = (0..register_mask().count_ones()).map(|_| body.u64().ok()).collect::<Option<_>>()?;
    let room = body.u64().ok()? as usize;
    let stack = body.take(room).ok()?;
    let stack = stack.get(..body.u64().unwrap_or(0) as usize)?;
    Some(Sample {
        pid,
        tid: live.and_then(|live| live.own_tid(host_tid)).unwrap_or(host_tid),
        registers: registers(&values)?,
        stack,
        weight: 1,
    })
}

fn register_mask() -> u64 {
    match Arch::HOST {
        // ax, bx, cx, dx, si, di, bp, sp and ip; then r8 to r15.
        Arch::X86_64 => 0xff_01ff,
        // x0 to x30, sp and pc.
        Arch::AArch64 => (1 << 33) - 1,
    }
}

fn registers(values: &[u64]) -> Option<Registers> {
    let (order, pc, sp, fp): (Vec<usize>, _, _, _) = match Arch::HOST {
        Arch::X86_64 => ([0, 3, 2, 1, 4, 5, 6, 7].into_iter().chain(9..17).collect(), 8, 7, 6),
        Arch::AArch64 => ((0..32).collect(), 32, 31, 29),
    };
    let mut general = [0; 32];
    for (register, index) in general.iter_mut().zip(order) {
        *register = *values.get(index)?;
    }
    let address = |index: usize| values.get(index).copied().map(Addr);
    Some(Registers { pc: address(pc)?, sp: address(sp)?, fp: address(fp)?, general })
}

pub(super) fn online_cpus() -> io::Result<Vec<i32>> {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online")?;
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    Ok(list.trim().split(',').filter_map(range).flatten().collect())
}

pub(super) fn open_event(attributes: &Attributes, tid: i32, cpu: i32) -> io::Result<OwnedFd> {
    // SAFETY: the kernel only reads `attributes`, whose size it is told. The descriptor is new, so it is ours alone.
    unsafe {
        match libc::syscall(libc::SYS_perf_event_open, std::ptr::from_ref(attributes), tid, cpu, -1, FLAG_FD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor as i32)),
        }
    }
}

pub(super) fn redirect(event: &OwnedFd, owner: i32) -> io::Result<()> {
    // SAFETY: the argument is a descriptor, not a pointer.
    let result = unsafe { libc::ioctl(event.as_raw_fd(), IOC_SET_OUTPUT, owner) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
