//! Dumps of old and other JVMs, with the values that Eclipse MAT's tests and jmap give for them.

use std::fs;
use std::path::PathBuf;

use crate::heap::zoo;
use crate::support::*;

fn sample(name: &str) -> Option<PathBuf> {
    Some(samples("heap-dumps")?.join(name))
}

/// The address of the root of a planted graph, and the report of what it retains.
fn planted(dump: &PathBuf) -> (String, Value) {
    let found = dump.json_maybe_partial("objects 'CreateSampleDump$DominatorTestData$R'");
    assert_eq!(found["instances"], 1);
    let address = found["objects"][0]["address"].string().to_owned();
    let report = dump.json_maybe_partial(&format!("retained {address}"));
    assert_eq!((report["objects"].items().len(), report["tree"].items().len() + 1), (8, 13));
    (address, report)
}

#[test]
fn a_dump_of_a_32_bit_jvm() {
    let Some(dump) = sample("sun_jdk6_32bit.hprof.gz") else { return };
    let (_, report) = planted(&dump);
    assert_eq!((report["subject"]["retained"].number(), report["warnings"].items().len()), (224, 0));
    assert!(report["inferred_layout"].string().starts_with("8-byte headers, 4-byte references"));
}

#[test]
fn instances_have_the_sizes_that_jmap_gave() {
    let Some(dump) = sample("sun_jdk6_18_x64.hprof.gz") else { return };
    let (ours, jmap) =
        (zoo::counts(&dump.json("histo")), fs::read_to_string(dump.with_file_name("histogram_sun_jdk6_18_x64.txt")));
    let mut compared = 0;
    for line in jmap.unwrap().lines() {
        let [count, bytes, class] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        // The histogram is of another moment, and so has other counts. Mirrors then held no static fields.
        let Some(own) = ours.get(class).filter(|_| !class.starts_with('[') && class != "java.lang.Class") else {
            continue;
        };
        assert_eq!(own.1 / own.0, bytes.parse::<u64>().unwrap() / count.parse::<u64>().unwrap(), "{class}");
        compared += 1;
    }
    assert!(compared > 100, "{compared}");
    assert_eq!(dump.json("props")["properties"]["java.version"], "1.6.0_16");
}

#[test]
fn a_dump_of_jdk_8_has_stacks_and_locals() {
    let Some(dump) = sample("oracle_jdk8_05_x64.hprof.gz") else { return };
    let main = &dump.json("threads main --locals")["threads"][0];
    let frame = main["frames"].row("method", "org.eclipse.mat.tests.CreateCollectionDump::main");
    assert_eq!((frame["line"].number(), frame["locals"].items().len()), (36, 7));
}

#[test]
fn the_ids_of_the_old_agent_are_no_addresses() {
    let Some(dump) = sample("oracle_jdk7_21_hprofagent.hprof.gz") else { return };
    dump.rsa("histo").run().exits(3).complains("sizes assume").complains("several heap dumps");
    assert!(zoo::counts(&dump.json_maybe_partial("histo")).contains_key("[Ljava.lang.String;"));
    planted(&dump);
}

#[test]
fn a_portable_heap_dump_has_a_graph_and_says_what_it_lacks() {
    let Some(dump) = sample("heapdump.20100112.141124.11580.0002.phd") else { return };
    let (address, report) = planted(&dump);
    assert_eq!(report["subject"]["retained"], 256);
    dump.rsa("path").arg(&address).run().exits(3).complains("has no roots");
    let inspected = dump.rsa("inspect --format json").arg(&address).run().exits(0).complains("no field names").json();
    assert_eq!((inspected["size"].number(), inspected["elements"].items().len()), (24, 3));
    for view in ["strings a", "duplicates", "props", &format!("inspect {address}.a")] {
        dump.rsa(view).run().exits(1).complains("no field names and no values");
    }
    dump.rsa("threads").run().exits(1).complains("javacore");
}

#[test]
fn a_portable_heap_dump_of_64_bits_is_read_to_its_end() {
    let Some(dump) = sample("heapdump.20160404.083909.9480.0002.phd") else { return };
    let (counts, bytes) = (zoo::counts(&dump.json("histo")), fs::read(&dump).unwrap());
    assert_eq!(counts["org.eclipse.mat.tests.CreateCollectionDump$MapTestData"].0, 1);
    assert_eq!(counts["java.lang.Class"].0, dump.json("classes")["classes"].items().len() as u64);
    // An array's record has its length and its size apart, and each bears the other out.
    for array in dump.json("objects '[Ljava.lang.Object;' --top 5")["objects"].items() {
        let length = dump.json(&format!("inspect {}", array["address"].string()))["length"].number();
        assert!((8..=24).contains(&(array["size"].number() - 4 * length)), "{array}");
    }
    with_file(&bytes[..bytes.len() - 1], |cut| cut.rsa("histo").run().exits(3).complains("cut off"));
}
