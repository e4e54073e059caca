//! `path`, `referrers` and `retained`, on planted graphs.

use nix::sys::resource::Resource;

use super::objects::two_collectors;
use super::zoo;
use crate::support::*;

fn fields(path: &Value) -> Vec<&str> {
    path["path"].items().iter().filter_map(|step| step["field"].as_str()).collect()
}

fn only(target: &dyn Target, class: &str) -> String {
    target.json(&format!("objects 'Zoo${class}'"))["objects"][0]["address"].string().to_owned()
}

fn check_graph(target: &dyn Target) {
    let path = target.json("path Zoo.diamond.left.left.load");
    assert_eq!((&path["root"]["kind"], &path["path"][0]["class"]), (&"class".into(), &"Zoo".into()));
    assert_eq!(fields(&path), ["diamond", "left", "left", "load"]);
    assert_eq!(fields(&target.json("path Zoo.diamond.left.left --weak")), ["weakToDiamond", "referent"]);
    assert_eq!(fields(&target.json("path Zoo.wide[599999]")), ["wide", "[599999]"]);
    let by_loader = target.json(&format!("path {}", only(target, "KeptByLoader")));
    assert_eq!(fields(&by_loader), ["guest", "<class>", "luggage"]);
    for (class, method) in [("KeptOnStack", "Zoo::holdOnStack"), ("KeptByCompiledCode", "Zoo::")] {
        let root = &target.json(&format!("path {}", only(target, class)))["root"];
        assert_eq!((root["kind"].string(), root["thread"].string()), ("stack", "holder"));
        assert!(root["method"].string().starts_with(method), "{root}");
    }
    let referrers = target.json("referrers Zoo.diamond.left.left");
    let mut holders = referrers["referrers"].column("field");
    holders.sort_unstable();
    assert_eq!(holders, ["left", "left", "referent"]);

    let size = |path: &str| target.json(&format!("inspect Zoo.diamond{path}"))["size"].number();
    let retained = |path: &str| target.json(&format!("retained Zoo.diamond{path}"))["subject"]["retained"].number();
    let (node, left) = (size(""), size(".left.load"));
    let whole = 4 * node + left + size(".load") + size(".right.load") + size(".left.left.load");
    assert_eq!((retained(""), retained(".left")), (whole, node + left));
    let all = target.json("retained");
    assert_eq!(all["classes"].row("name", "Zoo$Diamond")["retained"], whole);
    assert_eq!(all["objects"].items().len() as u64, all["reachable_objects"].number());
    assert!(all["objects"].items().is_sorted_by_key(|object| std::cmp::Reverse(object["retained"].number())));
    assert_eq!((&all["tree"][0]["object"]["mirror_of"], &all["tree"][1]["field"]), (&"Zoo".into(), &"wide".into()));
    // Two classes hold it, so it stands at the top, where a root or a static field must explain it.
    assert_eq!(all["tree"].row("field", "Zoo$Shadowing.ALSO")["depth"], 0);
    assert!(all["loaders"].row("name", "Zoo$Isolating")["retained"].number() > 0);
}

fn planted_graphs_are_found(jdk: &Jdk) {
    for flags in two_collectors(jdk) {
        let jvm = zoo::start(jdk, flags);
        jvm.ask("gc");
        jvm.settle();
        if flags.contains("G1") { check_graph(&jvm) } else { jvm.into_core().iter().for_each(|core| check_graph(core)) }
    }
}

/// With `planted_graphs_are_found`, each design of a collector and each kind of header meets the graph once.
fn on_the_other_collectors_and_headers(jdk: &Jdk) {
    let mut collectors = [&zoo::PARSABLE[..], &[zoo::EPSILON], &zoo::concurrent_collectors(jdk)].concat();
    collectors.retain(|flags| !two_collectors(jdk).contains(flags));
    let headers = zoo::other_headers(jdk).iter().chain(&[""]).cycle();
    for (collector, header) in collectors.into_iter().zip(headers) {
        let jvm = zoo::start(jdk, &format!("{collector} {header}"));
        jvm.ask("gc");
        jvm.settle();
        check_graph(&jvm);
    }
}

/// C1 keeps a frame compiled where C2 would give it up at the first branch that it has not seen.
fn a_compiled_frame_is_read_by_its_oop_map(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xbatch");
    jvm.ask("gc");
    jvm.settle();
    let path = jvm.json(&format!("path {}", only(&jvm, "KeptByCompiledCode")));
    assert_eq!(path["root"]["method"], "Zoo::holdInFrame");
    assert_eq!(path["root"]["conservative"], false);
}

fn weak_references_hold_nothing(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseSerialGC");
    jvm.ask("gc");
    jvm.ask("weaken");
    jvm.settle();
    let (all, live) = (zoo::counts(&jvm.json("histo")), zoo::counts(&jvm.json("histo --live")));
    assert!(
        all.contains_key("Zoo$OnlyWeak") && !live.contains_key("Zoo$OnlyWeak") && live.contains_key("Zoo$OnlySoft")
    );
    let path = jvm.json("path Zoo.weak.referent");
    assert_eq!((&path["root"], &path["only_weakly_reachable"]), (&Value::Null, &true.into()));
    assert_eq!(fields(&jvm.json("path Zoo.weak.referent --weak")), ["weak", "referent"]);
}

fn retained_sizes_equal_a_naive_count(jdk: &Jdk) {
    let (jvm, mut random) = (zoo::start(jdk, "-XX:+UseSerialGC"), Seeded::from_env());
    for _ in 0..3 {
        let answer = jvm.ask(&format!("tangle {}", random.below(1 << 40)));
        let edges: Vec<Vec<usize>> =
            answer.split_whitespace().map(|pair| pair.split(',').map(|id| id.parse().unwrap()).collect()).collect();
        let reached_without = |removed: usize| {
            let (mut reached, mut pending) = (std::collections::BTreeSet::new(), vec![0]);
            while let Some(id) = pending.pop() {
                if id != removed && reached.insert(id) {
                    pending.extend(&edges[id]);
                }
            }
            reached.len() as u64
        };
        let mut expected: Vec<_> = (0..edges.len())
            .map(|id| reached_without(usize::MAX) - reached_without(id))
            .filter(|lost| *lost > 0)
            .collect();
        expected.sort_unstable_by(|a, b| b.cmp(a));
        let report = jvm.json("retained");
        let knots = report["objects"].items().iter().filter(|object| object["class"] == "Zoo$Knot");
        assert_eq!(knots.map(|knot| knot["retained"].number() / knot["size"].number()).collect::<Vec<_>>(), expected);
    }
}

fn a_graph_that_would_not_fit_is_refused(jdk: &Jdk) {
    let jvm = jdk.fixture("Hoard").flags("-XX:+UseSerialGC").arg("list").arg("3000000").start();
    jvm.rsa("retained").limit(Resource::RLIMIT_DATA, 80 << 20).run().exits(1).complains("MiB of memory");
    jvm.assert_runs_on();
    let report = jvm.json("retained --top 3");
    assert_eq!(report["classes"].row("name", "Hoard$Link")["retained"], 3_000_000 * 24);
}

on_key_jdks!(planted_graphs_are_found);
on_each_jdk!(only [25, 28]: on_the_other_collectors_and_headers);
on_each_jdk!(only [8, 25, 27, 28]: a_compiled_frame_is_read_by_its_oop_map);
on_key_jdks!(only [8, 17, 21, 27, 28]: weak_references_hold_nothing);
on_one_jdk!(retained_sizes_equal_a_naive_count, a_graph_that_would_not_fit_is_refused);
