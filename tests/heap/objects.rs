//! `inspect`, `objects`, `whatis`, `strings` and `duplicates`.

use serde_json::json;

use super::zoo;
use crate::support::*;

/// G1, and the last of the others: it keeps references stale, or forwards them.
pub fn two_collectors(jdk: &Jdk) -> [&'static str; 2] {
    let others = zoo::concurrent_collectors(jdk);
    ["-XX:+UseG1GC", others.iter().rfind(|flags| flags.contains("ZGC")).unwrap_or(&others[0])]
}

fn values(rows: &Value) -> Value {
    rows.items().iter().map(|row| row["value"].clone()).collect()
}

fn check_values(target: &dyn Target) {
    let animal = target.json("inspect Zoo.ANIMAL");
    assert_eq!(animal["class"], "Zoo$KeptAnimal");
    let expected =
        json!([-3, 1u64 << 40, "é", 0.25, 1.5, 4, true, "Mood.WILD", 1234, "Zoë \"the\" 猫", null, "int[3] {1, 2, 3}"]);
    assert_eq!(values(&animal["fields"]), expected);
    assert_eq!(target.json("inspect Zoo")["fields"].row("name", "answer")["value"], 42);
    for (path, expected) in
        [("Zoo.MAP.size", 3), ("Zoo.ANIMAL.numbers[2]", 3), ("Zoo.SORTED[c]", 2), ("Zoo.wide.length", 600_000)]
    {
        assert_eq!(target.json(&format!("inspect {path}"))["value"], expected, "{path}");
    }
    let (inserted, sorted) = (json!(["b", "c", "a"]), json!(["a", "b", "c"]));
    let (by_key, by_age) = (json!([0, 1, 2]), json!([1, 2, 0]));
    let lists = [("LIST", &inserted), ("LINKED", &inserted), ("DEQUE", &inserted), ("SET", &sorted)];
    for (field, expected) in
        lists.into_iter().chain([("MAP", &by_key), ("SORTED", &by_key), ("CONCURRENT", &by_key), ("ORDERED", &by_age)])
    {
        let collection = target.json(&format!("inspect Zoo.{field}"));
        assert_eq!((&values(&collection["elements"]), collection["length"].number()), (expected, 3), "{field}");
    }
    assert_eq!(target.json("inspect Zoo.HEAD_OF_SET")["length"], Value::Null);
    assert_eq!(values(&target.json("inspect Zoo.SHADOWED")["elements"]), json!([7]));

    let (listed, first_fields) =
        (target.json("objects 'Zoo$KeptAnimal'"), "letter='é', ratio=0.25, weight=1.5, legs=4, …");
    assert_eq!(
        listed["objects"],
        json!([{"address": animal["address"], "class": "Zoo$KeptAnimal", "size": animal["size"], "value": first_fields}])
    );
    assert_eq!(target.json("objects 'Zoo$KeptNode'")["objects"].items().len(), 20_000);
    let address = animal["address"].address();
    let inside = target.json(&format!("whatis {:#x}", address + 24));
    assert_eq!((&inside["kind"], &inside["start"]), (&json!("object"), &animal["address"]));
    assert!(animal["fields"].column("name").contains(&inside["field"].string()));
    target.rsa(&format!("inspect java.lang.String@{address:#x}")).run().exits(1).complains("no such object");

    assert_eq!(target.json("strings --live '^echo of the c.nyon$'")["matches"], 500);
    assert_eq!(target.json("strings 猫")["strings"].column("text"), ["Zoë \"the\" 猫"]);
    let copy = target.json("inspect Zoo.COPIES[0]")["size"].number()
        + target.json("inspect Zoo.COPIES[0].value")["size"].number();
    let duplicates = target.json("duplicates --live");
    let echo = duplicates["duplicates"].row("text", "echo of the canyon");
    assert_eq!((echo["copies"].number(), echo["wasted"].number()), (500, 499 * copy));
}

fn values_are_what_the_program_stored(jdk: &Jdk) {
    for flags in two_collectors(jdk) {
        let jvm = zoo::start(jdk, flags);
        jvm.ask("gc");
        jvm.settle();
        // Nothing may move between two commands.
        wait_until("a JVM stopped outside a collection", || {
            jvm.resume();
            jvm.stop();
            jvm.json("heap")["collecting"] == false
        });
        if flags.contains("G1") {
            jvm.into_core().iter().for_each(|core| check_values(core))
        } else {
            check_values(&jvm)
        }
    }
}

fn the_vms_own_structures_are_told_and_read(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseSerialGC");
    jvm.ask("gc");
    jvm.settle();
    let heap = jvm.json("inspect Universe::_collectedHeap");
    assert_eq!(heap["fields"].row("name", "_total_collections")["value"], jvm.json("heap")["collections"]);
    let loader = jvm.json("inspect ClassLoaderDataGraph::_head");
    let klass = loader["fields"].row("name", "_klasses")["address"].string();
    let (found, read) = (jvm.json(&format!("whatis {klass}")), jvm.json(&format!("inspect {klass}")));
    assert_eq!((&found["kind"], &found["class"]), (&json!("class"), &read["text"]));
    let vtable = &jvm.json(&format!("inspect {} --words 2", heap["address"].string()))["elements"][0]["value"];
    assert_eq!(jvm.json(&format!("whatis {}", vtable.string()))["within"], "libjvm.so");
    assert_eq!(jvm.json("whatis 0x10")["kind"], "unmapped");

    jvm.rsa("inspect Zoo.ANIMAL.nmae").run().exits(1).complains("name");
    jvm.rsa("inspect Zoo.ANIMAL.nothing.x").run().exits(1).complains("Zoo.ANIMAL.nothing is null");
    jvm.rsa("inspect Zoo.ANIMAL.numbers[3]").run().exits(1).complains("no element [3]");
    jvm.rsa("inspect 0x10").run().exits(1).complains("no such object");
    jvm.rsa("objects 'Zoo$KeptAnimel'").run().exits(1).complains("Zoo$KeptAnimal");
    jvm.rsa("strings '('").run().exits(1).complains("not a regular expression");
}

on_key_jdks!(only [8, 17, 25, 27, 28]: values_are_what_the_program_stored);
on_each_jdk!(only [11, 25, 27, 28]: the_vms_own_structures_are_told_and_read);
