//! The index as it is stored. These types are the format: they change only with its version, or by optional members.

use serde::{Deserialize, Serialize};

use crate::Addr;
use crate::process::arch::Registers;
use crate::process::{FatalSignal, Footprint, Mapping, Task};
use crate::report::Limits;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// `e_machine`, as in ELF.
    pub machine: u16,
    pub pid: Option<i32>,
    pub uptime_seconds: Option<f64>,
    /// Seconds since 1970, and whether they are only those of a core file's last change.
    pub time: Option<(f64, bool)>,
    /// Number, code, fault address and thread.
    pub signal: Option<(i32, i32, u64, i32)>,
    pub threads: Vec<StoredThread>,
    pub mappings: Vec<StoredMapping>,
    /// Start and end of the ranges of which only single objects are held.
    pub left_out: Vec<(u64, u64)>,
    /// Address, length, and place in the stream; memory that is all zeros has no place.
    pub memory: Vec<(u64, u64, Option<u64>)>,
    /// Path, length, and place in the stream.
    pub files: Vec<(String, u64, u64)>,
    /// Which pages were resident, and the limits of the process. A snapshot of a core has neither.
    pub footprint: Option<Footprint>,
    pub limits: Option<Limits>,
    pub stream_length: u64,
    /// Stored length and CRC-32 of each chunk.
    pub chunks: Vec<(u32, u32)>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredThread {
    tid: i32,
    name: Option<String>,
    state: Option<char>,
    cpu_nanos: Option<u64>,
    /// pc, sp, fp, and the general registers by DWARF number.
    registers: Option<(u64, u64, u64, [u64; 32])>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredMapping {
    start: u64,
    end: u64,
    permissions: String,
    path: Option<String>,
    file_offset: u64,
}

impl From<&Task> for StoredThread {
    fn from(task: &Task) -> Self {
        Self {
            tid: task.tid,
            name: task.name.clone(),
            state: task.state,
            cpu_nanos: task.cpu_time.map(|time| time.as_nanos() as u64),
            registers: task.registers.map(|it| (it.pc.0, it.sp.0, it.fp.0, it.general)),
        }
    }
}

impl From<StoredThread> for Task {
    fn from(StoredThread { tid, name, state, cpu_nanos, registers }: StoredThread) -> Self {
        let registers =
            registers.map(|(pc, sp, fp, general)| Registers { pc: Addr(pc), sp: Addr(sp), fp: Addr(fp), general });
        Self { tid, name, state, cpu_time: cpu_nanos.map(std::time::Duration::from_nanos), registers }
    }
}

impl From<&Mapping> for StoredMapping {
    fn from(mapping: &Mapping) -> Self {
        let letters = [(mapping.is_readable, 'r'), (mapping.is_writable, 'w'), (mapping.is_executable, 'x')];
        Self {
            start: mapping.start.0,
            end: mapping.end.0,
            permissions: letters.iter().filter(|it| it.0).map(|it| it.1).collect(),
            path: mapping.path.as_ref().map(|path| path.to_string_lossy().into_owned()),
            file_offset: mapping.file_offset,
        }
    }
}

impl From<StoredMapping> for Mapping {
    fn from(StoredMapping { start, end, permissions, path, file_offset }: StoredMapping) -> Self {
        let [is_readable, is_writable, is_executable] = ['r', 'w', 'x'].map(|letter| permissions.contains(letter));
        Self {
            start: Addr(start),
            end: Addr(end),
            is_readable,
            is_writable,
            is_executable,
            path: path.map(Into::into),
            file_offset,
        }
    }
}

impl Index {
    pub fn fatal_signal(&self) -> Option<FatalSignal> {
        self.signal.map(|(number, code, address, tid)| FatalSignal { number, code, fault_address: Addr(address), tid })
    }
}
