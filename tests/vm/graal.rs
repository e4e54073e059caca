//! Graal's benchmark counters.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use crate::support::*;

const GRAAL: &str = "-XX:+UnlockExperimentalVMOptions -XX:+UseJVMCICompiler -XX:+UseSerialGC -Xbatch \
    -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Allocator::allocate";
const COUNTING: &str = "-XX:JVMCICounterSize=100 -Dgraal.ProfileAllocations=true -Dgraal.GenericDynamicCounters=true";
const TO_CSV: &str = "-Dgraal.BenchmarkCountersDumpStatic=true -Dgraal.BenchmarkCountersFile=counters.csv";

/// GraalVM's home: `RSA_GRAALVM`, else the one that CI installs. `None`, after a `skip`, without it.
pub fn graalvm() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = env::var_os("RSA_GRAALVM").map(PathBuf::from).or(cache.map(|cache| cache.join("rsa/graalvm/lib/jvm")));
    let home = home.filter(|home| home.join("bin/java").exists());
    if home.is_none() {
        skip("the tests on GraalVM, which was not found (scripts/fetch-graalvm)");
    }
    home
}

/// On GraalVM 23.0, which is JDK 17.
fn on_graalvm(jdk: &Jdk) -> Option<Launch> {
    Some(jdk.fixture("Allocator").launcher([graalvm()?.join("bin/java")]))
}

/// As the rows of Graal's CSV: `dynamic counters;group;name;value`.
fn counted(report: &Value) -> BTreeSet<String> {
    let graal = report["counters"].items().iter().filter(|it| it["kind"] == "static" || it["kind"] == "dynamic");
    let row = |counter: &Value| {
        let group = counter["group"].string().rsplit_once(" (").unwrap().0;
        format!("{} counters;{group};{};{}", counter["kind"].string(), counter["name"].string(), counter["value"])
    };
    graal.map(row).collect()
}

/// Ends the JVM, which makes Graal report.
fn reported(jvm: &Jvm) -> BTreeSet<String> {
    jvm.send("exit");
    jvm.wait_for_exit();
    let csv = std::fs::read_to_string(jvm.dir().join("counters.csv")).unwrap();
    csv.lines().map(|line| line.replace('"', "").replace("\\;", ";")).collect()
}

fn assert_counters_equal_graals(launch: Launch) {
    let jvm = launch.small().flags(GRAAL).flags(COUNTING).flags(TO_CSV).start();
    let ours = counted(&jvm.json("counters"));
    assert!(ours.iter().any(|row| row.starts_with("dynamic") && !row.ends_with(";0")), "{ours:?}");
    if let Some(core) = jvm.gcore() {
        assert_eq!(counted(&core.json("counters")), ours);
    }
    assert!(jvm.json("queue")["queues"].column("compiler").contains(&"JVMCI"));
    assert!(jvm.text("jit").contains("JVMCI"));
    assert_eq!(jvm.json("nmethods Allocator::allocate")["nmethods"].row("level", 4)["method"], "Allocator::allocate");
    assert_eq!(ours, reported(&jvm));
}

fn counters_equal_graals_report(jdk: &Jdk) {
    match jdk.release {
        11 if jdk.accepts(GRAAL) => assert_counters_equal_graals(jdk.fixture("Allocator")),
        11 => skip("the tests on JDK 11's Graal, which this build lacks"),
        _ => on_graalvm(jdk)
            .into_iter()
            .for_each(|it| assert_counters_equal_graals(it.flags("-XX:-UseJVMCINativeLibrary"))),
    }
}
on_key_jdks!(only [11, 17]: counters_equal_graals_report);

fn libgraals_counters_have_values_and_no_names(jdk: &Jdk) {
    let Some(launch) = on_graalvm(jdk) else { return };
    let jvm = launch.flags(GRAAL).flags(COUNTING).start();
    let report = jvm.rsa("counters --format json").run().exits(3).json();
    assert!(report["warnings"][0].string().contains("-XX:-UseJVMCINativeLibrary"));
    let ours = report["counters"].items().iter().filter(|counter| counter["kind"] == "dynamic");
    let ours: BTreeSet<_> = ours.map(|counter| counter["value"].to_string()).collect();
    jvm.send("exit");
    jvm.wait_for_exit();
    let (row, output) = (regex::Regex::new(r"(?m)^ *([\d,]+) +\d+%").unwrap(), jvm.output());
    assert_eq!(ours, row.captures_iter(&output).map(|found| found[1].replace(',', "")).collect(), "{output}");
}
on_each_jdk!(only [17]: libgraals_counters_have_values_and_no_names);
