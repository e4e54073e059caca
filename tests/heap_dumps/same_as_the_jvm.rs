//! The views of jcmd's dump, against those of the JVM that wrote it and has stood still since.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::dump_by_jcmd;
use crate::heap::zoo;
use crate::support::*;

/// A dump leaves out the mirrors of archived classes that were never loaded.
fn stopped_with_dump(jdk: &Jdk, flags: &str) -> (Jvm, PathBuf) {
    let jvm = zoo::start(jdk, &format!("-Xshare:off {flags}"));
    let dump = dump_by_jcmd(&jvm, "");
    jvm.settle();
    jvm.stop();
    (jvm, dump)
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(jvm: &Jvm, dump: &PathBuf, command: &str, part: impl Fn(&Value) -> T) {
    assert_eq!(part(&dump.json(command)), part(&jvm.json(command)), "{command}");
}

/// A dump has fillers as arrays of ints. Up to JDK 14 it has an anonymous class's name without its address, and
/// JDK 8 leaves out one `Object`, which marks deleted handles.
#[track_caller]
fn assert_same_histogram(jvm: &Jvm, dump: &PathBuf) {
    let (ours, theirs) = (zoo::counts(&dump.json("histo")), zoo::counts(&jvm.json("histo")));
    let is_named_alike = |class: &&String| {
        !["[I", "Filler", "Lambda"].iter().any(|part| class.contains(part))
            && (jvm.jdk.release > 8 || *class != "java.lang.Object")
    };
    let rows = ours.keys().chain(theirs.keys()).filter(is_named_alike).map(|it| (it, ours.get(it), theirs.get(it)));
    assert_eq!(Vec::from_iter(rows.filter(|(_, ours, theirs)| ours != theirs)), []);
}

fn members(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| (key.to_string(), object[key].clone())).collect()
}

fn by_name(rows: &Value, keys: &[&str]) -> BTreeMap<String, Value> {
    let declared =
        rows.items().iter().filter(|row| !row["name"].string().starts_with('<') && row["name"] != "init_lock");
    declared.map(|row| (row["name"].string().to_owned(), members(row, keys))).collect()
}

fn every_view_agrees(jdk: &Jdk) {
    let (jvm, dump) = stopped_with_dump(jdk, "-XX:+UseG1GC");
    assert_same_histogram(&jvm, &dump);
    assert_same(&jvm, &dump, "histo --live", zoo::kept);
    assert_same(&jvm, &dump, "props", |report| report["properties"].clone());
    assert_same(&jvm, &dump, "info", |info| {
        (members(info, &["command", "compressed_oops", "compact_headers"]), members(&info["vm"], &["name", "release"]))
    });
    for command in ["objects Zoo$Diamond", "objects Zoo$Animal --subtypes", "objects '[LZoo$KeptLeaf;' --live"] {
        assert_same(&jvm, &dump, command, |report| members(report, &["instances", "bytes", "objects"]));
    }
    assert_same(&jvm, &dump, "strings 'Zoë|echo of'", |report| members(report, &["searched", "matches", "strings"]));
    assert_same(&jvm, &dump, "duplicates", |report| members(report, &["strings", "wasted", "duplicates"]));
    for field in
        ["", ".ANIMAL", ".ANIMAL.name", ".ANIMAL.numbers", ".SORTED", ".CONCURRENT", ".DEQUE", ".MAP[b]", ".SHADOWED"]
    {
        assert_same(&jvm, &dump, &format!("inspect Zoo{field}"), |report| {
            let parts = members(report, &["class", "address", "size", "value", "text", "length", "elements"]);
            (parts, by_name(&report["fields"], &["value", "text", "address", "class"]))
        });
    }
    for object in ["Zoo.diamond.left.load", "Zoo.chain.next.next", "Zoo.ragged[7]", "Zoo.guest"] {
        assert_same(&jvm, &dump, &format!("path {object}"), |report| members(report, &["object", "root", "path"]));
        assert_same(&jvm, &dump, &format!("referrers {object}"), |report| report["referrers"].clone());
    }
    for object in ["Zoo.diamond", "Zoo.chain", "Zoo.wide", "Zoo.ragged", "Zoo.COPIES"] {
        assert_same(&jvm, &dump, &format!("retained {object} --top 3"), |report| report["subject"].clone());
    }
    let on_stack = &dump.json("objects Zoo$KeptOnStack")["objects"][0]["address"];
    assert_same(&jvm, &dump, &format!("path {}", on_stack.string()), |report| {
        members(&report["root"], &["kind", "thread", "method"])
    });
    let by_loader = &dump.json("objects Zoo$KeptByLoader")["objects"][0]["address"];
    let path = dump.json(&format!("path {}", by_loader.string()));
    assert_eq!(
        Vec::from_iter(path["path"].items()[..3].iter().map(|it| it["field"].string())),
        ["guest", "<class>", "luggage"]
    );

    assert_same(&jvm, &dump, "classes Zoo$Kept*", |report| {
        by_name(&report["classes"], &["loader", "source", "instance_size"])
    });
    assert_same(&jvm, &dump, "loaders", |report| {
        let isolating =
            members(report["loaders"].row("name", "Zoo$Isolating"), &["depth", "class", "object", "classes"]);
        (isolating, report["duplicates"].column("name").join(" "))
    });
    assert_same(&jvm, &dump, "threads holder", |report| {
        let thread = &report["threads"][0];
        let own = thread["frames"].items().iter().filter(|frame| !frame["method"].string().contains("Lambda"));
        let frames: Vec<_> = own.map(|frame| members(frame, &["method", "descriptor", "file", "line"])).collect();
        (members(thread, &["name", "id", "state", "state_detail", "daemon", "priority", "object"]), frames)
    });
    let holder = dump.json("threads holder --locals");
    let frame = holder["threads"][0]["frames"].row("method", "Zoo::holdOnStack");
    assert_eq!(frame["locals"].row("class", "Zoo$KeptOnStack")["object"], *on_stack);
    assert_eq!(dump.json("doctor")["findings"], Value::Array(Vec::new()));
}
on_key_jdks!(every_view_agrees);

