//! A running process, read through `process_vm_readv` and `/proc` without stopping it.

use std::fs::File;
use std::io::{ErrorKind, IoSliceMut};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use memmap2::Mmap;
use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::libc;
use nix::sys::stat::Mode;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::{Process, Stat};
use rustc_hash::FxHashMap;

use super::pause::TRACER_NAME;
use super::{Mapping, Memory, Module, Tap, Task, Tid, access, files, mapped_path};
use crate::base::budget::lock;
use crate::base::host::Status;
use crate::{Absence, Addr, Error, Result};

/// The kernel's `UIO_MAXIOV`.
const MAX_RANGES_PER_CALL: usize = 1024;

pub struct Live {
    pid: i32,
    /// Its `/proc` folder, held open so that a reused pid is not taken for it.
    process: Process,
    memory_file: File,
    /// The folder of its threads, since each step of a path through `/proc` costs as much as the read.
    tasks: File,
    /// Some seccomp profiles refuse `process_vm_readv` and allow `/proc/PID/mem`.
    needs_memory_file: AtomicBool,
    /// Host ids by the target's own, if it is in another pid namespace.
    host_ids: Option<Mutex<FxHashMap<Tid, i32>>>,
    pub(super) tap: Tap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopper {
    Ourselves,
    /// SIGSTOP, or a debugger.
    Outsider,
}

impl Live {
    pub fn open(pid: i32) -> Result<Self> {
        let process = Process::new(pid);
        let status = Status::of(pid).map_err(|error| access::unlisted(pid, &error))?;
        let process = process.map_err(|error| Error::Access(format!("cannot open /proc/{pid}: {error}")))?;
        if let Some(leader) = status.value::<i32>("Tgid").filter(|leader| *leader != pid) {
            return Err(Error::Access(format!("{pid} is a thread of process {leader}; give that id")));
        }
        if status.text("State").starts_with(['Z', 'X']) {
            return Err(Error::Access(format!("process {pid} has exited, and is a zombie")));
        }
        if status.bytes("VmSize").is_none() {
            // Only the kernel's own threads, children of process 2, never had memory.
            if pid != 2 && status.value("PPid") != Some(2) {
                return Err(Error::Exited);
            }
            return Err(Error::Access(format!("process {pid} ({}) is not a JVM", status.text("Name"))));
        }
        let memory_file = File::open(format!("/proc/{pid}/mem")).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied if Status::of(pid).is_ok_and(|now| now.bytes("VmSize").is_some()) => {
                access::refusal(pid)
            }
            ErrorKind::PermissionDenied => Error::Exited,
            _ => access::lost(pid, &error),
        })?;
        let host_ids = status.inner_id().map(|_| Mutex::default());
        let tasks = File::open(format!("/proc/{pid}/task")).map_err(|error| access::lost(pid, &error))?;
        Ok(Self {
            pid,
            process,
            memory_file,
            tasks,
            needs_memory_file: AtomicBool::new(false),
            host_ids,
            tap: Tap::default(),
        })
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn proc_path(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn is_alive(&self) -> bool {
        // The file ends at once when the address space is gone; while it lives, address 0 is an error.
        let has_memory = !matches!(self.memory_file.read_at(&mut [0], 0), Ok(0));
        // A dying process loses its first thread, through which we read, while the others still hold its memory.
        let (mut byte, nowhere) = ([0], [RemoteIoVec { base: 0, len: 1 }]);
        has_memory
            && process_vm_readv(Pid::from_raw(self.pid), &mut [IoSliceMut::new(&mut byte)], &nowhere)
                != Err(Errno::ESRCH)
    }

    pub fn uptime(&self) -> Option<Duration> {
        let started = self.stat(self.pid)?.starttime as f64 / procfs::ticks_per_second() as f64;
        let now = <procfs::Uptime as procfs::Current>::current().ok()?;
        Duration::try_from_secs_f64(now.uptime - started).ok()
    }

    /// What keeps it still, if that can be relied on. Another copy of rsa lets go at any moment.
    pub fn stopper(&self) -> Option<Stopper> {
        let tracer = match self.stat(self.pid)?.state {
            'T' => return Some(Stopper::Outsider),
            't' => tracer_of(self.pid, self.pid).and_then(|tracer| Status::of(tracer).ok()),
            _ => return None,
        };
        match tracer {
            Some(tracer) if tracer.value("Tgid") == Some(std::process::id()) => Some(Stopper::Ourselves),
            Some(tracer) if tracer.text("Name") == TRACER_NAME => None,
            // One in an outer pid namespace has no id here; nor has one that just let go.
            _ => matches!(self.stat(self.pid)?.state, 'T' | 't').then_some(Stopper::Outsider),
        }
    }

    pub(super) fn stat(&self, host_tid: i32) -> Option<Stat> {
        thread_stat(self.pid, host_tid)
    }

    pub(super) fn task(&self, tid: Tid) -> Option<Task> {
        let host_tid = self.host_tid(tid)?;
        let (stat, cpu_time) = (self.stat(host_tid)?, self.cpu_time(host_tid));
        Some(Task { tid, name: Some(stat.comm), state: Some(stat.state), cpu_time, registers: None })
    }

    /// Of all its threads, those that have ended too.
    pub fn total_cpu_time(&self) -> Duration {
        let clock = nix::time::ClockId::pid_cpu_clock_id(Pid::from_raw(self.pid));
        clock.and_then(nix::time::ClockId::now).map(Duration::from).unwrap_or_default()
    }

    /// To the nanosecond where the kernel keeps scheduler statistics, else to the tick.
    pub fn cpu_time(&self, host_tid: i32) -> Option<Duration> {
        let exact = || {
            let (path, flags) = (format!("{host_tid}/schedstat"), OFlag::O_RDONLY | OFlag::O_CLOEXEC);
            time_on_cpu(&openat(&self.tasks, path.as_str(), flags, Mode::empty()).ok()?.into())
        };
        let ticks = || self.stat(host_tid).map(|stat| stat.utime.saturating_add(stat.stime));
        exact().or_else(|| Some(Duration::from_secs_f64(ticks()? as f64 / procfs::ticks_per_second() as f64)))
    }

    /// Of a thread that is not running.
    pub(super) fn stack_pointer(&self, tid: Tid) -> Option<Addr> {
        let line =
            std::fs::read_to_string(self.proc_path(format_args!("task/{}/syscall", self.host_tid(tid)?))).ok()?;
        line.split_whitespace().nth_back(1)?.parse().ok()
    }

    pub fn nice(&self, tid: Tid) -> Option<i32> {
        // The call itself gives 20 less the value, so that none looks like an error as it does in the C library.
        // SAFETY: it takes no pointer.
        let raw = unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, self.host_tid(tid)?) };
        (raw > 0).then(|| 20 - raw as i32)
    }

    /// Its threads, by their ids in our pid namespace.
    pub fn host_tids(&self) -> Result<Vec<i32>> {
        host_tids(self.pid)
    }

    pub fn own_tid(&self, host_tid: i32) -> Option<Tid> {
        if self.host_ids.is_none() {
            return Some(host_tid);
        }
        thread_status(self.pid, host_tid)?.inner_id()
    }

    pub(super) fn known_host_tid(&self, tid: Tid) -> Option<i32> {
        self.host_ids.as_ref().map_or(Some(tid), |host_ids| lock(host_ids).get(&tid).copied())
    }

    pub fn host_tid(&self, tid: Tid) -> Option<i32> {
        let Some(host_ids) = &self.host_ids else { return Some(tid) };
        let mut host_ids = lock(host_ids);
        if !host_ids.contains_key(&tid) {
            let known: FxHashMap<i32, Tid> = host_ids.iter().map(|(own, host)| (*host, *own)).collect();
            let own = |host: i32| known.get(&host).copied().or_else(|| self.own_tid(host));
            *host_ids = self.host_tids().ok()?.into_iter().filter_map(|host| Some((own(host)?, host))).collect();
        }
        host_ids.get(&tid).copied()
    }

    pub(super) fn mappings(&self) -> Result<Vec<Mapping>> {
        let maps = std::fs::read(self.proc_path("maps")).map_err(|error| access::lost(self.pid, &error))?;
        Ok(maps.split(|byte| *byte == b'\n').filter_map(parse_mapping).collect())
    }

    pub(super) fn map_module(&self, module: &Module) -> Result<Mmap> {
        let by_path = files::map_within(&self.proc_path("root"), &module.path).ok();
        // `map_files` opens even a deleted file, but only for a privileged user.
        let by_mapping = || {
            let first = self.mappings().ok()?.into_iter().find(|mapping| mapping.start == module.base)?;
            files::map(&self.proc_path(format_args!("map_files/{:x}-{:x}", first.start.0, first.end.0))).ok()
        };
        by_path.filter(|file| files::is_same_build(file, self, module.base)).or_else(by_mapping).ok_or_else(|| {
            let path = module.path.display();
            Error::Access(format!(
                "{path} was deleted or replaced after it was loaded, and only root can still open it"
            ))
        })
    }

    fn read_memory_file(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while let Some(rest) = buffer.get_mut(done..).filter(|rest| !rest.is_empty()) {
            let at = addr.plus(done as u64);
            done += self.memory_file.read_at(rest, at.0).ok().filter(|read| *read > 0).ok_or_else(|| self.fault(at))?;
        }
        Ok(())
    }

    fn fault(&self, addr: Addr) -> Error {
        if self.is_alive() { Error::Fault { addr, why: Absence::Unmapped } } else { Error::Exited }
    }

    /// Returns how many bytes were read, or `None` if the system call is not allowed.
    fn read_ranges(&self, local: &mut [IoSliceMut<'_>], remote: &[RemoteIoVec]) -> Option<usize> {
        if self.needs_memory_file.load(Relaxed) {
            return None;
        }
        match process_vm_readv(Pid::from_raw(self.pid), local, remote) {
            Err(Errno::EPERM | Errno::ENOSYS) => {
                self.needs_memory_file.store(true, Relaxed);
                None
            }
            result => Some(result.unwrap_or(0)),
        }
    }
}

