//! How much memory rsa may take without getting the JVM, or itself, killed.

use std::path::Path;

use super::Status;

/// The files that hold a cgroup's limit and use, and the line of `memory.stat` for cache that can be dropped.
struct Controller {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    reclaimable: &'static str,
}

const V2: Controller =
    Controller { mount: "/sys/fs/cgroup", limit: "memory.max", usage: "memory.current", reclaimable: "inactive_file" };
const V1: Controller = Controller {
    mount: "/sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: "total_inactive_file",
};

/// The bytes that are free for us: the least of the machine's and of what each of our cgroups has left.
pub fn available_memory() -> u64 {
    let machine = Status::read("/proc/meminfo").ok().and_then(|it| it.bytes("MemAvailable").or(it.bytes("MemFree")));
    let groups = procfs::process::Process::myself().and_then(|us| us.cgroups()).map(|it| it.0).unwrap_or_default();
    let left = groups.iter().filter_map(|group| {
        let has_memory = group.controllers.iter().any(|name| name == "memory");
        let controller = if group.hierarchy == 0 { &V2 } else { has_memory.then_some(&V1)? };
        left_in_hierarchy(Path::new(controller.mount), &group.pathname, controller)
    });
    machine.into_iter().chain(left).min().unwrap_or(0)
}

/// In a container the group's own path may not exist, and its limits are at the mount's root.
fn left_in_hierarchy(mount: &Path, group: &str, controller: &Controller) -> Option<u64> {
    let left_in = |folder: &Path| {
        let text = |name: &str| std::fs::read_to_string(mount.join(folder).join(name)).ok();
        let number = |name: &str| text(name)?.trim().parse::<u64>().ok();
        let stat = text("memory.stat").unwrap_or_default();
        let reclaimable = stat.lines().find_map(|line| line.strip_prefix(controller.reclaimable)?.trim().parse().ok());
        Some(
            number(controller.limit)?
                .saturating_sub(number(controller.usage)?.saturating_sub(reclaimable.unwrap_or(0))),
        )
    };
    Path::new(group.trim_start_matches('/')).ancestors().filter_map(left_in).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_decides() {
        let mount = tempfile::tempdir().unwrap();
        for (group, limit, usage) in [("pod", "1000", "700"), ("pod/sidecar", "max", "10")] {
            let folder = mount.path().join(group);
            std::fs::create_dir_all(&folder).unwrap();
            for (name, text) in [(V2.limit, limit), (V2.usage, usage), ("memory.stat", "anon 1\ninactive_file 200")] {
                std::fs::write(folder.join(name), format!("{text}\n")).unwrap();
            }
        }
        assert_eq!(left_in_hierarchy(mount.path(), "/pod/sidecar", &V2), Some(500));
        assert_eq!(left_in_hierarchy(mount.path(), "/unlimited", &V2), None);
    }
}
