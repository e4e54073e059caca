//! Measuring commands, and printing the figures beside their goals.

use std::ffi::OsString;
use std::time::Duration;

use crate::support::{Jdk, Jvm, Outcome, Run, Target, binary_under_test};

/// A command is repeated this often, unless that takes longer than [`TIME_FOR_REPEATS`].
const REPEATS: usize = 7;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);
const WARMED_UP_FROM: u64 = 100 << 20;
const MEGABYTE: f64 = 1e6;
const LESS_MEMORY: &str = "--less-memory";

/// A run, and its stall.
type Timed = (Outcome, Duration);

pub struct Scenario {
    /// `area/case`, which the filter is matched against.
    pub name: &'static str,
    pub run: fn(&mut Bench),
}

/// The medians of a command's runs.
pub struct Measured {
    pub label: String,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
    /// The longest that a ticking thread in the JVM woke late. Zero where no JVM was watched.
    pub stall: Duration,
    /// The command was ended at the time cap, so its times are lower bounds.
    pub capped: bool,
}

pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

pub struct Bench {
    cap: Duration,
    /// An earlier build of rsa, which takes turns with this one.
    released: Option<OsString>,
    scenario: &'static str,
    met: usize,
    missed: Vec<String>,
}

impl Bench {
    pub fn new() -> Self {
        let cap = std::env::var("RSA_BENCH_CAP").unwrap_or_else(|_| "60s".into());
        let cap = humantime::parse_duration(&cap).expect("RSA_BENCH_CAP is a time, such as 90s");
        let cores = std::thread::available_parallelism().unwrap();
        println!("{}, {cores} cores; medians of up to {REPEATS} runs", Jdk::any());
        Self { cap, released: std::env::var_os("RSA_BENCH_RELEASED"), scenario: "", met: 0, missed: Vec::new() }
    }

    pub fn run(&mut self, scenario: &Scenario) {
        self.scenario = scenario.name;
        println!();
        print_row(scenario.name, ["wall", "cpu", "peak memory", "stall"]);
        (scenario.run)(self);
    }

    pub fn print_summary(&self) {
        println!("\n{} of {} goals met", self.met, self.met + self.missed.len());
        for goal in &self.missed {
            println!("  missed: {goal}");
        }
    }

    pub fn rsa(&mut self, jvm: &Jvm, command: &str) -> Measured {
        self.measure(&format!("rsa {command}"), Some(jvm), || jvm.rsa(command).current_dir(jvm.dir()))
    }

    pub fn jcmd(&mut self, jvm: &Jvm, command: &str) -> Measured {
        // The first attach starts the JVM's listener, which is not the cost of this command.
        jvm.jcmd("VM.version");
        self.measure(&format!("jcmd {command}"), Some(jvm), || jvm.jdk.tool("jcmd").arg(jvm.argument()).line(command))
    }

    pub fn jhsdb(&mut self, jvm: &Jvm, arguments: &str) -> Measured {
        let jhsdb = || jvm.jdk.tool("jhsdb").line(arguments).arg("--pid").arg(jvm.argument()).current_dir(jvm.dir());
        self.measure(&format!("jhsdb {arguments}"), Some(jvm), jhsdb)
    }

    /// Measures any command that must succeed, and prints its row. `command` is called before each run, untimed.
    pub fn measure(&mut self, label: &str, watched: Option<&Jvm>, mut command: impl FnMut() -> Run) -> Measured {
        let take_stall = || watched.map_or(0, |jvm| jvm.ask("stall").parse().unwrap());
        let time = |run: Run| {
            take_stall();
            let outcome = run.time_limit(self.cap).run();
            // A child's peak memory starts from this process's size, so output is not kept.
            (Outcome { stdout: String::new(), ..outcome }, Duration::from_nanos(take_stall()))
        };
        let (mut runs, mut of_released, mut is_warm) = (Vec::new(), Vec::new(), false);
        while runs.len() < REPEATS && runs.iter().map(|it: &Timed| it.0.wall).sum::<Duration>() < TIME_FOR_REPEATS {
            let run = command();
            let of_release =
                self.released.as_ref().and_then(|it| run.by_another_build(&binary_under_test(), it, LESS_MEMORY));
            let (outcome, stall) = time(run);
            // A virtual machine's unused memory is slow at first, and the build that comes second would find it warm.
            if !std::mem::replace(&mut is_warm, true) && of_release.is_some() && outcome.peak_bytes > WARMED_UP_FROM {
                continue;
            }
            runs.push((if outcome.timed_out { outcome } else { outcome.exits(0) }, stall));
            // Making the command clears away what the last run has written.
            let released = of_release.inspect(|_| drop(command()));
            // It fails for a view or a kind of file that it lacks.
            of_released.extend(released.map(time).filter(|(outcome, _)| outcome.code == Some(0)));
        }
        let measured = Self::summarise(label, &runs, watched.is_some());
        if !of_released.is_empty() {
            let released = Self::summarise("  the released build", &of_released, watched.is_some());
            self.compare(&measured, &released);
        }
        measured
    }

