//! Each kind of bad input gets one clear message and the right exit code, and the JVM runs on.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace;
use nix::sys::stat::Mode;
use nix::unistd::{Pid, Uid, mkfifo};

use super::catalogue::commands_for_any_program;
use crate::support::*;
use crate::vm::views::before_its_creation;

/// Asserts exit code 1, no output, and a single line that holds each phrase.
#[track_caller]
pub fn refused(run: Run, phrases: &[&str]) {
    let outcome = phrases.iter().fold(run.run().exits(1), |outcome, phrase| outcome.complains(phrase));
    assert!(outcome.stdout.is_empty() && outcome.stderr.lines().count() == 1, "more than one message from {outcome}");
}

#[test]
fn no_such_pid() {
    // Linux has no pid above 2^22.
    refused(rsa("info 4194305"), &["no process 4194305", "rsa ps"]);
    rsa("info 0").run().exits(2);
    rsa("info 99999999999999999999").run().exits(2);
}

#[test]
fn a_process_that_is_not_a_jvm() {
    let sleeper = Run::new("sleep").arg("1000").start();
    refused(rsa(&format!("info {}", sleeper.pid)), &["not a JVM", "sleep"]);
    assert!(!sleeper.has_ended());
}

fn a_jvm_that_is_not_yet_created(jdk: &Jdk) {
    let Some(jvm) = before_its_creation(jdk) else { return };
    refused(jvm.rsa("props"), &["starting"]);
    jvm.send("");
    jvm.wait_for("fixture ready");
    jvm.json("props");
}

fn a_jvm_that_is_still_starting(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup").start_without_waiting();
    let gate = jvm.dir().join(format!("vm.paused.{}", jvm.pid));
    wait_until("the JVM to pause in its start-up", || gate.exists());
    refused(jvm.rsa("props"), &["starting"]);
    fs::remove_file(gate).unwrap();
    wait_until("rsa to read it", || jvm.rsa("props --freeze").run().exits_with_one_of(&[0, 1, 3]).code == Some(0));
    jvm.wait_for("fixture ready");
    jvm.assert_runs_on();
}
on_each_jdk!(a_jvm_that_is_not_yet_created, a_jvm_that_is_still_starting);

fn a_jvm_that_ends_in_mid_read(jdk: &Jdk) {
    let dir = scratch_dir();
    let mut random = Seeded::from_env();
    let (mut rounds, mut cut_short) = (0, 0);
    wait_until("the JVM to end under a reading", || {
        let jvm = jdk.fixture("Idle").start_and_settle();
        let (command, freeze) = (random.pick(commands_for_any_program()), random.pick(&["", "--freeze"]));
        let rsa = || jvm.rsa(command).line(freeze).current_dir(&dir);
        let whole_run = rsa().run();
        let running = rsa().start();
        thread::sleep(Duration::from_micros(random.below(whole_run.wall.as_micros() as u64)));
        if random.below(2) == 0 {
            jvm.signal(Signal::SIGKILL)
        } else {
            jvm.send("exit")
        }
        let outcome = running.finish().exits_with_one_of(&[0, 1, 3]);
        let has_failed_for_it = outcome.code == Some(1) && whole_run.code != Some(1);
        assert!(!has_failed_for_it || outcome.stderr.contains("exited"), "the exit is not named by {outcome}");
        jvm.wait_for_exit();
        (rounds, cut_short) = (rounds + 1, cut_short + usize::from(has_failed_for_it));
        rounds >= 12 && cut_short > 0
    });
}

fn a_jvm_that_is_a_zombie(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    jvm.signal(Signal::SIGKILL);
    wait_until("the JVM to die", || jvm.thread_status("State") == ["Z (zombie)"]);
    refused(jvm.rsa("info"), &["has exited"]);
}

fn a_jvm_that_is_already_traced(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    thread::scope(|scope| {
        // The tracing ends with this thread.
        scope.spawn(|| {
            ptrace::seize(Pid::from_raw(jvm.pid as i32), ptrace::Options::empty()).unwrap();
            refused(jvm.rsa("flags --freeze"), &["already traced"]);
            jvm.json("flags");
        });
    });
    jvm.assert_runs_on();
}

