//! Histograms, heap dumps and the object graph. The scenarios of 200 million objects need 16 GB of memory.

#[path = "../tests/heap/visualvm.rs"]
mod visualvm;

use std::io::IoSliceMut;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::frame::{Bench, Goal, Measured, Scenario};
use crate::support::{Jdk, Json, Jvm, Target};

const MILLION: u64 = 1_000_000;
pub const G1: &str = "-XX:+UseG1GC";

pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "heap/histo-1m", run: against_jhsdb },
    Scenario { name: "heap/histo-20m", run: |bench| histograms(bench, 20 * MILLION) },
    Scenario { name: "heap/histo-200m", run: |bench| histograms(bench, 200 * MILLION) },
    Scenario { name: "heap/traced-20m", run: |bench| traced(bench, 20 * MILLION) },
    Scenario { name: "heap/traced-200m", run: |bench| traced(bench, 200 * MILLION) },
    Scenario { name: "heap/hprof-20m", run: |bench| dump(bench, 20 * MILLION) },
    Scenario { name: "heap/hprof-200m", run: |bench| dump(bench, 200 * MILLION) },
    Scenario { name: "heap/retained-20m", run: |bench| retained(bench, "map", 20 * MILLION) },
    Scenario { name: "heap/retained-200m", run: |bench| retained(bench, "map", 200 * MILLION) },
    Scenario { name: "heap/stalls-20m", run: |bench| stalls(bench, 20 * MILLION) },
    Scenario { name: "heap/stalls-200m", run: |bench| stalls(bench, 200 * MILLION) },
    Scenario { name: "heap/query-1m", run: group_by },
    Scenario { name: "heap/retained-list-10m", run: |bench| retained(bench, "list", 10 * MILLION) },
];

pub fn hoard(flags: &str, shape: &str, objects: u64) -> Jvm {
    let megabytes = 256 + objects * if flags.contains("ZGC") { 70 } else { 50 } / MILLION;
    let flags = format!("-XX:+UnlockExperimentalVMOptions {flags} -Xmx{megabytes}m");
    let jvm = Jdk::any().fixture("Hoard").flags(&flags).arg(shape).arg(objects.to_string()).start();
    jvm.ask("gc");
    jvm
}

fn against_jhsdb(bench: &mut Bench) {
    let jvm = hoard(G1, "map", MILLION);
    let (ours, jhsdb) = (bench.rsa(&jvm, "histo"), bench.jhsdb(&jvm, "jmap --histo"));
    bench.faster(&ours, &jhsdb, 300.0);
}

fn histograms(bench: &mut Bench, objects: u64) {
    for flags in [G1, "-XX:+UseParallelGC", "-XX:+UseSerialGC"] {
        let jvm = hoard(flags, "map", objects);
        let ours = bench.measure(&format!("rsa histo, {flags}"), Some(&jvm), || jvm.rsa("histo"));
        let (reading, jcmd) = (time_to_read(&jvm, false), bench.jcmd(&jvm, "GC.class_histogram -all"));
        let what = format!("{}: against {reading:.0?} to merely read the heap", ours.label);
        bench.goal(&what, ours.wall.div_duration_f64(reading), "x", Goal::AtMost(1.3));
        bench.faster(&ours, &jcmd, 3.0);
        bench.stalls_less(&ours, &jcmd, 25.0);
        bench.uses_at_most(&ours, 100.0);
    }
}

