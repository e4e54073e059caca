//! However the JVM or the recorder ends, what was written opens, and says how.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use nix::sys::resource::Resource;

use super::{Recorder, Recording, incident};
use crate::support::*;

on_one_jdk!(
    the_jvm_is_killed_at_seeded_moments,
    the_recorder_is_killed_at_seeded_moments,
    a_kill_by_the_cgroup_is_named,
    a_command_is_followed_to_its_exit,
    the_ring_keeps_the_newest_on_a_full_disk_too,
    an_older_recording_is_kept_and_a_second_recorder_refused,
);

const ROUNDS: usize = 5;

fn until_a_seeded_moment(jvm: &Jvm, random: &mut Seeded) -> Recorder {
    let recorder = Recorder::start(jvm, "--interval 10ms");
    std::thread::sleep(Duration::from_micros(random.below(400_000)));
    recorder
}

fn the_jvm_is_killed_at_seeded_moments(jdk: &Jdk) {
    let mut random = Seeded::from_env();
    for _ in 0..ROUNDS {
        let jvm = incident(jdk).start();
        jvm.ask("spin");
        let recorder = until_a_seeded_moment(&jvm, &mut random);
        jvm.signal(Signal::SIGKILL);
        let (recording, outcome) = recorder.finish();
        assert!(outcome.stdout.contains("ended by SIGKILL"), "{outcome}");
        let timeline = recording.file.json("timeline");
        assert_eq!(timeline["ending"]["signal"], "SIGKILL");
        assert_eq!(timeline["samples"].items().len(), recording.count("gauges"));
    }
}

fn the_recorder_is_killed_at_seeded_moments(jdk: &Jdk) {
    let (jvm, mut random) = (incident(jdk).start(), Seeded::from_env());
    jvm.ask("spin");
    for _ in 0..ROUNDS {
        let Recorder { running, recording } = until_a_seeded_moment(&jvm, &mut random);
        let while_written = recording.file.json("timeline")["samples"].items().len();
        running.signal(Signal::SIGKILL);
        running.finish();
        jvm.assert_runs_on();
        let timeline = recording.file.rsa("timeline --format json").run().exits(3).json();
        assert!(timeline["warnings"].to_string().contains("breaks off") && timeline["ending"].is_null());
        assert!((while_written..=recording.count("gauges")).contains(&timeline["samples"].items().len()));
        assert_eq!(recording.file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

/// The JVM gets a cgroup's files of the test's own, in a mount namespace, and the test plays the kernel.
fn a_kill_by_the_cgroup_is_named(jdk: &Jdk) {
    let Some(unshare) = program("unshare") else { return };
    let script = "set -e; mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory; \
        echo 900000000 | tee memory.max memory.current memory/memory.max >memory/memory.current; \
        echo oom_kill 2 | tee memory.events >memory/memory.events; cd - >/dev/null; exec \"$0\" \"$@\"";
    for kills in [2, 3] {
        let launcher =
            [unshare.clone(), "-rm".into(), "sh".into(), "-c".into(), script.into(), jdk.home.join("bin/java")];
        let jvm = incident(jdk).launcher(launcher).flags("-XX:-UseContainerSupport").start();
        let recorder = Recorder::start(&jvm, "");
        for file in ["memory.events", "memory/memory.events"] {
            fs::write(format!("/proc/{}/root/sys/fs/cgroup/{file}", jvm.pid), format!("oom_kill {kills}\n")).unwrap();
        }
        jvm.signal(Signal::SIGKILL);
        let timeline = recorder.finish().0.file.json("timeline");
        assert_eq!(timeline["ending"]["killed_for_memory"], kills == 3);
        assert_eq!(timeline["samples"][0]["memory_limit"], 900_000_000);
    }
}

fn a_command_is_followed_to_its_exit(jdk: &Jdk) {
    let start_up = || {
        let (reader, writer) = std::io::pipe().unwrap();
        let record = rsa("record -o box.rec --interval 50ms --").arg(jdk.home.join("bin/java"));
        let record = record.arg("-cp").arg(jdk.compile("Incident")).arg("Incident");
        let recorder = Recorder::of(record.configure(|command| command.stdin(reader)));
        wait_until("a sample of the JVM after its start-up", || {
            let timeline = recorder.recording.file.json_maybe_partial("timeline");
            timeline["samples"].items().last().is_some_and(|it| it["classes"].as_u64() > Some(400))
        });
        recorder.await_diagnosis();
        // A command that fails ends a fixture with 1.
        std::io::Write::write_all(&mut &writer, b"leak nothing\n").unwrap();
        recorder.finish().0
    };
    let [a, b] = [start_up(), start_up()];
    assert_eq!(a.file.json("timeline")["ending"]["exit_code"], 1);
    let compared = rsa("diff timeline --format json").args([&a.file, &b.file]).run().exits(0).json();
    assert!(compared["gauges"].row("name", "classes")["last"].items().iter().all(|it| it.as_f64() > Some(400.0)));
    let dir = scratch_dir();
    rsa("record -o box.rec -- true").current_dir(&dir).run().exits(1).complains("started no JVM");
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

fn the_ring_keeps_the_newest_on_a_full_disk_too(jdk: &Jdk) {
    const SIZE: u64 = 128 << 10;
    let jvm = incident(jdk).start();
    let record = || jvm.rsa("record -o box.rec --interval 10ms");
    for record in [record().line("--max-size 128k"), record().limit(Resource::RLIMIT_FSIZE, SIZE)] {
        let recorder = Recorder::of(record);
        let oldest = |recording: &Recording| recording.entries().iter().map(|it| it.sequence).min();
        wait_until("the ring to come round", || oldest(&recorder.recording) > Some(50));
        let recording = recorder.stop();
        assert!(recording.file.metadata().unwrap().len() <= SIZE);
        assert_eq!(recording.file.json("timeline")["ending"]["jvm_ended"], false);
        assert_eq!(recording.file.json("info")["pid"], jvm.pid);
    }
}

fn an_older_recording_is_kept_and_a_second_recorder_refused(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder = Recorder::start(&jvm, "");
    let again = |recording: &Recording| jvm.rsa("record -o box.rec --duration 1ms").current_dir(&recording.dir).run();
    again(&recorder.recording).exits(1).complains("another recorder");
    let recording = recorder.stop();
    let first = fs::read(&recording.file).unwrap();
    again(&recording).exits(0);
    assert_eq!(fs::read(recording.dir.path().join("box.rec.old")).unwrap(), first);
}