fn other_layouts_are_inferred(jdk: &Jdk) {
    let header = zoo::other_headers(jdk).last().unwrap();
    for flags in [
        &format!("-XX:+UseSerialGC {header}"),
        "-XX:+UseParallelGC -XX:-UseCompressedOops -XX:ObjectAlignmentInBytes=32",
    ] {
        let (jvm, dump) = stopped_with_dump(jdk, flags);
        assert_same(&jvm, &dump, "info", |info| members(info, &["compressed_oops", "compact_headers"]));
        assert_same_histogram(&jvm, &dump);
        assert!(dump.text("histo").contains(dump.json("info")["inferred_layout"].string()));
    }
}
on_key_jdks!(other_layouts_are_inferred);

/// Its objects are in the order in which they were traced.
fn a_dump_of_zgc_agrees(jdk: &Jdk) {
    let (jvm, dump) = stopped_with_dump(jdk, "-XX:+UseZGC");
    assert_same(&jvm, &dump, "histo", zoo::kept);
    assert_same(&jvm, &dump, "retained Zoo.chain --top 1", |report| report["subject"]["retained"].clone());
}
on_key_jdks!(only [17, 27]: a_dump_of_zgc_agrees);

fn virtual_threads_and_their_stacks_agree(jdk: &Jdk) {
    let jvm =
        jdk.fixture("Fibers").flags("-Djdk.virtualThreadScheduler.parallelism=8 -XX:+UseSerialGC").arg("20").start();
    let dump = dump_by_jcmd(&jvm, "");
    jvm.stop();
    assert_same(&jvm, &dump, "histo", |report| zoo::counts(report)["jdk.internal.vm.StackChunk"]);
    let report = dump.json_maybe_partial("threads --virtual");
    let deep = report["threads"].row("name", "v-deep");
    assert_eq!((&deep["virtual"], deep["state"].string()), (&true.into(), "WAITING"));
    assert!(deep["frames"].column("method").iter().filter(|method| **method == "Fibers::descend").count() > 40);
    assert_eq!(report["deadlocks"][0]["threads"], serde_json::json!(["v-dead-1", "v-dead-2"]));
}
on_key_jdks!(only [25, 27]: virtual_threads_and_their_stacks_agree);

fn our_own_dump_agrees_and_is_compared_with_the_live_jvm(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseG1GC");
    let dump = jvm.dir().join("own.hprof");
    jvm.ask("gc");
    jvm.settle();
    jvm.rsa("hprof -o").arg(&dump).run().exits(0);
    assert_same(&jvm, &dump, "histo", zoo::kept);
    assert_same(&jvm, &dump, "retained Zoo.diamond", |report| report["subject"]["retained"].clone());

    jvm.ask("tangle 1");
    let grown = rsa("diff histo").arg(&dump).arg(jvm.argument()).line("--format csv").text();
    assert!(grown.lines().any(|line| line.contains("Zoo$Knot") && line.contains(",300,")), "{grown}");
    let script =
        dump.rsa("batch").stdin("inspect Zoo.answer --jq .value\nobjects Zoo$Diamond --jq .instances\n").text();
    assert_eq!(script, "42\n4\n");
    dump.rsa("flags").run().exits(1).complains("is an HPROF heap dump").complains("`retained`");
}
on_one_jdk!(our_own_dump_agrees_and_is_compared_with_the_live_jvm);
