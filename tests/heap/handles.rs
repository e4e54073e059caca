//! An address that has gone stale is never answered for in silence.

use super::zoo;
use crate::support::*;

const VIEWS: [&str; 4] = ["inspect", "path", "referrers", "retained"];
const BARE: &str = "is a bare address";

fn with_tenant(jdk: &Jdk, flags: &str) -> Jvm {
    let jvm = jdk.fixture("Lodgers").small().flags("-XX:+UnlockExperimentalVMOptions").flags(flags).start();
    jvm.ask("gc");
    jvm.ask("arrive");
    jvm.settle();
    jvm
}

fn handle(jvm: &Jvm) -> String {
    jvm.json("objects Lodgers$Tenant")["objects"][0]["handle"].string().to_owned()
}

fn a_handle_is_good_until_objects_may_have_moved(jdk: &Jdk) {
    let jvm = with_tenant(jdk, "-XX:+UseSerialGC");
    let young = handle(&jvm);
    for view in VIEWS {
        assert!(!jvm.rsa(view).arg(&young).run().exits(0).stderr.contains(BARE));
    }
    assert_eq!(jvm.json(&format!("inspect {young}.arrival"))["value"], 1);
    assert_eq!(jvm.json(&format!("whatis {young}"))["class"], "Lodgers$Tenant");

    jvm.ask("gc");
    let old = handle(&jvm);
    for view in VIEWS {
        jvm.rsa(view).arg(&young).run().exits(1).complains("a collection has run since");
    }
    jvm.ask("litter");
    for view in VIEWS {
        jvm.rsa(view).arg(&old).run().exits(3).complains("may be another object");
    }
    // The doubt is about one object, and does not stay with the graph.
    let script = jvm.rsa("batch --format json").args(["-e", &format!("path {old}"), "-e", "retained --reuse --top 1"]);
    let reports = script.run().exits(3).stdout;
    let warnings = reports.lines().map(|line| line.parse::<Value>().unwrap()["warnings"].items().len());
    assert_eq!(warnings.collect::<Vec<_>>(), [1, 0]);
}

fn no_collector_moves_an_object_unnoticed(jdk: &Jdk) {
    for flags in ["-XX:+UseG1GC", "-XX:+UseParallelGC"].into_iter().chain(zoo::concurrent_collectors(jdk)) {
        let jvm = with_tenant(jdk, flags);
        let before = handle(&jvm);
        jvm.ask("gc");
        let outcome = jvm.rsa("inspect").arg(&before).run().exits_with_one_of(&[1, 3]);
        assert!(outcome.stderr.contains("a collection"), "{flags}: {outcome}");
    }
}

fn views_print_handles_and_name_a_bare_address(jdk: &Jdk) {
    let jvm = with_tenant(jdk, "-XX:+UseSerialGC");
    let handle = handle(&jvm);
    let (_, short) = handle.split_once('@').unwrap();
    let (address, _) = short.split_once('/').unwrap();
    assert!(jvm.text("objects Lodgers$Tenant").contains(&handle));
    for command in ["inspect Lodgers", "inspect Lodgers.tenant", "path Lodgers.tenant", "retained Lodgers.tenant"] {
        assert!(jvm.text(command).contains(short), "{command}");
        assert!(jvm.json(command).to_string().contains(&handle), "{command}");
    }
    for command in ["objects Lodgers$Tenant", "path Lodgers.tenant", "strings ^arrive$", "retained --by object --top 1"]
    {
        let csv = jvm.text(&format!("{command} --format csv"));
        assert!(csv.contains("address") && csv.contains("0x") && !csv.contains("/gc"), "{csv}");
    }
    for (command, list) in [("strings ^arrive$", "strings"), ("duplicates", "duplicates")] {
        let found = &jvm.json(command)[list][0];
        assert_eq!(jvm.json(&format!("inspect {}", found["handle"].string()))["value"], found["text"]);
    }
    assert_eq!(jvm.json(&format!("inspect {short}"))["handle"], handle);
    assert_eq!(jvm.json(&format!("inspect {short} --words 1"))["address"], address);
    for view in VIEWS {
        jvm.rsa(view).arg(address).run().exits(0).complains(BARE);
    }
    if let Some(core) = jvm.into_core() {
        assert_eq!(core.rsa("inspect").arg(address).run().exits(0).stderr, "");
        assert_eq!(core.json(&format!("inspect {handle}"))["handle"], Value::Null);
    }
}

on_key_jdks!(no_collector_moves_an_object_unnoticed);
on_one_jdk!(a_handle_is_good_until_objects_may_have_moved, views_print_handles_and_name_a_bare_address);
