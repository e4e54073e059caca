//! The TUI on a real terminal, against real JVMs.

use std::fs;

use super::pty::{ESCAPE, Terminal};
use crate::support::*;

fn attach(jvm: &Jvm) -> Terminal {
    let mut terminal = Terminal::rsa(&format!("attach {}", jvm.pid));
    terminal.shows("Code cache").shows("no stop · refreshing");
    terminal
}

fn the_overview_is_true_and_quitting_restores_the_terminal(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-Xmx64m -XX:+UseG1GC").start();
    let mut terminal = attach(&jvm);
    terminal.shows(&format!("pid {}  Idle", jvm.pid)).shows("G1  ● live").shows("of 64.0 MiB").shows("0 collections");
    jvm.ask("gc");
    terminal.shows("1 collection");
    assert!(jvm.is_free());
    assert_eq!(terminal.keys("q").ending().exit_code(), 0);
    terminal.is_restored();
    jvm.assert_runs_on();
}
on_each_jdk!(the_overview_is_true_and_quitting_restores_the_terminal);

fn every_tab_opens_and_none_holds_the_jvm(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut terminal = attach(&jvm);
    let place = |terminal: &Terminal| terminal.screen().rows_formatted(0, 80).skip(1).take(2).collect::<Vec<_>>();
    let is_in_first_group =
        |terminal: &Terminal| terminal.text().lines().nth(2).is_some_and(|it| it.contains("Doctor"));
    let mut has_left_it = false;
    terminal.shows("Hottest methods");
    // The tabs of a JVM are fewer than all, so this comes round to the first.
    for _ in sa_tui::views::all().flat_map(|view| view.tabs()) {
        let before = place(&terminal);
        terminal.keys("\t").wait("next tab", |terminal| place(terminal) != before);
        let endings = ["no stop", "stopped ", "Enter runs it", "r tries again", "refreshing", "just read", " old"];
        terminal.wait("page", |terminal| endings.iter().any(|ending| terminal.text().contains(ending)));
        assert!(!terminal.text().contains("internal error"), "{}", terminal.text());
        wait_until("the JVM to run", || jvm.is_free());
        if has_left_it && is_in_first_group(&terminal) {
            break;
        }
        has_left_it = !is_in_first_group(&terminal);
    }
    terminal.shows("Hottest methods");
    jvm.assert_runs_on();
}

fn a_page_is_filtered_resized_and_saved(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").flags("-XX:MaxTenuringThreshold=7").start();
    let mut terminal = attach(&jvm);
    terminal
        .keys(":fla\t\r")
        .shows("› flags")
        .shows("ORIGIN")
        .keys("/maxtenuringth\r")
        .shows("1/1 ·")
        .shows("command line");
    terminal
        .resize(120, 40)
        .wait("keys on the last line", |it| it.text().lines().nth(39).is_some_and(|line| line.contains("q quit")));
    terminal.resize(20, 5).shows("The window is too").resize(80, 24).shows("MaxTenuringThreshold");
    terminal.keys(":save flags.json\r").shows("Saved flags.json").keys(":save flags.json\r").shows("flags.json exists");
    let saved: Value = serde_json::from_slice(&fs::read(terminal.dir.path().join("flags.json")).unwrap()).unwrap();
    assert_eq!(saved["flags"].row("name", "MaxTenuringThreshold")["value"], 7);
}

fn it_says_when_the_jvm_exits(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut terminal = attach(&jvm);
    jvm.send("exit");
    terminal.shows("The JVM has exited").shows("✕ exited").shows("Code cache");
    assert_eq!(terminal.keys("\x03").ending().exit_code(), 0);
}

fn a_signal_restores_the_terminal(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let mut terminal = attach(&jvm);
        assert!(terminal.signal(signal).ending().signal().is_some());
        terminal.is_restored();
    }
    jvm.assert_runs_on();
}

