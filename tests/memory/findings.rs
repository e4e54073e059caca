//! The doctor's findings about memory and limits.

use super::resident;
use crate::doctor::{ailing, assert_finds};
use crate::support::*;

on_key_jdks!(only [8, 27]: an_error_that_was_thrown, full_direct_memory_and_deflaters, full_metaspace, requested_collections);
on_one_jdk!(limits_that_are_near, what_was_not_checked_is_said);

fn an_error_that_was_thrown(jdk: &Jdk) {
    ailing(jdk, "-Xmx32m", "fill").live_then_core(|target| {
        let finding = assert_finds(target, "out-of-memory", "Java heap space");
        assert!(finding["evidence"].to_string().contains("s after the JVM started"), "{finding}");
    });
}

fn full_direct_memory_and_deflaters(jdk: &Jdk) {
    let Some(jvm) = resident(jdk).map(Launch::start) else { return };
    jvm.ask("direct 95");
    assert_finds(&jvm, "direct-memory-full", "95.0 MiB of 100.0 MiB");
    jvm.ask("deflaters 1500");
    assert_eq!(assert_finds(&jvm, "native-memory-high", "for 1500 Deflaters")["next"], "memory --owners");
}

fn full_metaspace(jdk: &Jdk) {
    let jvm = ailing(jdk, "-XX:MaxMetaspaceSize=32m", "metaspace");
    assert_finds(&jvm, "metaspace-full", "of 32.0 MiB");
    assert_finds(&jvm, "out-of-memory", "Metaspace");
    assert!(!jvm.json_maybe_partial("doctor")["findings"].to_string().contains("heap space"));
}

fn requested_collections(jdk: &Jdk) {
    let jvm = jdk.fixture("Producer").flags("-XX:+UseG1GC").start();
    jvm.ask("start collections");
    let finding = assert_finds(&jvm, "explicit-gc", "System.gc()");
    assert!(jvm.json(finding["next"].string())["uses"].column("method").contains(&"Producer::produce"));
}

/// The JVM gets a cgroup's files of the test's own, in a mount namespace.
fn limits_that_are_near(jdk: &Jdk) {
    let Some((launch, unshare)) = resident(jdk).zip(program("unshare")) else { return };
    let files = [
        ("memory.max", "1000000"),
        ("memory.current", "999999"),
        ("memory.stat", "inactive_file 50000"),
        ("cpu.max", "1000 100000"),
        ("cpu.stat", r"nr_periods 1000\nnr_throttled 400"),
    ];
    let writes: String =
        files.map(|(name, text)| format!("printf '{text}' | tee {name} memory/{name} >cpu/{name}; ")).concat();
    let script = format!(
        "set -e; mount -t tmpfs none /sys/fs/cgroup; (cd /sys/fs/cgroup; mkdir memory cpu; {writes}); ulimit -n 200; exec \"$0\" \"$@\""
    );
    let launcher = [unshare, "-rm".into(), "sh".into(), "-c".into(), script.into(), jdk.home.join("bin/java")];
    let jvm = launch.launcher(launcher).flags("-XX:-UseContainerSupport").start();
    jvm.ask("files 180");
    let snapshot = jvm.dir().join("limits.rsa");
    jvm.rsa("snapshot --heap -o").arg(&snapshot).run().exits(0);
    for target in [&jvm as &dyn Target, &snapshot] {
        assert_finds(target, "memory-limit-near", "0.9 MiB of the 1.0 MiB");
        assert_finds(target, "cpu-throttled", "0.01 CPUs in 40%");
        assert_finds(target, "descriptors-nearly-out", ": /dev");
        assert_eq!(target.json("memory")["limit"], 1_000_000);
    }
}

fn what_was_not_checked_is_said(jdk: &Jdk) {
    jdk.fixture("Idle").small().start_and_settle().live_then_core(|target| {
        let report = target.json("doctor");
        let sampled = ["hot-interpreted", "trap-storm", "exception-storm", "type-check-scan", "opaque-method-handle"];
        let limits = ["memory-limit-near", "descriptors-nearly-out", "cpu-throttled"]
            .into_iter()
            .chain(sampled)
            .filter(|_| !target.is_live());
        assert_eq!(report["skipped"].column("kind"), Vec::from_iter(limits.chain(["shared-cache-full"])));
        assert!(
            report["checked"].items().contains(&"deadlock".into()) && target.text("doctor").contains("Not checked, as")
        );
    });
}
