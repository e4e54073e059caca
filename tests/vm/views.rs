//! `info`, `flags`, `props`, `types` and `ps`, against the JDK's tools.

use std::collections::BTreeMap;

use regex::Regex;

use crate::support::*;

/// Without C2, which adjusts some flags as it compiles.
const FLAGS: &str = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:MaxInlineLevel=7 -XX:TieredCompileTaskTimeout=5000000000 \
    -XX:CompileCommand=quiet -XX:OnError=first -XX:OnError=second -XX:G1ConcMarkStepDurationMillis=2.5 \
    -XX:CompilerThreadPriority=-1 -Duser.timezone=UTC -Dempty= '-Dspaced key=a=b: c'";

/// What jcmd says about a JVM.
struct Expected {
    flags: BTreeMap<String, Flag>,
    properties: BTreeMap<String, String>,
}

struct Flag {
    value: String,
    /// JDK 8 does not print it.
    origin: Option<String>,
}

impl Expected {
    fn from(jvm: &Jvm) -> Self {
        let flags = parse_flags(&jvm.jcmd("VM.flags -all"));
        assert_eq!(flags["MaxInlineLevel"].origin.as_deref(), (jvm.jdk.release > 8).then_some("command line"));
        Self { flags, properties: parse_properties(&jvm.jcmd("VM.system_properties")) }
    }

    fn check(&self, target: &dyn Target) {
        let vm = &target.json("info")["vm"];
        assert_eq!(vm["name"], self.properties["java.vm.name"]);
        assert_eq!(vm["version"], self.properties["java.runtime.version"]);
        assert_eq!(vm["gc"], "Serial");
        assert_eq!(vm["arch"], std::env::consts::ARCH);

        let properties = &target.json("props")["properties"];
        for key in properties.as_object().unwrap().keys().chain(self.properties.keys()) {
            assert_eq!(properties[key].as_str(), self.properties.get(key).map(String::as_str), "{key}");
        }

        let report = target.json("flags");
        assert!(self.flags.len() > 400);
        for (name, expected) in &self.flags {
            let flag = report["flags"].row("name", name.as_str());
            assert!(is_same_value(&flag["value"], &expected.value), "{flag} should be {:?}", expected.value);
            let origin = flag["origin"].string();
            assert!(expected.origin.as_ref().is_none_or(|all| all.contains(origin)), "{flag}: {:?}", expected.origin);
        }
        assert_eq!(report["flags"].row("name", "MaxInlineLevel")["origin"], "command line");
    }
}

fn is_same_value(ours: &Value, printed: &str) -> bool {
    match ours {
        Value::Null => printed.is_empty(),
        Value::String(text) => text == printed,
        Value::Number(number) if number.is_f64() => format!("{:.6}", number.as_f64().unwrap()) == printed,
        other => serde_json::from_str::<Value>(printed).is_ok_and(|printed| printed == *other),
    }
}

fn parse_flags(listing: &str) -> BTreeMap<String, Flag> {
    let line = Regex::new(r"(?m)^ *(?:\w+ )?(\w+) +([:+]?)= (.*?) *(?:\{[^}]*\}(?: \{([^}]*)\})?)?$").unwrap();
    let mut flags = BTreeMap::<String, Flag>::new();
    for parts in line.captures_iter(listing) {
        let earlier = if &parts[2] == "+" { format!("{}\n", flags[&parts[1]].value) } else { String::new() };
        let origin = parts.get(4).map(|origin| origin.as_str().to_owned());
        flags.insert(parts[1].to_owned(), Flag { value: earlier + &parts[3], origin });
    }
    flags
}

fn parse_properties(listing: &str) -> BTreeMap<String, String> {
    let line = Regex::new(r"(?m)^((?:\\.|[^#=\\\n])+)=(.*)$").unwrap();
    let escape = Regex::new(r"\\(u....|.)").unwrap();
    let unescape = |text: &str| {
        let character = |escape: &regex::Captures| match &escape[1] {
            "n" => "\n".to_owned(),
            code if code.len() == 5 => char::from_u32(u32::from_str_radix(&code[1..], 16).unwrap()).unwrap().into(),
            itself => itself.to_owned(),
        };
        escape.replace_all(text, character).into_owned()
    };
    line.captures_iter(listing).map(|parts| (unescape(&parts[1]), unescape(&parts[2]))).collect()
}

fn equal_jcmd_live_and_in_both_kinds_of_core(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().flags(FLAGS).start();
    let expected = Expected::from(&jvm);
    if let Some(core) = jvm.gcore() {
        println!("on gdb's core");
        expected.check(&core);
    }
    jvm.live_then_core(|target| expected.check(target));
}
on_each_jdk!(equal_jcmd_live_and_in_both_kinds_of_core);

/// A JVM inside `fixtures/c/launcher.c`, which has loaded libjvm.so and waits for a line before it creates the VM.
pub fn before_its_creation(jdk: &Jdk) -> Option<Jvm> {
    let launcher = [c_program(jdk, "launcher")?, jdk.libjvm.clone()];
    let jvm = jdk.fixture("Idle").launcher(launcher).flags(FLAGS).start_without_waiting();
    jvm.wait_for("library loaded");
    Some(jvm)
}

fn equal_jcmd_under_a_custom_launcher(jdk: &Jdk) {
    let Some(jvm) = before_its_creation(jdk) else { return };
    jvm.send("");
    jvm.wait_for("fixture ready");
    let expected = Expected::from(&jvm);
    jvm.live_then_core(|target| expected.check(target));
}
on_each_jdk!(equal_jcmd_under_a_custom_launcher);

