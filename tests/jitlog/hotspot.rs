//! `jitlog` on the output of `-XX:+PrintCompilation`.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;
use serde_json::json;

use crate::support::*;

/// With `-Xbatch` the one Java thread waits for each compilation, so no record is torn. One may still share its line
/// with the program's output.
const ORDERLY: &str = "-XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -Xbatch";

fn levels(log: &Value) -> BTreeMap<String, u64> {
    log["levels"].items().iter().map(|it| (it["name"].string().to_owned(), it["count"].number())).collect()
}

fn by_level<'a>(tiers: impl Iterator<Item = &'a str>) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for tier in tiers {
        *counts.entry(if tier == "0" { "native".to_owned() } else { format!("tier {tier}") }).or_default() += 1;
    }
    counts
}

/// All that the JVM prints until it exits.
fn whole_output(jdk: &Jdk, flags: &str) -> String {
    jdk.tool("java").line(ORDERLY).line(flags).arg("-cp").arg(jdk.compile("Chatty")).arg("Chatty").text()
}

fn levels_equal_the_code_list(jdk: &Jdk) {
    // All code ever compiled has to stay listed. Later releases drop code only in a full collection.
    let keep_code = if jdk.accepts("-XX:-MethodFlushing") { "-XX:-MethodFlushing" } else { "" };
    let jvm = jdk.fixture("Chatty").flags(ORDERLY).flags(keep_code).start();
    let listed = || by_level(jvm.jcmd("Compiler.codelist").lines().filter_map(|line| line.split(' ').nth(1)));
    // Asking makes the JVM run a little Java, which may get compiled.
    let (before, output) = wait_for_some("the compilers to rest", || {
        let before = listed();
        jvm.ask("echo written");
        let output = jvm.output();
        (listed() == before).then_some((before, output))
    });
    assert_eq!(levels(&json_of("jitlog", output)), before);
}
on_each_jdk!(since 11: levels_equal_the_code_list);

/// Unlike `Compiler.codelist`, this log exists on JDK 8 and has the failures too.
fn counts_equal_the_compilation_log(jdk: &Jdk) {
    let dir = scratch_dir();
    let xml = dir.path().join("compilation.xml");
    let starve_c2 = "-XX:MaxNodeLimit=1000 -XX:NodeLimitFudgeFactor=100";
    let output = whole_output(jdk, &format!("{starve_c2} -XX:+LogCompilation -XX:LogFile={}", xml.display()));
    let log = json_of("jitlog --startup-marker 'open for business'", &output);
    let xml = fs::read_to_string(xml).unwrap();
    let nmethods: Vec<_> = xml.lines().filter(|line| line.starts_with("<nmethod ")).collect();
    let tiers = nmethods.iter().map(|line| line.split_once(" level='").map_or("0", |(_, level)| &level[..1]));
    assert_eq!(levels(&log), by_level(tiers));
    assert_eq!(log["osr"], nmethods.iter().filter(|line| line.contains("compile_kind='osr'")).count());
    assert_eq!(log["failed"], xml.matches("<task_done success='0'").count());
    assert_eq!(log["made_not_entrant"], xml.matches("<make_not_entrant ").count());
    assert!(log["failures"][0]["name"].string().starts_with("out of nodes"), "{}", log["failures"]);
    assert!((1..log["compiled"].number()).contains(&log["startup"]["compiled"].number()), "{}", log["startup"]);
    let is_the_jits = |line: &&str| line.is_empty() || line.contains("      ") || line.starts_with("made not");
    assert_eq!(log["unrecognised"], output.lines().filter(|line| !is_the_jits(line)).count());
}
on_each_jdk!(counts_equal_the_compilation_log);

fn other_flags_add_no_compilations(jdk: &Jdk) {
    let start = Regex::new(r"(?m)\d+ +\d+ [%s!bn ]{5} .*::.* \((\d+ bytes\)|native\) *(\(static\))?)$").unwrap();
    let unified = if jdk.release > 8 { "-Xlog:jit+compilation=debug" } else { "" };
    for flags in ["-XX:-TieredCompilation", "-XX:+PrintInlining", "-XX:+PrintTieredEvents", unified] {
        let output = whole_output(jdk, flags);
        let log = json_of("jitlog", &output);
        assert_eq!(
            log["compiled"].number() + log["failed"].number(),
            start.find_iter(&output).count() as u64,
            "{flags}"
        );
        assert_eq!(levels(&log).contains_key("untiered"), flags == "-XX:-TieredCompilation");
        assert_eq!(log["queue_peak"]["inferred"], flags != "-XX:+PrintTieredEvents");
    }
}
on_each_jdk!(only [8, 25]: other_flags_add_no_compilations);

fn compile_times_are_those_printed(jdk: &Jdk) {
    let output = whole_output(jdk, "-XX:+PrintCompilation2");
    let times = Regex::new(r" +\d+ +\d+ . size: \S+ time: (\d+) ").unwrap();
    let times: Vec<u64> = times.captures_iter(&output).map(|time| time[1].parse::<u64>().unwrap() * 1000).collect();
    let log = json_of("jitlog", &output);
    assert_eq!([&log["time"]["timed"], &log["time"]["total_us"]], [times.len() as u64, times.iter().sum()]);
    assert_eq!(log["longest"][0]["time_us"].as_u64(), times.into_iter().max());
    assert_eq!(log["threads"].column("name"), ["C1", "C2"]);
}
on_each_jdk!(only [8, 25]: compile_times_are_those_printed);

fn a_run_without_c2_differs_in_its_levels(jdk: &Jdk) {
    let (tiered, c1) = (whole_output(jdk, ""), whole_output(jdk, "-XX:TieredStopAtLevel=1"));
    let both = with_file(tiered, |a| with_file(c1, |b| rsa("jitlog --format json").args([a, b]).run().exits(0).json()));
    let lambda = both["methods"].row("method", "Chatty$$Lambda::run");
    assert_eq!([&lambda["first"]["level"], &lambda["second"]["level"]], ["tier 4", "tier 1"]);
}
on_each_jdk!(only [8, 25]: a_run_without_c2_differs_in_its_levels);

#[test]
fn a_record_counts_once_wherever_the_application_tears_it() {
    // Older releases write these pieces one by one.
    let pieces = ["    105 ", "   2 ", "      ", "3 ", "     ", " a.B::", "c", " (5 bytes)"];
    for tear in 0..=pieces.len() {
        let (head, tail) = pieces.split_at(tear);
        let (head, tail) = (head.concat(), tail.concat());
        let log = json_of("jitlog", format!("    100    1       3       a.B::first (1 bytes)\n{head}hello\n{tail}\n"));
        assert_eq!(log["compiled"], 2, "{head}|{tail}");
    }
}

#[test]
fn overtaken_requests_show_the_queue_and_a_second_run_counts_anew() {
    let run: String = [(10, 1), (20, 5), (30, 2), (40, 4), (50, 6)]
        .map(|(ms, id)| format!("{ms:7} {id:4}       3       a.B::m{id} (5 bytes)\n"))
        .concat();
    assert_eq!(json_of("jitlog", &run)["queue_peak"], json!({"size": 2, "at_ms": 20, "inferred": true}));
    assert_eq!(json_of("jitlog", run.repeat(3))["compiled"], 15);
}