fn no_permission(jdk: &Jdk) {
    const NOBODY: u32 = 65534;
    const CAP_SYS_PTRACE: libc::c_ulong = 19;
    if !Uid::effective().is_root() {
        return skip("the tests of refused permission, which need root");
    }
    let jvm = jdk.fixture("Idle").start();

    let public = tempfile::tempdir().unwrap();
    fs::set_permissions(&public, Permissions::from_mode(0o755)).unwrap();
    // A copy written by this process could still be open in a child that another test is forking.
    Run::new("cp").arg(RSA).arg(public.path()).run().exits(0);
    let as_nobody = Run::new(public.path().join("rsa")).configure(|rsa| rsa.uid(NOBODY).gid(NOBODY));
    refused(as_nobody.arg("info").arg(jvm.argument()), &["no permission", "another user", "sudo"]);

    // SAFETY: a plain system call, which is safe between fork and exec.
    let drop_capability =
        || Ok(Errno::result(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_PTRACE) }).map(drop)?);
    let without_capability = jvm.rsa("info").configure(|rsa| unsafe { rsa.pre_exec(drop_capability) });
    refused(without_capability, &["no permission", "without CAP_SYS_PTRACE", "--cap-add"]);
    jvm.assert_runs_on();
}

fn no_terminal_for_the_tui(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    for tui in [jvm.rsa("attach"), rsa(""), rsa("demo")] {
        refused(tui, &["terminal"]);
    }
    jvm.assert_runs_on();
}
on_one_jdk!(
    no_terminal_for_the_tui,
    a_jvm_that_ends_in_mid_read,
    a_jvm_that_is_a_zombie,
    a_jvm_that_is_already_traced,
    no_permission,
);

#[test]
fn a_file_that_is_not_a_core() {
    let dir = scratch_dir();
    let file = |name: &str, contents: &[u8]| {
        fs::write(dir.path().join(name), contents).unwrap();
        dir.path().join(name)
    };
    refused(dir.path().join("absent").rsa("info"), &["absent", "No such file"]);
    refused(file("empty", b"").rsa("info"), &["not a core", "empty"]);
    refused(file("notes", b"some text\n").rsa("info"), &["notes", "not a core"]);
    refused(file("heap", b"JAVA PROFILE 1.0.2\0").rsa("info"), &["heap dump", "cut off"]);
    refused(Path::new(RSA).rsa("info"), &["not a core", "program"]);
    refused(dir.path().rsa("info"), &["not a regular file"]);
    mkfifo(&dir.path().join("pipe"), Mode::S_IRWXU).unwrap();
    refused(dir.path().join("pipe").rsa("info"), &["not a regular file"]);
}

fn a_core_that_is_cut_off(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().start();
    // gdb writes its notes last and the kernel first, so they lose different things.
    for core in [jvm.gcore(), jvm.into_core()].into_iter().flatten() {
        let file = File::options().write(true).open(&core.path).unwrap();
        let length = file.metadata().unwrap().len();
        file.set_len(length - 100_000).unwrap();
        core.rsa("info").run().exits_with_one_of(&[1, 3]).complains("cut off");
        for kept in [length / 10, 20_000, 1000, 30] {
            file.set_len(kept).unwrap();
            refused(core.rsa("props"), &["cut off"]);
        }
    }
}
on_each_jdk!(only [8, 25, 27, 28]: a_core_that_is_cut_off);

fn a_core_whose_libjvm_is_missing_or_different(jdk: &Jdk) {
    // With these flags, and always on JDK 8, the kernel's core holds only the first page of each library.
    let flags = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:-DumpPrivateMappingsInCore";
    let jvm = jdk.fixture("Idle").flags(flags).start();
    jvm.signal(Signal::SIGABRT);
    let Some(core) = jvm.crash_core() else { return };
    let sysroot = scratch_dir();
    let flags_from_sysroot = || core.rsa("flags --sysroot").arg(sysroot.path());
    refused(flags_from_sysroot(), &["libjvm.so", "--sysroot"]);

    let libjvm = sysroot.path().join(jdk.libjvm.strip_prefix("/").unwrap());
    fs::create_dir_all(libjvm.parent().unwrap()).unwrap();
    let other_jdk = Jdk::all().iter().find(|other| *other != jdk);
    fs::copy(other_jdk.map_or(Path::new(RSA), |other| &other.libjvm), &libjvm).unwrap();
    refused(flags_from_sysroot(), &["libjvm.so", "different build"]);

    fs::copy(&jdk.libjvm, &libjvm).unwrap();
    assert!(flags_from_sysroot().text().contains("MaxHeapSize"));
}
on_each_jdk!(a_core_whose_libjvm_is_missing_or_different);
