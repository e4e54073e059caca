//! Every view on huge inputs in little memory: an answer or a clear refusal, and never an abort.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;

use nix::libc;
use nix::sys::resource::Resource;

use super::catalogue::commands_for_any_program;
use crate::support::*;

const COUNT: u64 = 300_000;
/// Enough for the graph, and too little for a tree of JSON with a row for each link.
const CAP: u64 = 112 << 20;
/// So little that most of the large views run out, each in a place of its own.
const TIGHT_CAP: u64 = 40 << 20;
const REFUSAL: &str = "can be spared here";

fn vast(jdk: &Jdk) -> &'static Jvm {
    static VAST: Shared<Jvm> = Shared::new();
    VAST.get(jdk, || jdk.fixture("Vast").flags("-XX:+UseSerialGC -Xmn128m").arg(COUNT.to_string()).start_and_settle())
}

/// The tests share the JVM, and one's pause would outlast another's patience.
fn alone() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// On one processor, since each worker's stack and buffers count against the cap.
fn capped(run: Run, cap: u64) -> Run {
    let pin = || {
        // SAFETY: plain system calls, which are safe between fork and exec, on a set that is plain bits.
        let status = unsafe {
            let mut only = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut only);
            libc::sched_setaffinity(0, size_of_val(&only), &only)
        };
        if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: see above.
    let run = run.configure(|command| unsafe { command.pre_exec(pin) });
    run.limit(Resource::RLIMIT_DATA, cap).limit(Resource::RLIMIT_CORE, 0)
}

fn end_of_the_list(jvm: &Jvm) -> String {
    jvm.json("objects Vast$End")["objects"][0]["address"].string().to_owned()
}

fn rows_are_cut_before_they_are_made(jdk: &Jdk) {
    let (jvm, _turn) = (vast(jdk), alone());
    let end = end_of_the_list(jvm);
    let answer = |command: &str| capped(jvm.rsa(command), CAP).run().exits(0);
    for (command, list) in [
        (format!("path {end}"), "path"),
        ("referrers Vast.SHARED".to_owned(), "referrers"),
        ("inspect Vast.numbers --elements 1000000".to_owned(), "elements"),
        ("strings .".to_owned(), "strings"),
    ] {
        assert_eq!(answer(&format!("{command} --top 5 --format json")).json()[list].items().len(), 5, "{command}");
    }
    assert_eq!(jvm.json("strings ^12 --top 5")["strings"].items(), &jvm.json("strings ^12")["strings"].items()[..5]);
    assert!(answer("retained --jq .reachable_bytes").json().number() > COUNT * 24);
    assert_eq!(answer("objects Vast$Link --jq .objects[0].class").stdout, "Vast$Link\n");
    assert_eq!(answer("objects Vast$Link --jq '.objects | length'").json(), COUNT);
}

fn the_rest_is_streamed(jdk: &Jdk) {
    let (jvm, _turn) = (vast(jdk), alone());
    let path = capped(jvm.rsa(&format!("path {} --format json", end_of_the_list(jvm))), CAP).run().exits(0).json();
    assert_eq!(path["path"].items().len() as u64, COUNT + 2);
    let sizes = capped(jvm.rsa("objects Vast$Link --jq .objects[].size"), CAP).text();
    assert_eq!(sizes.lines().count() as u64, COUNT);
    let labelled = capped(jvm.rsa("batch --count 1 --format json -e 'objects Vast$Link'"), CAP).run().exits(0).json();
    assert_eq!((labelled["view"].string(), labelled["objects"].items().len() as u64), ("objects", COUNT));
}

fn what_cannot_fit_is_refused(jdk: &Jdk) {
    let (jvm, _turn) = (vast(jdk), alone());
    let refused = |run: Run, what: &str| drop(capped(run, CAP).run().exits(1).complains(REFUSAL).complains(what));
    refused(jvm.rsa("objects Vast$Link --jq '.objects | sort_by(.size)'"), "`.objects[] | …`");
    refused(jvm.rsa("inspect Vast.numbers --elements 1000000"), "300000 elements");
    refused(rsa(&format!("diff objects {0} {0} Vast$Link --after 0s", jvm.pid)), "this comparison");
    refused(jvm.rsa("info --jq '[range(1e9)]'"), "ask for less");
    jvm.assert_runs_on();
}

fn no_view_aborts(jdk: &Jdk) {
    let (jvm, _turn) = (vast(jdk), alone());
    let largest = [
        "class *",
        "method *",
        "mdo *",
        "objects *",
        "strings .",
        "inspect Vast.MAP --elements 1000000",
        "retained --top 1000000",
        "referrers Vast.SHARED",
    ];
    let commands = commands_for_any_program().iter().map(String::as_str).chain(largest);
    let (mut formats, mut refusals) = (["--format text", "--format csv", "--jq ."].into_iter().cycle(), 0);
    for command in commands {
        let dir = scratch_dir();
        let run = jvm.rsa(command).line(formats.next().unwrap()).current_dir(&dir);
        let outcome = capped(run.stdout(File::create(dir.path().join("out")).unwrap()), TIGHT_CAP).run();
        let outcome = outcome.exits_with_one_of(&[0, 1, 3]);
        assert!(outcome.code != Some(1) || outcome.stderr.contains("rsa: "), "{outcome}");
        refusals += usize::from(outcome.stderr.contains(REFUSAL));
    }
    assert!(refusals > 0, "the cap was never reached");
    jvm.assert_runs_on();
}

#[test]
fn a_javacore_that_cannot_fit_is_refused() {
    let folder = scratch_dir();
    let file = folder.path().join("javacore.txt");
    let frames = "4XESTACKTRACE at Deep.descend(Deep.java:1)\n".repeat(1_000_000);
    fs::write(&file, format!("0SECTION TITLE\n0SECTION THREADS\n3XMTHREADINFO \"deep\" state:R\n{frames}")).unwrap();
    capped(file.rsa("threads"), TIGHT_CAP).run().exits(1).complains(REFUSAL);
}

on_one_jdk!(rows_are_cut_before_they_are_made, the_rest_is_streamed, what_cannot_fit_is_refused, no_view_aborts);