impl Memory for Live {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        // One call moves less than 2 GiB.
        const LARGEST_CALL: usize = 1 << 30;
        for (index, piece) in buffer.chunks_mut(LARGEST_CALL).enumerate() {
            let (addr, len) = (addr.index(index as u64, LARGEST_CALL as u64), piece.len());
            match self.read_ranges(&mut [IoSliceMut::new(piece)], &[RemoteIoVec { base: addr.0 as usize, len }]) {
                Some(read) if read == len => {}
                Some(read) => return Err(self.fault(addr.plus(read as u64))),
                None => self.read_memory_file(addr, piece)?,
            }
        }
        self.tap.note(addr, buffer);
        Ok(())
    }

    fn reads_in_blocks(&self, addr: Addr) -> bool {
        !self.tap.covers(addr)
    }

    fn read_many(&self, requests: &mut [(Addr, &mut [u8])]) -> Result<()> {
        for batch in requests.chunks_mut(MAX_RANGES_PER_CALL) {
            let remote: Vec<_> =
                batch.iter().map(|(addr, buffer)| RemoteIoVec { base: addr.0 as usize, len: buffer.len() }).collect();
            let mut local: Vec<_> = batch.iter_mut().map(|(_, buffer)| IoSliceMut::new(buffer)).collect();
            if self.read_ranges(&mut local, &remote) != Some(remote.iter().map(|range| range.len).sum()) {
                batch.iter_mut().try_for_each(|(addr, buffer)| self.read(*addr, buffer))?;
            }
            batch.iter().for_each(|(addr, buffer)| self.tap.note(*addr, buffer));
        }
        Ok(())
    }
}

