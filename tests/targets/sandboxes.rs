//! A `/proc` that hides processes, or tells less than Linux does. Each is mounted for one run of rsa alone.

use std::fs;

use crate::support::*;

on_one_jdk!(with_only_the_lines_that_gvisor_writes, with_hidepid);

/// rsa in a mount namespace of its own, after `mounts`.
fn rsa_after(mounts: &str, launcher: &str) -> Option<Run> {
    let (true, Some(unshare), Some(_)) = (is_root(), program("unshare"), program("setpriv")) else { return None };
    Some(Run::new(unshare).line("--mount sh -c").arg(format!(r#"{mounts} && exec {launcher} "$0" "$@""#)).arg(RSA))
}

fn with_only_the_lines_that_gvisor_writes(jdk: &Jdk) {
    let (jvm, folder) = (jdk.fixture("Idle").start(), scratch_dir());
    let status = format!("/proc/{}/status", jvm.pid);
    for (file, name, keys) in [
        (status.as_str(), "status", "Name State Tgid Pid PPid TracerPid FDSize VmSize VmRSS VmData Threads CapEff"),
        ("/proc/meminfo", "meminfo", "MemTotal MemFree MemAvailable Buffers Cached"),
    ] {
        let text = fs::read_to_string(file).unwrap();
        let kept =
            text.split_inclusive('\n').filter(|line| keys.split(' ').any(|it| line.split(':').next() == Some(it)));
        fs::write(folder.path().join(name), String::from_iter(kept)).unwrap();
    }
    let mounts = format!("mount --bind status {status} && mount --bind meminfo /proc/meminfo");
    for command in ["threads", "retained"].map(|view| format!("{view} {}", jvm.pid)).into_iter().chain(["ps".into()]) {
        let Some(rsa) = rsa_after(&mounts, "") else { return };
        let report = rsa.line(&command).line("--format json").current_dir(&folder).run().exits(0).json();
        assert!(command != "ps" || report["jvms"].row("pid", jvm.pid)["uid"] == 0);
    }
}

fn with_hidepid(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    // Root's group sees through hidepid, and so does whoever may trace.
    let stranger = "setpriv --regid 65534 --clear-groups --bounding-set -sys_ptrace --inh-caps -sys_ptrace";
    for level in [1, 2] {
        let rsa = || rsa_after(&format!("mount -t proc -o hidepid={level} proc /proc"), stranger);
        let (Some(info), Some(absent), Some(ps)) = (rsa(), rsa(), rsa()) else { return };
        info.arg("info").arg(jvm.argument()).run().exits(1).complains("exists").complains("hidepid");
        absent.line("info 4194305").run().exits(1).complains("there is no process");
        ps.arg("ps").run().exits(3).complains("hidepid");
    }
}
