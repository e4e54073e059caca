//! `batch` and `shell`.

use std::fs;

use super::pty::Terminal;
use crate::support::*;

fn a_script_gives_the_same_however_it_was_saved(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let script = "# settings\nflags MaxHeapSize  # one\n\n  props\n";
    let expected = [jvm.json("flags MaxHeapSize"), jvm.json("props")];
    let path = jvm.dir().join("script.rsa");
    let windows = format!("\u{feff}{}", script.replace('\n', "\r\n"));
    for variant in [script, script.trim_end(), &windows, &script.replace("props", "PROPS")] {
        fs::write(&path, variant).unwrap();
        assert_eq!(json_lines(&jvm.rsa("batch --format json -f").arg(&path).text()), expected);
        assert_eq!(json_lines(&jvm.rsa("batch --format json").stdin(variant).text()), expected);
    }
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    jvm.rsa("batch").stdin(utf16).run().exits(2).complains("save it as UTF-8");
    jvm.rsa("batch -f /dev/zero").run().exits(2).complains("too long");
    jvm.rsa("batch -f missing.rsa").run().exits(1).complains("missing.rsa");
}

fn an_error_names_its_line_and_ends_the_script_unless_it_keeps_going(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let run = |options: &str, second: &str| {
        jvm.rsa("batch --format json").line(options).stdin(format!("info\n{second}\nprops\n")).run()
    };
    let printed =
        |outcome: Outcome, code, complaint: &str| outcome.exits(code).complains(complaint).stdout.lines().count();
    assert_eq!(printed(run("", "flags NoSuchFlag"), 1, "stdin, line 2: no flag has NoSuchFlag"), 1);
    assert_eq!(printed(run("--keep-going", "flags NoSuchFlag"), 1, "line 2"), 2);
    assert_eq!(printed(run("", "flgs"), 2, "line 2: unrecognized subcommand 'flgs'"), 0);
    assert_eq!(printed(run("--keep-going", "flags 'open"), 1, "line 2: a quote is not closed"), 2);
    assert_eq!(printed(run("", "quit"), 0, ""), 1);
}

fn repeats_go_to_files_of_their_own_or_to_one(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let commands = "-e 'info --format json > info-{pid}-{n}.json' -e 'flags UseG1GC --format csv >>flags.csv'";
    assert_eq!(jvm.rsa("batch --every 200ms --count 3").line(commands).current_dir(jvm.dir()).text(), "");
    let time = |round| {
        json_lines(&fs::read_to_string(jvm.dir().join(format!("info-{}-{round}.json", jvm.pid))).unwrap())[0]["time"]
            .clone()
    };
    assert!(time(1).as_str() < time(2).as_str() && time(2).as_str() < time(3).as_str());
    let csv = fs::read_to_string(jvm.dir().join("flags.csv")).unwrap();
    assert!(csv.starts_with("time,view,name,value,origin\n") && csv.lines().count() == 4, "{csv}");
    jvm.rsa("batch -e 'flags NoSuchFlag > never.txt'").current_dir(jvm.dir()).run().exits(1);
    assert!(!jvm.dir().join("never.txt").exists());
}

fn a_script_sources_another_and_moves_on_to_another_target(jdk: &Jdk) {
    let [first, second] = ["first", "second"].map(|role| jdk.fixture("Idle").flag(&format!("-Drole={role}")).start());
    let write = |name: &str, text: &str| fs::write(first.dir().join(name), text).unwrap();
    let run = |script: &str| first.rsa("batch").stdin(script).current_dir(first.dir()).run();
    write("role.rsa", "props --jq .properties.role\n");
    let script = format!(
        "snapshot -o first.snapshot > log\nattach {}\nsource role.rsa\nattach java first.snapshot\nsource role.rsa\n",
        second.pid
    );
    assert_eq!(run(&script).exits(0).stdout, "second\nfirst\n");
    let twice = first.rsa("batch --count 2").stdin(format!("props --jq .properties.role\nattach {}\n", second.pid));
    assert_eq!(twice.text().lines().filter(|line| !line.starts_with("==")).collect::<String>(), "firstfirst");
    write("slip.rsa", "info\nflgs\n");
    run("source slip.rsa").exits(2).complains("slip.rsa, line 2");
    write("loop.rsa", "source loop.rsa\n");
    run("source loop.rsa").exits(2).complains("source itself");
    run("info\nsource absent.rsa").exits(1).complains("absent.rsa");
    assert_eq!(run("attach absent\nsource role.rsa").exits(1).complains("line 1").stdout, "");
}

fn only_an_unquoted_sign_redirects_and_help_is_no_error(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let run = |script: &str| jvm.rsa("batch").stdin(script).current_dir(jvm.dir()).run();
    for pattern in ["'>notes'", "\">notes\"", "\\>notes"] {
        assert!(run(&format!("strings {pattern}")).exits(0).stdout.contains("0 matches"));
        assert_eq!(run(&format!("strings {pattern} >found")).exits(0).stdout, "");
    }
    assert!(jvm.dir().join("found").exists() && !jvm.dir().join("notes").exists());
    run("hprof -o - > dump").exits(2).complains("-o dump");
    assert!(run("help histo").exits(0).stdout.contains("--live"));
}

fn an_open_descriptor_is_written_to_and_not_replaced(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    assert!(jvm.text("hprof -o /dev/fd/1").starts_with("JAVA PROFILE"));
    assert!(jvm.text("snapshot -o /dev/fd/1").starts_with("RSASNAP"));
}

fn ctrl_c_ends_an_endless_batch(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut terminal = Terminal::rsa(&format!("batch {} --every 1h -e 'info --jq .command' -e 'sleep 1h'", jvm.pid));
    terminal.shows("Idle").keys("\x03").ending();
    jvm.assert_runs_on();
}

fn the_prompt_completes_remembers_and_leaves_the_jvm_running(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let (prompt, mut terminal) = (format!("rsa {}>", jvm.pid), Terminal::rsa(&format!("shell {}", jvm.pid)));
    let mut enter = |keys: &str, answer: &str| {
        terminal
            .wait("prompt", |it| it.text().trim_end().ends_with(&prompt))
            .keys("\x0c")
            .wait("clear screen", |it| it.text().trim() == prompt);
        terminal.keys(keys).shows(answer);
        assert!(jvm.is_free());
    };
    enter("flgs\r", "unrecognized subcommand");
    enter("fla\tUseG1GC --for\tcs\t\r", "name,value,origin");
    enter("\x1b[A\r", "name,value,origin");
    enter("classes Idl\t--jq .classes[0].loader\r", "> classes Idle --jq");
    assert_eq!(terminal.keys("quit\r").ending().exit_code(), 0);
    assert!(
        fs::read_to_string(terminal.dir.path().join("rsa/history")).unwrap().contains("flags UseG1GC --format csv")
    );
}

on_one_jdk!(
    a_script_gives_the_same_however_it_was_saved,
    an_error_names_its_line_and_ends_the_script_unless_it_keeps_going,
    repeats_go_to_files_of_their_own_or_to_one,
    a_script_sources_another_and_moves_on_to_another_target,
    only_an_unquoted_sign_redirects_and_help_is_no_error,
    an_open_descriptor_is_written_to_and_not_replaced,
    ctrl_c_ends_an_endless_batch,
    the_prompt_completes_remembers_and_leaves_the_jvm_running,
);
