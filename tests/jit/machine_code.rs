//! `disasm`, `diff disasm` and `annotate` on code whose shape is known, and on all of a real application.

use super::heated;
use crate::support::*;

fn notes(code: &Value) -> Vec<&str> {
    code["instructions"].items().iter().flat_map(|it| it["notes"].items()).map(Value::string).collect()
}

fn loops_traps_and_names_are_marked(jdk: &Jdk) {
    heated(jdk, "").live_then_core(|target| {
        let code = target.json("disasm Profiled::total");
        assert_eq!((code["nmethod"]["level"].number(), code["others"][0]["level"].number()), (4, 3));
        let instructions = code["instructions"].items();
        let looping: Vec<_> = instructions.iter().filter(|it| it["loop_depth"].number() > 0).collect();
        assert!(looping.iter().any(|it| it["text"].string().starts_with("imul")));
        assert!(looping.iter().all(|it| !it["text"].string().starts_with("call")));
        let traps: Vec<_> = instructions.iter().filter_map(|it| it["trap"]["reason"].as_str()).collect();
        assert!(
            traps.contains(&"null_check") && traps.contains(&"unstable_if") && !traps.contains(&"unknown"),
            "{traps:?}"
        );
        assert!(instructions.iter().any(|it| it["approximate"] == true));
        assert!(notes(&code).contains(&"oop Profiled.class"), "{:?}", notes(&code));
        assert!(notes(&code).iter().any(|note| note.starts_with("static_call")));

        let profiling = target.json(&format!("disasm {}", code["others"][0]["compile_id"]));
        assert!(notes(&profiling).contains(&"metadata method data for Profiled::total"), "{:?}", notes(&profiling));
        let instructions = profiling["instructions"].items();
        let multiplies_in_the_loop = |it: &Value| it["text"].string().starts_with("imul") && it["loop_depth"] == 1;
        assert!(instructions.iter().any(multiplies_in_the_loop));
        // From JDK 26 on, the code that counts a receiver has loops of its own.
        assert!(jdk.release >= 26 || instructions.iter().filter(|it| it["loop_head"] == true).count() == 1);

        let (folded, unfolded) =
            (target.text("disasm Profiled::total"), target.text("disasm Profiled::total --unfold --syntax att"));
        assert!(
            folded.contains("trap: unstable_if") && folded.contains('╭') && !folded.contains("UncommonTrap"),
            "{folded}"
        );
        assert!(unfolded.contains("UncommonTrap") && unfolded.contains("%rsp"), "{unfolded}");
    });
}
on_key_jdks!(loops_traps_and_names_are_marked);

fn two_jump_tables_make_no_loop(jdk: &Jdk) {
    let flags =
        "-Xbatch -XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Switches::twoTables";
    let code = jdk.fixture("Switches").flags(flags).start().json("disasm Switches::twoTables");
    assert!(code["constants"].items().len() >= 24, "{code}");
    assert!(code["instructions"].items().iter().all(|it| it["loop_depth"] == 0), "{code}");
}
on_each_jdk!(only [11, 25, 27, 28]: two_jump_tables_make_no_loop);

fn stubs_and_codelets_are_found_by_name_and_address(jdk: &Jdk) {
    jdk.fixture("Idle").start().live_then_core(|target| {
        let iadd = target.json("disasm iadd");
        assert!(iadd["instructions"].column("text").contains(&"add eax, edx"), "{iadd}");
        assert_eq!(target.json(&format!("disasm {}", iadd["instructions"][1]["address"]))["name"], "iadd");
        assert_eq!(target.json("disasm call_stub")["instructions"][0]["text"], "push rbp");
        let deoptimization = target.json("disasm DeoptimizationBlob");
        assert!(notes(&deoptimization).iter().any(|note| note.contains("Deoptimization::unpack_frames")));
        target.rsa("disasm 0x10").run().exits(1).complains("no blob");
        target.rsa("disasm 99999999").run().exits(1).complains("no nmethod");
        target.rsa("disasm Idle::main").run().exits(1).complains("not compiled");
    });
}
on_key_jdks!(stubs_and_codelets_are_found_by_name_and_address);

fn the_stub_of_a_megamorphic_call_is_found_among_its_neighbours(jdk: &Jdk) {
    let jvm = super::heated(jdk, "");
    // Up to JDK 22 the call leads through a buffer until the next safepoint.
    jvm.ask("gc");
    let code = jvm.json("disasm Profiled::total");
    let is_dispatch = |it: &&Value| it["notes"].to_string().contains("itable stub");
    let call = code["instructions"].items().iter().find(is_dispatch).unwrap_or_else(|| panic!("{:?}", notes(&code)));
    let stub = jvm.json(&format!("disasm {}", call["callee"]));
    assert_eq!((stub["name"].string(), &stub["instructions"][0]["address"]), ("itable stub 0", &call["callee"]));
    assert!(stub["instructions"].column("text").iter().any(|it| it.starts_with("jmp qword ptr [rbx")), "{stub}");
}
on_key_jdks!(the_stub_of_a_megamorphic_call_is_found_among_its_neighbours);

