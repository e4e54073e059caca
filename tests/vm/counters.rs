//! `counters`, of PerfData.

use std::collections::BTreeMap;

use crate::support::*;

fn printed(jvm: &Jvm) -> BTreeMap<String, String> {
    let text = jvm.jcmd("PerfCounter.print");
    text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

fn counters_equal_jcmds(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().flags("-Xint -XX:+UseSerialGC").start();
    jvm.ask("gc");
    // Some counters are sampled, so the collection may take a moment to show in them.
    let (before, report, after) = wait_for_some("the counters to settle", || {
        let (before, report, after) = (printed(&jvm), jvm.json("counters"), printed(&jvm));
        let moved = before.iter().filter(|(name, value)| after[*name] != **value).count();
        (moved <= 3).then_some((before, report, after))
    });
    let mut names = report["counters"].column("name");
    names.sort_unstable();
    assert_eq!(names, Vec::from_iter(before.keys()));
    for counter in report["counters"].items() {
        let name = counter["name"].string();
        match &counter["value"] {
            Value::String(text) => assert_eq!(format!("\"{text}\""), before[name]),
            number => {
                let [first, last] = [&before, &after].map(|values| values[name].parse::<i64>().unwrap());
                assert!((first..=last).contains(&number.as_i64().unwrap()), "{name}: {first}, {number}, {last}");
            }
        }
    }
}
on_key_jdks!(counters_equal_jcmds);

fn counters_need_no_shared_file(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().flags("-XX:+UseSerialGC -XX:+PerfDisableSharedMem").start();
    jvm.ask("gc");
    jvm.live_then_core(|target| {
        assert_eq!(target.json("counters")["counters"].row("name", "sun.gc.collector.1.invocations")["value"], 1);
        target.rsa("counters --interval 1ms").run().exits(i32::from(!target.is_live()));
    });
}
on_key_jdks!(counters_need_no_shared_file);

fn groups_are_ranked_and_cut(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start_and_settle();
    let shares = |options: &str| -> Vec<f64> {
        let report = jvm.json(&format!("counters 'sun.cls (bytes)' {options}"));
        let total = report["groups"][0]["total"].as_f64().unwrap();
        let share = |counter: &Value| {
            assert!((counter["share"].as_f64().unwrap() - counter["value"].as_f64().unwrap() / total).abs() < 1e-9);
            counter["share"].as_f64().unwrap()
        };
        report["counters"].items().iter().map(share).collect()
    };
    let all = shares("");
    assert!(all.is_sorted_by(|a, b| a >= b) && (all.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{all:?}");
    assert_eq!(shares("--rows 2"), all[..2]);
    let above: Vec<_> = all.iter().copied().filter(|share| *share >= 0.01).collect();
    assert!(above.len() < all.len());
    assert_eq!(shares("--cutoff 1"), above);
    jvm.rsa("counters --cutoff 101").run().exits(2).complains("0 to 100");
    jvm.rsa("counters --interval 0s").run().exits(2).complains("longer than 0");
    jvm.rsa("counters nothing-like-it").run().exits(1).complains("nothing-like-it");
}

fn an_interval_gives_changes_and_rates(jdk: &Jdk) {
    let jvm = jdk.fixture("Multitude").arg("0").start();
    jvm.ask("churn");
    wait_until("classes to be loaded within an interval", || {
        let report = jvm.json("counters java.cls.loadedClasses --interval 300ms");
        let (counter, seconds) = (&report["counters"][0], report["interval_seconds"].as_f64().unwrap());
        let change = counter["change"].as_f64().unwrap();
        assert!(seconds >= 0.3 && (counter["rate"].as_f64().unwrap() * seconds - change).abs() < 1e-6, "{report}");
        assert!(change < counter["value"].as_f64().unwrap());
        change > 0.0
    });
}
on_one_jdk!(groups_are_ranked_and_cut, an_interval_gives_changes_and_rates);
