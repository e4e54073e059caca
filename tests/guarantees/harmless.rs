//! Whatever becomes of rsa, and whatever the JVM is doing, the JVM is left as it was found.

use std::io::Read;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::ptrace;
use nix::unistd::Pid;

use super::catalogue::{commands, commands_for_any_program, measures_over_time, showcase};
use super::disturbance::{Disturbance, Found, Moment};
use super::signal_storm::SignalStorm;
use crate::support::*;

fn no_signal_is_lost_when_rsa_is_killed_in_a_pause(jdk: &Jdk) {
    const KILLS_IN_A_PAUSE: usize = 25;
    let Some(mut storm) = SignalStorm::start(jdk, jdk.fixture("Idle")) else { return };
    let mut random = Seeded::from_env();
    let kills = (0..100 * KILLS_IN_A_PAUSE).map(|_| {
        let command = random.pick(&["flags --freeze", "props --freeze", "info --freeze"]);
        Disturbance::Kill.inflict(&storm.jvm, command, Moment::seeded(&mut random))
    });
    assert_eq!(kills.filter(|found| *found == Found::Holding).take(KILLS_IN_A_PAUSE).count(), KILLS_IN_A_PAUSE);
    storm.assert_none_lost();
}
on_one_jdk!(no_signal_is_lost_when_rsa_is_killed_in_a_pause);

fn a_stopped_jvm_is_read_by_every_view_and_left_stopped(jdk: &Jdk) {
    let jvm = showcase(jdk).start_and_settle();
    jvm.stop();
    let dir = scratch_dir();
    for command in commands(&jvm).iter().filter(|command| !measures_over_time(command)) {
        jvm.rsa(command).line("--freeze --max-pause 1m").current_dir(&dir).run().exits(0);
        assert_stays_stopped(&jvm, command);
    }
    let mut random = Seeded::from_env();
    for _ in 0..20 {
        let rsa = jvm.rsa("props --freeze").start();
        Moment::seeded(&mut random).arrive(&jvm, &rsa);
        drop(rsa);
        assert_stays_stopped(&jvm, "a killed rsa");
    }
    jvm.resume();
    jvm.assert_runs_on();
}
on_one_jdk!(a_stopped_jvm_is_read_by_every_view_and_left_stopped);

fn assert_stays_stopped(jvm: &Jvm, after: &str) {
    // A thread that is let go passes through the kernel once more on its way back to the stop.
    wait_until(&format!("the JVM to be stopped after {after}"), || jvm.is_stopped() && !jvm.is_traced());
}

fn a_stop_or_a_resumption_in_a_pause_takes_effect(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut random = Seeded::from_env();
    let (mut rounds, mut in_a_pause) = (0, [0, 0]);
    wait_until("each signal to come in a pause", || {
        for (signal, count) in [Signal::SIGSTOP, Signal::SIGCONT].into_iter().zip(&mut in_a_pause) {
            let rsa = jvm.rsa("props --freeze --max-pause 1m").start();
            *count += usize::from(Moment::seeded(&mut random).arrive(&jvm, &rsa) == Found::Holding);
            jvm.signal(signal);
            rsa.finish().exits(0);
            if signal == Signal::SIGSTOP { assert_stays_stopped(&jvm, "SIGSTOP") } else { jvm.assert_runs_on() }
        }
        rounds += 1;
        rounds >= 15 && !in_a_pause.contains(&0)
    });
}
on_one_jdk!(a_stop_or_a_resumption_in_a_pause_takes_effect);

fn a_reading_says_if_a_stopped_jvm_is_resumed_under_it(jdk: &Jdk) {
    let jvm = jdk.fixture("Hoard").flags("-XX:+UseSerialGC").arg("map").arg("500000").start();
    jvm.stop();
    // The dump is far larger than a pipe, so it cannot end before it is read.
    let (mut reader, writer) = std::io::pipe().unwrap();
    let rsa = jvm.rsa("hprof -o -").stdout(writer).start();
    reader.read_exact(&mut [0]).unwrap();
    jvm.resume();
    std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
    rsa.finish().exits(3).complains("resumed while it was read");
}
on_one_jdk!(a_reading_says_if_a_stopped_jvm_is_resumed_under_it);

fn a_pause_past_its_limit_ends_with_the_remedy_named(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    jvm.rsa("props --freeze --max-pause 1us").run().exits_with_one_of(&[1, 3]).complains("--max-pause");
    jvm.assert_runs_on();
}
on_one_jdk!(a_pause_past_its_limit_ends_with_the_remedy_named);

