//! What a pause does to native code, and what is said of it beforehand.

use std::fs;
use std::os::unix::process::CommandExt;

use crate::support::*;

on_key_jdks!(native_code_gets_no_eintr);
on_one_jdk!(
    a_sleeper_that_wakes_does_not_spoil_a_trace,
    a_librarys_own_thread_may_wake_in_a_pause,
    a_histogram_announces_each_stop,
    ctrl_z_lets_go_of_a_thread_that_never_stopped
);

/// Once its six threads are asleep.
fn sleepers(jdk: &Jdk) -> Option<Jvm> {
    let jvm = jdk.fixture("Sleepers").arg(c_library(jdk, "sleepers")?).start();
    await_sleep(&jvm);
    Some(jvm)
}

/// A thread that was interrupted has counted that by the time that it sleeps again.
fn await_sleep(jvm: &Jvm) {
    wait_until("the sleepers to sleep", || {
        let tasks = fs::read_dir(format!("/proc/{}/task", jvm.pid)).unwrap().flatten();
        let calls = tasks.filter_map(|task| fs::read_to_string(task.path().join("syscall")).ok());
        let numbers: Vec<i64> = calls.filter_map(|call| call.split(' ').next()?.parse().ok()).collect();
        #[cfg(target_arch = "x86_64")]
        let epoll = nix::libc::SYS_epoll_wait;
        #[cfg(not(target_arch = "x86_64"))]
        let epoll = nix::libc::SYS_epoll_pwait;
        let kinds = [epoll, nix::libc::SYS_rt_sigtimedwait, nix::libc::SYS_recvfrom];
        kinds.iter().all(|kind| numbers.iter().filter(|number| *number == kind).count() >= 2)
    });
}

fn native_code_gets_no_eintr(jdk: &Jdk) {
    let Some(jvm) = sleepers(jdk) else { return };
    for command in [
        "histo --live",
        "retained",
        "hprof -o heap.hprof",
        "snapshot -o light.rsa",
        "snapshot --heap -o whole.rsa",
        "threads --freeze",
        "threads --native",
    ] {
        let report = jvm.rsa(command).line("--format json --max-pause 1m").current_dir(jvm.dir()).run().exits(0).json();
        assert!(report["pause_ms"].as_f64() > Some(0.0), "{command}");
        await_sleep(&jvm);
        assert_eq!(jvm.ask("interruptions"), "0", "{command}");
    }
    for target in [&jvm as &dyn Target, &jvm.dir().join("light.rsa")] {
        let report = target.json("threads sleeper --native");
        let methods = report["threads"][0]["frames"].column("method");
        assert!(methods.contains(&"Java_Sleepers_sleep") && methods.contains(&"Sleepers::sleep"), "{methods:?}");
    }
    jvm.stop();
    jvm.resume();
    wait_until("a real stop to interrupt them all", || jvm.ask("interruptions") == "6");
}

fn a_sleeper_that_wakes_does_not_spoil_a_trace(jdk: &Jdk) {
    let balls =
        |target: &dyn Target| target.json("histo --live")["classes"].row("name", "Sleepers$Ball")["instances"].number();
    for who in ["java", "attaching"] {
        let Some(jvm) = sleepers(jdk) else { return };
        jvm.ask(&format!("juggle {who}"));
        assert_eq!([(); 6].map(|()| balls(&jvm)), [3; 6], "{who}");
        for command in ["hprof -o heap.hprof", "snapshot --heap -o whole.rsa"] {
            jvm.rsa(command).current_dir(jvm.dir()).run().exits(0);
        }
        assert_eq!(balls(&jvm.dir().join("whole.rsa")), 3);
        assert!(who != "java" || jvm.ask("interruptions") == "0");
    }
}

/// One that is caught awake is stopped like any other, and may be on its way back into the call.
fn a_librarys_own_thread_may_wake_in_a_pause(jdk: &Jdk) {
    let Some(jvm) = sleepers(jdk) else { return };
    jvm.ask("juggle native");
    wait_until("four traces in a row to leave it alone", || {
        let before = jvm.ask("ticker");
        (0..4).for_each(|_| drop(jvm.json("histo --live")));
        jvm.ask("ticker") == before
    });
}

/// On one CPU, copying and counting the survivors takes longer than clearing an eden of about their size.
fn a_histogram_announces_each_stop(jdk: &Jdk) {
    let Some(taskset) = program("taskset") else { return };
    let flags = "-XX:+UseSerialGC -Xmn96m -XX:SurvivorRatio=1 -XX:TargetSurvivorRatio=100 -XX:+NeverTenure";
    let jvm = jdk.fixture("Survivors").flags(flags).start();
    let cpus = jvm.thread_status("Cpus_allowed_list").remove(0);
    let cpu = cpus.split([',', '-']).next().unwrap();
    wait_until("young collections to force a stop", || {
        let rsa = Run::new(&taskset).args(["-c", cpu, RSA, "histo", "--format=json"]).arg(jvm.argument());
        let outcome = rsa.run().exits_with_one_of(&[0, 3]);
        let (report, notice) = (outcome.json(), "of young objects between two collections");
        let has_stopped = report["pause_ms"] != 0.0;
        assert_eq!(outcome.stderr.contains("stopping the JVM for about"), has_stopped, "{outcome}");
        let is_whole = outcome.code == Some(0);
        assert!(!is_whole || report["classes"].row("name", "Survivors$Cell")["instances"].number() >= 1_000_000);
        is_whole && outcome.stderr.contains(notice)
    });
}

/// A thread in uninterruptible sleep stays traced for as long as its tracer lives.
fn ctrl_z_lets_go_of_a_thread_that_never_stopped(jdk: &Jdk) {
    let Some(library) = c_library(jdk, "natives") else { return };
    let jvm = jdk.fixture("Natives").arg(library).start();
    jvm.ask("disk");
    wait_until("a thread to be in state D", || jvm.thread_status("State").iter().any(|it| it.starts_with('D')));
    wait_until("Ctrl-Z to come in a pause", || {
        let rsa = jvm.rsa("retained").configure(|rsa| rsa.process_group(0)).start();
        wait_until("the pause", || jvm.is_traced() || rsa.has_ended());
        rsa.signal(Signal::SIGTSTP);
        let is_suspended = || fs::read_to_string(format!("/proc/{}/status", rsa.pid)).unwrap().contains("State:\tT");
        wait_until("rsa to be suspended", || is_suspended() || rsa.has_ended());
        jvm.assert_runs_on();
        rsa.signal(Signal::SIGCONT);
        rsa.finish().stderr.contains("not a picture of one instant")
    });
}
