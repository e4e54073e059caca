//! `jitlog` on OpenJ9's verbose logs.

use std::fs;

use regex::Regex;
use serde_json::json;

use crate::support::*;

fn counts(groups: &Value) -> Vec<(&str, u64)> {
    groups.items().iter().map(|group| (group["name"].string(), group["count"].number())).collect()
}

fn compare(options: &str) -> Run {
    rsa("jitlog").args([openj9_fixture("first.vlog"), openj9_fixture("second.vlog")]).line(options)
}

#[test]
fn a_log_gives_every_statistic() {
    let log = openj9_fixture("first.vlog").json("jitlog");
    assert_eq!(
        [&log["vm"], &log["compiled"], &log["failed"], &log["osr"]],
        [&json!("OpenJ9"), &json!(5), &json!(3), &json!(1)]
    );
    assert_eq!(counts(&log["levels"]), [("AOT load", 1), ("cold", 2), ("warm", 1), ("hot", 1)]);
    let cold = json!({"timed": 2, "total_us": 800, "mean_us": 400.0, "min_us": 200, "max_us": 600});
    assert_eq!(log["levels"].row("name", "cold")["time"], cold);
    let reasons = [
        "cannot be translated",
        "compilationAotHasInvokeVarHandle",
        "compilationRelocationFailure (classValidationFailure)",
    ];
    assert_eq!(log["failures"].column("name"), reasons);
    // The first failure names no thread, and is paired with its start.
    assert_eq!(counts(&log["threads"]), [("0", 5), ("1", 2)]);
    assert_eq!(log["threads"][1]["time"]["total_us"], 750);
    assert_eq!(
        log["longest"].column("method")[..2],
        ["shop.tax.Rates::sum", "java.lang.invoke.DirectHandle::invokeExact_thunkArchetype_L"]
    );
    assert_eq!(log["queue_peak"], json!({"size": 41, "at_ms": 30, "inferred": false}));
    assert_eq!(log["timeline"]["queue"][30 / log["timeline"]["step"].number() as usize], 41);
    assert_eq!(log["startup"], json!({"at_ms": 1500, "line": 12, "compiled": 4}));
    assert_eq!(log["unrecognised_lines"], json!([{"line": 13, "text": "The shop is open (port 8080)"}]));
}

#[test]
fn start_up_can_be_read_alone() {
    let log = openj9_fixture("first.vlog");
    assert_eq!(log.json("jitlog --startup")["compiled"], 4);
    assert_eq!(log.json("jitlog --startup --startup-marker 'DLT@14'")["compiled"], 5);
    log.rsa("jitlog --startup-marker absent").run().exits(3).complains("holds 'absent'");
}

#[test]
fn two_logs_differ_in_methods_but_not_in_generated_names() {
    let both = compare("--format json").run().exits(0).json();
    assert_eq!(
        [&both["compiled"], &both["second"]["compiled"], &both["second"]["failed"], &both["same"]],
        [5, 4, 1, 2]
    );
    let methods = both["methods"].items().iter();
    let levels: Vec<_> = methods
        .map(|it| (it["method"].string(), it["first"]["level"].as_str(), it["second"]["level"].as_str()))
        .collect();
    let expected = [
        ("shop.Cart::add", Some("AOT load"), Some("cold")),
        ("shop.Cart::total", Some("cold"), None),
        ("shop.Stock::find", None, Some("profiled very-hot")),
        ("shop.tax.Rates::sum", Some("hot"), None),
    ];
    assert_eq!(levels, expected);
    let shop = json!({"package": "shop", "only_first": 1, "only_second": 1, "other_level": 1, "first_us": 790, "second_us": 89500});
    assert_eq!(both["packages"][0], shop);
    assert_eq!(
        compare("--package shop/tax --format csv").text(),
        "level a,level b,time a,time b,method\nhot,,0.052,,shop.tax.Rates::sum([I)I\n"
    );
    let text = compare("").text();
    assert!(Regex::new(r"start-up ended at +1\.50 s +2\.60 s +\+73%").unwrap().is_match(&text), "{text}");
}

#[test]
fn a_log_reads_the_same_however_it_was_saved_or_prefixed() {
    let text = fs::read_to_string(openj9_fixture("first.vlog")).unwrap();
    let essence = |log: Value| {
        ["levels", "failures", "threads", "longest", "startup", "unrecognised"].map(|key| log[key].clone())
    };
    let expected = essence(json_of("jitlog", &text));
    let prefixed: String = text.lines().map(|line| format!("2025-01-02T03:04:05Z [shop (1)] {line}\n")).collect();
    for bytes in respellings(&text).into_iter().chain([prefixed.into()]) {
        assert_eq!(essence(json_of("jitlog", bytes)), expected);
    }
    assert_eq!(essence(rsa("jitlog - --format json").stdin(&text).run().exits(0).json()), expected);
}

#[test]
fn what_is_no_log_is_refused() {
    with_file("", |file| file.rsa("jitlog").run().exits(1).complains("is empty"));
    with_file("# notes\n+ (one) more\n! careful (now)\n", |file| {
        file.rsa("jitlog").run().exits(1).complains("no line of a JIT log")
    });
    rsa("jitlog no-such.log").run().exits(1).complains("no-such.log");
}

#[test]
fn real_logs_give_the_counts_that_their_text_shows() {
    let time = Regex::new(r"(?m)^\+ .* time=(\d+)us").unwrap();
    let queue = Regex::new(r"Q_SZ=(\d+)").unwrap();
    for (file, text) in real_samples("vlog") {
        let log = file.json("jitlog");
        let starting = |prefix: &str| text.lines().filter(|line| line.starts_with(prefix)).count() as u64;
        let numbers =
            |pattern: &Regex| pattern.captures_iter(&text).map(|it| it[1].parse().unwrap()).collect::<Vec<u64>>();
        assert_eq!(
            [&log["compiled"], &log["failed"], &log["unrecognised"]],
            [starting("+"), starting("!"), 0],
            "{file:?}"
        );
        for (level, count) in counts(&log["levels"]) {
            assert_eq!(count, starting(&format!("+ ({level})")), "{level} in {file:?}");
        }
        for (reason, count) in counts(&log["failures"]) {
            assert_eq!(count as usize, text.matches(&format!(" {reason} ")).count(), "{reason} in {file:?}");
        }
        assert_eq!(log["time"]["total_us"], numbers(&time).iter().sum::<u64>(), "{file:?}");
        assert_eq!(log["queue_peak"]["size"].as_u64(), numbers(&queue).into_iter().max(), "{file:?}");
    }
}
