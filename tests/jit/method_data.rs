//! `mdo` and `sites` against what the fixture did, and against the JDK's `printmdo`.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use super::{heated, speculating};
use crate::support::*;

const PROFILING_INTERPRETER: &str =
    "-XX:Tier0ProfilingStartPercentage=0 -XX:Tier3InvocationThreshold=99999 -XX:Tier3CompileThreshold=99999";

/// C1 compiles each method with full profiling before its first call, so every count is exact.
fn profiled(jdk: &Jdk) -> Jvm {
    let flags = "-Xcomp -XX:TypeProfileLevel=222 -XX:-Inline -XX:TieredStopAtLevel=3 -XX:CompileCommand=quiet";
    let jvm = jdk.fixture("Profiled").flags(flags).flags("-XX:CompileCommand=compileonly,Profiled*::*").start();
    jvm.ask("profile");
    jvm
}

fn site(target: &dyn Target, method: &str, kind: &str) -> Value {
    target.json(&format!("mdo Profiled::{method}"))["methods"][0]["sites"].row("kind", kind).clone()
}

fn profiles_are_what_the_program_did(jdk: &Jdk) {
    profiled(jdk).live_then_core(|target| {
        let branch = site(target, "branch", "BranchData");
        assert_eq!((branch["taken"].number(), branch["not_taken"].number()), (750, 250));
        assert_eq!((branch["bci"].number(), branch["bytecode"].string()), (3, "ifne 8"));

        let looping = &target.json("mdo Profiled::loop")["methods"][0];
        assert_eq!((looping["invocations"].number(), looping["backedges"].number()), (1000, 5000));
        let (back, exit) = (looping["sites"].row("kind", "JumpData"), looping["sites"].row("kind", "BranchData"));
        assert_eq!(back["taken"], 5000);
        assert_eq!(back["offset"].as_i64().unwrap() + back["displacement"].as_i64().unwrap(), exit["offset"]);

        let two = site(target, "twoShapes", "VirtualCallData");
        let receivers = json!([{"class": "Profiled$Square", "count": 700}, {"class": "Profiled$Circle", "count": 300}]);
        assert_eq!((&two["receivers"], two["morphism"].string()), (&receivers, "bimorphic"));
        let any = site(target, "anyShape", "VirtualCallData");
        assert_eq!(
            (any["count"].number(), any["total"].number(), any["morphism"].string()),
            (500, 1000, "megamorphic")
        );

        let cast = site(target, "cast", "ReceiverTypeData");
        assert_eq!((cast["receivers"][0]["class"].string(), &cast["null_seen"]), ("Profiled$Square", &json!(true)));
        assert_eq!((cast["receivers"][0]["count"].number(), cast["total"].number()), (500, 800));

        let call = site(target, "pass", "CallTypeData");
        assert_eq!((call["count"].number(), call["arguments"][0]["class"].string()), (1000, "java.lang.String"));
        assert_eq!(call["returned"]["class"], "java.lang.String");
        assert_eq!(site(target, "same", "ParametersTypeData")["arguments"][0]["class"], "java.lang.String");

        let text = target.text("mdo Profiled::twoShapes");
        assert!(text.contains("70.0%") && text.contains("invokeinterface Profiled$Shape::area"), "{text}");
        assert_eq!(target.json("mdo")["methods"].row("method", "Profiled::branch")["invocations"], 1000);
    });
}
on_each_jdk!(profiles_are_what_the_program_did);

/// JDK 8's C1 does not count switches, so the interpreter does here.
fn switches_count_each_case(jdk: &Jdk) {
    let jvm = jdk.fixture("Profiled").flags(PROFILING_INTERPRETER).start();
    let counts = || {
        jvm.ask("profile");
        let cases = site(&jvm, "choose", "MultiBranchData")["cases"].clone();
        [Value::Null, 0.into(), 1.into()].map(|value| cases.row("value", value)["count"].number())
    };
    let (before, after) = (counts(), counts());
    assert_eq!([0, 1, 2].map(|case| after[case] - before[case]), [500, 250, 250]);
}
on_each_jdk!(switches_count_each_case);

fn a_subroutine_counts_where_it_returns_to(jdk: &Jdk) {
    let jvm = speculating(jdk, PROFILING_INTERPRETER, "");
    let counts = || {
        jvm.ask("subroutine");
        let ret = jvm.json("mdo Ancient::run")["methods"][0]["sites"].row("kind", "RetData").clone();
        assert_eq!(ret["bci"], 8);
        [&ret["count"], &ret["cases"].row("target", 3)["count"], &ret["cases"].row("target", 6)["count"]]
            .map(Json::number)
    };
    let (before, after) = (counts(), counts());
    assert_eq!([0, 1, 2].map(|index| after[index] - before[index]), [2000, 1000, 1000]);
}

