//! Scripts that were written for clhsdb, against what the JVM and the JDK's tools say.

use std::fs;

use crate::guarantees::catalogue::showcase;
use crate::support::*;

/// The reports of a script's commands.
fn run(jvm: &Jvm, script: &str) -> Vec<Value> {
    json_lines(&jvm.rsa("batch --format json").stdin(script).current_dir(jvm.dir()).text())
}

fn each_command_answers_about_what_it_names(jdk: &Jdk) {
    let jvm = showcase(jdk).start_and_settle();
    jvm.stop();
    let books = jvm.json("objects Showcase$Book");
    let (book, size) = (books["objects"][0]["address"].address(), books["objects"][0]["size"].number());
    let class = jvm.json("classes Showcase")["classes"][0]["address"].address();
    let code = jvm.json("nmethods Showcase::total")["nmethods"][0]["code_address"].string().to_owned();
    let field = |subject: String, name: &str| {
        let report = jvm.json(&format!("inspect {subject}"));
        let found = regex::Regex::new("0x[0-9a-f]+").unwrap();
        found.find(report["fields"].row("name", name)["value"].string()).unwrap().as_str().to_owned()
    };
    let profile = jvm.json("mdo Showcase::total")["methods"][0]["address"].string().to_owned();
    let (method, symbol) =
        (field(format!("MethodData@{profile}"), "_method"), field(format!("Klass@{class:#x}"), "_name"));

    let script = [
        ("jstack -v".to_owned(), "Fixture::serve"),
        ("where -a".to_owned(), "Fixture::serve"),
        ("pstack".to_owned(), "libc.so.6"),
        ("universe".to_owned(), "capacity"),
        ("jhisto".to_owned(), "Showcase$Book"),
        ("flags -nd".to_owned(), "BackgroundCompilation"),
        ("sysprops".to_owned(), "java.vm.name"),
        (format!("inspect {book:#x}"), "Showcase$Book"),
        (format!("findpc {code}"), "Showcase::total"),
        (format!("revptrs {book:#x}"), "java."),
        (format!("printas InstanceKlass {class:#x}"), "_constants"),
        (format!("symbol {symbol}"), "Showcase"),
        (format!("mem {book:#x}/2"), "fields"),
        (format!("printmdo {method}"), "Showcase::total"),
        (format!("jdis {method}"), "Showcase::total"),
        (format!("dis {code}"), "Showcase::total"),
        (format!("dumpclass {class:#x} classes"), "classes/Showcase.class"),
        ("dumpcodecache".to_owned(), "Showcase::total"),
        ("dumpheap gz=1 heap.gz".to_owned(), "objects"),
        ("pmap".to_owned(), "libjvm.so"),
    ];
    let lines: Vec<_> = script.iter().map(|(line, _)| line.as_str()).collect();
    let reports = run(&jvm, &format!("verbose true\n{}\nquit\n", lines.join("\n")));
    assert_eq!(reports.len(), script.len());
    for ((line, expected), report) in script.iter().zip(reports) {
        assert!(report.to_string().contains(expected), "{line}: {report:.2000}");
    }
    let scanned = &run(&jvm, &format!("scanoops {book:#x} {:#x}", book + size))[0];
    assert_eq!(scanned["objects"].column("class"), ["Showcase$Book"]);
    jvm.rsa("batch").stdin("info\ndumpideal -a\n").run().exits(2).complains("line 2").complains("inlining");
}

fn libraries_and_symbols_are_where_the_loader_put_them(jdk: &Jdk) {
    let Some(nm) = program("nm") else { return };
    let jvm = jdk.fixture("Idle").start_and_settle();
    let reports = run(&jvm, "pmap\nfindsym JVM_GC\n");
    let maps = fs::read_to_string(format!("/proc/{}/maps", jvm.pid)).unwrap();
    let libraries = &reports[0]["libraries"];
    for line in maps.lines().filter(|line| line.contains(" r-xp ") && line.contains('/')) {
        let path = &line[line.find('/').unwrap()..];
        let first = maps.lines().find(|line| line.ends_with(path)).unwrap();
        assert!(first.starts_with(&format!("{:x}-", libraries.row("path", path)["address"].address())), "{first}");
    }
    let libjvm = libraries.items().iter().find(|it| it["path"].string().ends_with("libjvm.so")).unwrap();
    let offset = reports[1]["symbols"].row("library", "libjvm.so")["address"].address() - libjvm["address"].address();
    assert!(Run::new(nm).arg("-D").arg(&jdk.libjvm).text().contains(&format!("{offset:016x} T JVM_GC")));
    jvm.rsa("batch -e 'findsym no_such_thing'").run().exits(1).complains("no_such_thing");
}

fn the_application_runs_from_its_replay_jar(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-Xcomp -XX:CompileCommand=compileonly,Idle::main").start_and_settle();
    let reports = run(&jvm, "buildreplayjars all old-\nlivenmethods\n");
    assert_eq!(reports[2]["nmethods"].column("method"), ["Idle::main"]);
    let listed = |jar: &str| jdk.quick_tool("jar").arg("tf").arg(jvm.dir().join(jar)).text();
    assert!(listed("old-boot.jar").contains("java/lang/String.class") && !listed("old-app.jar").contains("java/lang"));
    jdk.main_class("Idle").class_path(jvm.dir().join("old-app.jar")).start().assert_runs_on();
}

on_one_jdk!(
    each_command_answers_about_what_it_names,
    libraries_and_symbols_are_where_the_loader_put_them,
    the_application_runs_from_its_replay_jar,
);
