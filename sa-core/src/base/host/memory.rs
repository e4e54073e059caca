//! How much memory rsa may take without getting the JVM, or itself, killed.

use std::path::Path;

use procfs::process::Process;

use super::{Cgroup, Status};

/// The bytes that are free for us: the least of the machine's and of what each of our cgroups has left.
pub fn available_memory() -> u64 {
    let machine = Status::read("/proc/meminfo").ok().and_then(|it| it.bytes("MemAvailable").or(it.bytes("MemFree")));
    let read = |path: &Path| std::fs::read_to_string(path).ok();
    let groups = Process::myself().map(|us| Cgroup::around(&us, "memory", &read)).unwrap_or_default();
    let uses = groups.iter().filter(|group| group.memory_limit().is_some()).filter_map(Cgroup::memory);
    let left = uses.filter_map(|it| Some(it.limit?.saturating_sub(it.used.saturating_sub(it.idle_cache))));
    machine.into_iter().chain(left).min().unwrap_or(0)
}
