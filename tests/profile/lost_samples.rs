//! Samples that a profiler can lose or misname, and the limits under which it has to work.

use std::fs;

use nix::sys::resource::Resource;

use crate::support::*;

on_one_jdk!(
    kernel_time_is_sampled_with_the_small_ring,
    kernel_time_that_is_left_out_is_named,
    too_few_descriptors_are_not_taken_for_a_lack_of_rights,
    the_samples_up_to_an_exit_are_kept,
    annotate_adds_up_inlined_copies,
    the_entry_of_a_method_has_its_name
);

fn spender(jdk: &Jdk, kind: &str, flags: &str) -> Jvm {
    let jvm = jdk.fixture("Spender").flags("-Xbatch").flags(flags).arg(kind).start();
    wait_until("the code to be hot", || jvm.ask("rounds").parse::<u64>().unwrap() > 1000);
    jvm
}

/// A profile by root, less some of its capabilities.
fn profile_without(capabilities: &str, jvm: &Jvm) -> Option<Run> {
    let (true, Some(setpriv)) = (is_root(), program("setpriv")) else { return None };
    if !has_perf_events(jvm) {
        return None;
    }
    let rsa = Run::new(setpriv).args(["--bounding-set", capabilities, "--inh-caps", capabilities, RSA]);
    Some(rsa.line("profile --sampler perf --duration 1s").arg(jvm.argument()))
}

fn kernel_time_is_sampled_with_the_small_ring(jdk: &Jdk) {
    let jvm = spender(jdk, "kernel", "");
    let cpus = fs::read_to_string("/proc/stat").unwrap().matches("\ncpu").count() as u64;
    let (mut in_calls, mut all) = (0, 0);
    while all < 50 {
        let Some(rsa) = profile_without("-ipc_lock", &jvm) else { return };
        let rsa = rsa.line("--format json").limit(Resource::RLIMIT_MEMLOCK, cpus << 20);
        let report = rsa.run().exits_with_one_of(&[0, 3]).json();
        assert_eq!(report["omits_kernel_time"], false);
        let in_libc = report["modules"].items().iter().filter(|it| it["name"].string().starts_with("libc"));
        in_calls += in_libc.map(|it| it["samples"].number()).sum::<u64>();
        all += report["samples"].number();
    }
    assert!(in_calls * 2 > all, "{in_calls} of {all} samples are in system calls");
}

fn kernel_time_that_is_left_out_is_named(jdk: &Jdk) {
    if fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default().trim() != "2" {
        return note("the test of perf events without the kernel's time, which needs perf_event_paranoid at 2");
    }
    let jvm = spender(jdk, "kernel", "");
    wait_until("the JVM to have had enough CPU time for a warning", || {
        let Some(rsa) = profile_without("-perfmon,-sys_admin", &jvm) else { return true };
        let outcome = rsa.run().exits_with_one_of(&[0, 3]);
        assert!(outcome.stdout.contains("Time in the kernel is left out"), "{outcome}");
        outcome.code == Some(3) && outcome.stderr.contains("of its CPU time in the kernel")
    });
}

fn too_few_descriptors_are_not_taken_for_a_lack_of_rights(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start_and_settle();
    let profile = || jvm.rsa("profile --duration 50ms --format json").limit(Resource::RLIMIT_NOFILE, 24);
    let refused = profile().line("--sampler perf").run().exits(1).complains("ulimit -n");
    assert!(!refused.stderr.contains("CAP_PERFMON"), "{refused}");
    let report = profile().run().exits(0).json();
    assert!(report["sampler"] == "ptrace" && report["perf_refusal"].string().contains("file descriptors"));
}

fn the_samples_up_to_an_exit_are_kept(jdk: &Jdk) {
    for sampler in ["", "--sampler ptrace"] {
        wait_until("a run that had a sample before the exit", || {
            let (jvm, folder) = (spender(jdk, "inlined", ""), scratch_dir());
            let rsa = jvm.rsa("profile --duration 1h --format json -o stacks.txt").line(sampler).current_dir(&folder);
            let (rsa, rounds) = (rsa.start(), || jvm.ask("rounds").parse::<u64>().unwrap());
            let has_read = || fs::read_to_string(format!("/proc/{}/maps", rsa.pid)).unwrap().contains("libjvm.so");
            wait_until("rsa to have opened the JVM", has_read);
            let before = rounds();
            wait_until("the JVM to work for a while", || rounds() > before + 50_000);
            jvm.send("exit");
            let outcome = rsa.finish().exits_with_one_of(&[1, 3]).complains("the JVM has exited");
            let stacks = fs::read_to_string(folder.path().join("stacks.txt")).unwrap_or_default();
            let counts = stacks.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
            outcome.code == Some(3) && outcome.json()["samples"] == counts.sum::<u64>() && stacks.contains("::mix")
        });
    }
}

fn annotate_adds_up_inlined_copies(jdk: &Jdk) {
    let flags = "-XX:-TieredCompilation -XX:CompileThreshold=200 -XX:CompileCommand=inline,Spender::mix \
                 -XX:CompileCommand=dontinline,Spender::caller -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints \
                 -XX:+UseCountedLoopSafepoints";
    let jvm = spender(jdk, "inlined", flags);
    wait_until("most samples to be in the copy", || {
        let report = jvm.json_maybe_partial("annotate Spender::mix --profile 500ms");
        let copies = report["samples_elsewhere"].as_array().into_iter().flatten();
        let in_caller = copies.filter(|it| it["code"] == "Spender::caller").map(|it| it["samples"].number());
        in_caller.sum::<u64>() * 2 > report["samples"].number()
    });
    wait_until("a bytecode to have a share", || {
        let text = jvm.rsa("annotate Spender::mix --profile 500ms").run().exits_with_one_of(&[0, 3]).stdout;
        let has_share = |line: &str| line.split_whitespace().next().is_some_and(|word| word.ends_with('%'));
        text.contains("in its copy inlined into Spender::caller") && text.lines().any(has_share)
    });
}

fn the_entry_of_a_method_has_its_name(jdk: &Jdk) {
    let jvm = spender(jdk, "entries", "-XX:TieredStopAtLevel=1 -XX:CompileCommand=dontinline,Spender*::next");
    let code = jvm.json("disasm 'Spender$Up::next'");
    let is_check = |it: &&Value| !it["labels"].to_string().contains("Verified Entry");
    let checks: Vec<_> = code["instructions"].items().iter().take_while(is_check).map(|it| &it["address"]).collect();
    wait_until("a sample in the check of the receiver's class", || {
        let report = jvm.json_maybe_partial("profile --duration 300ms --frequency 1000");
        let methods = report["methods"].column("method");
        assert!(!methods.contains(&"nmethod") && methods.iter().filter(|it| it.ends_with("Up::next")).count() < 2);
        report["instructions"].items().iter().any(|it| checks.contains(&&it["address"]))
    });
}
