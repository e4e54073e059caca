//! From a slow method to its cause: the doctor's samples, `allocations`, `inlined`, and names in machine code.

use crate::doctor::assert_finds;
use crate::support::*;

on_key_jdks!(only [8, 27]: each_cause_is_named_with_its_line, names_and_loops_in_machine_code);
on_key_jdks!(allocations_agree_with_the_bytes_of_the_thread);
on_key_jdks!(only [17]: a_search_of_interfaces, the_hot_regions_of_two_jvms);
on_key_jdks!(only [11, 27]: reasons_from_the_log);

fn pitfalls(jdk: &Jdk, flags: &str) -> Jvm {
    let launch = jdk.fixture("Pitfalls").small().flags("-Xbatch -XX:CompileCommand=quiet").flags(flags);
    launch.flags("-XX:CompileCommand=exclude,Pitfalls::excluded").start()
}

/// `Pitfalls::METHOD:LINE`, for the line of the fixture that holds `text`.
fn place(method: &str, text: &str) -> String {
    let source = std::fs::read_to_string(fixtures_dir().join("java/Pitfalls.java")).unwrap();
    format!("Pitfalls::{method}:{}", 1 + source.lines().position(|line| line.contains(text)).unwrap())
}

fn assert_blames(jdk: &Jdk, flags: &str, method: &str, (kind, place, cause): (&str, &str, &str)) {
    let jvm = pitfalls(jdk, flags);
    jvm.ask(&format!("loop {method}"));
    let finding = wait_for_some(kind, || {
        let report = jvm.json_maybe_partial("doctor");
        assert_eq!(report["pause_ms"], 0.0);
        let is_it = |it: &&Value| it["kind"] == kind && it["summary"].string().starts_with(&format!("{place} takes"));
        report["findings"].items().iter().find(is_it).cloned()
    });
    assert!(finding["evidence"].to_string().contains(cause), "{finding}");
    jvm.rsa(&finding["next"].string().replace("3s", "50ms")).run().exits_with_one_of(&[0, 3]);
}

fn each_cause_is_named_with_its_line(jdk: &Jdk) {
    if !has_perf_events(&pitfalls(jdk, "")) {
        return;
    }
    assert_blames(jdk, "", "excluded", ("hot-interpreted", "Pitfalls::excluded", "CompileCommand"));
    let trap = ("trap-storm", &*place("length", "word.length()"), "null_check");
    assert_blames(jdk, "-XX:-OmitStackTraceInFastThrow", "traps", trap);
    let thrown =
        ("exception-storm", &*place("exceptions", "parseInt"), "NumberFormatException, thrown in java.lang.Integer");
    assert_blames(jdk, "", "exceptions", thrown);
    assert_blames(jdk, "", "handle", ("opaque-method-handle", &place("handle", "invokeExact"), "static final"));
    assert_blames(jdk, "", "dispatch", ("megamorphic-site", &place("dispatch", "applyAsInt"), "receivers"));
}

fn a_search_of_interfaces(jdk: &Jdk) {
    let jvm = pitfalls(jdk, "");
    if has_perf_events(&jvm) && cfg!(target_arch = "x86_64") {
        jvm.ask("loop interfaces");
        assert_finds(&jvm, "type-check-scan", "Pitfalls::interfaces");
        let code = jvm.json("disasm Pitfalls::interfaces");
        code["instructions"].row("touches", "secondary-supers scan");
    }
}

fn allocations_agree_with_the_bytes_of_the_thread(jdk: &Jdk) {
    let jvm = pitfalls(jdk, "");
    let bytes = ["dissolves", "escapes"].map(|name| {
        jvm.ask(&format!("heat {name}"));
        jvm.ask(&format!("bytes {name}"))
    });
    // A point and a box; compact headers take 8 bytes from each.
    assert_eq!(bytes, ["0", if jdk.release >= 27 { "32" } else { "48" }]);
    jvm.settle();
    jvm.live_then_core(|target| {
        let listed = |method: &str| {
            let report = target.json(&format!("allocations Pitfalls::{method}"));
            let row = |it: &Value| {
                format!("{} {}:{} {}", it["class"].string(), it["method"].string(), it["line"], it["eliminated"])
            };
            let mut rows: Vec<_> = report["allocations"].items().iter().map(row).collect();
            rows.sort();
            rows
        };
        let point = format!("Pitfalls$Point {}", place("of", "new Point(x").replace("::", "$Point::"));
        assert_eq!(listed("dissolves"), [format!("{point} true")]);
        assert_eq!(
            listed("escapes"),
            [format!("{point} false"), format!("java.lang.Long {} false", place("escapes", "(long) turn"))]
        );
        let copies = target.json("inlined Pitfalls$Point::of");
        let best = &copies["copies"][0];
        assert!(best["nmethod"]["level"] == 4 && best["callers"][0]["method"] == "Pitfalls::escapes", "{copies}");
    });
}

