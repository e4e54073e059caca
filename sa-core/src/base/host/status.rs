//! The files of `/proc` that have a `Key: value` on each line.
//!
//! Sandboxes such as gVisor write only some of the kernel's lines, so each is looked up by itself.

use std::io;
use std::str::FromStr;

pub struct Status(String);

impl Status {
    pub fn read(path: impl AsRef<std::path::Path>) -> io::Result<Self> {
        // A thread's name is cut at 15 bytes, even inside a character.
        Ok(Self(String::from_utf8_lossy(&std::fs::read(path)?).into_owned()))
    }

    /// Of a process, or of one of its threads.
    pub fn of(id: i32) -> io::Result<Self> {
        Self::read(format!("/proc/{id}/status"))
    }

    pub fn of_ourselves() -> io::Result<Self> {
        Self::read("/proc/self/status")
    }

    /// Empty if there is no such line.
    pub fn text(&self, key: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).unwrap_or_default().trim()
    }

    /// The first word of a line.
    pub fn value<T: FromStr>(&self, key: &str) -> Option<T> {
        self.text(key).split_whitespace().next()?.parse().ok()
    }

    /// A size, which the file gives in KiB.
    pub fn bytes(&self, key: &str) -> Option<u64> {
        self.value::<u64>(key)?.checked_mul(1024)
    }

    /// Its id in its own pid namespace, if that is not ours.
    pub fn inner_id(&self) -> Option<i32> {
        self.text("NSpid").split_whitespace().skip(1).last()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_found_by_its_whole_key_whatever_else_is_missing() {
        let status = Status("Name:\tmy java\nPPid:\t1\nPid:\t7\nVmRSS:\t  2 kB\nNSpid:\t7\t3\t1\n".to_owned());
        assert_eq!((status.text("Name"), status.value("Pid"), status.bytes("VmRSS")), ("my java", Some(7), Some(2048)));
        assert_eq!((status.bytes("Vm"), status.value::<u32>("Uid"), status.inner_id()), (None, None, Some(1)));
        assert_eq!(Status("NSpid:\t7\n".to_owned()).inner_id(), None);
    }
}
