//! Core dumps of fixtures, by the kernel and by gdb.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::{Jvm, Run, Target, program, skip};

/// A core file, which is removed with the last handle on its JVM's working directory.
pub struct Core {
    pub path: PathBuf,
    dir: Arc<TempDir>,
}

impl Core {
    /// The JVM's working directory, where a crash also leaves its hs_err file.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }
}

impl Target for Core {
    fn argument(&self) -> OsString {
        self.path.clone().into()
    }
}

/// Whether the kernel writes cores into a process's working directory, rather than to a handler or elsewhere.
pub fn kernel_cores_available() -> bool {
    let pattern = fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap_or_default();
    let is_plain_name = !pattern.trim().is_empty() && !pattern.starts_with(['|', '@']) && !pattern.contains('/');
    is_plain_name && getrlimit(Resource::RLIMIT_CORE).is_ok_and(|(_, hard)| hard == RLIM_INFINITY)
}

// Each gives `None`, after a `skip`, where this machine cannot make such a core.
impl Jvm {
    /// Runs `check` on the live JVM, then ends that and runs it on its core.
    pub fn live_then_core(self, mut check: impl FnMut(&dyn Target)) {
        println!("on the live JVM");
        check(&self);
        if let Some(core) = self.into_core() {
            println!("on its core");
            check(&core);
        }
    }

    /// Ends the JVM, stopped or not, with a core: the kernel's where possible, else gdb's.
    pub fn into_core(self) -> Option<Core> {
        if !kernel_cores_available() {
            return self.gcore();
        }
        self.signal(Signal::SIGABRT);
        self.signal(Signal::SIGCONT);
        self.crash_core()
    }

    /// Waits for a JVM that is crashing, and gives the kernel's core of it.
    pub fn crash_core(self) -> Option<Core> {
        let status = self.wait_for_exit();
        if !kernel_cores_available() {
            skip("the tests on kernel cores, which core_pattern or the hard `ulimit -c` keeps from us");
            return None;
        }
        assert!(status.core_dumped(), "the JVM left no core ({status}):\n{}", self.output());
        let files = fs::read_dir(self.dir()).unwrap().map(|file| file.unwrap().path());
        let path = files.filter(|path| path.extension() != Some("gcore".as_ref())).find(|path| is_core(path));
        Some(Core { path: path.expect("a core in the working directory"), dir: Arc::clone(&self.dir) })
    }

    /// A core by gdb; the JVM runs on. Start it with [`small`](super::Launch::small).
    pub fn gcore(&self) -> Option<Core> {
        let gdb = program("gdb")?;
        let file = tempfile::Builder::new().prefix("core").suffix(".gcore").tempfile_in(self.dir()).unwrap();
        let (_, path) = file.keep().unwrap();
        let gdb = Run::new(gdb).line("-nx -batch --readnever -iex 'set auto-solib-add off' -p").arg(self.argument());
        let gdb = gdb.env("DEBUGINFOD_URLS", "").current_dir(self.dir());
        let outcome = gdb.arg("-ex").arg(format!("gcore {}", path.file_name()?.display())).run();
        assert!(outcome.code == Some(0) && is_core(&path), "no core from {outcome}");
        if outcome.stderr.contains("Memory read failed") {
            self.copy_what_gdb_gave_up_on(&path, &outcome.stderr);
        }
        Some(Core { path, dir: Arc::clone(&self.dir) })
    }

    /// From glibc 2.42, a guard page may lie inside a mapping. gdb stops there and leaves zeros for the rest of it,
    /// which may be the stack of a Java thread.
    fn copy_what_gdb_gave_up_on(&self, path: &Path, warnings: &str) {
        const HEADER_SIZE: u64 = 56;
        let core = File::options().read(true).write(true).open(path).unwrap();
        let memory = File::open(format!("/proc/{}/mem", self.pid)).unwrap();
        let word = |offset| {
            let mut bytes = [0; 8];
            core.read_exact_at(&mut bytes, offset).unwrap();
            u64::from_le_bytes(bytes)
        };
        let headers = (0..word(56) & 0xffff).map(|index| word(32) + index * HEADER_SIZE);
        let segments: Vec<_> = headers.map(|header| [8, 16, 32].map(|field| word(header + field))).collect();
        for (_, address) in warnings.lines().filter_map(|line| line.split_once("bytes at 0x")) {
            let failed = u64::from_str_radix(address.trim_end_matches('.'), 16).unwrap();
            let holding = segments.iter().find(|[_, start, size]| (*start..start + size).contains(&failed));
            let Some([offset, start, size]) = holding else { continue };
            let mut page = [0; 4096];
            for address in (failed..start + size).step_by(page.len()) {
                if memory.read_exact_at(&mut page, address).is_ok() {
                    core.write_all_at(&page, offset + address - start).unwrap();
                }
            }
        }
    }
}

fn is_core(path: &Path) -> bool {
    const ET_CORE: [u8; 2] = [4, 0];
    let mut header = [0; 18];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.starts_with(b"\x7fELF")
        && header.ends_with(&ET_CORE)
}