fn ctrl_z_hands_the_terminal_to_the_shell_and_back(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    let mut shell = Terminal::start("sh -i", &[("PS1", "ready> "), ("ENV", "")]);
    shell.shows("ready>").keys(&format!("{RSA} attach {}\r", jvm.pid)).shows("Code cache");
    shell.keys("\x1a").shows("Stopped");
    assert!(!shell.screen().alternate_screen());
    jvm.assert_runs_on();
    shell.keys("fg\r").shows("Code cache").keys("q").hides("Code cache");
}

fn a_core_opens_and_no_color_is_obeyed(jdk: &Jdk) {
    let Some(core) = jdk.fixture("Idle").small().start_and_settle().into_core() else { return };
    let mut terminal = Terminal::start(&format!("{RSA} open {:?}", core.argument()), &[("NO_COLOR", "1")]);
    let screen = terminal.shows("■ dump").shows("Code cache").screen();
    let mut cells =
        (0..24).flat_map(|row| (0..80).map(move |column| (row, column))).filter_map(|at| screen.cell(at.0, at.1));
    assert!(cells.all(|cell| cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default));
}

fn without_a_terminal_it_says_so(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    for arguments in [format!("attach {}", jvm.pid), "demo".to_owned(), String::new()] {
        assert_eq!(rsa(&arguments).run().exits(1).complains("needs a terminal").stdout, "");
    }
}

on_one_jdk!(
    every_tab_opens_and_none_holds_the_jvm,
    a_page_is_filtered_resized_and_saved,
    it_says_when_the_jvm_exits,
    a_signal_restores_the_terminal,
    ctrl_z_hands_the_terminal_to_the_shell_and_back,
    a_core_opens_and_no_color_is_obeyed,
    without_a_terminal_it_says_so,
);

/// Gives the demo's terminal, and the folder of its JVM under /proc.
fn demo(jdk: &Jdk) -> (Terminal, String) {
    let mut terminal = Terminal::start(&format!("{RSA} demo"), &[("JAVA_HOME", jdk.home.to_str().unwrap())]);
    let title = terminal.shows("  Shop ").shows("Code cache").text();
    (terminal, format!("/proc/{}", title.split_whitespace().nth(2).unwrap()))
}

fn has_ended(process: &str) -> bool {
    fs::read_to_string(format!("{process}/status")).map_or(true, |status| status.contains("zombie"))
}

fn the_demo_leads_from_a_frame_to_its_method_profile_and_class(jdk: &Jdk) {
    let (mut terminal, process) = demo(jdk);
    assert_eq!(
        fs::read_dir(terminal.dir.path())
            .unwrap()
            .filter(|file| file.as_ref().unwrap().file_name().to_string_lossy().contains("rsa"))
            .count(),
        0
    );
    terminal.keys(":threads\r").shows("› threads").shows("Esc back").shows("/ filter");
    terminal
        .keys("/Till.ring\r")
        .shows("Shop$Till.ring")
        .keys("j")
        .shows("→ method")
        .keys("\r")
        .shows("› method")
        .shows("invokeinterface");
    terminal.keys("o").shows("Go to").shows("class").keys(ESCAPE).hides("Go to");
    terminal.keys(ESCAPE).hides("› method").shows("Shop$Till.ring");
    terminal.keys(":mdo Shop::price\r").shows("› mdo").shows("/ filter").keys("/Array\r").shows("java.util.ArrayList");
    assert_eq!(terminal.keys("q").ending().exit_code(), 0);
    assert!(has_ended(&process));
}
on_key_jdks!(the_demo_leads_from_a_frame_to_its_method_profile_and_class);

fn the_demo_ends_even_if_rsa_is_killed(jdk: &Jdk) {
    let (mut terminal, process) = demo(jdk);
    terminal.signal(Signal::SIGKILL).ending();
    wait_until("the demo's JVM to end", || has_ended(&process));
}
on_one_jdk!(the_demo_ends_even_if_rsa_is_killed);

#[test]
fn the_demo_names_the_jdk_that_it_lacks() {
    let mut terminal = Terminal::start(&format!("{RSA} demo"), &[("JAVA_HOME", "/nowhere"), ("PATH", "/nowhere")]);
    assert_eq!(terminal.shows("the demo needs a JDK").ending().exit_code(), 1);
}
