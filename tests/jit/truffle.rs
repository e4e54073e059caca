//! `specializations`, on a program of Truffle's DSL and on GraalPy.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;
use crate::vm::graal::graalvm;

/// The classes must outlive the JVM.
fn calculator(jdk: &Jdk, home: &Path, has_statistics: bool) -> (Jvm, TempDir) {
    let (classes, fixtures, jars) = (scratch_dir(), fixtures_dir(), home.join("lib/truffle"));
    let sources = ["Calculator", "calculator/AddNode", "calculator/LookupNode"];
    let javac = Run::new(home.join("bin/javac")).line("-J-XX:TieredStopAtLevel=1 -Xlint:all,-processing -Werror");
    javac
        .line(&format!(
            "-Atruffle.dsl.SuppressAllWarnings=true -Atruffle.dsl.GenerateSpecializationStatistics={has_statistics}"
        ))
        .args([Path::new("-cp"), &jars.join("truffle-api.jar"), Path::new("-d"), classes.path()])
        .args([
            Path::new("-processorpath"),
            &jars.join("truffle-dsl-processor.jar"),
            &fixtures.join("java/Fixture.java"),
        ])
        .args(sources.map(|name| fixtures.join(format!("truffle/{name}.java"))))
        .text();
    let exports = ["", ".dsl", ".nodes"]
        .map(|it| format!("--add-exports org.graalvm.truffle/com.oracle.truffle.api{it}=ALL-UNNAMED"));
    let launch = jdk.main_class("Calculator").class_path(classes.path()).launcher([home.join("bin/java")]);
    (launch.small().flags(&exports.join(" ")).start(), classes)
}

/// Each row as its class, its label and its figures. Truffle writes arrays as Java does.
fn histogram_rows(text: &str, row: &str) -> BTreeSet<String> {
    let (row, mut class) = (Regex::new(row).unwrap(), String::new());
    let rows = text.lines().filter_map(|line| row.captures(line)).map(|found| {
        let (_, [label, figures @ ..]) = found.extract::<8>();
        let label = label.trim_end().replace('$', ".").replace("[I>", "int[]>");
        if !label.starts_with(' ') {
            class = label.clone();
        }
        let [instances, _, executions, _, min, average, max] =
            figures.map(|it| it.replace(',', "").parse::<f64>().unwrap_or(0.0));
        format!("{class} |{label}| {instances} {executions} {min} {average:.0} {max}")
    });
    rows.collect()
}

fn check_states(report: &Value) {
    let states = |class: &str| -> BTreeSet<String> {
        let states = report["nodes"].row("class", format!("calculator.{class}NodeGen"))["states"].items().iter();
        states
            .map(|it| json!([it["instances"], it["morphism"], it["specializations"], it["caches"]]).to_string())
            .collect()
    };
    let expected = |rows: Value| rows.items().iter().map(Value::to_string).collect::<BTreeSet<_>>();
    let add = json!([
        [5, "monomorphic", ["doInt"], {}],
        [2, "polymorphic", ["doInt", "doText"], {}],
        [1, "monomorphic", ["doWide"], {}],
        [1, "uninitialized", [], {}],
    ]);
    assert_eq!(states("Add"), expected(add));
    let lookup = json!([
        [1, "monomorphic", ["doCached"], {"cached": 1}],
        [2, "polymorphic", ["doCached"], {"cached": 3}],
        [1, "monomorphic", ["doGeneric"], {}],
    ]);
    assert_eq!(states("Lookup"), expected(lookup));
}

fn the_histogram_equals_truffles(jdk: &Jdk) {
    let Some(home) = graalvm() else { return };
    let (jvm, _classes) = calculator(jdk, &home, true);
    let theirs = r"^\| (.+?) +(\d+) \((\w+)%\) +(\d+) \((\w+)%\) +Min= *(\d+) Avg= *([\d.]+) Max= *(\d+)";
    let theirs = histogram_rows(&jvm.output(), theirs);
    assert!(theirs.len() > 20, "{}", jvm.output());
    let check = |target: &dyn Target| {
        let ours = r"^(.+?) +([\d,]+) +([\d.]+)% +([\d,]+) +([\d.]+)% +([\d,]+) +([\d.,]+) +([\d,]+)$";
        assert_eq!(histogram_rows(&target.text("specializations"), ours), theirs);
        check_states(&target.json("specializations"));
    };
    check(&jvm);
    check_states(&jvm.json("specializations --live"));
    jvm.gcore().iter().for_each(|core| check(core));

    jvm.ask("churn");
    let report = jvm.json("specializations AddNodeGen");
    assert_eq!(report["statistics"].column("class"), ["calculator.AddNodeGen"]);
    let collected = report["statistics"][0]["specializations"].row("name", "doDouble");
    assert_eq!([&collected["instances"], &collected["executions"]], [1, 1000]);
    assert_eq!(collected["types"][0]["types"], json!(["double", "double"]));
}

fn states_need_no_statistics(jdk: &Jdk) {
    let Some(home) = graalvm() else { return };
    let report = calculator(jdk, &home, false).0.json("specializations");
    check_states(&report);
    assert_eq!(report["statistics"], json!([]));
}

fn graalpys_nodes_and_functions_are_named(jdk: &Jdk) {
    let Some(home) = graalvm() else { return };
    let script = "def add(a, b): return a + b\nadd(1, 2); add(0.5, 0.5)\n\
        def churn(n):\n  while n > 0: n -= 1\n\
        print('fixture ready', flush=True)\ninput()\nwhile True: churn(300)";
    // Python takes the harness's Java options that follow as arguments of the script.
    // Were the function inlined, its samples would count for its caller.
    let options = ["--jvm", "--experimental-options", "--engine.Inlining=false", "-S", "-c", script];
    let launcher = [home.join("bin/graalpy")].into_iter().chain(options.map(Into::into));
    let jvm = jdk.main_class("none").launcher(launcher).start();
    let report = jvm.json("specializations");
    let states = || report["nodes"].items().iter().flat_map(|class| class["states"].items());
    let named = states().filter(|state| !state["specializations"].items().is_empty()).count();
    let unknown = states().filter(|state| state["morphism"] == "unknown").count();
    assert!(named > 100 && named > 2 * unknown, "{named} states are named, and {unknown} are not");
    let add =
        report["nodes"].row("class", "com.oracle.graal.python.nodes.expression.BinaryArithmeticFactory$AddNodeGen");
    assert_eq!(add["states"].row("specializations", vec!["doDD"])["morphism"], "monomorphic");
    assert!(report["nodes"][0]["polymorphic"].number() > 0);
    let mut guests = states().flat_map(|state| state["guests"].items());
    assert!(guests.any(|it| *it == json!({"name": "add", "source": "<string>", "line": 1})), "{add}");

    jvm.send("go");
    let code = wait_for_some("Truffle to compile the function", || {
        let all = jvm.json("nmethods")["nmethods"].take();
        all.items().iter().find(|it| it["guest"]["name"] == "churn" && it["state"] == "in_use").cloned()
    });
    assert_eq!(code["guest"]["line"], 3);
    assert_eq!(jvm.json("disasm churn")["nmethod"]["guest"], code["guest"]);
    wait_until("a sample in the function", || {
        jvm.json_maybe_partial("profile --duration 300ms")["methods"].column("method").contains(&"churn (<string>:3)")
    });
}
on_one_jdk!(the_histogram_equals_truffles, states_need_no_statistics, graalpys_nodes_and_functions_are_named);