fn a_flag_that_was_changed_shows_its_new_value(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    assert_eq!(jvm.json("flags")["flags"].row("name", "HeapDumpPath")["origin"], "default");
    jvm.jcmd("VM.set_flag HeapDumpPath elsewhere");
    let report = jvm.json("flags");
    let flag = report["flags"].row("name", "HeapDumpPath");
    assert_eq!([&flag["value"], &flag["origin"]], ["elsewhere", "management"]);
}
on_each_jdk!(since 11: a_flag_that_was_changed_shows_its_new_value);

fn info_names_each_collector(jdk: &Jdk) {
    for (flag, name) in [
        ("Parallel", "Parallel"),
        ("ConcMarkSweep", "CMS"),
        ("G1", "G1"),
        ("Shenandoah", "Shenandoah"),
        ("Z", if jdk.release >= 23 { "Generational ZGC" } else { "ZGC" }),
        ("Epsilon", "Epsilon"),
    ] {
        let flags = format!("-XX:+UnlockExperimentalVMOptions -XX:+Use{flag}GC");
        let is_in_every_build =
            ["Parallel", "G1"].contains(&flag) || (jdk.release >= 17 && ["Z", "Epsilon"].contains(&flag));
        if is_in_every_build || jdk.accepts(&flags) {
            let report = jdk.fixture("Idle").flags(&flags).start().json("info");
            assert_eq!(report["vm"]["gc"], name);
        }
    }
}
on_each_jdk!(info_names_each_collector);

/// Each type's size, and each field's offset, from a listing that a pattern for each takes apart.
#[track_caller]
fn parse_layouts(listing: &str, type_line: &str, field_line: &str) -> Vec<(String, Option<String>, u64)> {
    let (type_line, field_line) = (Regex::new(type_line).unwrap(), Regex::new(field_line).unwrap());
    let types = type_line.captures_iter(listing).map(|it| (it[1].to_owned(), None, it[2].parse().unwrap()));
    let fields =
        field_line.captures_iter(listing).map(|it| (it[1].to_owned(), Some(it[2].to_owned()), it[3].parse().unwrap()));
    let (types, fields) = (Vec::from_iter(types), Vec::from_iter(fields));
    assert!(types.len() > 150 && fields.len() > 300, "{listing:.1000}");
    [types, fields].concat()
}

/// jhsdb works on few builds, so a C program that loads libjvm.so reads its tables on all of them.
fn types_equal_jhsdb(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut expected = Vec::new();
    if let Some(reader) = c_program(jdk, "vmstructs") {
        let tables = Run::new(reader).arg(&jdk.libjvm).text();
        expected.extend(parse_layouts(&tables, r"(?m)^type (\w+) (\d+)$", r"(?m)^field (\w+) (\S+) (\d+)$"));
    }
    if jdk.has_working_jhsdb() {
        let (types, fields) =
            (r"(?m)^type (\w+) \S+ \w+ \w+ \w+ (\d+)$", r"(?m)^field (\w+) (\S+) .* false (\d+) \S+$");
        expected.extend(parse_layouts(&jvm.clhsdb("vmstructsdump"), types, fields));
    }
    jvm.live_then_core(|target| {
        let report = target.json("types");
        let named = |name: &str| report["types"].row("name", name);
        assert_eq!(named("oopDesc")["fields"].row("name", "_mark")["offset"], 0);
        let class_word = if jdk.release < 27 { "_metadata._klass" } else { "_compressed_klass" };
        assert_eq!(named("oopDesc")["fields"].row("name", class_word)["offset"], 8);
        for (name, field, bytes) in &expected {
            match field {
                None => assert_eq!(named(name)["size"], *bytes, "{name}"),
                Some(field) => {
                    assert_eq!(named(name)["fields"].row("name", &**field)["offset"], *bytes, "{name}::{field}")
                }
            }
        }
    });
}
on_each_jdk!(types_equal_jhsdb);

/// In a pid namespace of its own, the list is known exactly, and `ps` reads no JVM of the user's.
fn ps_lists_a_jvm_that_jps_cannot_see(jdk: &Jdk) {
    let (Some(unshare), Some(nsenter)) = (program("unshare"), program("nsenter")) else { return };
    let isolation = ["--user", "--map-root-user", "--pid", "--mount-proc", "--kill-child"];
    if Run::new(&unshare).args(isolation).arg("true").run().code != Some(0) {
        return skip("the tests of `ps`, which need user namespaces");
    }
    let java = jdk.home.join("bin/java");
    let launcher = [unshare.as_os_str()].into_iter().chain(isolation.map(AsRef::as_ref)).chain([java.as_os_str()]);
    let jvm = jdk.fixture("Idle").launcher(launcher).flags("-XX:-UsePerfData -XX:+UseSerialGC").arg("today").start();
    let inside =
        format!("--target {0} --user --preserve-credentials --mount --pid=/proc/{0}/ns/pid_for_children", jvm.pid);
    let report = Run::new(nsenter).line(&inside).arg(RSA).line("ps --format json").run().exits(0).json();

    assert_eq!(report["jvms"].column("command"), ["Idle today"]);
    let listed = report["jvms"].row("pid", 1);
    assert_eq!(listed["gc"], "Serial");
    assert!(jdk.tool("java").arg("-version").run().stderr.contains(listed["version"].string()));
}
on_each_jdk!(ps_lists_a_jvm_that_jps_cannot_see);
