//! Triggers, metrics and tables for other tools.

use std::fs;

use regex::Regex;

use super::{Recorder, incident};
use crate::support::*;

on_one_jdk!(
    a_trigger_fires_once_in_its_cool_down,
    a_trigger_keeps_to_its_disk,
    metrics_and_tables,
    nonsense_is_refused_first
);

fn notes(recorder: &Recorder) -> String {
    recorder.recording.file.json("timeline")["notes"].to_string()
}

fn a_trigger_fires_once_in_its_cool_down(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder =
        Recorder::start(&jvm, "--on deadlock 'threads --locks' --on 'heap_after_gc>50%' 'suspects > leak.txt'");
    recorder.await_diagnosis();
    assert_eq!(notes(&recorder), "[]");
    for (harm, line) in [("deadlock", "--locks"), ("leak 40", "leak.txt")] {
        jvm.ask(harm);
        wait_until("the trigger to end", || notes(&recorder).contains(&format!("{line}` has written")));
    }
    recorder.await_diagnosis();
    let folders = fs::read_dir(recorder.recording.dir.path().join("box.rec.triggers")).unwrap();
    let mut folders: Vec<_> = folders.map(|it| it.unwrap().path()).collect();
    folders.sort();
    assert_eq!(folders.len(), 2);
    assert!(fs::read_to_string(folders[0].join("output.txt")).unwrap().contains("Deadlock"));
    assert!(fs::read_to_string(folders[1].join("leak.txt")).unwrap().contains("Incident.HOARD"));
}

fn a_trigger_keeps_to_its_disk(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    let recorder = Recorder::start(&jvm, "--on 'threads>0' 'hprof -o heap.hprof' --trigger-size 100k");
    wait_until("the trigger to be stopped", || notes(&recorder).contains("--trigger-size"));
    assert_eq!(fs::read_dir(recorder.recording.dir.path().join("box.rec.triggers")).unwrap().count(), 0);
    jvm.assert_runs_on();
}

fn metrics_and_tables(jdk: &Jdk) {
    let jvm = incident(jdk).start();
    jvm.ask("dry");
    let recorder = Recorder::start(&jvm, "--metrics jvm.prom");
    let (path, pid) = (recorder.recording.dir.path().join("jvm.prom"), jvm.pid);
    let has_all =
        |text: &String| text.contains("kind=\"pool-exhausted\"} 1\n") && text.contains("pool=\"mailer\"} 7\n");
    let text = wait_for_some("the metrics", || fs::read_to_string(&path).ok().filter(has_all));
    let line = Regex::new(r#"^(# (HELP|TYPE) rsa_\w+ .+|# EOF|rsa_\w+\{pid="\d+"(,\w+="[^"]*")?\} [\d.]+)$"#).unwrap();
    assert!(text.lines().all(|it| line.is_match(it)) && text.ends_with("\n# EOF\n"), "{text}");
    assert!(text.contains(&format!("rsa_heap_max_bytes{{pid=\"{pid}\"}} 67108864\n")));
    let recording = recorder.stop();
    assert!(fs::read_to_string(&path).unwrap().ends_with(&format!("gauge\nrsa_recording{{pid=\"{pid}\"}} 0\n# EOF\n")));

    let (lines, csv) = (recording.file.text("timeline --format jsonl"), recording.file.text("timeline --format csv"));
    let rows = json_lines(&lines);
    assert_eq!([rows.len(), csv.lines().count() - 1], [recording.count("gauges"); 2]);
    assert!(rows[0].as_object().unwrap().keys().eq(csv.lines().next().unwrap().split(',')));
    assert_eq!(rows[0]["heap_max"], 64 << 20);
    assert_eq!(rows.last().unwrap()["findings"], "pool-exhausted");
}

fn nonsense_is_refused_first(jdk: &Jdk) {
    let (jvm, dir) = (incident(jdk).start(), scratch_dir());
    for (options, word) in [
        ("--on dedlock threads", "a condition is"),
        ("--on 'heap>1' threads", "no gauge"),
        ("--on deadlock thread-dump", "thread-dump"),
        ("--max-size 1k", "64 KiB"),
        ("--max-size 5G", "4 GiB"),
        ("--interval 1ms", "10 ms"),
    ] {
        jvm.rsa("record -o box.rec").line(options).current_dir(&dir).run().exits(2).complains(word);
    }
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}