fn every_blob_of_an_application_decodes(jdk: &Jdk) {
    let Some(application) = jdk.application() else { return };
    let jvm = application.start();
    jvm.ask("pause");
    jvm.settle();
    jvm.stop();
    let cache = jvm.json("codecache");
    let blobs: Vec<_> = cache["blobs"].items().iter().filter(|blob| blob["compile_id"].is_number()).collect();
    assert!(blobs.len() > 500, "only {} nmethods", blobs.len());
    let script: String = blobs.iter().map(|blob| format!("disasm {}\n", blob["address"])).collect();
    let output = jvm.rsa("batch --format json --top 1").stdin(script).text();
    let (mut code_bytes, mut data_bytes) = (0, 0);
    for report in output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        code_bytes += report["nmethod"]["code_size"].number();
        data_bytes += report["data_bytes"].number();
    }
    assert_eq!(output.lines().count(), blobs.len());
    assert!(data_bytes * 100 < code_bytes, "{data_bytes} of {code_bytes} bytes are no instructions");
    let optimised = blobs.iter().filter(|blob| blob["kind"] == "tier4").rev().take(50);
    jvm.rsa("batch").stdin(optimised.map(|blob| format!("inlining {}\n", blob["address"])).collect::<String>()).text();
    for view in ["mdo *::*", "sites", "jit", "events"] {
        jvm.json(&format!("{view} --top 1"));
    }
}
on_key_jdks!(every_blob_of_an_application_decodes);

fn two_jvms_differ_only_in_what_they_compiled_differently(jdk: &Jdk) {
    let (first, second, unrolled) = (heated(jdk, ""), heated(jdk, ""), heated(jdk, "-XX:LoopUnrollLimit=0"));
    let compare = |other: &Jvm, code: &str| {
        rsa("diff disasm")
            .arg(first.argument())
            .arg(other.argument())
            .line(code)
            .line("--format json")
            .run()
            .exits(0)
            .json()
    };
    let same = compare(&second, "Profiled::total");
    assert_ne!(same["left"]["instructions"][0]["address"], same["right"]["instructions"][0]["address"]);
    assert_eq!(
        same["differences"],
        0,
        "{}",
        rsa("diff disasm").arg(first.argument()).arg(second.argument()).arg("Profiled::total").text()
    );

    let changed = compare(&unrolled, "Profiled::total");
    let pairs = changed["pairs"].items();
    assert!((1..pairs.len() as u64 / 2).contains(&changed["differences"].number()), "{}", changed["differences"]);
    for side in ["left", "right"] {
        let indexes: Vec<_> = pairs.iter().filter_map(|pair| pair[side].as_u64()).collect();
        assert_eq!(indexes, Vec::from_iter(0..changed[side]["instructions"].items().len() as u64));
    }

    let tiers = compare(&first, "Profiled::total");
    assert_eq!([&tiers["left"]["nmethod"]["level"], &tiers["right"]["nmethod"]["level"]], [3, 4]);
}
on_each_jdk!(only [8, 25, 27, 28]: two_jvms_differ_only_in_what_they_compiled_differently);

fn a_bytecode_is_followed_by_its_profile_and_its_code(jdk: &Jdk) {
    heated(jdk, "").live_then_core(|target| {
        let text = target.text("annotate Profiled::total");
        let (_, after) = text.split_once("invokeinterface Profiled$Shape::area").unwrap();
        let (own, _) = after.split_once("iadd").unwrap();
        assert!(["megamorphic", "other classes", "virtual_call"].iter().all(|part| own.contains(part)), "{text}");
        assert!(target.json("annotate Profiled::crowd")["code"].is_null());
    });
}
on_one_jdk!(a_bytecode_is_followed_by_its_profile_and_its_code);

fn a_comparison_keeps_the_shares_of_samples(jdk: &Jdk) {
    let jvm = heated(jdk, "");
    jvm.ask("spin");
    let sampled =
        |code: &Value| code["instructions"].items().iter().filter_map(|it| it["samples"].as_u64()).sum::<u64>();
    let report = wait_for_some("a sample in the method", || {
        let command = rsa("diff disasm").arg(jvm.argument()).arg(jvm.argument());
        let report = command.line("Profiled::total --profile 1s --format json").run().exits_with_one_of(&[0, 3]).json();
        (sampled(&report["right"]) > 0).then_some(report)
    });
    assert!(sampled(&report["right"]) <= report["right"]["samples"].number());
    assert_eq!(sampled(&report["left"]), 0, "the replaced code does not run");
}
on_one_jdk!(a_comparison_keeps_the_shares_of_samples);

fn a_call_of_an_interpreted_method_names_that_method(jdk: &Jdk) {
    let code = heated(jdk, "-XX:CompileCommand=exclude,Profiled::bulky").json("disasm Profiled::total");
    assert!(notes(&code).contains(&"static_call Profiled::bulky"), "{:?}", notes(&code));
}
on_each_jdk!(only [8, 25, 27, 28]: a_call_of_an_interpreted_method_names_that_method);
