//! From a hot method down to its instructions, by the keys that a user presses.

use super::pty::{ESCAPE, Terminal};
use crate::support::*;

const DOWN: &str = "\x1b[B";

fn the_top_leads_to_the_code_and_back(jdk: &Jdk) {
    let flags = "-Xbatch -XX:-UseOnStackReplacement -XX:CompileCommand=dontinline,Split::*";
    let jvm = jdk.fixture("Split").flags(flags).start();
    wait_until("C2's code", || jvm.json("mdo Split::heavy")["methods"][0]["level"] == 4);
    let mut terminal = Terminal::rsa(&format!("profile {} --watch --tui", jvm.pid));
    let two_seconds_or_more = regex::Regex::new(r" samples in ([2-9]|\d\d)\.").unwrap();
    terminal.resize(120, 50).shows("Split::heavy");
    terminal.wait("sum of several runs", |it| two_seconds_or_more.is_match(&it.text()));
    terminal.keys("/heavy\r").hides("Split::light").shows("→ annotate").keys("\r").shows("tier 4").shows("lmul");

    terminal.keys(":annotate Split::heavy --profile 1s\r").shows("cpu").keys("+").shows("imul");
    terminal.wait("a share beside the bytecode", |it| it.text().lines().any(|it| it.contains('▾') && it.contains('%')));
    terminal.keys("/imul\r").keys(DOWN).shows("→ disasm 0x").keys("\r").shows("[Sections]").shows("loop, depth");
    terminal.shows("→ annotate").keys("\r").shows("calls counted");

    terminal.keys(":diff disasm Split::heavy\r").shows("tier 3").shows("tier 4").shows("≠");
    terminal.keys(DOWN).shows("→ disasm 0x");

    terminal.keys(":profile --duration 1s --frequency 500\r").shows("Split::round").shows("Enter zoom");
    terminal.keys(&DOWN.repeat(4)).shows("samples · Split::heavy");
    let has_light = |it: &Terminal| it.text().lines().any(|line| line.contains("▏Split::light"));
    terminal.wait("both frames", has_light).keys("\r").wait("zoom", |it| !has_light(it));
    terminal.keys(ESCAPE).wait("both frames again", has_light);
    jvm.assert_runs_on();
}
on_one_jdk!(the_top_leads_to_the_code_and_back);
