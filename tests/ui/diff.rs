//! `diff`, of two targets and of two moments.

use super::pty::Terminal;
use crate::support::*;

/// Compiles are done by the time that the method which asked for them goes on.
const FLAGS: &str =
    "-Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Drift::pick -XX:+UseSerialGC -Xmn64m";

fn diff(view: &str, a: &dyn Target, b: &dyn Target, rest: &str) -> Run {
    rsa("diff").arg(view).arg(a.argument()).arg(b.argument()).line(rest)
}

fn two_jvms_differ_where_one_has_drifted(jdk: &Jdk) {
    let a = jdk.fixture("Drift").flags(FLAGS).start_and_settle();
    let b = jdk.fixture("Drift").flags(FLAGS).flags("-XX:MaxTenuringThreshold=7").start();
    b.ask("drift");
    b.settle();
    let json = |view: &str, rest: &str| diff(view, &a, &b, rest).line("--format json").run().exits(0).json();

    let flags = json("flags", "");
    assert_eq!(flags["rows"].row("key", "MaxTenuringThreshold")["b"]["value"], "7");
    assert!(flags["counts"]["same"].as_u64() > Some(400) && flags["rows"].as_array().unwrap().len() < 5, "{flags}");
    let grown = json("histo", "")["rows"].row("key", "Drift$Late").clone();
    assert_eq!((&grown["change"], &grown["delta"]["instances"]), (&"added".into(), &100_000.into()));
    assert_eq!(json("classes", "")["rows"].row("key", "Drift$Late")["change"], "added");
    assert_eq!(json("nmethods", "")["rows"].row("key", "Drift::pick(I)I")["b"]["tier"], 4);
    assert!(json("jit", "")["rows"].row("key", "tier 4 nmethods")["delta"]["value"].as_i64() > Some(0));
    assert_eq!(json("mdo", "Drift::pick")["rows"].row("key", "Drift::pick(I)I @3 taken")["b"]["share"], "75%");
    let loaded = json("counters", "")["rows"].row("key", "java.cls.loadedClasses").clone();
    assert!(loaded["delta"]["value"].as_i64() > Some(0), "{loaded}");
    let sites = json("sites", "Drift::*");
    assert!(
        sites["rows"].items().iter().any(|it| it["change"] == "added" && it["b"]["morphism"] == "monomorphic"),
        "{sites}"
    );
    let threads = json("threads", "");
    assert_eq!(
        [&threads["rows"].row("key", "stuck")["change"], &threads["rows"].row("key", "mover")["change"]],
        ["same", "changed"]
    );

    let csv = diff("flags", &a, &b, "MaxTenuringThreshold --format csv").text();
    assert_eq!(
        csv,
        "diff,name,value a,value b,origin a,origin b\nchanged,MaxTenuringThreshold,15,7,default,command line\n"
    );
    assert!(diff("props", &a, &a, "--after 0s").text().contains("No differences."));
    let mut terminal = Terminal::rsa(&format!("diff classes {} {} --tui", a.pid, b.pid));
    terminal.shows("› diff classes").shows("only b").shows("Drift$Late");
}
on_key_jdks!(two_jvms_differ_where_one_has_drifted);

fn later_moments_are_held_against_the_first(jdk: &Jdk) {
    let jvm = jdk.fixture("Drift").flags(FLAGS).start();
    let mut terminal = Terminal::rsa(&format!("attach {}", jvm.pid));
    terminal
        .shows("Code cache")
        .keys(":diff classes 'Drift*' --after 0s\r")
        .shows("the same, ")
        .shows("No differences.");
    jvm.ask("drift");
    terminal.keys("r").shows("Drift$Late");
}

fn the_classes_of_one_name_add_up(jdk: &Jdk) {
    let [one, three] = [0, 2].map(|copies| {
        let jvm = jdk.fixture("Profiled").start();
        jvm.ask(&format!("crowd {copies}"));
        jvm
    });
    let report = diff("histo", &one, &three, "--format json").run().exits(0).json();
    assert_eq!(report["rows"].row("key", "Profiled$Square")["delta"]["instances"], 2);
}

fn a_live_jvm_is_compared_with_a_core(jdk: &Jdk) {
    let Some(core) = jdk.fixture("Idle").small().flags("-Drole=dead").start().into_core() else { return };
    let jvm = jdk.fixture("Idle").small().flags("-Drole=alive").start();
    let role = "--jq '.rows[] | select(.key == \"role\") | .a.value + \" \" + .b.value'";
    assert_eq!(diff("props", &core, &jvm, role).text(), "dead alive\n");
    assert_eq!(
        jvm.rsa("batch").stdin(format!("diff props --against {:?} {role}", core.argument())).text(),
        "alive dead\n"
    );
}

on_one_jdk!(
    later_moments_are_held_against_the_first,
    the_classes_of_one_name_add_up,
    a_live_jvm_is_compared_with_a_core
);
