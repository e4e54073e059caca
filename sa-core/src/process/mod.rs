//! A process, alive or dumped: its memory, mappings, threads and files.
//!
//! Nothing here knows Java, except that `arch` knows how HotSpot uses frames and registers.

mod access;
pub mod arch;
mod compressed;
mod core_dump;
mod dump;
pub mod ending;
pub mod files;
mod footprint;
pub mod input;
mod job_control;
mod keeper;
mod limits;
pub mod link_map;
mod live;
pub mod malloc;
pub mod native;
mod pause;
pub mod reader;
mod resident;
pub mod sampling;
mod sleeper;
pub mod snapshot;
mod tap;
mod tracer;

use std::path::{Path, PathBuf};

pub use self::access::owner;
use self::arch::{Arch, Registers};
pub use self::dump::{Dump, OpenOptions};
pub use self::footprint::{Amount, Footprint, Region};
pub use self::keeper::Vigil;
pub use self::live::{Live, Stopper};
pub use self::pause::{Pause, PauseLimit, Selection};
pub use self::resident::Pagemap;
pub use self::sleeper::Sleeper;
pub use self::tap::Tap;
use crate::base::account::Account;
use crate::{Addr, Error, Reading, Result};

/// A thread's id in the target's own pid namespace, which is the one that the VM records.
pub type Tid = i32;

/// The unit of cached reads. It divides every real page size, so a block is mapped wholly or not at all.
pub const BLOCK: u64 = 4096;

pub trait Memory: Sync {
    /// Fills `buffer`, or fails: absent bytes are never zeros.
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()>;

    /// Whether the whole block around `addr` may be read to get at a few of its bytes.
    fn reads_in_blocks(&self, _addr: Addr) -> bool {
        true
    }

    /// Lends `length` bytes: straight from a mapped dump where that can be, else copied to `scratch`.
    fn lend<'a>(&'a self, addr: Addr, length: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        copy_to_scratch(self, addr, length, scratch)
    }

    /// Fills each buffer in turn; on a live process, in as few system calls as can be.
    fn read_many(&self, requests: &mut [(Addr, &mut [u8])]) -> Result<()> {
        requests.iter_mut().try_for_each(|(addr, buffer)| self.read(*addr, buffer))
    }
}

/// Reads as much of the start of `buffer` as there is, and says how much that was.
///
/// A file's mapping can be longer than the file, and from glibc 2.42 on one mapping holds many stacks and their guards.
pub fn read_prefix(memory: &dyn Memory, addr: Addr, buffer: &mut [u8]) -> Result<usize> {
    match memory.read(addr, buffer) {
        Ok(()) => Ok(buffer.len()),
        Err(Error::Fault { addr: missing, .. }) => Ok((missing.since(addr) as usize).min(buffer.len())),
        Err(error) => Err(error),
    }
}

fn copy_to_scratch<'a>(
    memory: &(impl Memory + ?Sized),
    addr: Addr,
    length: usize,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    if scratch.len() < length {
        scratch.resize(length, 0);
    }
    let buffer = scratch.get_mut(..length).unwrap_or_default();
    memory.read(addr, buffer)?;
    Ok(buffer)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub start: Addr,
    pub end: Addr,
    pub is_readable: bool,
    pub is_writable: bool,
    pub is_executable: bool,
    /// The mapped file as the target names it, less any ` (deleted)`, or a name such as `[vdso]`.
    pub path: Option<PathBuf>,
    pub file_offset: u64,
}

/// A mapped file from its first byte on: an executable, a library, or data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub path: PathBuf,
    pub base: Addr,
    pub end: Addr,
}

/// The signal that made a process dump core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FatalSignal {
    pub number: i32,
    pub code: i32,
    pub fault_address: Addr,
    pub tid: Tid,
}

/// A thread as the kernel knows it.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub tid: Tid,
    /// The first 15 bytes of its name. Cores have none.
    pub name: Option<String>,
    /// As in `ps`: `R`, `S`, `D`, `T`.
    pub state: Option<char>,
    pub cpu_time: Option<std::time::Duration>,
    /// Only a dump has them without a pause.
    pub registers: Option<Registers>,
}

pub enum Target {
    Live(Live),
    Dump(Box<Dump>),
}

impl Target {
    pub fn memory(&self) -> &dyn Memory {
        match self {
            Self::Live(live) => live,
            Self::Dump(dump) => dump.as_ref(),
        }
    }

    pub fn live(&self) -> Option<&Live> {
        match self {
            Self::Live(live) => Some(live),
            Self::Dump(_) => None,
        }
    }

    pub fn dump(&self) -> Option<&Dump> {
        match self {
            Self::Live(_) => None,
            Self::Dump(dump) => Some(dump),
        }
    }

    pub fn arch(&self) -> Arch {
        self.dump().map_or(Arch::HOST, |dump| dump.arch)
    }

    pub fn pid(&self) -> Option<i32> {
        match self {
            Self::Live(live) => Some(live.pid()),
            Self::Dump(dump) => dump.pid,
        }
    }

