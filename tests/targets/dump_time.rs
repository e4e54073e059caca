//! A dump's header has the time of the dump, in local time.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::*;

on_key_jdks!(of_a_process_a_snapshot_and_a_core);

/// Nine hours east, and needs no database of zones.
const ZONE: &str = "JST-9";

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

fn backdate(file: &Path) {
    File::open(file).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
}

/// The seconds of a file's dump, having held its header equal to what `date` makes of them.
fn time_of(file: &dyn Target) -> f64 {
    let seconds = file.json("threads")["time"]["unix_seconds"].as_f64().unwrap();
    let expected = Run::new("date").env("TZ", ZONE).arg(format!("--date=@{seconds}")).arg("+%F %T").text();
    assert!(file.rsa("threads").env("TZ", ZONE).text().starts_with(&expected), "not {expected}");
    seconds
}

fn of_a_process_a_snapshot_and_a_core(jdk: &Jdk) {
    let launched = now();
    let (jvm, folder) = (jdk.fixture("Idle").small().env("TZ", ZONE).start(), scratch_dir());
    let header =
        |text: String| text.lines().find(|line| line.starts_with("20") && line.len() == 19).unwrap().to_owned();
    let by_jcmd = || header(jvm.jcmd("Thread.print"));
    let headers = [by_jcmd(), header(jvm.rsa("threads").env("TZ", ZONE).text()), by_jcmd()];
    assert!(headers.is_sorted(), "{headers:?}");

    let (before, snapshot) = (now(), folder.path().join("idle.rsa"));
    jvm.rsa("snapshot --max-pause 1m -o").arg(&snapshot).run().exits(0);
    let taken = before..now();
    backdate(&snapshot);
    assert!(taken.contains(&time_of(&snapshot)));

    let has_clock = jvm.jcmd("PerfCounter.print").contains("sun.os.hrt.ticks") && jdk.release > 8;
    jvm.settle();
    let Some(core) = jvm.into_core() else { return };
    let lifetime = launched..now();
    backdate(&core.path);
    let time = time_of(&core);
    assert!(if has_clock { lifetime.contains(&time) } else { time == 1e9 }, "{time} for {lifetime:?}");
    assert_eq!(core.text("threads").contains("its file's last change"), !has_clock);

    core.rsa("snapshot -o").arg(&snapshot).run().exits(0);
    assert_eq!(snapshot.json("threads")["time"], core.json("threads")["time"]);
    core.rsa("hprof -o heap.hprof").current_dir(&folder).run().exits(0);
    let milliseconds = fs::read(folder.path().join("heap.hprof")).unwrap()[23..31].try_into().unwrap();
    assert_eq!(u64::from_be_bytes(milliseconds) / 1000, time as u64);
}
