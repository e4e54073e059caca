//! `profile -- COMMAND`, and two such profiles compared.

use std::path::Path;

use crate::support::*;

on_key_jdks!(only [8, 27]: two_launches_are_compared);
on_one_jdk!(a_marker_ends_the_sampling, a_command_that_is_no_jvm);

/// Through a shell, as a start script would, with a line for the program's input.
fn follow(jdk: &Jdk, options: &str, saved: &Path, milliseconds: u32) -> Outcome {
    let profile = rsa("profile --format json --save").arg(saved).line(options).line("-- sh -c");
    let script = profile.arg(format!("echo typed | \"$0\" -cp \"$1\" Starter {milliseconds}"));
    script.arg(jdk.home.join("bin/java")).arg(jdk.compile("Starter")).run()
}

fn two_launches_are_compared(jdk: &Jdk) {
    if !has_perf_events(&jdk.fixture("Idle").start()) {
        return;
    }
    let folder = scratch_dir();
    let [quick, slow, graph] = ["quick.json", "slow.json", "both.svg"].map(|name| folder.path().join(name));
    for (saved, milliseconds) in [(&quick, 700), (&slow, 1400)] {
        let outcome = follow(jdk, "", saved, milliseconds).exits(0);
        assert!(["started\ntyped\n", "exit status: 7"].iter().all(|it| outcome.stderr.contains(it)), "{outcome}");
        let report = outcome.json();
        assert_eq!(report["phases"][0]["name"], "initialisers");
        // Only samples from before the first Java code have this frame.
        assert!(report["stacks"].to_string().contains("JNI_CreateJavaVM"));
    }
    let comparison =
        rsa("diff profile").args([&quick, &slow]).line("--format json -o").arg(&graph).run().exits(0).json();
    assert_eq!(
        [&comparison["phases"][0]["name"], &comparison["methods"][0]["name"]],
        ["initialisers", "Starter::fill"]
    );
    assert!(std::fs::read_to_string(graph).unwrap().contains("Starter::fill"));
    rsa("profiles")
        .arg(&quick)
        .arg(fixtures_dir().join("java/Starter.java"))
        .run()
        .exits(1)
        .complains("profile --save");
}

fn a_marker_ends_the_sampling(jdk: &Jdk) {
    let folder = scratch_dir();
    let saved = folder.path().join("start.json");
    let outcome = follow(jdk, "--until started", &saved, 700).exits_with_one_of(&[0, 3]);
    assert!(outcome.stderr.contains("typed") && !outcome.stderr.contains("did not print"), "{outcome}");
    follow(jdk, "--until never", &saved, 700).exits(3).complains("did not print 'never'");
}

fn a_command_that_is_no_jvm(jdk: &Jdk) {
    rsa("profile -- true").run().exits(1).complains("no HotSpot JVM");
    rsa("profile -- no-such-program").run().exits(1).complains("cannot start no-such-program");
    let jvm = jdk.fixture("Idle").start();
    jvm.rsa("profile").line("-- true").run().exits(2).complains("in place of a target");
    rsa("profile --duration 1ms --").arg(jvm.argument()).run().exits_with_one_of(&[0, 3]);
}
