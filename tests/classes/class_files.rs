//! `class -o`: the files equal their originals, verify and run.

use std::collections::BTreeSet;
use std::path::Path;

use super::javap::{self, paths, write_command};
use crate::support::*;

/// C2 would take most of the time of an application's short run, and changes no class.
const WITHOUT_C2: &str = "-XX:TieredStopAtLevel=1";

/// The original's attributes come in another order, so each member's lines are compared as a set.
fn assert_equal_in_full(jdk: &Jdk, target: &dyn Target, fixture: &str, loader: &str) {
    let directory = scratch_dir();
    let report =
        target.json(&format!("{} --loader '{loader}'", write_command(&format!("{fixture}*"), directory.path())));
    let written: Vec<_> =
        paths(&report).into_iter().filter(|path| !path.to_str().unwrap().contains("Lambda")).collect();
    assert!(written.len() >= 4, "{written:?}");
    let classes = jdk.compile(fixture);
    let originals = written.iter().map(|path| classes.join(path.file_name().unwrap()));
    let [mut ours, mut theirs] = [javap::members(jdk, "-v -p", &written), javap::members(jdk, "-v -p", originals)];
    ours.values_mut().chain(theirs.values_mut()).for_each(|lines| lines.sort());
    javap::assert_same(&ours, &theirs);
}

fn every_attribute_equals_the_original(jdk: &Jdk) {
    let loader = if jdk.release == 8 { "*AppClassLoader" } else { "app" };
    jdk.fixture("Features")
        .small()
        .start()
        .live_then_core(|target| assert_equal_in_full(jdk, target, "Features", loader));
}
on_key_jdks!(every_attribute_equals_the_original);

fn records_and_sealed_classes_equal_the_original(jdk: &Jdk) {
    assert_equal_in_full(jdk, &jdk.fixture("Modern").start(), "Modern", "app");
}
on_key_jdks!(since 17: records_and_sealed_classes_equal_the_original);

fn an_application_runs_from_its_written_classes(jdk: &Jdk) {
    let (Some(application), Some(jar)) = (jdk.application(), jdk.application_jar()) else { return };
    let (directory, pattern) = (scratch_dir(), format!("{}*", jdk.application_package()));
    let jvm = application.flags(WITHOUT_C2).start();
    jvm.ask("pause");
    jvm.settle();
    let report = jvm.json(&write_command(&pattern, directory.path()));
    let loaded = jvm.json(&format!("classes '{pattern}'"));
    assert_eq!(report["files"].column("class"), loaded["classes"].column("name"));
    drop(jvm);

    let from_jar = loaded["classes"].items().iter().filter(|class| class["hidden"] == false);
    let names: BTreeSet<_> = from_jar.map(|class| class["name"].string()).collect();
    assert!(names.len() > 300, "{names:?}");
    let listed =
        |place: &Path| javap::members(jdk, &format!("-c -p -l -s -constants -cp '{}'", place.display()), &names);
    javap::assert_same(&listed(directory.path()), &listed(&jar));

    // The jar stays on the path, behind the files, for its resources.
    let main = if jdk.release == 8 { "BuildServer" } else { "Bank" };
    let again =
        jdk.fixture(main).class_path(directory.path()).class_path(jar).flags("-Xverify:all").flags(WITHOUT_C2).start();
    assert_eq!(again.ask("audit"), "true");
    let reloaded = again.json_maybe_partial(&format!("classes '{pattern}'"));
    let sources = reloaded["classes"].items().iter().filter(|class| names.contains(class["name"].string()));
    let sources: BTreeSet<_> = sources.map(|class| class["source"].string().to_owned()).collect();
    assert_eq!(sources, [format!("file:{}/", directory.path().canonicalize().unwrap().display())].into());
}
on_key_jdks!(an_application_runs_from_its_written_classes);

/// Without verification the VM drops every stack map, and loads fewer of the classes that computing them needs.
fn unverified_classes_get_stack_maps(jdk: &Jdk) {
    let (Some(application), Some(jar)) = (jdk.application(), jdk.application_jar()) else { return };
    let jvm = application
        .flags("-Xshare:off -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")
        .flags(WITHOUT_C2)
        .start();
    jvm.ask("pause");
    jvm.settle();
    let equals = jvm.json("method java.lang.String::equals");
    assert!(equals["methods"][0]["code"]["stack_map"].items().is_empty());
    let (own, boot) = (jvm.dir().join("own"), jvm.dir().join("boot"));
    jvm.json(&write_command(&format!("{}*", jdk.application_package()), &own));
    let in_base = ["java.lang.*", "java.io.*", "java.nio.*", "java.util.concurrent.*"];
    in_base.iter().for_each(|package| drop(jvm.json(&write_command(package, &boot))));
    let patch = if jdk.release == 8 { "-Xbootclasspath/p:" } else { "--patch-module=java.base=" };
    let main = if jdk.release == 8 { "BuildServer" } else { "Bank" };
    let again =
        jdk.fixture(main).class_path(own).class_path(jar).flags(&format!("-Xverify:all '{patch}{}'", boot.display()));
    assert_eq!(again.flags(WITHOUT_C2).start().ask("audit"), "true");
}
// Later releases keep their stack maps.
on_key_jdks!(only [8, 11, 17]: unverified_classes_get_stack_maps);

fn a_lambda_runs_from_its_file(jdk: &Jdk) {
    let jvm = jdk.fixture("Revived").flags("-Xverify:all").start();
    let lambdas = jvm.json("class 'Revived$$Lambda*'");
    let lambda = lambdas["classes"].row("interfaces", vec!["java.util.function.IntSupplier"]);
    let report = jvm.json(&write_command(lambda["name"].string(), &jvm.dir().join("out")));
    assert_eq!(jvm.ask(&format!("revive {}", paths(&report)[0].display())), "42");
}
on_key_jdks!(a_lambda_runs_from_its_file);

fn no_class_overwrites_another(jdk: &Jdk) {
    let jvm = jdk.fixture("Features").start_and_settle();
    let directory = jvm.dir().join("out");
    let files = paths(&jvm.json(&write_command("*", &directory)));
    let classes = jvm.json("classes");
    let count = classes["classes"].items().iter().filter(|class| class["kind"] != "array").count();
    assert_eq!(files.iter().filter(|path| path.is_file()).collect::<BTreeSet<_>>().len(), count);
    let twins: Vec<_> = files.iter().filter(|path| path.ends_with("Features$Twin.class")).collect();
    assert_eq!(twins.len(), 3);
    assert!(twins.iter().all(|path| path.parent().unwrap().parent() == Some(&directory)), "{twins:?}");
    assert!(
        files.contains(&directory.join("Features.class")) && files.contains(&directory.join("java/lang/String.class"))
    );
}
on_key_jdks!(no_class_overwrites_another);

fn bad_destinations_are_named(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let file = jvm.dir().join("a-file");
    std::fs::write(&file, "").unwrap();
    jvm.rsa(&write_command("Idle", &file)).run().exits(1).complains("a-file");
    jvm.rsa(&write_command("[B", &jvm.dir().join("out"))).run().exits(1).complains("array");
    jvm.rsa("class Idle -o -").run().exits(2).complains("directory");
}
on_one_jdk!(bad_destinations_are_named);
