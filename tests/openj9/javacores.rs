//! A javacore as a target.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;
use serde_json::json;

use crate::support::*;

fn sample() -> String {
    fs::read_to_string(openj9_fixture("javacore.txt")).unwrap()
}

fn without(tags: &[&str]) -> String {
    let kept =
        sample().lines().filter(|line| !tags.iter().any(|tag| line.starts_with(tag))).collect::<Vec<_>>().join("\n");
    kept + "\n"
}

#[test]
fn info_names_the_vm_and_why_it_wrote_the_file() {
    let info = openj9_fixture("javacore.txt").json("info");
    let vm = ["name", "version", "release", "gc", "arch"].map(|key| info["vm"][key].string());
    assert_eq!(vm, ["Eclipse OpenJ9 VM", "21.0.4+7-LTS", "21", "gencon", "x86_64"]);
    assert_eq!([&info["pid"], &info["threads"], &info["max_heap"], &info["collections"]], [4242, 7, 64 << 20, 8]);
    assert_eq!([&info["command"], &info["trigger"]], ["shop.Main --port 80", "Dump Event \"user\" (00004000)"]);
    assert_eq!([&info["jvm_args"], &info["uptime_seconds"]], [&json!(["-Xmx64m"]), &json!(90.5)]);
}

#[test]
fn threads_have_states_frames_and_locks() {
    let dump = openj9_fixture("javacore.txt").json("threads");
    let threads = &dump["threads"];
    let states: Vec<_> = threads.column("name").into_iter().zip(threads.column("state")).collect();
    let expected = [
        ("main", "TIMED_WAITING"),
        ("cashier", "WAITING"),
        ("clerk", "BLOCKED"),
        ("customer \"Kim\", state:R", "BLOCKED"),
        ("price loader", "WAITING"),
        ("timer", "TIMED_WAITING"),
        ("worker-1", "WAITING"),
    ];
    assert_eq!(states, expected);
    let frames = &threads[0]["frames"];
    assert_eq!(frames.column("kind"), ["native", "compiled", "interpreted"]);
    assert_eq!(
        [&frames[1]["method"], &frames[1]["bci"]],
        [&json!("shop.Main$$Lambda/0x00000000300e8730::run"), &json!(4)]
    );
    assert_eq!([&frames[1]["line"], &frames[2]["line"]], [&Value::Null, &json!(12)]);
    let cashier = &threads[1]["frames"];
    assert_eq!([&cashier[0]["locks"][0]["relation"], &cashier[1]["locks"][0]["relation"]], ["parking_for", "locked"]);
    assert_eq!(dump["locks"][0]["waiters"].column("name"), ["clerk", "customer \"Kim\", state:R"]);
    let initialisation = dump["locks"].row("kind", "class_initialization");
    assert_eq!([&initialisation["owner"]["name"], &initialisation["mirror_of"]], ["main", "shop.Main"]);
    assert_eq!([&dump["other_threads"][0]["tid"], &dump["crash"]], [&json!(4242), &Value::Null]);
}

#[test]
fn native_frames_and_virtual_threads_come_on_request() {
    let dump = openj9_fixture("javacore.txt").json("threads --native --virtual");
    let top = &dump["threads"][0]["frames"][0];
    assert_eq!([&top["method"], &top["code"]["library"]], ["omrthread_sleep", "libj9thr29.so"]);
    assert_eq!(dump["threads"].row("name", "order-1")["carrier"]["name"], "worker-1");
    assert_eq!(dump["threads"].row("name", "order-2")["state"], "TIMED_WAITING");
}

#[test]
fn a_deadlock_is_found_from_either_section() {
    for text in [sample(), without(&["3XMTHREADBLOCK", "3XMJAVALTHREAD"]), without(&["1LK", "2LK", "3LK", "4LK"])] {
        let dump = json_of("threads", text);
        let [deadlock] = dump["deadlocks"].items() else { panic!("{}", dump["deadlocks"]) };
        let mut waits: Vec<_> =
            deadlock["threads"].items().iter().map(Json::string).zip(deadlock["waits"].column("kind")).collect();
        waits.sort_unstable();
        assert_eq!(waits, [("cashier", "synchronizer"), ("clerk", "monitor")]);
    }
}

