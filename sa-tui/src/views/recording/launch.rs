//! The program that `record -- COMMAND` starts, and the JVM in it.

use std::ffi::OsString;
use std::process::Command;

use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use sa_core::{Inspector, OpenOptions};

use crate::context::wait;
use crate::views::Launched;
use crate::views::prelude::{Context, Duration, Error, Result};

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
const MOST_PROCESSES: usize = 100;

/// Of a script, the first JVM that can be read.
pub fn start(cx: &mut Context, command: &[OsString]) -> Result<Inspector> {
    Launched::require_no_target(cx)?;
    let child = Launched::spawn(Command::new(&command[0]).args(&command[1..]))?;
    let pid = child.id().cast_signed();
    *cx.page.state() = Launched::of(child);
    // It is not collected yet, so that the recorder can still read how it ended.
    let ended = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while waitid(Id::Pid(Pid::from_raw(pid)), ended).is_ok_and(|status| status.pid().is_none()) {
        if let Some(jvm) = family(pid).into_iter().find_map(|pid| Inspector::attach(pid, &OpenOptions::default()).ok())
        {
            return Ok(jvm);
        }
        wait(BETWEEN_LOOKS, cx.budget)?;
    }
    Err(Error::Failed("the command started no JVM, or one that ended before it could be read".to_owned()))
}

fn family(pid: i32) -> Vec<i32> {
    let (mut all, mut next) = (vec![pid], 0);
    while let Some(parent) = all.get(next).filter(|_| all.len() < MOST_PROCESSES) {
        let children = std::fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).unwrap_or_default();
        all.extend(children.split_whitespace().filter_map(|child| child.parse::<i32>().ok()));
        next += 1;
    }
    all
}
