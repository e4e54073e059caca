//! How a process has ended. Only its parent is told, and its cgroup may go with it, so all is opened beforehand.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Seek;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::libc;

use super::{Live, files};
use crate::base::host::Cgroup;
use crate::report::{Ending, Signal};

/// A kill is counted before its victim is gone, and freeing much memory takes seconds.
const LONGEST_DEATH: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Deathwatch<'a> {
    live: &'a Live,
    handle: Option<OwnedFd>,
    /// Of its cgroup, then of those around it.
    kill_counts: Vec<File>,
    earlier: VecDeque<(Instant, Vec<Option<u64>>)>,
}

impl<'a> Deathwatch<'a> {
    pub fn start(live: &'a Live) -> Self {
        // SAFETY: it takes no pointer, and the descriptor is new.
        let handle = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, live.pid(), 0);
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
        };
        let groups = Cgroup::around(live.process(), "memory", &|_| None);
        let paths = || groups.iter().flat_map(Cgroup::kill_counts);
        let theirs = paths().filter_map(|path| files::open_within(&live.proc_path("root"), &path).ok());
        let kill_counts = theirs.chain(paths().filter_map(|path| File::open(path).ok())).collect();
        let mut watch = Self { live, handle, kill_counts, earlier: VecDeque::new() };
        watch.look();
        watch
    }

    fn kills(&self) -> Vec<Option<u64>> {
        let read = |mut file: &File| Cgroup::oom_kills(file.rewind().and_then(|()| files::read_text(file)).ok()?);
        self.kill_counts.iter().map(read).collect()
    }

    pub fn look(&mut self) {
        self.earlier.push_back((Instant::now(), self.kills()));
        while self.earlier.get(1).is_some_and(|(at, _)| at.elapsed() > LONGEST_DEATH) {
            self.earlier.pop_front();
        }
    }

    /// For a process that is no longer alive.
    pub fn ending(&self) -> Ending {
        let (start, mut status) = (Instant::now(), None);
        while status.is_none() && start.elapsed() < PATIENCE {
            status = match self.live.process().stat() {
                Ok(stat) => stat.exit_code.filter(|code| *code != 0 || stat.state == 'Z' && stat.num_threads <= 1),
                Err(_) => self.status_once_reaped(),
            };
            std::thread::sleep(Duration::from_micros(500));
        }
        let status = status.map(ExitStatus::from_raw);
        let before = self.earlier.front().into_iter().flat_map(|(_, kills)| kills);
        let has_killed = before.zip(self.kills()).find_map(|(before, now)| Some(now? > (*before)?));
        let may_be_the_victim = status.is_none_or(|status| status.signal() == Some(libc::SIGKILL));
        Ending {
            time: String::new(),
            jvm_ended: true,
            exit_code: status.and_then(|status| status.code()),
            signal: status.and_then(|status| status.signal()).map(|number| Signal::new(number, 0).name),
            killed_for_memory: if may_be_the_victim { has_killed } else { Some(false) },
        }
    }

    /// `PIDFD_GET_INFO`, from Linux 6.15 on. Its structure starts with a mask, and ends with the status.
    fn status_once_reaped(&self) -> Option<i32> {
        const GET_INFO: u32 = 0xc040_ff0b;
        const EXIT: i32 = 1 << 3;
        let mut info = [0; 16];
        info[0] = EXIT;
        // SAFETY: the request holds the size of `info`, past which the kernel does not write.
        let result = unsafe { libc::ioctl(self.handle.as_ref()?.as_raw_fd(), GET_INFO as _, info.as_mut_ptr()) };
        (result == 0 && info[0] & EXIT != 0).then_some(info[15])
    }
}