fn crashed() -> String {
    let fault = "1XHEXCPCODE    Signal_Number: 0000000B\n1XHEXCPCODE    InaccessibleAddress: 0000000000000008\n\
        1XHEXCPMODULE  Module: /opt/shop/libtax.so\n1XHEXCPMODULE  Module_base_address: 00007F0050000000\n\
        1XHEXCPMODULE  Symbol: tax_rate\n2XHREGISTER      RIP: 00007F0050001234\n1XHERROR2";
    sample().replace("\"user\" (00004000)", "\"gpf\" (00002000)").replace("1XHERROR2", fault)
}

#[test]
fn a_crash_names_its_signal_thread_and_place() {
    let crash = &json_of("threads", crashed())["crash"];
    assert_eq!([&crash["signal"], &crash["thread"], &crash["fault_address"]], ["SIGSEGV", "main", "0x8"]);
    assert_eq!(crash["frames"].column("method")[..2], ["tax_rate", "java.lang.Thread::sleepImpl"]);
    assert_eq!(crash["frames"][0]["code"]["offset"], 0x1234);
}

#[test]
fn the_doctor_finds_what_the_file_shows() {
    let kinds = |text: String| {
        let report = with_file(text, |file| file.json_maybe_partial("doctor"));
        report["findings"].column("kind").join(" ")
    };
    assert_eq!(kinds(without(&["3XMTHREADBLOCK", "2LK", "3LK"])), "");
    assert_eq!(kinds(crashed()), "crash deadlock");
    let exhausted = sample()
        .replace(
            "\"user\" (00004000)",
            "\"systhrow\" (00040000) Detail \"java/lang/OutOfMemoryError\" \"Java heap space\"",
        )
        .replace(" 3145728 (", " 67100000 (")
        .replace("in use:              1048576", "in use:              2090000")
        .replace("25% full", "100% full");
    assert_eq!(kinds(exhausted), "out-of-memory deadlock heap-nearly-full code-cache-full shared-cache-full");
}

#[test]
fn the_heap_has_totals_areas_and_segments() {
    let heap = openj9_fixture("javacore.txt").json("heap");
    assert_eq!([&heap["used"], &heap["capacity"], &heap["max"], &heap["collections"]], [3 << 20, 8 << 20, 64 << 20, 8]);
    assert_eq!(heap["openj9"]["areas"][1], json!({"name": "nursery", "capacity": 2 << 20, "used_after_gc": 1 << 20}));
    let code = json!({"name": "JIT Code Cache", "used": 1 << 20, "capacity": 2 << 20, "limit": 2 << 20});
    assert_eq!(heap["openj9"]["segments"][0], code);
    assert_eq!(json_of("heap", without(&["3STHSTTYPE"]))["collections"], Value::Null);
}

#[test]
fn loaders_form_a_tree_with_their_classes() {
    let file = openj9_fixture("javacore.txt");
    let report = file.json("loaders");
    let row = |it: &Value| ["depth", "classes", "hidden_classes"].map(|key| it[key].number());
    assert_eq!(report["loaders"].items().iter().map(row).collect::<Vec<_>>(), [[0, 2, 0], [1, 2, 1], [2, 1, 0]]);
    assert_eq!(report["duplicates"].column("name"), ["shop.Till"]);
    let classes = &file.json("classes --loader bootstrap")["classes"];
    assert_eq!(classes.column("name"), ["[Ljava.lang.String;", "java.lang.String"]);
    assert_eq!(classes[1]["shared"], true);
}

#[test]
fn a_cache_reads_alike_from_a_javacore_and_from_print_stats() {
    let (dumped, printed) = (openj9_fixture("javacore.txt"), openj9_fixture("printstats.txt"));
    let cache = &printed.json("cds")["shared_cache"];
    assert_eq!(
        [&cache["size"], &cache["free"], &cache["percent_full"], &cache["aot_methods"]],
        [16_000_000, 4_000_000, 75, 3020]
    );
    assert_eq!(cache["settings"].row("name", "processor features")["value"], "fpu cx8 cmov avx avx2");
    assert_eq!(cache["figures"].row("name", "maximum space for aot bytes")["value"], Value::Null);
    assert_eq!(dumped.json("cds")["shared_cache"]["name"], "shop");
    let diff = rsa("diff cds").args([&dumped, &printed]).text();
    for row in [r"aot methods +20 +3,020 +\+3,000", r"aot bytes .* \+7\.6 MiB"] {
        assert!(Regex::new(row).unwrap().is_match(&diff), "{diff}");
    }
    assert!(!diff.contains("romclasses") && !diff.contains("stale"), "{diff}");
    printed.rsa("threads").run().exits(1).complains("use `cds`");
    assert_eq!(json_of("cds", without(&["1SCL", "2SCL"]))["archives"], json!([]));
}