    /// A copy of the heap trades memory for a short stall, so those views are compared under the option that makes none.
    fn compare(&mut self, ours: &Measured, released: &Measured) {
        let copies =
            ["--live", "retained"].iter().any(|it| ours.label.contains(it)) && !ours.label.contains(LESS_MEMORY);
        let memory = (!copies).then(|| ("memory", ours.peak_bytes as f64 / released.peak_bytes as f64));
        for (what, ratio) in [("time", ours.wall.div_duration_f64(released.wall))].into_iter().chain(memory) {
            self.goal(
                &format!("{}: {what}, of the released build's", ours.label),
                100.0 * ratio,
                "%",
                Goal::AtMost(110.0),
            );
        }
    }

    fn summarise(label: &str, runs: &[Timed], is_watched: bool) -> Measured {
        let measured = Measured {
            label: label.to_owned(),
            wall: median(runs.iter().map(|(outcome, _)| outcome.wall)),
            cpu: median(runs.iter().map(|(outcome, _)| outcome.cpu)),
            peak_bytes: median(runs.iter().map(|(outcome, _)| outcome.peak_bytes)),
            stall: median(runs.iter().map(|(_, stall)| *stall)),
            capped: runs.iter().any(|(outcome, _)| outcome.timed_out),
        };
        let time = |time: Duration| format!("{}{time:.1?}", if measured.capped { ">" } else { "" });
        let memory = format!("{:.0} MB", measured.peak_bytes as f64 / MEGABYTE);
        let stall = if is_watched { time(measured.stall) } else { "-".into() };
        print_row(&format!("  {label}"), [&time(measured.wall), &time(measured.cpu), &memory, &stall]);
        measured
    }

    pub fn faster(&mut self, ours: &Measured, peer: &Measured, times: f64) {
        self.ratio("faster than", peer.wall.div_duration_f64(ours.wall), ours, peer, times);
    }

    pub fn stalls_less(&mut self, ours: &Measured, peer: &Measured, times: f64) {
        self.ratio("less stall than", peer.stall.div_duration_f64(ours.stall), ours, peer, times);
    }

    pub fn takes_at_most(&mut self, ours: &Measured, milliseconds: f64) {
        self.goal(&format!("{}: time", ours.label), ours.wall.as_secs_f64() * 1e3, " ms", Goal::AtMost(milliseconds));
    }

    pub fn stalls_at_most(&mut self, ours: &Measured, milliseconds: f64) {
        self.goal(&format!("{}: stall", ours.label), ours.stall.as_secs_f64() * 1e3, " ms", Goal::AtMost(milliseconds));
    }

    pub fn uses_at_most(&mut self, ours: &Measured, megabytes: f64) {
        self.goal(
            &format!("{}: memory", ours.label),
            ours.peak_bytes as f64 / MEGABYTE,
            " MB",
            Goal::AtMost(megabytes),
        );
    }

    /// Prints any figure beside its goal.
    pub fn goal(&mut self, what: &str, figure: f64, unit: &str, goal: Goal) {
        let (met, bound, limit) = match goal {
            Goal::AtLeast(limit) => (figure >= limit, "at least", limit),
            Goal::AtMost(limit) => (figure <= limit, "at most", limit),
        };
        let line = format!("{what}: {figure:.1}{unit} (goal: {bound} {limit}{unit})");
        println!("  {:6} {line}", if met { "met" } else { "MISSED" });
        if met {
            self.met += 1;
        } else {
            self.missed.push(format!("{}: {line}", self.scenario));
        }
    }

    fn ratio(&mut self, relation: &str, ratio: f64, ours: &Measured, peer: &Measured, times: f64) {
        let bound = if peer.capped { " (a lower bound)" } else { "" };
        let what = format!("{}: {relation} {}{bound}", ours.label, peer.label);
        self.goal(&what, if ours.capped { f64::NAN } else { ratio }, "x", Goal::AtLeast(times));
    }
}

fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<T> = values.collect();
    values.sort();
    values[values.len() / 2]
}

fn print_row(label: &str, [wall, cpu, memory, stall]: [&str; 4]) {
    println!("{label:<48} {wall:>10} {cpu:>10} {memory:>12} {stall:>10}");
}