pub(super) fn host_tids(pid: i32) -> Result<Vec<i32>> {
    let entries = std::fs::read_dir(format!("/proc/{pid}/task")).map_err(|error| access::lost(pid, &error))?;
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

pub(super) fn thread_stat(pid: i32, host_tid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/task/{host_tid}/stat")).ok()
}

pub(super) fn thread_status(pid: i32, host_tid: i32) -> Option<Status> {
    Status::read(format!("/proc/{pid}/task/{host_tid}/status")).ok()
}

/// The first number in a thread's `schedstat`. `None` if that is 0, as where the kernel keeps no such statistics.
pub(super) fn time_on_cpu(schedstat: &File) -> Option<Duration> {
    let mut line = [0; 64];
    schedstat.read_at(&mut line, 0).ok()?;
    str::from_utf8(&line).ok()?.split(' ').next()?.parse().ok().filter(|nanos| *nanos > 0).map(Duration::from_nanos)
}

pub(super) fn tracer_of(pid: i32, host_tid: i32) -> Option<i32> {
    thread_status(pid, host_tid)?.value("TracerPid").filter(|tracer| *tracer > 0)
}

/// Parses a line of `maps`, whose path need not be UTF-8.
pub(super) fn parse_mapping(line: &[u8]) -> Option<Mapping> {
    let hex = |digits: &[u8]| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let mut words = line.splitn(6, |byte| *byte == b' ');
    let mut range = words.next()?.split(|byte| *byte == b'-');
    let permissions = words.next()?;
    Some(Mapping {
        start: Addr(hex(range.next()?)?),
        end: Addr(hex(range.next()?)?),
        is_readable: permissions.contains(&b'r'),
        is_writable: permissions.contains(&b'w'),
        is_executable: permissions.contains(&b'x'),
        file_offset: hex(words.next()?)?,
        path: words.nth(2).and_then(|name| mapped_path(name.trim_ascii_start())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_spaces_and_loses_the_deletion_mark() {
        let mapping = parse_mapping(b"7f00-8f00 r-xp 00001000 fe:00 42     /my jdk/libjvm.so (deleted)").unwrap();
        assert_eq!((mapping.start, mapping.end, mapping.file_offset), (Addr(0x7f00), Addr(0x8f00), 0x1000));
        assert_eq!(mapping.path, Some("/my jdk/libjvm.so".into()));
        assert_eq!(parse_mapping(b"1000-2000 rw-p 00000000 00:00 0 ").unwrap().path, None);
    }

    #[test]
    fn both_ways_of_reading_agree_and_fault_alike() {
        let live = Live::open(std::process::id() as i32).unwrap();
        let original = *b"read from outside";
        for through_file in [false, true] {
            live.needs_memory_file.store(through_file, Relaxed);
            let mut copy = [0; 17];
            live.read_many(&mut [(Addr(original.as_ptr() as u64), &mut copy)]).unwrap();
            assert_eq!(copy, original);
            assert!(matches!(live.read(Addr(8), &mut copy), Err(Error::Fault { addr: Addr(8), .. })));
        }
    }

    #[test]
    fn a_fault_names_the_first_byte_that_is_missing() {
        // Past the end of its file, a mapping cannot be read.
        let file = tempfile::tempfile().unwrap();
        file.set_len(1 << 16).unwrap();
        // SAFETY: only the kernel looks at it.
        let map = unsafe { memmap2::MmapOptions::new().len(2 << 16).map(&file) }.unwrap();
        let (live, end) = (Live::open(std::process::id() as i32).unwrap(), Addr(map.as_ptr() as u64 + (1 << 16)));
        for through_file in [false, true] {
            live.needs_memory_file.store(through_file, Relaxed);
            assert!(matches!(live.read(end.offset(-8), &mut [0; 16]), Err(Error::Fault { addr, .. }) if addr == end));
        }
    }

    #[test]
    fn the_heir_of_a_pid_is_neither_stopped_nor_sampled() {
        let start = || std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let (mut first, mut heir) = (start(), start());
        let live = Live::open(first.id() as i32).unwrap();
        first.kill().and_then(|()| first.wait()).unwrap();
        let target = crate::process::Target::Live(Live { pid: heir.id() as i32, ..live });

        let budget = crate::Budget::default();
        let limit = crate::process::PauseLimit::new(&crate::base::account::Account::default(), &budget, Duration::MAX);
        let paused = target.pause(crate::process::Selection::All, &[], &limit).map(drop);
        let mut code = crate::profiler::NativeCode::new(&target).unwrap();
        let sampled = crate::profiler::run(target.live().unwrap(), &mut code, &Default::default(), &budget).map(drop);
        heir.kill().and_then(|()| heir.wait()).unwrap();
        assert!(matches!((paused, sampled), (Err(Error::Exited), Err(Error::Exited))));
    }

    #[test]
    fn a_name_that_is_cut_inside_a_character_hides_no_thread() {
        let look = || {
            nix::sys::prctl::set_name(c"жжжжжжжж").unwrap();
            let (live, tid) = (Live::open(std::process::id() as i32).unwrap(), nix::unistd::gettid().as_raw());
            [Status::of(tid).unwrap().text("Name").to_owned(), live.task(tid).unwrap().name.unwrap()]
        };
        assert_eq!(std::thread::spawn(look).join().unwrap(), ["жжжжжжж\u{fffd}"; 2]);
    }
}
