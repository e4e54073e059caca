//! Heaps that are easily misread: subtypes, finalizers, thread locals, cycles and humongous objects.

use regex::Regex;

use crate::support::*;

fn staged(jdk: &Jdk, flags: &str, scenes: &str) -> Jvm {
    let opens = if jdk.release > 8 { "--add-opens=java.base/java.util=ALL-UNNAMED" } else { "" };
    let jvm = jdk.fixture("Lodgers").small().flags(opens).flags(flags).start();
    for scene in scenes.split(' ') {
        jvm.ask(scene);
        // After a collection, other threads queue its references or finish its cycle.
        jvm.settle();
    }
    jvm
}

fn only(target: &dyn Target, class: &str) -> String {
    target.json(&format!("objects Lodgers${class}"))["objects"][0]["address"].string().to_owned()
}

fn an_abstract_type_stands_for_its_subtypes(jdk: &Jdk) {
    staged(jdk, "-XX:+UseSerialGC", "gather").live_then_core(|target| {
        for (arguments, instances, with_subtypes) in [
            ("Lodgers$Payer", 4, true),
            ("Lodgers$Resident", 3, true),
            ("Lodgers$Person", 3, true),
            ("Lodgers$P*", 4, true),
            ("Lodgers$*ent", 3, true),
            ("Lodgers$Tenant", 1, false),
            ("Lodgers$Tenant --subtypes", 3, true),
        ] {
            let report = target.json(&format!("objects {arguments}"));
            assert_eq!(
                (report["instances"].number(), &report["with_subtypes"]),
                (instances, &with_subtypes.into()),
                "{arguments}"
            );
        }
        assert!(target.json("objects java.lang.Cloneable")["objects"].column("class").contains(&"[Ljava.lang.Object;"));
        let of_package = target.json("objects java.lang.ref.*");
        assert!(of_package["objects"].column("class").iter().all(|class| class.starts_with("java.lang.ref.")));
        assert_eq!(
            target.json("objects java.lang.Object --subtypes --top 0")["instances"],
            target.json("objects * --top 0")["instances"]
        );
    });
}

fn what_awaits_finalization_is_told_from_the_weakly_held(jdk: &Jdk) {
    let jvm = staged(jdk, "-XX:+UseSerialGC", "linger gc leave gc");
    for object in [only(&jvm, "Leaving"), only(&jvm, "Luggage")] {
        let path = jvm.json(&format!("path {object}"));
        assert_eq!((&path["awaits_finalization"], &path["only_weakly_reachable"]), (&true.into(), &false.into()));
        assert!(jvm.text(&format!("path {object}")).contains("awaits finalization"));
        assert!(
            jvm.json(&format!("path {object} --weak"))["path"].column("class").contains(&"java.lang.ref.Finalizer")
        );
        assert!(jvm.json(&format!("retained {object}"))["subject"]["retained"].number() > 0);
    }
    jvm.ask("soften");
    let soft = jvm.json("path Lodgers.soft.referent");
    assert_eq!((&soft["awaits_finalization"], &soft["only_weakly_reachable"]), (&false.into(), &true.into()));
}

fn a_thread_local_is_held_by_its_thread(jdk: &Jdk) {
    staged(jdk, "-XX:+UseSerialGC", "lodge").live_then_core(|target| {
        let command = format!("path {}", only(target, "Visitor"));
        let root = &target.json(&command)["root"];
        assert_eq!((root["kind"].string(), root["thread"].string()), ("thread", "pool-7"));
        assert!(target.text(&command).contains("is held from thread \"pool-7\""));
        let tops = target.json("retained --top 100000");
        let threads = tops["tree"].items().iter().filter(|top| top["object"]["class"] == "java.lang.Thread");
        assert!(threads.into_iter().all(|top| top["root"]["kind"] != "vm"));
    });
}

fn a_collection_with_a_cycle_is_listed_and_the_cycle_named(jdk: &Jdk) {
    staged(jdk, "-XX:+UseSerialGC", "tangle").live_then_core(|target| {
        for (field, expected) in [("HASHED", "abc"), ("ORDERED", "abc"), ("SORTED", "acb"), ("LINKED", "ac")] {
            let outcome = target.rsa(&format!("inspect Lodgers.{field} --format json")).run().exits(3);
            let report = outcome.complains("has a cycle").json();
            assert_eq!(report["elements"].column("value").concat(), expected, "{field}");
            assert_eq!(report["warnings"].items().len(), 1);
        }
        assert_eq!(target.json("inspect Lodgers.HASHED[5]")["value"], "c");
        assert!(target.rsa("inspect Lodgers.LINKED").run().stdout.contains("1 more; they cannot be reached"));
    });
}

fn g1_has_committed_what_jcmd_says(jdk: &Jdk) {
    let total = Regex::new(r"garbage-first heap +total (?:reserved \d+K, committed )?(\d+)K").unwrap();
    for (flags, scenes) in [("-Xms64m", "fill"), ("-Xms8m", "litter"), ("-Xms8m", "abandon gc")] {
        let jvm = staged(jdk, &format!("-XX:+UseG1GC {flags}"), scenes);
        let kibibytes: u64 = total.captures(&jvm.jcmd("GC.heap_info")).unwrap()[1].parse().unwrap();
        assert_eq!(jvm.json("heap")["capacity"], kibibytes << 10, "{scenes}");
    }
}

fn a_heap_full_of_garbage_is_not_called_live(jdk: &Jdk) {
    let jvm =
        staged(jdk, "-XX:+UseG1GC -Xms64m -XX:InitiatingHeapOccupancyPercent=100 -XX:-G1UseAdaptiveIHOP", "abandon");
    let report = jvm.json("doctor");
    let finding = report["findings"].row("kind", "heap-nearly-full");
    assert!(finding["summary"].string().contains("may be garbage"), "{finding}");
    assert!(jvm.json(finding["next"].string())["bytes"].number() < 8 << 20);
}

on_key_jdks!(
    an_abstract_type_stands_for_its_subtypes,
    what_awaits_finalization_is_told_from_the_weakly_held,
    a_thread_local_is_held_by_its_thread,
    a_collection_with_a_cycle_is_listed_and_the_cycle_named,
    g1_has_committed_what_jcmd_says,
);
on_each_jdk!(only [17]: a_heap_full_of_garbage_is_not_called_live);
