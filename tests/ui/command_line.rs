//! Formats, options and exit codes that every view shares, and the JVMs of a whole machine.

use std::{fs, io};

use super::pty::Terminal;
use crate::support::*;

fn text_json_and_csv_agree_and_keep_the_targets_text_inert(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("'-Da.formula==1+1' '-Da.title=\u{1b}]0;hello\u{7}'").start();
    let properties = jvm.json("props")["properties"].as_object().unwrap().clone();
    assert_eq!(properties["a.title"], "\u{1b}]0;hello\u{7}");
    let (text, csv) = (jvm.text("props"), jvm.text("props --format CSV"));
    assert_eq!([text.lines().count(), csv.lines().count()], [properties.len() + 1; 2]);
    assert!(!text.contains('\u{1b}') && text.contains(r"\u{1b}]0;hello\u{7}"));
    assert_eq!(jvm.text("props --format csv --top 1"), "name,value\na.formula,'=1+1\n");
    assert_eq!(jvm.json("flags --top 3")["flags"].as_array().unwrap().len(), 3);
    assert_eq!(jvm.text("props --jq '.properties[\"a.formula\"], .warnings'"), "=1+1\n[]\n");
    jvm.rsa("props --jq .properties.nothing[0].x --format csv").run().exits(2).complains("--jq filters JSON");
    jvm.rsa("props --jq '.warnings.x'").run().exits(1).complains("--jq: cannot index");
}

fn a_closed_pipe_is_quiet_and_a_full_disk_is_not(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    for format in ["text", "json", "csv"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        assert_eq!(jvm.rsa("flags --format").arg(format).stdout(writer).run().exits(0).stderr, "");
        let full = fs::File::create("/dev/full").unwrap();
        jvm.rsa("info --format").arg(format).stdout(full).run().exits(1).complains("No space left");
    }
}

fn colour_is_for_terminals_whose_user_wants_it(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let is_coloured = |environment: &[(&str, &str)]| {
        let mut terminal = Terminal::start(&format!("{RSA} flags {} MaxHeapSize", jvm.pid), environment);
        terminal.shows("MaxHeapSize").screen().cell(0, 0).unwrap().bold()
    };
    assert!(is_coloured(&[]) && !is_coloured(&[("NO_COLOR", "1")]));
    assert!(!jvm.text("flags").contains('\u{1b}'));
}

#[test]
fn a_slip_is_a_usage_error() {
    rsa("flgs 1").run().exits(2).complains("'flags'");
    rsa("flags").run().exits(2).complains("<TARGET>");
    rsa("flags 99999999999").run().exits(2).complains("no process can have this pid");
    rsa("flags 1 --format yaml").run().exits(2).complains("json");
    rsa("flags 1 --max-pause soon").run().exits(2).complains("--max-pause");
    rsa("flags 1 --jq '.flags['").run().exits(2).complains("closing bracket");
    rsa("flags 4242 --all").run().exits(2).complains("leave out either it or 4242");
    rsa("snapshot --all -o one.rsa").run().exits(2).complains("put {pid} in the name");
    rsa("profile --all --save one.json").run().exits(2).complains("put {pid} in the name");
    rsa("attach core.1").run().exits(2).complains("core.1");
}

#[test]
fn help_completions_and_the_man_page_cover_every_view() {
    let manuals = [
        "--help",
        "generate completions bash",
        "generate completions zsh",
        "generate completions fish",
        "generate man",
    ];
    let manuals = manuals.map(|arguments| rsa(arguments).text());
    for view in sa_tui::views::all().map(|view| view.name()) {
        assert!(rsa(&format!("{view} --help")).text().contains(&format!("Usage: rsa {view}")));
        assert!(manuals.iter().all(|manual| view.split(' ').all(|word| manual.contains(word))), "{view}");
    }
}

/// A shell command that runs `command` where two JVMs, named by their property `role`, are the only ones.
fn on_a_machine_of_two_jvms(jdk: &Jdk, classes: &std::path::Path, command: &str) -> Option<String> {
    let unshare = "unshare --map-root-user --pid --fork --kill-child --mount-proc";
    if program("unshare").is_none() || Run::new("sh").arg("-c").arg(format!("{unshare} true")).run().code != Some(0) {
        skip("pid namespaces");
        return None;
    }
    let sources = ["Idle", "Fixture"].map(|name| fixtures_dir().join(format!("java/{name}.java")));
    jdk.quick_tool("javac").arg("-d").arg(classes).args(sources).run().exits(0);
    // Without perf data, since their pids are not unique on the machine.
    let java = format!("{:?} -XX:-UsePerfData -cp {classes:?}", jdk.home.join("bin/java"));
    let start = format!("sleep 999 | {java} -Drole=$role Idle $role >{classes:?}/$role &");
    let script = format!(
        "for role in web db; do {start} until grep -qs ready {classes:?}/$role; do sleep 0.05; done; done; {command}"
    );
    fs::write(classes.join("machine.sh"), script).unwrap();
    Some(format!("{unshare} sh {:?}", classes.join("machine.sh")))
}

fn all_asks_every_jvm_and_labels_each_line(jdk: &Jdk) {
    let dir = scratch_dir();
    let commands =
        format!("{RSA} props --all && {RSA} batch --all -e 'info --jq .command' -e 'flags UseG1GC --format csv'");
    let Some(machine) = on_a_machine_of_two_jvms(jdk, dir.path(), &commands) else { return };
    let output = Run::new("sh").arg("-c").arg(machine).text();
    let lines: Vec<&str> = output.lines().collect();
    let [web, db] = [0, 1].map(|line| serde_json::from_str::<Value>(lines[line]).unwrap());
    assert_eq!([&web["properties"]["role"], &db["properties"]["role"], &db["view"]], ["web", "db", "props"]);
    assert_eq!(lines[2..5], ["Idle web", "Idle db", "pid,view,name,value,origin"]);
    assert!(lines[6].starts_with(&format!("{},flags,UseG1GC,", db["pid"])), "{output}");
}

fn bare_rsa_offers_the_jvms(jdk: &Jdk) {
    let dir = scratch_dir();
    let Some(machine) = on_a_machine_of_two_jvms(jdk, dir.path(), RSA) else { return };
    let mut terminal = Terminal::start(&machine, &[]);
    terminal
        .shows("Choose a JVM")
        .shows("Idle web")
        .shows("Idle db")
        .keys("j\r")
        .shows("Code cache")
        .shows("  Idle db");
    assert_eq!(terminal.keys("q").ending().exit_code(), 0);
}

on_one_jdk!(
    text_json_and_csv_agree_and_keep_the_targets_text_inert,
    a_closed_pipe_is_quiet_and_a_full_disk_is_not,
    colour_is_for_terminals_whose_user_wants_it,
    all_asks_every_jvm_and_labels_each_line,
    bare_rsa_offers_the_jvms,
);
