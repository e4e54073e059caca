//! OpenJ9 processes and cores, played by a C program with a library of that VM's name.

use std::fs;

use tempfile::TempDir;

use crate::support::*;

/// The process, and its JDK's folder.
fn stand_in(jdk: &Jdk) -> Option<(Jvm, TempDir)> {
    let home = scratch_dir();
    let library = home.path().join("lib/default/libj9vm29.so");
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    fs::copy(c_library(jdk, "j9vm29")?, &library).unwrap();
    fs::write(home.path().join("release"), "IMPLEMENTOR=\"Example\"\nJAVA_VERSION=\"17.0.9\"\n").unwrap();
    let launch = jdk.main_class("Shop").launcher([c_program(jdk, "j9launcher")?]).env("J9VM", library);
    Some((launch.flags("-Xgcpolicy:balanced").arg("--port=80").start(), home))
}

fn it_is_recognised_and_other_views_say_what_to_use(jdk: &Jdk) {
    let Some((process, _home)) = stand_in(jdk) else { return };
    let listed = rsa("ps --format json").run().exits(0).json();
    let row = listed["jvms"].row("pid", process.pid);
    assert_eq!([&row["version"], &row["gc"], &row["command"]], ["17.0.9 (OpenJ9)", "balanced", "Shop --port=80"]);
    assert_eq!(process.json("info")["max_heap"], 256 << 20);
    process.live_then_core(|target| {
        let vm = &target.json("info")["vm"];
        assert_eq!([&vm["name"], &vm["version"], &vm["release"]], ["Eclipse OpenJ9 VM", "17.0.9", "17"]);
        let instead = if target.is_live() { "kill -QUIT" } else { "jdmpview" };
        for view in ["flags", "threads", "doctor"] {
            target.rsa(view).run().exits(1).complains("is OpenJ9").complains(instead);
        }
    });
}
on_one_jdk!(it_is_recognised_and_other_views_say_what_to_use);

fn a_core_that_it_asked_for_is_no_crash(jdk: &Jdk) {
    let Some((process, _home)) = stand_in(jdk) else { return };
    // SAFETY: no memory is passed. This is the call by which OpenJ9 has a core written.
    unsafe { nix::libc::syscall(nix::libc::SYS_tgkill, process.pid, process.pid, nix::libc::SIGSEGV) };
    let Some(core) = process.crash_core() else { return };
    let info = core.json("info");
    assert!(info["signal"].is_null() && info["trigger"].string().contains("a request"), "{info}");
}
on_one_jdk!(a_core_that_it_asked_for_is_no_crash);

fn it_is_profiled_as_native_code(jdk: &Jdk) {
    let Some((process, _home)) = stand_in(jdk) else { return };
    wait_until("a sample in the VM's library", || {
        let profile = process.json_maybe_partial("profile --duration 300ms");
        profile["modules"].column("name").contains(&"libj9vm29.so")
            && profile["methods"].column("method").contains(&"bytecodeLoop")
    });
}
on_one_jdk!(it_is_profiled_as_native_code);