fn the_pause_ends_at_its_limit_although_the_walker_is_stuck(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    wait_until("a walker to get stuck in a pause", || {
        let rsa = jvm.rsa("classes --freeze --max-pause 500ms").start();
        Moment::IntoPause(Duration::from_millis(1)).arrive(&jvm, &rsa);
        let tracer = jvm.thread_status("TracerPid").remove(0);
        let stuck_in_a_pause = || {
            hold_threads(&rsa, &tracer);
            let is_paused = tracer != "0" && jvm.thread_status("TracerPid").contains(&tracer);
            if is_paused {
                jvm.assert_runs_on();
            }
            is_paused
        };
        // Our hold on rsa ends with this thread.
        let was_stuck = thread::scope(|scope| scope.spawn(stuck_in_a_pause).join().unwrap());
        let outcome = rsa.finish().exits_with_one_of(&[0, 1, 3]);
        was_stuck && outcome.code != Some(0) && outcome.stderr.contains("--max-pause")
    });
}
on_one_jdk!(the_pause_ends_at_its_limit_although_the_walker_is_stuck);

/// Stops all the threads of rsa but one.
fn hold_threads(rsa: &Running, spared: &str) {
    let tasks = fs::read_dir(format!("/proc/{}/task", rsa.pid)).unwrap().flatten().map(|task| task.file_name());
    for task in tasks.filter(|task| task != spared) {
        let tid = Pid::from_raw(task.to_str().unwrap().parse().unwrap());
        if ptrace::seize(tid, ptrace::Options::empty()).and_then(|()| ptrace::interrupt(tid)).is_ok() {
            wait_until("a thread of rsa to stop", || {
                let status = fs::read_to_string(format!("/proc/{}/task/{tid}/status", rsa.pid)).unwrap_or_default();
                !["R", "S", "D"].iter().any(|state| status.contains(&format!("State:\t{state}")))
            });
        }
    }
}

fn a_jvm_without_attach_signals_or_counters_is_read(jdk: &Jdk) {
    // jcmd's signal kills such a JVM.
    let jvm = jdk.fixture("Idle").flags("-Xrs -XX:+DisableAttachMechanism -XX:-UsePerfData").start();
    assert_eq!(
        jvm.json("props --freeze --max-pause 1m")["properties"]["user.dir"],
        jvm.dir().canonicalize().unwrap().to_str().unwrap()
    );
    jvm.assert_runs_on();
}
on_each_jdk!(a_jvm_without_attach_signals_or_counters_is_read);

fn forks_new_threads_unloading_and_redefinition_in_mid_read_are_survived(jdk: &Jdk) {
    let dir = scratch_dir();
    fs::write(dir.path().join("manifest"), "Premain-Class: Churn\nCan-Retransform-Classes: true\n").unwrap();
    jdk.quick_tool("jar").line("cfm agent.jar manifest").current_dir(&dir).run().exits(0);
    let agent = format!("-javaagent:{}", dir.path().join("agent.jar").display());
    let jvm = jdk.fixture("Churn").flags("-Xss256k").flag(&agent).start();
    let mut random = Seeded::from_env();
    let mut run = |command: &str| {
        let rsa = jvm.rsa(command).line(random.pick::<&str>(&["", "--freeze"])).line("--max-pause 1m");
        rsa.current_dir(&dir).run()
    };
    let aimed = ["class Churn", "method Churn::repeat", "class Churn -o redefined", "threads --native --locals"];
    let bare = commands_for_any_program().iter().map(String::as_str).filter(|command| !command.contains(' '));
    for command in bare.chain(aimed).chain(["hprof -o heap.hprof", "snapshot -o snapshot.rsa"]) {
        run(command).exits_with_one_of(&[0, 3]);
    }
    // These may all have been unloaded.
    run("class Passing*").exits_with_one_of(&[0, 1, 3]);
    let mut json = |command: &str| run(&format!("{command} --format json")).exits_with_one_of(&[0, 3]).json();
    assert_eq!(json("classes Churn")["classes"].column("name"), ["Churn"]);
    assert!(json("threads")["threads"].row("name", "main")["frames"].column("method").contains(&"Churn::main"));
    jvm.assert_runs_on();
    let rounds = jvm.ask("rounds");
    wait_until("every activity to go on", || jvm.ask("rounds") != rounds);
}
on_key_jdks!(only [8, 17, 25, 27, 28]: forks_new_threads_unloading_and_redefinition_in_mid_read_are_survived);
