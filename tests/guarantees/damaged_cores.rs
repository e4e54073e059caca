//! Every view on real cores with seeded damage: no panic, no hang, no large allocation, and no row lost in silence.
//!
//! `RSA_DAMAGE_ROUNDS` asks for a search: more rounds of each kind of damage, and `RSA_SEED` for other damage. Only a search
//! counts the rows after damage that forges values, since in some cores a forgery is as good as the real thing. What a search
//! finds becomes a case in `cut_lists`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use nix::sys::resource::Resource;

use super::catalogue::{commands, measures_over_time, showcase, view_of};
use super::damage::{CoreFile, Damage};
use crate::support::*;

const MEMORY_CAP: u64 = 512 << 20;
/// CPU time, since wall time depends on what else the machine does.
const CPU_CAP_SECONDS: u64 = 20;

/// These choose their rows by values that nothing vouches for, such as a string's text, a count, a reference, or a
/// name in the VM's own tables or the core's list of files. Damage can change such a value to another that is just as valid.
/// The newest of the logs of `events` is found only by its shape.
const CHOSEN_BY_VALUE: [&str; 26] = [
    "allocations",
    "annotate",
    "calls",
    "disasm",
    "doctor",
    "duplicates",
    "events",
    "gc",
    "holders",
    "inlined",
    "inlining",
    "jit",
    "libs",
    "memory",
    "nmt",
    "path",
    "pools",
    "query",
    "referrers",
    "retained",
    "sites",
    "strings",
    "suspects",
    "suspended",
    "types",
    "waste",
];

/// A command, and how many rows each of its lists has in the intact core.
struct Intact {
    command: String,
    rows: BTreeMap<String, usize>,
}

impl Intact {
    fn of(core: &Core, command: String) -> Self {
        let (dir, is_compared) = (scratch_dir(), !CHOSEN_BY_VALUE.contains(&view_of(&command)));
        let report =
            is_compared.then(|| core.rsa(&command).line("--format json").current_dir(&dir).run().exits(0).json());
        Self { rows: report.as_ref().map(rows).unwrap_or_default(), command }
    }

    fn lost_in(&self, report: &Value) -> Vec<&String> {
        let left = rows(report);
        self.rows.iter().filter(|(list, count)| left.get(*list) < Some(count)).map(|(list, _)| list).collect()
    }
}

fn rows(report: &Value) -> BTreeMap<String, usize> {
    let length = |list: &Value| list.as_array().map(Vec::len).or(list.as_object().map(serde_json::Map::len));
    // `locks` only sums up the threads by two such values: the reference that each waits for, and the name of its class.
    let lists = report.as_object().unwrap().iter().filter(|(key, _)| *key != "locks");
    lists.filter_map(|(key, list)| Some((key.clone(), length(list)?))).collect()
}

fn every_view_survives_a_damaged_core(jdk: &Jdk) {
    let Some(core) = showcase(jdk).start_and_settle().into_core() else { return };
    let commands: Vec<_> = commands(&core).into_iter().filter(|command| !measures_over_time(command)).collect();
    let commands: Vec<_> = commands.into_iter().map(|command| Intact::of(&core, command)).collect();
    let search = std::env::var("RSA_DAMAGE_ROUNDS").ok();
    let rounds = search.as_ref().map_or(1, |rounds| rounds.parse().unwrap());
    let mut random = Seeded(Seeded::from_env().word() ^ u64::from(jdk.release));
    let mut file = CoreFile::open(&core.path, a_static_of_the_vm(&core));
    let mut codes = Vec::new();
    for damage in Damage::ALL.repeat(rounds) {
        let rarity = *random.pick(&[1, 4, 16]);
        file.inflict(damage, rarity, &mut random);
        let counts_rows = search.is_some() || matches!(damage, Damage::ZeroedPages | Damage::MissingPages);
        let of_round = run_capped(&core, &commands, &format!("{damage:?}"), counts_rows, &mut random);
        println!("{damage:?}, in one page of {rarity}: exit codes {of_round:?}");
        codes.extend(of_round);
        file.repair();
    }
    assert!(codes.iter().any(|&code| code != 1), "the damage never let a view get past opening the core");
    for _ in 0..rounds.min(10) {
        file.cut_to(1.0 - (1 + random.below(100)) as f64 / 1000.0);
        run_capped(&core, &commands, "a cut end", true, &mut random);
    }
}
on_each_jdk!(only [11, 27]: every_view_survives_a_damaged_core);

#[test]
#[ignore = "takes minutes where a JDK has debug information, which is read whenever damage fails an inference's check"]
fn every_view_survives_a_damaged_core_of_any_jdk() {
    Jdk::all().iter().for_each(every_view_survives_a_damaged_core);
}

fn a_static_of_the_vm(core: &Core) -> u64 {
    let report = core.json("types Universe");
    report["types"].row("name", "Universe")["fields"].row("name", "_collectedHeap")["address"].address()
}

/// The exit code of each command.
fn run_capped(core: &Core, commands: &[Intact], damage: &str, counts_rows: bool, random: &mut Seeded) -> Vec<i32> {
    let run = |intact: &Intact| {
        let (dir, format) = (scratch_dir(), *random.pick(&["text", "json", "csv"]));
        let rsa = core.rsa(&intact.command).arg("--format").arg(format).current_dir(&dir);
        let rsa = rsa.limit(Resource::RLIMIT_DATA, MEMORY_CAP).limit(Resource::RLIMIT_CPU, CPU_CAP_SECONDS);
        // Each worker's stack counts against the cap, and a large machine would have many.
        let outcome = rsa.limit(Resource::RLIMIT_CORE, 0).env("RAYON_NUM_THREADS", "2").run();
        match outcome.code {
            Some(0) if !outcome.panicked() => {
                let as_json = || core.rsa(&intact.command).line("--format json").current_dir(&dir).run().exits(0);
                let lost = match format {
                    _ if intact.rows.is_empty() || !counts_rows => Vec::new(),
                    "json" => intact.lost_in(&outcome.json()),
                    _ => intact.lost_in(&as_json().json()),
                };
                assert!(lost.is_empty(), "with {damage}, kept as {}, `{}` lost {lost:?}", keep(core), intact.command);
                0
            }
            Some(code @ (1 | 3)) if !outcome.panicked() && !outcome.stderr.is_empty() => code,
            _ => panic!("with {damage}, kept as {}: {outcome}", keep(core)),
        }
    };
    commands.iter().map(run).collect()
}

/// No two cores are alike, so a seed alone does not bring a failure back.
fn keep(core: &Core) -> String {
    let name = format!("damaged-{}.core", core.dir().file_name().unwrap().display());
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::rename(&core.path, &kept).unwrap();
    kept.display().to_string()
}
