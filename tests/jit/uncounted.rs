//! What C1 does not count is not taken for code that never ran.

use crate::support::*;

/// What every call of `Intrinsics::mix` reaches, in one release or another.
const REACHED: [&str; 6] =
    ["getAndAddLong", "getObjectVolatile", "getObjectAcquire", "getReferenceVolatile", "getChar", "clone"];

fn only_a_call_that_never_ran_is_cold(jdk: &Jdk) {
    let flags = "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:CompileCommand=quiet";
    let jvm = jdk.fixture("Intrinsics").flags(flags).flags("-XX:CompileCommand=dontinline,Intrinsics::mix").start();
    let report = jvm.json("inlining Intrinsics::mix");
    let is_reached = |call: &&Value| REACHED.contains(&call["method"].string().rsplit("::").next().unwrap());
    let reached: Vec<_> = report["calls"].items().iter().filter(is_reached).collect();
    assert!(reached.iter().any(|call| call["count"].is_null()), "C1 has counted them all: {report}");
    for call in reached {
        let is_understated = call["count"].as_u64().is_some_and(|count| count < 1000);
        assert!(!is_understated && !call["inferred_reason"].to_string().contains("cold"), "{call}");
    }
    assert!(
        report["calls"].row("method", "java.lang.Math::sqrt")["inferred_reason"].string().contains("never reached")
    );

    assert!(jvm.text("mdo AtomicLong::incrementAndGet").contains("C1 does not count calls of this intrinsic"));
}
on_key_jdks!(only_a_call_that_never_ran_is_cold);

fn a_switch_is_counted_or_says_that_it_is_not(jdk: &Jdk) {
    let flags = "-Xcomp -XX:TieredStopAtLevel=3 -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Switches::two*";
    let jvm = jdk.fixture("Switches").flags(flags).start();
    let profile = jvm.json("mdo Switches::twoTables");
    let switch = profile["methods"][0]["sites"].row("kind", "MultiBranchData");
    assert_eq!(switch["uncounted"].is_string(), switch["total"] == 0, "{switch}");
    for view in ["mdo", "annotate"] {
        assert_eq!(
            jvm.text(&format!("{view} Switches::twoTables")).contains("does not count switches"),
            jdk.release == 8
        );
    }
}
on_each_jdk!(only [8, 11]: a_switch_is_counted_or_says_that_it_is_not);
