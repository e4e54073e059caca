//! The files of a process's cgroups, in both versions of the kernel's interface.

use std::path::{Path, PathBuf};

use procfs::process::Process;

const MOUNT: &str = "/sys/fs/cgroup";
const KILL_COUNTS: [&str; 2] = ["memory.events", "memory.oom_control"];

/// Reads a file, as some process sees it.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// One group, for one controller.
pub struct Cgroup<'a> {
    folder: PathBuf,
    read: ReadFile<'a>,
}

pub struct MemoryUse {
    pub limit: Option<u64>,
    pub used: u64,
    /// The cache of files that was not used lately, and all of it.
    pub idle_cache: u64,
    pub cache: u64,
    pub oom_kills: u64,
}

impl<'a> Cgroup<'a> {
    /// The groups of a process for `controller`, each before its parent.
    pub fn around(process: &Process, controller: &str, read: ReadFile<'a>) -> Vec<Self> {
        let groups = process.cgroups().map(|it| it.0).unwrap_or_default();
        let of_version_1 = groups.iter().find(|group| group.controllers.iter().any(|name| name == controller));
        match (of_version_1, groups.iter().find(|group| group.hierarchy == 0)) {
            (Some(group), _) => Self::lineage(&Path::new(MOUNT).join(controller), &group.pathname, read),
            (None, Some(group)) => Self::lineage(Path::new(MOUNT), &group.pathname, read),
            (None, None) => Vec::new(),
        }
    }

    /// In a container the group's own path may not exist, and its limits are at the mount's root.
    fn lineage(mount: &Path, group: &str, read: ReadFile<'a>) -> Vec<Self> {
        let path = Path::new(group.trim_start_matches('/'));
        path.ancestors().filter(|it| !it.starts_with("..")).map(|it| Self { folder: mount.join(it), read }).collect()
    }

    pub fn exists(&self) -> bool {
        self.text(["cgroup.type", "notify_on_release"]).is_some()
    }

    /// Names come in pairs, version 2's first.
    fn text(&self, names: [&str; 2]) -> Option<String> {
        names.iter().find_map(|name| (self.read)(&self.folder.join(name)))
    }

    fn number(&self, names: [&str; 2]) -> Option<u64> {
        self.text(names)?.split_whitespace().next()?.parse().ok()
    }

    pub fn memory_limit(&self) -> Option<u64> {
        /// Version 1 writes the largest number that it has for no limit.
        const UNLIMITED: u64 = 1 << 62;
        self.number(["memory.max", "memory.limit_in_bytes"]).filter(|limit| *limit < UNLIMITED)
    }

    pub fn memory(&self) -> Option<MemoryUse> {
        let used = self.number(["memory.current", "memory.usage_in_bytes"])?;
        let stat = self.text(["memory.stat"; 2]);
        let of_files = |name: &str| value(&stat, &format!("total_{name}")).or(value(&stat, name)).unwrap_or(0);
        Some(MemoryUse {
            limit: self.memory_limit(),
            used,
            idle_cache: of_files("inactive_file"),
            cache: of_files("inactive_file").saturating_add(of_files("active_file")),
            oom_kills: self.text(KILL_COUNTS).and_then(Self::oom_kills).unwrap_or(0),
        })
    }

    /// The files that may count the processes which were killed for memory.
    pub fn kill_counts(&self) -> [PathBuf; 2] {
        KILL_COUNTS.map(|name| self.folder.join(name))
    }

    pub fn oom_kills(counts: String) -> Option<u64> {
        value(&Some(counts), "oom_kill")
    }

    /// The quota in CPUs, the periods so far, and those of them that were throttled. `None` without a quota.
    pub fn cpu(&self) -> Option<(f64, u64, u64)> {
        let quota = self.number(["cpu.max", "cpu.cfs_quota_us"])?;
        let period: u64 = self.text(["cpu.max", "cpu.cfs_period_us"])?.split_whitespace().next_back()?.parse().ok()?;
        let stat = self.text(["cpu.stat"; 2]);
        Some((quota as f64 / period.max(1) as f64, value(&stat, "nr_periods")?, value(&stat, "nr_throttled")?))
    }
}

fn value(lines: &Option<String>, key: &str) -> Option<u64> {
    lines.as_ref()?.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_read_the_same() {
        let version_2 = [
            ("memory.max", "1000\n"),
            ("memory.current", "700\n"),
            ("memory.stat", "anon 1\ninactive_file 200\nactive_file 30\n"),
            ("memory.events", "oom 4\noom_kill 2\n"),
            ("cpu.max", "50000 100000\n"),
        ];
        let version_1 = [
            ("memory.limit_in_bytes", "1000\n"),
            ("memory.usage_in_bytes", "700\n"),
            ("memory.stat", "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 30\n"),
            ("memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"),
            ("cpu.cfs_quota_us", "50000\n"),
        ];
        let common = [("cpu.cfs_period_us", "100000\n"), ("cpu.stat", "nr_periods 10\nnr_throttled 4\n")];
        for files in [version_2, version_1] {
            let read = |path: &Path| {
                let name = path.strip_prefix("/mount/pod").ok()?;
                files.iter().chain(&common).find(|(known, _)| name == Path::new(known)).map(|it| it.1.to_owned())
            };
            let groups = Cgroup::lineage(Path::new("/mount"), "/pod/sidecar", &read);
            let memory = groups
                .iter()
                .filter_map(Cgroup::memory)
                .map(|it| (it.limit, it.used, it.idle_cache, it.cache, it.oom_kills));
            assert_eq!(Vec::from_iter(memory), [(Some(1000), 700, 200, 230, 2)]);
            assert_eq!(Vec::from_iter(groups.iter().filter_map(Cgroup::cpu)), [(0.5, 10, 4)]);
        }
    }
}
