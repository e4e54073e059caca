//! `hprof`, read back by VisualVM's library.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::resource::Resource;

use super::{visualvm, zoo};
use crate::support::*;

fn assert_is_the_zoo(dump: &Path, expected: &zoo::Counts) {
    let Some(text) = visualvm::read(dump).map(Run::text) else { return };
    let counts = expected.iter().map(|(class, (instances, _))| {
        let element = class.trim_start_matches('[');
        let brackets = "[]".repeat(class.len() - element.len());
        format!("class {}{brackets} {instances}", element.trim_start_matches('L').trim_end_matches(';'))
    });
    let values = ["answer 42", "small -3", "big 1099511627776", "ratio 0.25", "weight 1.5", "legs 4", "tame true"];
    let values = values.into_iter().chain(["numbers [1, 2, 3]", "wide true"]).map(|value| format!("value {value}"));
    let threads = ["frame Zoo.holdOnStack", "root Java frame Zoo$KeptOnStack"].map(str::to_owned);
    for line in counts.chain(values).chain(threads) {
        let similar: Vec<_> =
            text.lines().filter(|found| found.contains("Zoo") || found.starts_with("value")).collect();
        assert!(text.lines().any(|found| found == line), "no `{line}` in {similar:?}");
    }
}

fn visualvm_reads_the_same_counts(jdk: &Jdk) {
    let traced = zoo::concurrent_collectors(jdk);
    let layout = if jdk.release >= 25 { "-XX:+UseCompactObjectHeaders" } else { "" };
    for flags in ["-XX:+UseG1GC", traced[jdk.release as usize % traced.len()]] {
        let jvm = zoo::start(jdk, &format!("{flags} {layout}"));
        jvm.ask("gc");
        let (expected, folder) = (zoo::kept_by_jcmd(&jvm), scratch_dir());
        jvm.settle();
        let dump = |target: &dyn Target| {
            let file = folder.path().join(if target.is_live() { "live.hprof" } else { "core.hprof" });
            target.rsa("hprof -o").arg(&file).run().exits(0);
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            assert_is_the_zoo(&file, &expected);
        };
        if jdk.release == 17 { jvm.live_then_core(dump) } else { dump(&jvm) }
    }
}

fn gzip_stdout_and_spilling_give_the_same_dump(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseG1GC");
    let (expected, dump) = (zoo::kept_by_jcmd(&jvm), jvm.dir().join("zoo.hprof"));
    let packed = File::create(jvm.dir().join("zoo.hprof.gz")).unwrap();
    // Too little for a copy in memory.
    jvm.rsa("hprof -o - --gzip").limit(Resource::RLIMIT_DATA, 80 << 20).stdout(packed).run().exits(0);
    Run::new("gunzip").arg(jvm.dir().join("zoo.hprof.gz")).run().exits(0);
    assert_is_the_zoo(&dump, &expected);
    jvm.assert_runs_on();
}

fn a_failed_dump_leaves_no_file(jdk: &Jdk) {
    let (jvm, folder) = (zoo::start(jdk, "-XX:+UseG1GC"), scratch_dir());
    let spill = jvm.rsa("hprof -o zoo.hprof").current_dir(folder.path()).limit(Resource::RLIMIT_DATA, 80 << 20);
    spill.env("TMPDIR", "/no/such/folder").run().exits(1).complains("TMPDIR");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    jvm.rsa("hprof -o /dev/full").run().exits(1).complains("No space left");
    jvm.assert_runs_on();
}

#[test]
#[ignore = "takes 14 GB of memory and 7 GB of disk"]
fn a_dump_is_right_past_four_gibibytes() {
    const MOST_LONGS_IN_A_RECORD: u32 = (u32::MAX - 25) / 8;
    let jvm = Jdk::any().fixture("Giants").flags("-XX:+UseG1GC -Xmx7g").start();
    let dump = jvm.dir().join("giants.hprof");
    jvm.rsa("hprof -o").arg(&dump).run().exits(3).complains("1 of the arrays had to be cut short");
    assert!(dump.metadata().unwrap().len() > 6 << 30);
    let Some(text) = visualvm::read_with("GiantsReader.java", &dump).map(Run::text) else { return };
    let (longs, bytes) =
        (format!("longs {MOST_LONGS_IN_A_RECORD} {}", 1u64 << 40), format!("bytes {} 7", i32::MAX - 8));
    assert_eq!(Vec::from_iter(text.lines()), [&longs, &bytes, "references 3000000 [4, 2]"]);
}

on_key_jdks!(visualvm_reads_the_same_counts);
on_one_jdk!(gzip_stdout_and_spilling_give_the_same_dump, a_failed_dump_leaves_no_file);
