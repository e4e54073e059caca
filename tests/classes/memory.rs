//! `cds` and `nmt`.

use std::collections::BTreeSet;

use regex::Regex;

use super::loaders::logged_classes;
use crate::guarantees::catalogue::{commands, measures_over_time};
use crate::support::*;

fn assert_shared_as_logged(report: &Value, logged: &BTreeSet<(String, bool)>) {
    let is_named = |name: &&str| !name.contains('/') && !name.contains("+0x");
    let theirs: BTreeSet<_> = logged.iter().filter(|it| it.1).map(|it| it.0.as_str()).filter(is_named).collect();
    assert_eq!(report["classes"].column("name").into_iter().filter(is_named).collect::<BTreeSet<_>>(), theirs);
}

fn an_archive_is_as_it_was_dumped(jdk: &Jdk) {
    let directory = scratch_dir();
    let (archive, list) = (directory.path().join("small.jsa"), directory.path().join("classes.txt"));
    std::fs::write(&list, "java/lang/Object\njava/util/ArrayList\njava/util/Stack\njava/util/BitSet\n").unwrap();
    let flags = format!("-XX:+UnlockDiagnosticVMOptions '-XX:SharedArchiveFile={}'", archive.display());
    let log = if jdk.release == 8 { "" } else { "-Xlog:cds=debug" };
    let dump = jdk
        .tool("java")
        .line(&format!("-Xmx64m -Xshare:dump {flags} {log} '-XX:SharedClassListFile={}'", list.display()))
        .text();
    let jvm = jdk.fixture("Idle").small().flags(&format!("{flags} -Xshare:on -verbose:class")).start();
    jvm.ask("echo once, so that answering loads nothing more");
    jvm.ask("echo twice");
    let logged = logged_classes(&jvm);
    let number = |pattern: &str| {
        Regex::new(pattern).unwrap().captures(&dump).unwrap_or_else(|| panic!("{dump}"))[1].parse::<u64>().unwrap()
    };
    jvm.live_then_core(|target| {
        let report = target.json("cds");
        assert_shared_as_logged(&report, &logged);
        let found = &report["archives"][0];
        assert_eq!(found["path"], archive.canonicalize().unwrap().to_str().unwrap());
        assert_eq!(found["archived_classes"], number(r"instance classes +=\s+(\d+)"));
        assert_eq!(found["loaded_classes"], report["classes"].items().len());
        for name in ["rw", "ro"] {
            let (size, dumped) = (
                found["regions"].row("name", name)["size"].number(),
                number(&format!(r"(?:{name} +space|region \({name}\) \d): +(\d+)")),
            );
            assert!(size.abs_diff(dumped) < 4096, "{name}: {size} against {dumped}");
        }
    });
}
on_key_jdks!(an_archive_is_as_it_was_dumped);

fn a_dynamic_archive_is_told_from_its_base(jdk: &Jdk) {
    let directory = scratch_dir();
    let (jar, archive) = (directory.path().join("idle.jar"), directory.path().join("top.jsa"));
    jdk.quick_tool("jar").arg("cf").arg(&jar).arg("-C").arg(jdk.compile("Idle")).arg(".").text();
    let launch =
        |flag: &str| jdk.main_class("Idle").class_path(&jar).flags(&format!("'-XX:{flag}={}'", archive.display()));
    let trial = launch("ArchiveClassesAtExit").start();
    trial.send("exit");
    trial.wait_for_exit();
    let report = launch("SharedArchiveFile").start().json("cds");
    assert_eq!(report["archives"].column("kind"), ["static", "dynamic"]);
    assert!(report["archives"][1]["path"].string().ends_with("top.jsa"));
    assert_eq!(
        ["Idle", "java.lang.String"].map(|name| &report["classes"].row("name", name)["archive"]),
        ["dynamic", "static"]
    );
}
on_key_jdks!(since 17: a_dynamic_archive_is_told_from_its_base);

fn an_aot_cache_is_read_as_an_archive(jdk: &Jdk) {
    let directory = scratch_dir();
    let (jar, cache) = (directory.path().join("showcase.jar"), directory.path().join("showcase.aot"));
    jdk.quick_tool("jar").arg("cf").arg(&jar).arg("-C").arg(jdk.compile("Showcase")).arg(".").text();
    let launch = |flag: &str| {
        jdk.main_class("Showcase")
            .class_path(&jar)
            .flags("-Xbatch -XX:+UseG1GC")
            .flag(&format!("-XX:{flag}={}", cache.display()))
    };
    let training = launch("AOTCacheOutput").start();
    training.send("exit");
    training.wait_for_exit();
    let jvm = launch("AOTCache").flags("-XX:AOTMode=on").start_and_settle();
    let report = jvm.json("cds");
    assert!(report["archives"][0]["path"].string().ends_with("showcase.aot"), "{}", report["archives"]);
    assert_eq!(report["classes"].row("name", "Showcase$Book")["archive"], "static");
    let histogram = jvm.jcmd("GC.class_histogram");
    let books = histogram.lines().find(|line| line.ends_with(" Showcase$Book")).unwrap().split_whitespace().nth(1);
    jvm.settle();
    jvm.json(&format!("snapshot --heap -o {}", directory.path().join("all.rsa").display()));
    for target in [&jvm as &dyn Target, &directory.path().join("all.rsa")] {
        let ours = target.json("histo --live")["classes"].row("name", "Showcase$Book")["instances"].to_string();
        assert_eq!(Some(ours.as_str()), books);
        for command in commands(target).iter().filter(|command| !measures_over_time(command)) {
            target.rsa(command).line("--max-pause 1h").current_dir(directory.path()).run().exits(0);
        }
    }
}
on_key_jdks!(since 25: an_aot_cache_is_read_as_an_archive);

fn what_is_switched_off_is_empty(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-Xshare:off -XX:-UsePerfData").start_and_settle();
    let lists = [
        ("cds", "archives"),
        ("cds", "classes"),
        ("nmt", "categories"),
        ("counters", "counters"),
        ("specializations", "nodes"),
    ];
    for (view, key) in lists {
        assert!(jvm.json(view)[key].items().is_empty(), "{view}");
    }
    assert!(jvm.text("nmt").contains("-XX:NativeMemoryTracking"));
}
on_key_jdks!(what_is_switched_off_is_empty);

fn native_memory_equals_jcmds(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().flags("-Xint -XX:+UseSerialGC -XX:NativeMemoryTracking=summary").start();
    jvm.jcmd("VM.native_memory summary");
    let summary = jvm.jcmd("VM.native_memory summary scale=KB");
    jvm.settle();
    jvm.live_then_core(|target| {
        let report = target.json("nmt");
        for name in ["Java Heap", "Class", "Code", "GC", "Symbol"] {
            let row = Regex::new(&format!(r"- +{name} \(reserved=(\d+)KB, committed=(\d+)KB")).unwrap();
            let (_, theirs) = row.captures(&summary).unwrap().extract();
            let category = report["categories"].row("name", name);
            let ours = ["reserved", "committed"].map(|key| ((category[key].number() + 512) / 1024).to_string());
            assert_eq!(ours, theirs, "{name}");
        }
    });
}
on_key_jdks!(native_memory_equals_jcmds);
