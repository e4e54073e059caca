//! A file that rsa does not read is named for what it is, with the next step.

use std::fs;
use std::path::Path;

use crate::support::*;

on_each_jdk!(only [8, 25]: the_log_of_a_crash_leads_to_its_core, a_gc_log);
on_each_jdk!(only [17]: a_recording_and_the_text_of_other_tools);
on_each_jdk!(only [8]: a_crash_without_its_c_library);

#[track_caller]
fn assert_named(file: &Path, phrases: &[&str]) {
    for view in ["info", "threads"] {
        phrases.iter().fold(file.rsa(view).run().exits(1), |outcome, phrase| outcome.complains(phrase));
    }
}

fn crashed(jdk: &Jdk) -> Option<Core> {
    let jvm = jdk.fixture("Natives").small().flags("-XX:ErrorFile=hs_err.log").arg(c_library(jdk, "natives")?).start();
    jvm.send("unsafe");
    jvm.crash_core()
}

fn the_log_of_a_crash_leads_to_its_core(jdk: &Jdk) {
    let Some(core) = crashed(jdk) else { return };
    let log = core.dir().join("hs_err.log");
    assert_named(&log, &["(hs_err)", &format!("`rsa open {}`", core.path.canonicalize().unwrap().display())]);
    log.rsa("jitlog").run().exits(1).complains("(hs_err)");
    fs::remove_file(&core.path).unwrap();
    assert_named(&log, &["(hs_err)", "which is not here"]);
}

/// JDK 8 leaves the pages of libraries out of its cores.
fn a_crash_without_its_c_library(jdk: &Jdk) {
    let Some(core) = crashed(jdk) else { return };
    let crash = core.rsa("threads --format json --jdk").arg(&jdk.home).run().exits(0).json()["crash"].clone();
    assert_eq!([&crash["signal"], &crash["fault_address"]], ["SIGSEGV", "0x1238"]);

    let root = scratch_dir();
    fs::create_dir(root.path().join("server")).unwrap();
    fs::copy(&jdk.libjvm, root.path().join("server/libjvm.so")).unwrap();
    let confined = core.rsa("threads --sysroot").arg(root.path()).run().exits(3);
    confined.complains("may be that of the JVM's error handler").complains("libc.so");
}

fn a_gc_log(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-Xloggc:gc.log").start();
    jvm.ask("gc");
    jvm.send("exit");
    jvm.wait_for_exit();
    let log = jvm.dir().join("gc.log");
    assert_named(&log, &["is a GC log", "rsa heap"]);
    log.rsa("jitlog").run().exits(1).complains("is a GC log");
}

fn a_recording_and_the_text_of_other_tools(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-XX:+PrintCompilation -XX:StartFlightRecording=filename=run.jfr").start();
    let (compilations, threads) = (jvm.output(), jvm.jcmd("Thread.print"));
    jvm.send("exit");
    jvm.wait_for_exit();
    assert_named(&jvm.dir().join("run.jfr"), &["is a JFR recording", "jfr print"]);

    let javacore = fixtures_dir().join("openj9/javacore.txt");
    let file = jvm.dir().join("file");
    Run::new("dd")
        .line("conv=ebcdic")
        .arg(format!("if={}", javacore.display()))
        .line("of=file")
        .current_dir(jvm.dir())
        .text();
    assert_named(&file, &["javacore in EBCDIC", "iconv -f IBM-1047"]);
    for (text, phrases) in [
        (compilations.as_str(), ["is a JIT log", "rsa jitlog"]),
        (threads.split_once('"').unwrap().0, ["is a thread dump", "if it has a Java thread"]),
        ("\u{feff}ProblemType: Crash\r\nCoreDump: base64\r\n H4sI\r\n", ["apport-unpack", "DIR/CoreDump"]),
        ("a shopping list\n", ["kind is unknown", "rsa opens Linux cores"]),
    ] {
        fs::write(&file, text).unwrap();
        assert_named(&file, &phrases);
    }
}
