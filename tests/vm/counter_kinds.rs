//! Only what adds up over time has a rate, a share or a part in a total.

use crate::support::*;

fn levels_and_timestamps_have_no_rate_and_no_total(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-XX:+UseSerialGC").start();
    jvm.ask("gc");
    let report = jvm.json("counters --interval 10ms");
    for (name, expected) in [
        ("sun.gc.collector.1.time", ["change", "rate", "share"].as_slice()),
        ("java.cls.loadedClasses", &["change", "rate", "share"]),
        ("sun.cls.methodBytes", &["change", "rate", "share"]),
        ("sun.gc.generation.0.space.0.used", &["change"]),
        ("sun.gc.generation.1.maxCapacity", &["change"]),
        ("java.threads.live", &["change"]),
        ("sun.gc.collector.1.lastExitTime", &[]),
        ("sun.rt.createVmEndTime", &[]),
    ] {
        let counter = report["counters"].row("name", name);
        let present = ["change", "rate", "share"].into_iter().filter(|key| counter[key].is_number());
        assert_eq!(present.collect::<Vec<_>>(), expected, "{counter}");
    }
    assert!(report["counters"].items().iter().all(|it| it["name"] != "sun.os.hrt.ticks" || it["rate"].is_null()));
    assert_eq!(report["groups"].row("name", "sun.gc (bytes)")["total"], Value::Null);
    let time = |index| report["counters"].row("name", format!("sun.gc.collector.{index}.time"))["value"].number();
    assert_eq!(report["groups"].row("name", "sun.gc (ticks)")["total"], time(0) + time(1));
}
on_key_jdks!(levels_and_timestamps_have_no_rate_and_no_total);
