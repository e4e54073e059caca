//! Version 1 of the format, from a stored file: whole, and after damage.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

fn pinned() -> PathBuf {
    fixtures_dir().join("recordings/format-1.rec")
}

/// It is of `fixtures/java/Incident.java`, which was given each of its commands and then killed.
#[test]
fn version_1_opens_whole_in_every_view() {
    let (file, entries) = (pinned(), RecordedEntry::all_in(&fs::read(pinned()).unwrap()));
    let timeline = file.json("timeline");
    assert_eq!(timeline["samples"].items().len(), entries.iter().filter(|it| it.kind == "gauges").count());
    assert_eq!(timeline["findings"].column("kind"), ["pool-exhausted", "deadlock", "heap-nearly-full"]);
    assert_eq!(timeline["ending"]["signal"], "SIGKILL");
    assert!(timeline["notes"][0]["text"].string().contains("running `threads`"));
    assert_eq!(file.json("threads")["deadlocks"][0]["threads"].items().len(), 2);
    assert_eq!(file.json("pools")["pools"].row("name", "mailer")["queued"], 7);
    assert_eq!(file.json("profile")["methods"][0]["method"], "Incident::add");
    assert_eq!(file.json("histo")["classes"][0]["name"], "[J");
    assert_eq!(file.json("flags")["flags"].row("name", "MaxHeapSize")["value"], 64 << 20);
    assert_eq!(file.json("gc")["collections"].row("kind", "full")["cause"], "System.gc()");
    for view in ["overview", "doctor", "memory", "heap", "queue", "jit", "info", "timeline", "threads --locks"] {
        for format in ["text", "json", "csv"] {
            assert!(!file.text(&format!("{view} --at -1s --format {format}")).is_empty());
        }
    }
}

#[test]
fn zstd_reads_the_entries_as_json() {
    let Some(zstd) = program("zstd") else { return };
    let bytes = fs::read(pinned()).unwrap();
    let text = Run::new(zstd).arg("-dc").stdin(&bytes).text();
    let times = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(|it| it.unwrap()["time"].number());
    assert!(times.eq(RecordedEntry::all_in(&bytes).iter().map(|it| it.unix_ms)));
}

#[test]
fn damage_costs_only_the_entries_that_it_touches_and_is_reported() {
    let (whole, mut random) = (fs::read(pinned()).unwrap(), Seeded::from_env());
    let ticks: Vec<_> = RecordedEntry::all_in(&whole).into_iter().filter(|it| it.kind == "gauges").collect();
    for round in 0..60 {
        let hit = &random.pick(&ticks[1..]).bytes;
        let start = hit.start + random.below(hit.len() as u64) as usize;
        let (mut bytes, end) = (whole.clone(), whole.len().min(start + 1 + random.below(1 << (round % 13)) as usize));
        let end = if round % 3 == 0 { whole.len() } else { end };
        match round % 3 {
            0 => bytes.truncate(start),
            1 => bytes[start..end].iter_mut().for_each(|byte| *byte = !*byte),
            _ => drop(bytes.drain(start..end)),
        }
        let timeline = with_file(bytes, |file| file.rsa("timeline --format json").run().exits(3).json());
        let spared = ticks.iter().filter(|it| it.bytes.end <= start || it.bytes.start >= end).count();
        assert_eq!(timeline["samples"].items().len(), spared, "round {round}, at {start}..{end}");
    }
}

#[test]
fn a_later_version_is_refused_by_name() {
    let mut bytes = fs::read(pinned()).unwrap();
    let first = RecordedEntry::all_in(&bytes).remove(0);
    bytes[15] = 2;
    with_file(first.relabelled(&bytes, 0, first.unix_ms), |file| file.rsa("info").run().exits(1).complains("format 2"));
}
