//! Debian's arm64 JDKs in an emulated machine: rsa attached to them there, and reading their cores here.
//!
//! `RSA_AARCH64` lists the releases to boot. With `RSA_AARCH64_KEEP`, their results are kept in that folder and reused.

mod guest;
mod machine_code;
mod stacks;

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use guest::Guest;

use crate::guarantees::catalogue;
use crate::support::*;

#[test]
fn guests_agree_with_their_own_tools() {
    let Ok(releases) = env::var("RSA_AARCH64") else {
        return note("the test in an AArch64 guest, which takes minutes (set RSA_AARCH64=17)");
    };
    for release in releases.split_whitespace() {
        let scratch = scratch_dir();
        let folder = env::var_os("RSA_AARCH64_KEEP").map_or(scratch.path().to_owned(), PathBuf::from);
        let guest = &Guest::run(release.parse().unwrap(), folder.join(release));
        let checks: [fn(&Guest); 8] = [
            stacks::equal_jcmds,
            stacks::cross_native_code,
            stacks::are_whole_when_sampled,
            histograms_equal_jcmds,
            every_view_answers,
            machine_code::equals_objdumps,
            machine_code::names_what_it_refers_to,
            machine_code::compares_without_addresses,
        ];
        // Booting is dear, so one failure does not hide the next.
        let failures = checks.iter().filter(|check| std::panic::catch_unwind(|| check(guest)).is_err());
        assert_eq!(failures.count(), 0, "checks failed on JDK {release}");
    }
}

/// jcmd counts the fillers that the collector leaves, which are nobody's objects.
fn counts<'a>(rows: impl Iterator<Item = (&'a str, u64, u64)>) -> BTreeMap<&'a str, (u64, u64)> {
    let mut counts = BTreeMap::<_, (u64, u64)>::new();
    for (class, instances, bytes) in rows.filter(|(class, ..)| !class.contains("Filler")) {
        let sum = counts.entry(class).or_default();
        *sum = (sum.0 + instances, sum.1 + bytes);
    }
    counts
}

fn histograms_equal_jcmds(guest: &Guest) {
    let jcmd = guest.text("jcmd.txt");
    let table = jcmd.split_once("#instances").unwrap().1.lines();
    let expected = counts(table.filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, instances, bytes, class, ..] => Some((class, instances.parse().ok()?, bytes.parse().ok()?)),
        _ => None,
    }));
    assert!(expected.len() > 300);
    for report in [guest.json("histo.json"), guest.core().json("histo")] {
        let rows = report["classes"].items().iter();
        let found = counts(rows.map(|row| (row["name"].string(), row["instances"].number(), row["bytes"].number())));
        let classes = expected.keys().chain(found.keys());
        let both = classes.map(|class| (class, expected.get(class), found.get(class)));
        let instances = |count: Option<&(u64, u64)>| count.map_or(0, |count| count.0);
        let unexplained = both.filter(|(_, expected, found)| expected != found).filter(|&(class, expected, found)| {
            guest.release != 21 || !tracing_explains(class, instances(expected), instances(found))
        });
        assert_eq!(Vec::from_iter(unexplained), []);
    }
}

/// Under ZGC both trace the heap. jcmd also starts from the VM's weak tables, and rsa from dead local variables.
fn tracing_explains(class: &str, jcmds: u64, ours: u64) -> bool {
    match class {
        "java.lang.String" | "[B" | "java.lang.invoke.ResolvedMethodName" => (ours..ours + 50).contains(&jcmds),
        "java.util.concurrent.locks.AbstractQueuedSynchronizer$ExclusiveNode" => ours == jcmds + 1,
        _ => false,
    }
}

fn every_view_answers(guest: &Guest) {
    assert_eq!(guest.text("page-kilobytes").trim(), if guest.release == 17 { "4" } else { "16" });
    assert_eq!(guest.snapshot().json("info")["vm"]["arch"], "aarch64");
    let (core, folder) = (guest.core(), scratch_dir());
    let commands = catalogue::commands(&core).into_iter().filter(|command| !catalogue::measures_over_time(command));
    let outcomes = commands.map(|command| core.rsa(&command).current_dir(&folder).run());
    let failures: Vec<_> = outcomes.filter(|outcome| outcome.code != Some(0)).map(|it| it.to_string()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
