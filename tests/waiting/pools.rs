//! The views `pools` and `suspended`.

use serde_json::json;

use super::{set, waits};
use crate::heap::leaks::on_each_kind_of_target;
use crate::support::*;

on_each_jdk!(the_pools_of_the_jdk);
on_key_jdks!(only [8, 27]: chains_of_futures, pools_and_coroutines_of_libraries);

/// Its size, active, maximum and queued.
fn figures(pool: &Value) -> [u64; 4] {
    ["size", "active", "maximum", "queued"].map(|key| pool[key].number())
}

fn the_pools_of_the_jdk(jdk: &Jdk) {
    let jvm = waits(jdk, &["pools"]);
    assert_eq!(jvm.json("pools")["pause_ms"], 0.0);
    on_each_kind_of_target(jvm, |target| {
        let report = target.json("pools");
        let pools = &report["pools"];
        assert_eq!(figures(pools.row("name", "half")), [4, 2, 4, 0]);
        assert_eq!(figures(pools.row("name", "clock")), [1, 0, 1, 1]);
        assert_eq!((&pools[0]["kind"], figures(&pools[0])), (&json!("fork-join"), [2, 2, 2, 7]));
        assert_eq!(pools[0]["queued_tasks"], json!([{"class": "Waits$Invoice", "count": 7}]));
        assert!(pools[0]["doing"][0]["what"].string().starts_with("Waits::hang:"), "{report}");
    });
}

fn chains_of_futures(jdk: &Jdk) {
    waits(jdk, &["chains"]).live_then_core(|target| {
        let report = target.json("suspended");
        let [group] = report["groups"].items() else { panic!("{report}") };
        assert_eq!(
            (group["count"].number(), group["frames"].column("method")),
            (30, vec!["Waits::price", "Waits::ship"])
        );
    });
}

fn pools_and_coroutines_of_libraries(jdk: &Jdk) {
    let jars = ["jetty9-util", "netty-common", "netty-transport", "kotlin-stdlib"];
    let Some(launch) = jdk.fixture_with("Frameworks", &jars) else { return };
    set(launch.small(), &[]).live_then_core(|target| {
        let report = target.json_maybe_partial("pools");
        let pools = &report["pools"];
        assert_eq!(figures(pools.row("name", "jetty")), [4, 4, 4, 5]);
        assert_eq!(figures(pools.row("kind", "event-loops")), [2, 2, 2, 6]);
        let other = pools.row("name", "other");
        assert!(other["size"].is_null() && other["unread"].string().contains("_maxThreads"), "{other}");

        let report = target.json("suspended");
        let stack = |group: &Value| {
            let places = group["frames"].items().iter().map(|it| format!("{}:{}", it["method"].string(), it["line"]));
            format!("{} {}", group["count"], places.collect::<Vec<_>>().join(" "))
        };
        let stacks: Vec<_> = report["groups"].items().iter().map(stack).collect();
        assert_eq!(stacks, ["20 shop.Bank::charge:42 shop.Orders::checkout:14", "5 shop.Orders::checkout:11"]);
    });
}