/// With as many threads as rsa uses, and buffers as large. With `keeps`, into resident memory that has room for it all.
fn time_to_read(jvm: &Jvm, keeps: bool) -> Duration {
    const BUFFER: usize = 128 << 10;
    let heap = jvm.json("heap");
    let used =
        heap[if heap["regions"].items().is_empty() { "spaces" } else { "regions" }].items().iter().flat_map(|part| {
            let (base, used) =
                (usize::from_str_radix(&part["start"].string()[2..], 16).unwrap(), part["used"].number() as usize);
            (0..used)
                .step_by(BUFFER)
                .map(move |offset| RemoteIoVec { base: base + offset, len: BUFFER.min(used - offset) })
        });
    let (ranges, pid) = (Vec::from_iter(used), Pid::from_raw(jvm.pid as i32));
    let mut copy = vec![1; if keeps { ranges.len() * BUFFER } else { 0 }];
    let mut times = [(); 5].map(|()| {
        let (start, rooms) =
            (Instant::now(), copy.chunks_mut(32 * BUFFER).map(Some).chain(std::iter::repeat_with(|| None)));
        let batches = Mutex::new(ranges.chunks(32).zip(rooms));
        let read = || {
            let mut buffer = vec![0; BUFFER];
            for (batch, mut room) in std::iter::from_fn(|| batches.lock().unwrap().next()) {
                for (index, range) in batch.iter().enumerate() {
                    let into = room.as_mut().map_or(&mut buffer[..], |room| &mut room[index * BUFFER..][..BUFFER]);
                    process_vm_readv(pid, &mut [IoSliceMut::new(into)], &[*range]).unwrap();
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().unwrap().get().min(8) {
                scope.spawn(read);
            }
        });
        start.elapsed()
    });
    times.sort();
    times[times.len() / 2]
}

fn traced(bench: &mut Bench, objects: u64) {
    for flags in ["-XX:+UseZGC", "-XX:+UseShenandoahGC"].into_iter().filter(|flags| Jdk::any().accepts(flags)) {
        let jvm = hoard(flags, "map", objects);
        let ours =
            bench.measure(&format!("rsa histo --less-memory, {flags}"), Some(&jvm), || jvm.rsa("histo --less-memory"));
        let jcmd = bench.jcmd(&jvm, "GC.class_histogram -all");
        bench.faster(&ours, &jcmd, 1.0);
        let heap = jvm.json("heap");
        let share = |of: &str| 100.0 * ours.peak_bytes as f64 / heap[of].number() as f64;
        let what = format!("{}: memory is {:.1}% of the heap in use, and of its size", ours.label, share("used"));
        bench.goal(&what, share("capacity"), "%", Goal::AtMost(2.0));
    }
}

/// Every view that traces stops the JVM for the same copy, so two of them stand for all on each collector.
fn stalls(bench: &mut Bench, objects: u64) {
    let collectors = [G1, "-XX:+UseParallelGC", "-XX:+UseSerialGC", "-XX:+UseZGC", "-XX:+UseShenandoahGC"];
    for flags in collectors.into_iter().filter(|flags| Jdk::any().accepts(flags)) {
        let jvm = hoard(flags, "map", objects);
        let mut measure = |view| bench.measure(&format!("rsa {view}, {flags}"), Some(&jvm), || jvm.rsa(view));
        let (histo, suspects) = (measure("histo --live"), measure("suspects"));
        if flags == G1 {
            let retained = measure("retained --top 20");
            bench.goal(
                "rsa suspects: against retained",
                suspects.wall.div_duration_f64(retained.wall),
                "x",
                Goal::AtMost(1.2),
            );
        }
        let (copy, jcmd) = (time_to_read(&jvm, true), bench.jcmd(&jvm, "GC.class_histogram"));
        for ours in [histo, suspects] {
            let what = format!("{}: stall against {copy:.0?} for a plain copy", ours.label);
            bench.goal(&what, ours.stall.div_duration_f64(copy), "x", Goal::AtMost(1.5));
            bench.stalls_less(&ours, &jcmd, 10.0);
        }
    }
}

fn group_by(bench: &mut Bench) {
    let jvm = hoard(G1, "map", 5 * MILLION);
    let query = bench.measure("rsa query", Some(&jvm), || {
        jvm.rsa("query 'select id % 100, count(*) from [Hoard$Order] group by 1'")
    });
    let beyond = query.wall.saturating_sub(bench.rsa(&jvm, "histo").wall);
    bench.goal("a group-by over a million instances, beyond the walk", beyond.as_secs_f64(), " s", Goal::AtMost(1.0));
}

/// Each run writes a new file, as the JVM insists.
fn measure_dump(bench: &mut Bench, jvm: &Jvm, is_ours: bool) -> Measured {
    let file = jvm.dir().join("heap.hprof");
    jvm.jcmd("VM.version");
    bench.measure(if is_ours { "rsa hprof" } else { "jcmd GC.heap_dump -all" }, Some(jvm), || {
        let _ = std::fs::remove_file(&file);
        if is_ours { jvm.rsa("hprof -o") } else { jvm.jdk.tool("jcmd").arg(jvm.argument()).line("GC.heap_dump -all") }
            .arg(&file)
    })
}

fn dump(bench: &mut Bench, objects: u64) {
    let jvm = hoard(G1, "map", objects);
    let (ours, jcmd) = (measure_dump(bench, &jvm, true), measure_dump(bench, &jvm, false));
    bench.faster(&ours, &jcmd, 2.0);
    bench.stalls_less(&ours, &jcmd, 10.0);
}

fn retained(bench: &mut Bench, shape: &str, objects: u64) {
    let jvm = hoard(G1, shape, objects);
    let (ours, count) =
        (bench.rsa(&jvm, "retained --top 20 --less-memory"), jvm.json("histo")["instances"].number() as f64);
    bench.goal("rsa retained: memory for each object", ours.peak_bytes as f64 / count, " B", Goal::AtMost(40.0));
    println!("         rsa retained: time for each object: {:.0} ns", ours.wall.as_nanos() as f64 / count);
    let (dump, file) = (measure_dump(bench, &jvm, false), jvm.dir().join("heap.hprof"));
    if visualvm::read(&file).is_some() {
        let mut peer = bench.measure("VisualVM's library", None, || {
            let _ = std::fs::remove_dir_all(jvm.dir().join("heap.hprof.hwcache"));
            visualvm::read(&file).unwrap().arg("retained")
        });
        (peer.wall, peer.label) = (peer.wall + dump.wall, "a heap dump and VisualVM's library".to_owned());
        bench.faster(&ours, &peer, 1.0);
    }
}
