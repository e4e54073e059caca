//! `inlining` against the JVM's `PrintInlining`.

use regex::Regex;

use super::heated;
use crate::support::*;

/// Each call of the last compilation of `total`: its depth, bci and callee, and the JVM's words.
fn printed(output: &str) -> Vec<(usize, u64, String, String)> {
    let start = Regex::new(r" 4 +Profiled::total \(").unwrap().find(output).unwrap_or_else(|| panic!("{output}")).end();
    let call = Regex::new(r"^(.*?)@ (\d+) +(\S+) \((?:\d+ bytes|native)\) +(.*)").unwrap();
    let lines = output[start..].lines().skip(1).take_while(|line| !line.contains(" b "));
    let calls: Vec<_> = lines.filter_map(|line| call.captures(line)).collect();
    let outermost = calls[0][1].len();
    let row =
        |it: &regex::Captures| ((it[1].len() - outermost) / 2 + 1, it[2].parse().unwrap(), it[3].into(), it[4].into());
    calls.iter().map(row).collect()
}

fn the_tree_equals_print_inlining(jdk: &Jdk) {
    let flags = "-XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -XX:+PrintInlining -XX:+DebugNonSafepoints";
    let jvm = heated(jdk, flags);
    let expected = printed(&jvm.output());
    jvm.live_then_core(|target| {
        let report = target.json("inlining Profiled::total");
        let calls = report["calls"].items().iter().filter(|call| call["count"] != 0);
        // JDK 8 prints nothing about a call that stays virtual.
        let calls = calls.filter(|call| jdk.release > 8 || call["morphism"] != "megamorphic");
        let ours: Vec<_> =
            calls.map(|it| (it["depth"].number() as usize, it["bci"].number(), it["outcome"] == "inlined")).collect();
        let is_inlined = |words: &str| words.starts_with("inline") || words == "accessor";
        let theirs: Vec<_> = expected.iter().map(|(depth, bci, _, words)| (*depth, *bci, is_inlined(words))).collect();
        assert_eq!(ours, theirs, "{expected:?}\n{report}");
        for (.., callee, words) in &expected {
            let call = report["calls"].row("method", callee.as_str());
            let reason = call["inferred_reason"].as_str().unwrap_or_default();
            assert_eq!(reason.starts_with("too big"), words.contains("too big"), "{call}: {words}");
            assert_eq!(reason.starts_with("megamorphic"), words.contains("virtual call"), "{call}: {words}");
        }
        let never = report["calls"].row("method", "java.io.PrintStream::println");
        assert!(never["outcome"] == "gone" && never["inferred_reason"].string().starts_with("cold"), "{never}");
        assert!(target.text("inlining Profiled::total").contains("~too big"));
        let remaining = target.json("calls");
        let remaining: Vec<_> =
            remaining["calls"].items().iter().filter(|it| it["caller"] == "Profiled::total").collect();
        for (_, bci, callee, words) in expected.iter().filter(|call| call.0 == 1) {
            assert_eq!(remaining.iter().any(|it| it["bci"] == *bci), !is_inlined(words), "{callee}: {remaining:?}");
        }
    });
}
on_key_jdks!(the_tree_equals_print_inlining);
