//! `classes` and `loaders`.

use std::collections::BTreeSet;

use crate::support::*;

/// The names in the output of `-verbose:class`, and whether each came from a shared archive.
pub fn logged_classes(jvm: &Jvm) -> BTreeSet<(String, bool)> {
    let entry =
        regex::Regex::new(r"(?:\[Loaded |\[class,load *\] )([^\s\]]+)(?: (?:from|source:) (shared objects))?").unwrap();
    // JDK 11 also logs the files that it opens.
    let output = jvm.output();
    let classes = entry.captures_iter(&output).filter(|found| &found[1] != "opened:");
    classes.map(|found| (found[1].to_owned(), found.get(2).is_some())).collect()
}

fn classes_equal_the_vms_log(jdk: &Jdk) {
    let jvm = jdk.fixture("Features").small().flags("-verbose:class").start();
    jvm.ask("echo once, so that answering loads nothing more");
    jvm.ask("echo twice");
    let is_named = |name: &str| !name.contains('/') && !name.contains("+0x");
    let logged: BTreeSet<_> = logged_classes(&jvm).into_iter().filter(|(name, _)| is_named(name)).collect();
    let source = format!("file:{}/", jdk.compile("Features").canonicalize().unwrap().display());
    jvm.live_then_core(|target| {
        let classes = &target.json("classes")["classes"];
        let named = classes.items().iter().filter(|class| class["kind"] != "array" && class["hidden"] == false);
        let named: BTreeSet<_> = named.map(|it| (it["name"].string().to_owned(), it["shared"] == true)).collect();
        assert_eq!(Vec::from_iter(named.symmetric_difference(&logged)), Vec::<&(String, bool)>::new());
        let states = ["Features$Note", "Features$Failing", "Features$Unlinked"].map(|name| {
            let class = classes.row("name", name);
            (class["kind"].string(), class["state"].string())
        });
        assert_eq!((states[0].0, &states[1..]), ("annotation", &[("class", "failed"), ("class", "loaded")][..]));
        assert_eq!(classes.row("name", "Features")["source"], source);
        assert_eq!(classes.row("name", "[Ljava.lang.String;")["loader"], "bootstrap");
        let lambdas = target.json("classes 'Features$$Lambda*'");
        assert_eq!(lambdas["classes"].items().iter().map(|it| &it["hidden"]).collect::<Vec<_>>(), [true, true]);
    });
}
on_each_jdk!(classes_equal_the_vms_log);

fn loaders_form_a_tree_with_the_vms_own_figures(jdk: &Jdk) {
    let jvm = jdk.fixture("Features").small().start();
    let scaled = |figure: &str, unit: u64| (figure.parse::<u64>().unwrap() * unit).to_string();
    let statistics = jvm.jcmd("VM.classloader_stats");
    jvm.live_then_core(|target| {
        let report = target.json("loaders");
        let loaders = report["loaders"].items();
        assert_eq!(loaders.iter().map(|loader| loader["depth"].number()).collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
        assert!(loaders.windows(2).all(|pair| pair[1]["parent"] == pair[0]["id"]), "{report}");
        for plugins in &loaders[3..] {
            let id = plugins["id"].string().trim_start_matches("0x");
            let row: Vec<_> = statistics.lines().find(|line| line.contains(id)).unwrap().split_whitespace().collect();
            let figures =
                ["classes", "metaspace_committed", "metaspace_used", "name"].map(|key| plugins[key].to_string());
            // JDK 17 counts in words.
            let theirs =
                |unit| [row[3].to_owned(), scaled(row[4], unit), scaled(row[5], unit), format!("{:?}", row[6])];
            assert!(figures == theirs(1) || (jdk.release == 17 && figures == theirs(8)), "{figures:?} against {row:?}");
            assert_eq!(target.json(&format!("classes --loader 0x{id}"))["classes"].column("name"), ["Features$Twin"]);
        }
        assert_eq!(loaders[2]["hidden_classes"], 2);
        assert_eq!(report["duplicates"].column("name"), ["Features$Twin"]);
        let copies: BTreeSet<_> = report["duplicates"][0]["copies"].column("loader_id").into_iter().collect();
        assert_eq!(copies, loaders[2..].iter().map(|loader| loader["id"].string()).collect());
    });
}
on_key_jdks!(loaders_form_a_tree_with_the_vms_own_figures);

fn kept_classes_are_listed_while_others_unload(jdk: &Jdk) {
    let jvm = jdk.fixture("Multitude").arg("1000").start();
    jvm.ask("churn");
    for _ in 0..10 {
        // Only the first 300 names are churned, and the loaders that keep these are the oldest.
        let report = jvm.json_maybe_partial("classes 'Multitude$Member0009*'");
        assert_eq!(report["classes"].items().len(), 100, "{}", report["warnings"]);
    }
}
on_key_jdks!(kept_classes_are_listed_while_others_unload);
