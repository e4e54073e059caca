//! C and C++ frames between the Java frames, against gdb.

use super::{methods, natives};
use crate::support::*;

#[track_caller]
fn assert_in_order(stack: &[&str], expected: &[&str]) {
    let mut rest = stack.iter();
    for name in expected {
        assert!(rest.any(|method| method.starts_with(name)), "{name} is not in its place in {stack:#?}");
    }
}

/// The pcs of each thread's frames, as far as gdb can follow them, by the kernel's id.
fn gdbs_pcs(jdk: &Jdk, target: &dyn Target) -> Option<Vec<(u64, Vec<u64>)>> {
    let gdb = Run::new(program("gdb")?).line("-nx -batch -iex 'set debug-file-directory /nonexistent'");
    let gdb = gdb.line("-ex 'set print frame-info location-and-address' -ex 'set backtrace past-main on'");
    let gdb = gdb.line("-ex 'thread apply all bt'").env("DEBUGINFOD_URLS", "");
    let gdb = if target.is_live() { gdb.arg("-p") } else { gdb.arg(jdk.home.join("bin/java")).arg("-c") };
    let text = gdb.arg(target.argument()).run().stdout;
    let (lwp, pc) = (regex::Regex::new(r"LWP (\d+)").unwrap(), regex::Regex::new(r"(?m)^#\d+ +0x(\w+) in").unwrap());
    let pcs = |thread: &str| pc.captures_iter(thread).map(|it| hex(&it[1])).collect();
    Some(text.split("\nThread ").skip(1).map(|it| (lwp.captures(it).unwrap()[1].parse().unwrap(), pcs(it))).collect())
}

/// The pcs of the frames above the first Java frame, less signal frames, which gdb prints without one.
fn top_pcs(thread: &Value) -> Vec<u64> {
    let native = thread["frames"].items().iter().take_while(|frame| frame["code"].is_object());
    let physical = native.filter(|it| it["code"]["library"].is_string() && it["code"]["inlined"] == false);
    physical.map(|frame| frame["code"]["address"].address()).collect()
}

fn native_frames_equal_gdbs(jdk: &Jdk) {
    let Some(jvm) = natives(jdk).map(Launch::start_and_settle) else { return };
    // Both must see the same instant. The JVM runs for a moment before it dumps core, so gdb reads that too.
    jvm.stop();
    let launcher = u64::from(jvm.pid);
    let Some(while_stopped) = gdbs_pcs(jdk, &jvm) else { return };
    wait_until("the JVM to be stopped again", || jvm.is_stopped());
    jvm.live_then_core(|target| {
        let expected = if target.is_live() { while_stopped.clone() } else { gdbs_pcs(jdk, target).unwrap() };
        let report = target.json("threads --native");
        let threads: Vec<_> = report["threads"].items().iter().chain(report["other_threads"].items()).collect();
        assert_eq!(threads.len(), expected.len());
        for (tid, mut expected) in expected {
            // An inlined function has the pc of its caller.
            expected.dedup();
            let thread = threads.iter().find(|thread| thread["tid"] == tid).unwrap();
            let (ours, is_java) = (top_pcs(thread), thread["frames"].items().iter().any(|it| it["code"].is_null()));
            // From the launcher's debug information, gdb makes up a frame for a tail call.
            if tid == launcher {
                expected.retain(|pc| ours.iter().any(|own| own.abs_diff(*pc) <= 4));
            }
            // gdb goes astray in Java frames. Letting go may set a sleeping thread back to its system call.
            let expected = if is_java { &expected[..ours.len()] } else { &expected[..] };
            assert!(
                ours.len() >= 2 && ours[0].abs_diff(expected[0]) <= 4 && ours[1..] == expected[1..],
                "{expected:x?}\n{thread:#}"
            );
        }

        let nested = report["threads"].row("name", "nested");
        let expected = [
            "wait_for_ever",
            "<signal handler called>",
            "Java_Natives_waitInHandler",
            "Natives::waitInHandler",
            "Natives::calledBack",
            "JavaCalls::call_helper(JavaValue*",
            "call_java",
            "Java_Natives_callBack",
            "Natives::callBack",
            "Fixture$1::run",
            "thread_entry(",
        ];
        assert_in_order(&methods(nested), &expected);
        let frame = nested["frames"].row("method", "call_java");
        assert_eq!((frame["file"].string(), frame["line"].number()), ("natives.c", 20));
        assert_eq!(frame["code"]["library"], "libnatives.so");
    });
}
on_key_jdks!(native_frames_equal_gdbs);

fn upcalls_are_crossed(jdk: &Jdk) {
    let jvm = jdk.fixture("Upcall").start_and_settle();
    let expected = super::dump_text::java_threads(&jvm.jstack()).remove("sorter");
    jvm.live_then_core(|target| {
        assert_eq!(super::dump_text::java_threads(&target.text("threads")).remove("sorter"), expected);
        let sorter = &target.json("threads sorter --native")["threads"][0];
        let is_in_libc = |frame: &&Value| frame["code"]["library"].as_str().is_some_and(|it| it.starts_with("libc"));
        let frames = sorter["frames"].items().iter().skip_while(|frame| frame["method"] != "Upcall::compare");
        assert!(frames.take_while(|frame| frame["method"] != "Upcall::sort").any(|it| is_in_libc(&it)), "{sorter:#}");
    });
}
on_each_jdk!(since 25: upcalls_are_crossed);