    /// "process 42", or the name of the file.
    pub fn name(&self) -> String {
        match self {
            Self::Live(live) => format!("process {}", live.pid()),
            Self::Dump(dump) => dump.path.display().to_string(),
        }
    }

    /// A report on this target, with the warnings and pauses that reading it has cost.
    pub fn reading<T>(&self, account: &Account, report: T) -> Reading<T> {
        let pause_ms = self.live().map(|_| account.paused().as_micros() as f64 / 1000.0);
        Reading::new(report, account.take_warnings(), pause_ms)
    }

    /// In address order. A process with many threads has many, so read them once.
    pub fn mappings(&self) -> Result<Vec<Mapping>> {
        match self {
            Self::Live(live) => live.mappings(),
            Self::Dump(dump) => Ok(dump.mappings.clone()),
        }
    }

    pub fn modules(&self) -> Result<Vec<Module>> {
        Ok(modules_of(&self.mappings()?))
    }

    /// The libraries that the dynamic linker of a live process lists. Much quicker than [`modules`](Self::modules).
    pub fn linked_modules(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Module> {
        let reader = reader::Reader::new(self.memory());
        let auxv = self.live().and_then(|live| std::fs::read(live.proc_path("auxv")).ok()).unwrap_or_default();
        let wanted =
            link_map::libraries(&reader, &auxv).unwrap_or_default().into_iter().filter(|it| is_wanted(&it.path));
        modules_of(
            &wanted.flat_map(|it| it.mappings(&reader.bytes(it.bias, BLOCK).unwrap_or_default())).collect::<Vec<_>>(),
        )
    }

    pub fn uptime(&self) -> Option<std::time::Duration> {
        match self {
            Self::Live(live) => live.uptime(),
            Self::Dump(dump) => dump.uptime,
        }
    }

    pub fn tap(&self) -> &Tap {
        match self {
            Self::Live(live) => &live.tap,
            Self::Dump(dump) => &dump.tap,
        }
    }

    pub fn tids(&self) -> Result<Vec<Tid>> {
        match self {
            Self::Live(live) => Ok(live.host_tids()?.into_iter().filter_map(|host| live.own_tid(host)).collect()),
            Self::Dump(dump) => Ok(dump.tasks.keys().copied().collect()),
        }
    }

    /// On a live process this costs a read of `/proc`.
    pub fn task(&self, tid: Tid) -> Option<Task> {
        match self {
            Self::Live(live) => live.task(tid),
            Self::Dump(dump) => dump.tasks.get(&tid).cloned(),
        }
    }

    /// With no stop, so a running thread has none.
    pub fn stack_pointer(&self, tid: Tid) -> Option<Addr> {
        match self {
            Self::Live(live) => live.stack_pointer(tid),
            Self::Dump(dump) => Some(dump.tasks.get(&tid)?.registers?.sp),
        }
    }

    /// A thread's CPU time in milliseconds, to the microsecond. It costs a third of [`task`](Self::task).
    pub fn cpu_ms(&self, tid: Tid) -> Option<f64> {
        let time = match self {
            Self::Live(live) => live.cpu_time(live.host_tid(tid)?),
            Self::Dump(dump) => dump.tasks.get(&tid)?.cpu_time,
        };
        Some(time?.as_micros() as f64 / 1e3)
    }

    /// Maps the file at a path of the target's, resolved inside its root, or for a dump inside the sysroot.
    pub fn map_file(&self, path: &Path) -> std::io::Result<memmap2::Mmap> {
        match self {
            Self::Live(live) => files::map_within(&live.proc_path("root"), path),
            Self::Dump(dump) => dump.map_file(path),
        }
    }

    /// Maps the file that `module` was loaded from, having checked that it is the same build.
    pub fn map_module(&self, module: &Module) -> Result<std::sync::Arc<memmap2::Mmap>> {
        match self {
            Self::Live(live) => live.map_module(module).map(std::sync::Arc::new),
            Self::Dump(dump) => dump.module_file(&module.path),
        }
    }
}

pub fn modules_of(mappings: &[Mapping]) -> Vec<Module> {
    let mut modules: Vec<Module> = Vec::new();
    for mapping in mappings {
        let Some(path) = &mapping.path else { continue };
        match modules.last_mut().filter(|module| module.path == *path) {
            // A small library can map its first page twice, as two of its segments.
            Some(module) if mapping.file_offset != 0 || module.end == mapping.start => module.end = mapping.end,
            _ if mapping.file_offset == 0 => {
                modules.push(Module { path: path.clone(), base: mapping.start, end: mapping.end });
            }
            _ => {}
        }
    }
    modules
}

/// Sorts ranges, and joins those that touch.
pub fn coalesce(ranges: &mut Vec<std::ops::Range<Addr>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

/// The path in a line of `maps` or a core's note.
fn mapped_path(name: &[u8]) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
    (!name.is_empty()).then(|| std::ffi::OsStr::from_bytes(name).into())
}