#[test]
fn what_is_missing_is_named() {
    openj9_fixture("javacore.txt").rsa("flags").run().exits(1).complains("is an OpenJ9 javacore");
    let text = sample();
    with_file(text.split_once("0SECTION       SHARED").unwrap().0, |cut| {
        cut.rsa("threads").run().exits(3).complains("is cut off");
        cut.rsa("loaders").run().exits(1).complains("no CLASSES section");
        cut.rsa("cds").run().exits(1).complains("no SHARED CLASSES section");
    });
    with_file(text.repeat(2), |twice| twice.rsa("heap").run().exits(3).complains("several javacores"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let stats = fs::read_to_string(openj9_fixture("printstats.txt")).unwrap();
    for (text, views) in [(sample(), &["threads", "heap", "loaders", "cds"][..]), (stats, &["cds"])] {
        for (bytes, view) in respellings(&text).iter().flat_map(|bytes| views.iter().map(move |view| (bytes, view))) {
            assert_eq!(json_of(view, bytes), json_of(view, &text), "{view}");
        }
    }
}

#[test]
fn real_javacores_give_the_counts_that_their_text_shows() {
    let samples = real_samples("javacore");
    let whole: Vec<_> = samples.iter().filter(|(_, text)| text.contains("1TISIGINFO")).collect();
    assert_eq!(whole.is_empty(), samples.is_empty(), "every javacore is an excerpt");
    for (file, text) in whole {
        let count = |pattern: &str| Regex::new(&format!("(?m)^{pattern}")).unwrap().find_iter(text).count();
        let dump = file.json("threads --native");
        let all = || dump["threads"].items().iter().chain(dump["other_threads"].items());
        let frames: Vec<_> = all().flat_map(|thread| thread["frames"].items()).collect();
        assert_eq!(
            (all().count(), frames.len()),
            (count("3XMTHREADINFO "), count("4XE(STACKTRACE|NATIVESTACK)")),
            "{file:?}"
        );
        let locks = frames.iter().filter_map(|frame| frame["locks"].as_array()).flatten();
        assert_eq!(locks.filter(|lock| lock["relation"] == "locked").count(), count("5XESTACKTRACE"), "{file:?}");
        assert_eq!(
            all().filter(|it| it["state"] == "RUNNABLE").count(),
            count("3XMTHREADINFO .*, state:R,"),
            "{file:?}"
        );
        assert_eq!(dump["deadlocks"].items().len(), count("1LKDEADLOCK"), "{file:?}");
        let loaders = file.json("loaders");
        let classes: u64 = loaders["loaders"].items().iter().map(|loader| loader["classes"].number()).sum();
        assert_eq!(
            (loaders["loaders"].items().len(), classes as usize),
            (count("2CLTEXTCLLOADER"), count("3CLTEXTCLASS"))
        );
        assert_eq!(count(&format!("1STHEAPINUSE .* {} ", file.json("heap")["used"])), 1, "{file:?}");
    }
}

#[test]
fn real_caches_give_the_figures_that_their_text_shows() {
    let figure = Regex::new(r"(?m)= (-?\d+)%?\s*$").unwrap();
    for (file, text) in real_samples("printstats").into_iter().chain(real_samples("javacore-shared")) {
        let cache = &file.json("cds")["shared_cache"];
        let printed: Vec<Option<u64>> = figure.captures_iter(&text).map(|it| it[1].parse().ok()).collect();
        let figures = cache["figures"].items();
        assert_eq!(figures.iter().map(|it| it["value"].as_u64()).take(printed.len()).collect::<Vec<_>>(), printed);
        let by_name: BTreeMap<_, _> = figures.iter().map(|it| (it["name"].string(), &it["value"])).collect();
        assert_eq!(by_name.len(), figures.len(), "{file:?}");
        for key in ["size", "free", "rom_classes", "aot_methods"] {
            assert!(cache[key].is_u64(), "{key} of {file:?}");
        }
        assert!(text.contains(&format!("Cache is {}% full", cache["percent_full"])), "{file:?}");
    }
}