fn a_failed_speculation_names_the_method_that_made_it(jdk: &Jdk) {
    let jvm = speculating(jdk, "-Xbatch -XX:TypeProfileLevel=222 -XX:+UseTypeSpeculation", "speculate");
    jvm.ask("speculate");
    let profile = &jvm.json("mdo Speculating::inner")["methods"][0];
    let trap = profile["sites"].row("kind", "SpeculativeTrapData");
    assert_eq!((trap["bci"].number(), trap["compiled_in"].string()), (1, "Speculating::outer"));
    assert_eq!(profile["traps"].row("reason", "speculate_class_check")["count"], 1);
}
on_key_jdks!(a_subroutine_counts_where_it_returns_to, a_failed_speculation_names_the_method_that_made_it);

fn the_planted_megamorphic_site_is_first(jdk: &Jdk) {
    heated(jdk, "").live_then_core(|target| {
        let report = target.json("sites");
        let first = &report["sites"][0];
        assert_eq!((first["method"].string(), first["morphism"].string()), ("Profiled::anyShape", "megamorphic"));
        let counted: u64 = report["histogram"].items().iter().map(|row| row["sites"].number()).sum();
        assert_eq!(counted as usize, report["sites"].items().len());
        assert_eq!(report["pause_ms"].as_f64().unwrap_or(0.0), 0.0);
    });
}
on_key_jdks!(the_planted_megamorphic_site_is_first);

/// `printmdo` calls a record with types by the name of the one that it extends.
fn printed_kind(kind: &str) -> String {
    kind.replace("VirtualCallTypeData", "VirtualCallData").replace("CallTypeData", "CounterData")
}

/// One record as `printmdo` has it: its place, its kind, and each of its numbers.
fn numbers(site: &Value) -> (u64, u64, String, Vec<i64>) {
    let own = ["count", "taken", "not_taken", "displacement"].map(|key| &site[key]);
    let rows = site["receivers"].as_array().into_iter().flatten().map(|row| &row["count"]);
    let cases = site["cases"].as_array().into_iter().flatten().flat_map(|it| [&it["count"], &it["displacement"]]);
    let mut numbers: Vec<_> = own.into_iter().chain(rows).chain(cases).filter_map(Value::as_i64).collect();
    numbers.extend(site["failed"].as_i64().map(|failed| -failed));
    numbers.retain(|number| *number != 0);
    numbers.sort();
    (site["offset"].number(), site["bci"].number(), printed_kind(site["kind"].string()), numbers)
}

fn printed_numbers(printed: &str) -> Vec<(u64, u64, String, Vec<i64>)> {
    let head = Regex::new(r"(?m)^(\d+) +bci: (\d+)\s+(\w+)").unwrap();
    let number = Regex::new(r"(\S*)\((-?\d+)\)").unwrap();
    let is_skipped = |label: &str| ["entries", "flags", "trap", "stack"].iter().any(|word| label.starts_with(word));
    let heads = head.captures_iter(printed);
    let records = heads.zip(head.split(printed).skip(1)).map(|(head, body)| {
        let body = body.split("---").next().unwrap();
        let found = number.captures_iter(body).filter(|it| !is_skipped(&it[1]));
        let mut numbers: Vec<i64> = found.map(|it| it[2].parse().unwrap()).filter(|number| *number != 0).collect();
        numbers.sort();
        (head[1].parse().unwrap(), head[2].parse().unwrap(), printed_kind(&head[3]), numbers)
    });
    records.collect()
}

fn profiles_equal_printmdo(jdk: &Jdk) {
    if !jdk.has_working_jhsdb() {
        return skip("the comparison with printmdo, since this JDK's jhsdb does not work");
    }
    let jvm = heated(jdk, "");
    jvm.ask("profile");
    jvm.ask("crowd 8");
    jvm.ask("trap 2");
    jvm.settle();
    let printed = jvm.clhsdb("printmdo -a");
    let report = jvm.json("mdo *::*");
    let (mut own_records, mut own_kinds) = (0, BTreeSet::new());
    for profile in report["methods"].items().iter().filter(|it| !it["address"].is_null()) {
        let start = format!("MethodData {:#018x} ", profile["address"].address());
        let (_, rest) = printed.split_once(&start).unwrap_or_else(|| panic!("{start} is not in:\n{printed}"));
        let own = rest.split("MethodData 0x").next().unwrap();
        let has_bytecode = |site: &&Value| site["bytecode"].is_string() && site["kind"] != "BitData";
        let ours: Vec<_> = profile["sites"].items().iter().filter(has_bytecode).map(numbers).collect();
        let mut theirs = printed_numbers(own);
        theirs.retain(|(_, _, kind, _)| !["BitData", "ArgInfoData", "ParametersTypeData"].contains(&kind.as_str()));
        assert_eq!(ours, theirs, "{}\n{own}", profile["method"]);
        if profile["method"].string().starts_with("Profiled") {
            own_records += ours.len();
            own_kinds.extend(ours.into_iter().map(|(_, _, kind, _)| kind));
        }
    }
    // Which of the JDK's own methods get a profile changes with each update, so only the fixture's are counted on.
    assert!(own_records > 100, "only {own_records} records");
    let kinds = ["BranchData", "CounterData", "JumpData", "MultiBranchData", "ReceiverTypeData", "VirtualCallData"];
    assert_eq!(Vec::from_iter(own_kinds), kinds);
}
on_each_jdk!(only [17]: profiles_equal_printmdo);
