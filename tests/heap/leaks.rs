//! The views that name a leak or waste, on a JVM whose leaks are known, and on each kind of file of it.

use std::fs;

use serde_json::json;

use crate::heap_dumps::dump_by_jcmd;
use crate::support::*;

on_key_jdks!(each_kind_of_target_names_the_leaks, uses_are_the_lines_that_javap_shows);
on_key_jdks!(since 17: a_copy_of_a_concurrent_heap_reads_as_the_heap);
on_one_jdk!(a_diff_follows_holders_that_have_moved, a_redacted_dump_has_only_the_graph, generated_code_is_no_leak);

pub fn start(jdk: &Jdk, flags: &str) -> Jvm {
    jdk.fixture("Leaks").small().flags(flags).start_and_settle()
}

/// The JVM, a dump that it has written, a snapshot and a core.
pub fn on_each_kind_of_target(jvm: Jvm, check: impl Fn(&dyn Target)) {
    let (dump, snapshot) = (dump_by_jcmd(&jvm, ""), jvm.dir().join("leaks.rsa"));
    jvm.settle();
    jvm.rsa("snapshot --heap -o").arg(&snapshot).run().exits(0);
    check(&dump);
    check(&snapshot);
    jvm.live_then_core(check);
}

fn last_fields(path: &Value, count: usize) -> Vec<&str> {
    let fields: Vec<_> = path.items().iter().filter_map(|step| step["field"].as_str()).collect();
    fields[fields.len() - count..].to_vec()
}

fn assert_suspects(target: &dyn Target) {
    let report = target.json("suspects");
    let [sessions, rows, crumbs, ..] = report["suspects"].items() else { panic!("{report}") };
    assert_eq!([&sessions["class"], &sessions["field"]], ["Leaks", "Leaks.SESSIONS"]);
    assert_eq!(sessions["collection"], "java.util.concurrent.ConcurrentHashMap");
    assert_eq!(sessions["accumulates"], json!({"class": "Leaks$Session", "instances": 3000}));
    assert_eq!(last_fields(&sessions["path"], 1), ["SESSIONS"]);
    assert_eq!(sessions["retained"], target.json("retained Leaks.SESSIONS --top 1")["subject"]["retained"]);
    let keys = sessions["sample_keys"].items();
    assert!(keys.len() == 3 && keys.iter().all(|key| key.string().starts_with("\"id")), "{keys:?}");

    assert_eq!(rows["accumulates"], json!({"class": "[C", "instances": 2000}));
    assert_eq!([&rows["root"]["thread"], &rows["root"]["method"]], ["importer", "Leaks::importRows"]);
    // Two lists share them, so that neither retains any.
    assert_eq!(crumbs["accumulates"], json!({"class": "Leaks$Crumb", "instances": 1000}));
    assert!(report["suspects"].items().iter().map(|it| it["share"].as_f64().unwrap()).sum::<f64>() <= 1.0);
}

fn assert_holders(target: &dyn Target) {
    let report = target.json("holders Leaks$Session --subclasses");
    let ways = report["holders"].items().iter().map(|it| (it["instances"].number(), last_fields(&it["path"], 2)));
    assert_eq!(Vec::from_iter(ways), [(3000, vec!["SESSIONS", "[*]"]), (10, vec!["AUDITED", "[*]"])]);
}

fn assert_collections_read_as_such(target: &dyn Target) {
    let path = target.text("path Leaks.SESSIONS[id7].state");
    assert!(path.contains("[\"id7\"]") && !path.contains("Node"), "{path}");
    let tree = &target.json("retained Leaks.SESSIONS")["tree"];
    let [entries @ .., rest] = tree.items() else { panic!("{tree}") };
    assert!(
        entries.iter().all(|it| it["field"].string().starts_with("[\"id") && it["object"]["class"] == "Leaks$Session")
    );
    assert!(entries.is_sorted_by_key(|it| std::cmp::Reverse(it["retained"].number())));
    assert_eq!((entries.len(), rest["children"].number()), (20, 2980));
}

fn assert_waste(target: &dyn Target) {
    let report = target.json("waste");
    let rows = report["waste"].items().iter().filter_map(|it| {
        Some((it["holder"].string().strip_prefix("Leaks$Sloppy.")?, it["kind"].string(), it["objects"].number()))
    });
    let mut rows = Vec::from_iter(rows.filter(|(field, ..)| !field.starts_with('<')));
    rows.sort_unstable();
    let expected = [
        ("boxed", "box", 1000),
        ("copy", "equal-string", rows[1].2.max(999)),
        ("empty", "empty-collection", 1000),
        ("same", "equal-array", 999),
        ("sparse", "sparse-collection", 1000),
        ("zeros", "zero-array", 1000),
    ];
    // The literal is one more copy, and may or may not be the one that is kept.
    assert!(rows == expected && rows[1].2 <= 1000, "{rows:?}");
    assert_eq!(report["waste"].row("holder", "Leaks$Sloppy.zeros")["bytes"], 1000 * 416);
}

fn each_kind_of_target_names_the_leaks(jdk: &Jdk) {
    let layout = if jdk.release >= 25 { "-XX:-UseCompactObjectHeaders" } else { "" };
    on_each_kind_of_target(start(jdk, layout), |target| {
        assert_suspects(target);
        assert_holders(target);
        assert_collections_read_as_such(target);
        assert_waste(target);
    });
}

