//! What the recorder costs, on Tomcat with 200 workers under load.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::frame::{Bench, Goal, Scenario};
use crate::support::*;

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "recorder/throughput", run: throughput },
    Scenario { name: "recorder/20-minutes", run: twenty_minutes },
];

const MINUTE: Duration = Duration::from_secs(60);
const DAY_MS: u64 = 86_400_000;

fn under_load() -> Option<Jvm> {
    let jvm = Jdk::any().checkout("hikari")?.flags("-XX:+UseG1GC").arg("200").start();
    jvm.ask("load");
    Some(jvm)
}

/// Of a running process, in megabytes.
pub fn resident(pid: impl std::fmt::Display, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kibibytes.unwrap() * 1024.0 / 1e6
}

fn twenty_minutes(bench: &mut Bench) {
    let Some(jvm) = under_load() else { return };
    let file = jvm.dir().join("box.rec");
    let recorder = jvm.rsa("record -o").arg(&file).time_limit(30 * MINUTE).start();
    let peaks = [(); 4].map(|()| {
        let each_second = (0..300).map(|_| (sleep(MINUTE / 60), resident(recorder.pid, "VmRSS")).1);
        each_second.fold(0.0, f64::max)
    });
    let peak = resident(recorder.pid, "VmHWM");
    recorder.signal(Signal::SIGINT);
    let outcome = recorder.finish().exits(0);
    println!("         resident in each five minutes, at most: {peaks:.1?} MB");
    bench.goal("rsa record: CPU", 100.0 * outcome.cpu.div_duration_f64(outcome.wall), "% of a core", Goal::AtMost(2.0));
    bench.goal("rsa record: memory", peak, " MB", Goal::AtMost(50.0));
    bench.goal(
        "rsa record: its growth from the second quarter to the last",
        peaks[3] - peaks[1],
        " MB",
        Goal::AtMost(2.0),
    );
    let an_hour = file.metadata().unwrap().len() as f64 / 1e6 * (60 * MINUTE).div_duration_f64(outcome.wall);
    bench.goal("rsa record: the file", an_hour, " MB an hour", Goal::AtMost(20.0));

    let day = jvm.dir().join("day.rec");
    stretch_to_a_day(&file, &day).unwrap();
    let opened = bench.measure("rsa overview, of a day", None, || day.rsa("overview"));
    bench.takes_at_most(&opened, 200.0);
    bench.measure("rsa timeline, of a day", None, || day.rsa("timeline"));
}

/// The same entries again and again, with later numbers and times.
fn stretch_to_a_day(short: &Path, day: &Path) -> std::io::Result<()> {
    let (bytes, mut out) = (fs::read(short)?, std::io::BufWriter::new(fs::File::create(day)?));
    let entries = RecordedEntry::all_in(&bytes);
    let length_ms = entries[entries.len() - 1].unix_ms - entries[0].unix_ms + 1;
    let laps = (0..DAY_MS.div_ceil(length_ms)).flat_map(|lap| entries.iter().map(move |entry| (lap, entry)));
    laps.zip(0..).try_for_each(|((lap, entry), sequence)| {
        std::io::Write::write_all(&mut out, &entry.relabelled(&bytes, sequence, entry.unix_ms + lap * length_ms))
    })
}

/// Clients that never rest keep every core busy. One recorder is suspended and continued in turn, since its chores come
/// round only in minutes. What falls due meanwhile is done on waking, so the figure errs on the high side.
fn throughput(bench: &mut Bench) {
    let Some(jvm) = under_load() else { return };
    jvm.ask("rush");
    let recorder = jvm.rsa("record -o box.rec").current_dir(jvm.dir()).time_limit(10 * MINUTE);
    // The kernel drops SIGTSTP in some process groups.
    let recorder = recorder.configure(|rsa| rsa.process_group(0)).start();
    sleep(MINUTE / 2);
    let rate_after = |signal| {
        recorder.signal(signal);
        let served = || jvm.ask("served").parse::<f64>().unwrap();
        let (start, before) = (Instant::now(), served());
        sleep(Duration::from_secs(2));
        (served() - before) / start.elapsed().as_secs_f64()
    };
    let mut losses = [(); 31].map(|()| 100.0 * (1.0 - rate_after(Signal::SIGCONT) / rate_after(Signal::SIGTSTP)));
    losses.sort_by(f64::total_cmp);
    println!("         the middle half of the pairs lost {:.1} to {:.1}%", losses[7], losses[23]);
    bench.goal("rsa record: lost throughput", losses[15], "%", Goal::AtMost(1.0));
}
