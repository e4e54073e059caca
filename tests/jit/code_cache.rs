//! `codecache` and `nmethods` against jcmd.

use std::collections::BTreeSet;

use regex::Regex;

use super::heated;
use crate::support::*;

/// The id, tier, state, method and address of each live nmethod.
type CodeList = BTreeSet<(u64, u64, bool, String, u64)>;

fn codelist(jvm: &Jvm) -> CodeList {
    let line = Regex::new(r"(?m)^(\d+) (\d) (\d) (\S+?)\.([^.(]+)(\(\S+) \[(0x\w+),").unwrap();
    let listing = jvm.jcmd("Compiler.codelist");
    let rows = line.captures_iter(&listing).map(|it| {
        let method = format!("{}::{}{}", &it[4], &it[5], &it[6]);
        (it[1].parse().unwrap(), it[2].parse().unwrap(), &it[3] == "0", method, hex(&it[7]))
    });
    rows.collect()
}

fn ours(target: &dyn Target) -> CodeList {
    let report = target.json("nmethods");
    let rows = report["nmethods"].items().iter().filter(|it| it["state"] != "dead").map(|it| {
        let method = format!("{}{}", it["method"].string(), it["descriptor"].string());
        (it["compile_id"].number(), it["level"].number(), it["state"] == "in_use", method, it["address"].address())
    });
    rows.collect()
}

fn nmethods_equal_the_codelist(jdk: &Jdk) {
    let jvm = heated(jdk, "-XX:-UseCodeCacheFlushing");
    codelist(&jvm);
    let expected = codelist(&jvm);
    assert!(expected.len() > 20 && expected.iter().any(|(_, _, in_use, ..)| !in_use), "{expected:?}");
    jvm.live_then_core(|target| assert_eq!(ours(target), expected));
}
on_each_jdk!(since 11: nmethods_equal_the_codelist);

fn nmethods_equal_what_the_jvm_printed(jdk: &Jdk) {
    let jvm = heated(jdk, "-XX:+PrintCompilation -XX:-UseCodeCacheFlushing");
    let line = Regex::new(r"(?m)(\d+) +(%?) *b +(\d) +(Profiled\S+)").unwrap();
    let output = jvm.output();
    let printed = line.captures_iter(&output);
    let expected: BTreeSet<_> =
        printed.map(|it| (it[1].parse().unwrap(), &it[2] == "%", it[3].parse().unwrap(), it[4].to_owned())).collect();
    assert!(expected.iter().any(|(_, _, level, method)| *level == 4 && method == "Profiled::total"), "{output}");
    jvm.live_then_core(|target| {
        let report = target.json("nmethods Profiled*::*");
        let listed = report["nmethods"].items().iter().map(|it| {
            (it["compile_id"].number(), it["osr"] == true, it["level"].number(), it["method"].string().to_owned())
        });
        assert_eq!(listed.collect::<BTreeSet<_>>(), expected);
        let total = target.json("nmethods Profiled#total");
        assert_eq!(total["nmethods"].column("state"), ["not_entrant", "in_use"]);
        target.rsa("nmethods Profiled::totall").run().exits(1).complains("Profiled::total");
    });
}
on_each_jdk!(nmethods_equal_what_the_jvm_printed);

fn heaps_hold_exactly_their_blobs(jdk: &Jdk) {
    let jvm = heated(
        jdk,
        "-XX:-UseCodeCacheFlushing -XX:ReservedCodeCacheSize=240m -XX:-UseDynamicNumberOfCompilerThreads -XX:+IgnoreUnrecognizedVMOptions",
    );
    let printed = (jdk.release > 8).then(|| jvm.jcmd("Compiler.codecache")).map(|_| jvm.jcmd("Compiler.codecache"));
    jvm.live_then_core(|target| {
        let report = target.json("codecache");
        let (heaps, blobs) = (report["heaps"].items(), report["blobs"].items());
        assert_eq!(heaps.len(), if jdk.release == 8 { 1 } else { 3 });
        let sum = |rows: &[Value], key| rows.iter().map(|row| row[key].number()).sum::<u64>();
        assert_eq!(sum(heaps, "used"), sum(blobs, "size"));
        assert_eq!((sum(heaps, "used") + sum(heaps, "free") + (1 << 19)) >> 20, 240);
        report["blobs"].row("kind", "interpreter");
        assert!(blobs.is_sorted_by_key(|blob| blob["address"].address()));
        let nmethods = blobs.iter().filter(|blob| blob["compile_id"].is_number()).count();
        for (heap, printed) in heaps.iter().flat_map(|heap| printed.iter().map(move |printed| (heap, printed))) {
            let line = printed.lines().find(|line| line.starts_with(heap["name"].string())).unwrap();
            let (used, free) = (heap["used"].number() / 1024, heap["free"].number() / 1024);
            assert!(
                line.contains(&format!(" used={used}Kb")) && line.contains(&format!("free={free}Kb")),
                "{heap}\n{line}"
            );
            assert!(printed.contains(&format!("nmethods={nmethods}")), "{printed}");
        }
        assert!(target.text("codecache").contains("tier4"));
        assert!(target.text("codecache --blobs").contains("Profiled::total"));
    });
}
on_each_jdk!(heaps_hold_exactly_their_blobs);
