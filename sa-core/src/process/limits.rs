//! What a process may use, and does: its cgroups' memory and CPU time, and its file descriptors.

use std::collections::BTreeMap;
use std::path::Path;

use procfs::process::LimitValue;

use super::{Live, Target, files};
use crate::base::host::{Cgroup, ReadFile};
use crate::report::{CgroupCpu, CgroupMemory, Descriptors, Limits};

/// How many kinds of open file are listed. A kind is a folder, or a type such as `socket`.
const MOST_KINDS: usize = 3;

impl Target {
    /// A core has none.
    pub fn limits(&self) -> Option<Limits> {
        match self {
            Self::Live(live) => {
                Some(Limits { memory: live.cgroup_memory(), cpu: live.cgroup_cpu(), descriptors: live.descriptors() })
            }
            Self::Dump(dump) => dump.limits.clone(),
        }
    }
}

impl Live {
    /// Its groups as it sees them, and then as we do: from outside a container, a pod's own limits show too.
    fn in_cgroups<T>(&self, controller: &str, read_group: impl Fn(&Cgroup<'_>) -> Option<T>) -> Vec<T> {
        let root = self.proc_path("root");
        let theirs = |path: &Path| files::read_within(&root, path).ok();
        let ours = |path: &Path| std::fs::read_to_string(path).ok();
        let own_group = |read| Cgroup::around(self.process(), controller, read).first().is_some_and(Cgroup::exists);
        // Where we cannot see its group, our mount's root is our own container's.
        let views = [Some(&theirs as ReadFile<'_>), own_group(&ours).then_some(&ours as ReadFile<'_>)];
        let groups = views.into_iter().flatten().flat_map(|read| Cgroup::around(self.process(), controller, read));
        groups.filter_map(|group| read_group(&group)).collect()
    }

    fn cgroup_memory(&self) -> Option<CgroupMemory> {
        let groups = self.in_cgroups("memory", |group| group.memory()).into_iter();
        let tightest = groups.min_by_key(|it| {
            it.limit.map_or(u64::MAX, |limit| limit.saturating_sub(it.used.saturating_sub(it.cache)))
        })?;
        Some(CgroupMemory {
            limit: tightest.limit,
            used: tightest.used,
            cache: tightest.cache,
            oom_kills: tightest.oom_kills,
        })
    }

    pub fn cgroup_cpu(&self) -> Option<CgroupCpu> {
        let smallest = self.in_cgroups("cpu", |group| group.cpu()).into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        smallest.map(|(quota, periods, throttled_periods)| CgroupCpu { quota, periods, throttled_periods })
    }

    /// How many CPUs the scheduler may give it.
    pub fn allowed_cpus(&self) -> Option<f64> {
        let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(self.pid())).ok()?;
        Some((0..nix::sched::CpuSet::count()).filter(|cpu| allowed.is_set(*cpu) == Ok(true)).count() as f64)
    }

    fn descriptors(&self) -> Option<Descriptors> {
        let LimitValue::Value(limit) = self.process().limits().ok()?.max_open_files.soft_limit else { return None };
        let entries = || std::fs::read_dir(self.proc_path("fd")).ok();
        let (open, mut kinds) = (entries()?.count() as u64, BTreeMap::<String, u64>::new());
        // Each link costs a system call, so they are read only once half the limit is used.
        let links = (open > limit / 2).then(entries).flatten().into_iter().flatten();
        for file in links.filter_map(|it| it.ok()?.path().read_link().ok()) {
            let folder = file.parent().filter(|_| file.is_absolute()).unwrap_or(&file).to_string_lossy();
            *kinds.entry(folder.split(":[").next().unwrap_or_default().to_owned()).or_default() += 1;
        }
        let mut commonest = Vec::from_iter(kinds);
        commonest.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        commonest.truncate(MOST_KINDS);
        Some(Descriptors { open, limit, commonest })
    }
}