fn names_and_loops_in_machine_code(jdk: &Jdk) {
    let jvm = pitfalls(jdk, "-XX:+UseG1GC -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
    ["escapes", "vectors", "traps"].iter().for_each(|name| drop(jvm.ask(&format!("heat {name}"))));
    for syntax in ["intel", "att"] {
        let touched = |method: &str| {
            let code = jvm.json(&format!("disasm Pitfalls::{method} --syntax {syntax}"));
            code["instructions"].items().iter().filter_map(|it| it["touches"].as_str()).collect::<Vec<_>>().join("\n")
        };
        let names = touched("escapes");
        assert!(["_top: TLAB bump", "Pitfalls$Point.x"].iter().all(|it| names.contains(it)), "{names}");
        assert!(touched("vectors").contains("array length"));
        let code = jvm.json(&format!("disasm Pitfalls::vectors --syntax {syntax}"));
        let loops = code["instructions"].items().iter().map(|it| &it["loop_summary"]);
        let main = loops.filter(|it| it["vector_bits"].is_u64()).max_by_key(|it| it["step"].as_u64()).unwrap();
        assert_eq!(main["step"].number() * 32 % main["vector_bits"].number(), 0, "{main}");
        assert_eq!([&main["range_checks"], &main["calls"]], [0, 0]);
    }
}

fn the_hot_regions_of_two_jvms(jdk: &Jdk) {
    let jvms = ["-XX:-UseSuperWord", ""].map(|flags| {
        let jvm = pitfalls(jdk, &format!("-XX:CompileCommand=dontinline,Pitfalls::vectors {flags}"));
        ["heat", "loop"].iter().for_each(|command| drop(jvm.ask(&format!("{command} vectors"))));
        jvm
    });
    let has_second_share = regex::Regex::new("Hottest region 1: .* and .*[1-9]").unwrap();
    let text = wait_for_some("samples of the vectorised loop", || {
        let diff =
            rsa("diff disasm").args(jvms.each_ref().map(Jvm::argument)).line("Pitfalls::vectors --profile 500ms");
        let text = diff.env("COLUMNS", "250").run().exits_with_one_of(&[0, 3]).stdout;
        has_second_share.is_match(&text).then_some(text)
    });
    let (regions, _) = text.split_once("Whole methods").unwrap_or_else(|| panic!("{text}"));
    assert!(regions.starts_with("Hottest region 1: ") && regions.contains("-bit vectors"), "{regions}");
    let shares = wait_for_some("enough samples to rank the methods", || {
        let report = jvms[1].json_maybe_partial("profile --duration 500ms --frequency 1000 --thread looping");
        (report["samples"].number() >= 20).then_some(report)
    });
    assert!(shares["methods"][0]["method"] == "Pitfalls::vectors" && shares["methods"][0]["osr_samples"].is_null());
}

fn reasons_from_the_log(jdk: &Jdk) {
    let jvm = super::heated(jdk, "-XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=compilation.xml");
    let folder = scratch_dir();
    let (snapshot, log) = (folder.path().join("heated.rsa"), jvm.dir().join("compilation.xml"));
    jvm.rsa("snapshot -o").arg(&snapshot).run().exits(0);
    let compiled = jvm.json("jit")["totals"]["compiles"].number();
    jvm.send("exit");
    jvm.wait_for_exit();
    let report = snapshot.rsa("inlining Profiled::total --format json --log").arg(&log).run().exits(0).json();
    for call in report["calls"].items() {
        assert_eq!(call["logged_reason"].is_null(), call["fate"] == "never reached", "{call}");
        let is_too_big = |key: &str| call[key].as_str().is_some_and(|it| it.contains("too big"));
        assert_eq!(is_too_big("logged_reason"), is_too_big("inferred_reason"), "{call}");
    }
    let text = snapshot.text("inlining Profiled::total");
    assert!(text.contains("never reached; --unfold") && !text.contains("println"), "{text}");
    // The log has native wrappers too, and what was compiled on the way out.
    let statistics = rsa("jitlog --format json").arg(&log).run().exits(0).json();
    assert!(
        statistics["compiled"].number() >= compiled && statistics["levels"].to_string().contains('4'),
        "{statistics}"
    );
}