fn a_copy_of_a_concurrent_heap_reads_as_the_heap(jdk: &Jdk) {
    for collector in super::zoo::concurrent_collectors(jdk) {
        let jvm = start(jdk, &format!("{collector} -Xmx256m"));
        let read = |flag: &str, says: &str| {
            let outcome = jvm.rsa("retained Leaks.SESSIONS --top 1 --format json").line(flag).run().exits(0);
            outcome.complains(says).json()["subject"]["retained"].number()
        };
        assert_eq!(read("", "to copy"), read("--less-memory", "with no copy"));
        assert_suspects(&jvm);
    }
}

fn a_diff_follows_holders_that_have_moved(jdk: &Jdk) {
    let jvm = start(jdk, "-XX:+UseSerialGC");
    let before = jvm.dir().join("before.rsa");
    jvm.rsa("snapshot --heap -o").arg(&before).run().exits(0);
    jvm.ask("login 500");
    jvm.ask("gc");
    for (view, count) in [("suspects", "instances"), ("retained", "children")] {
        let report = rsa("diff --format json").arg(view).arg(&before).arg(jvm.argument()).run().exits(0).json();
        let rows = report["rows"].items();
        let row =
            rows.iter().find(|row| row["key"].string().ends_with(".SESSIONS")).unwrap_or_else(|| panic!("{report}"));
        assert!(row["change"] == "changed" && row["delta"][count] == 500, "{row}");
    }
}

fn a_redacted_dump_has_only_the_graph(jdk: &Jdk) {
    let jvm = start(jdk, "");
    let (plain, redacted) = (dump_by_jcmd(&jvm, ""), jvm.dir().join("redacted.hprof"));
    let has = |file, secret: &[u8]| fs::read(file).unwrap().windows(secret.len()).any(|bytes| bytes == secret);
    let secrets: [&[u8]; 3] = [b"swordfish", b"id2999", &0x1122_3344_5566_7788u64.to_be_bytes()];
    // The JVM's own dump has every symbol, and so the literals of the code.
    assert!(secrets.iter().all(|secret| has(&plain, secret)));
    for source in [&jvm as &dyn Target, &plain] {
        source.rsa("hprof --redact -o").arg(&redacted).run().exits(0);
        assert_eq!(secrets.map(|secret| has(&redacted, secret)), [false; 3]);
        let sessions =
            |target: &dyn Target| target.json("retained Leaks.SESSIONS --top 1")["subject"]["retained"].clone();
        assert_eq!(sessions(&redacted), sessions(source));
    }
}

fn generated_code_is_no_leak(jdk: &Jdk) {
    let jvm = start(jdk, "");
    assert!(!jvm.json("doctor")["findings"].column("kind").contains(&"loader-leak"));
    assert_eq!(jvm.json("loaders --stale")["stale"], json!([]));

    jvm.rsa("inspect Leaks$Generated.serial").run().exits(1).complains("--loader");
    let copies = jvm.json("classes Leaks$Generated");
    let serial =
        |copy: &Value| jvm.json(&format!("inspect Leaks$Generated.serial --loader {}", copy["loader_id"].string()));
    let serials: std::collections::BTreeSet<_> =
        copies["classes"].items().iter().take(3).map(|it| serial(it)["value"].number()).collect();
    assert_eq!(serials.len(), 3);
}

/// The source line of each instruction that javap prints with `comment`.
fn lines_by_javap(listing: &str, comment: &str) -> Vec<u64> {
    let mut lines = Vec::new();
    for method in listing.split("    Code:") {
        let numbers = |line: &str| {
            let (line, start) = line.trim().strip_prefix("line ")?.split_once(": ")?;
            Some((start.parse::<u64>().ok()?, line.parse::<u64>().ok()?))
        };
        let starts: Vec<_> = method.lines().filter_map(numbers).collect();
        for instruction in method.lines().filter(|line| line.contains(comment)) {
            let bci: u64 = instruction.trim().split(':').next().unwrap().parse().unwrap();
            lines.push(starts.iter().filter(|(start, _)| *start <= bci).max().unwrap().1);
        }
    }
    lines.sort_unstable();
    lines
}

fn uses_are_the_lines_that_javap_shows(jdk: &Jdk) {
    let listing =
        jdk.javap(["-c".as_ref(), "-l".as_ref(), "-p".as_ref(), jdk.compile("Leaks").join("Leaks.class").as_os_str()]);
    start(jdk, "").live_then_core(|target| {
        for (subject, comment) in [
            ("Leaks.SESSIONS", "// Field SESSIONS:"),
            ("Leaks$Crumb", "// class Leaks$Crumb"),
            ("Leaks::logIn", "// Method logIn:"),
        ] {
            let mut lines: Vec<_> =
                target.json(&format!("uses {subject}"))["uses"].items().iter().map(|it| it["line"].number()).collect();
            lines.sort_unstable();
            assert!(!lines.is_empty() && lines == lines_by_javap(&listing, comment), "{subject}: {lines:?}");
        }
        assert_eq!(
            target.json("uses Leaks.SESSIONS --adding")["uses"].column("method"),
            ["Leaks::logIn", "Leaks::<clinit>"]
        );
    });
}
