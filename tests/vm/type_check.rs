//! `types --check`, inferences against debug information, and a JDK of the future that has lost a field.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use crate::guarantees::catalogue::{commands, showcase, view_of};
use crate::support::*;

fn every_subsystem_passes(jdk: &Jdk) {
    showcase(jdk).start_and_settle().live_then_core(|target| {
        let report = target.json("types --check");
        let subsystems = report["check"]["subsystems"].items();
        assert!(subsystems.len() > 10 && subsystems.iter().all(|it| it["ok"] == true), "{report}");
        assert_eq!(report["check"]["untested"], Value::Null);
    });
}
on_each_jdk!(every_subsystem_passes);

fn inferences_equal_the_debug_information(jdk: &Jdk) {
    let report = jdk.preferring_debug_info().fixture("Idle").start().json("types --check");
    if report["has_debug_info"] == false {
        return skip(&format!("the comparison with debug information (scripts/fetch-jdk --debug {})", jdk.release));
    }
    let inferences = report["check"]["inferences"].items();
    let unconfirmed: Vec<_> =
        inferences.iter().filter(|it| it["inferred"] != it["actual"]).map(Value::to_string).collect();
    assert!(inferences.len() > 40, "only {} facts are inferred", inferences.len());
    assert!(unconfirmed.is_empty(), "{}", unconfirmed.join("\n"));
}
// Debian's debug package of JDK 8 has nothing on the VM.
on_each_jdk!(only [11, 17, 21, 25, 26, 27, 28]: inferences_equal_the_debug_information);

/// The memory of a JVM that the test has started, to make it look like a later release.
struct Future<'a> {
    jvm: &'a Jvm,
    memory: File,
    library: Vec<u8>,
    base: u64,
}

impl<'a> Future<'a> {
    fn of(jdk: &Jdk, jvm: &'a Jvm) -> Self {
        let memory = File::options().write(true).open(format!("/proc/{}/mem", jvm.pid)).unwrap();
        let maps = fs::read_to_string(format!("/proc/{}/maps", jvm.pid)).unwrap();
        let first = maps.lines().find(|line| line.ends_with("/libjvm.so")).unwrap();
        let base = hex(first.split('-').next().unwrap());
        Self { jvm, memory, library: fs::read(&jdk.libjvm).unwrap(), base }
    }

    /// Changes a letter of a name in the tables while `run` runs. Constants lie in memory as in the file.
    fn without<T>(&self, name: &str, run: impl FnOnce() -> T) -> T {
        let ends = regex::bytes::Regex::new(&format!("{}\0", regex::escape(name))).unwrap();
        let places: Vec<_> = ends.find_iter(&self.library).map(|found| found.start() + 1).collect();
        let write = |letter: Option<u8>| {
            for at in places.iter().filter(|at| self.is_mapped_as_stored(**at)) {
                self.memory.write_all_at(&[letter.unwrap_or(self.library[*at])], self.base + *at as u64).unwrap();
            }
        };
        write(Some(b'?'));
        let result = run();
        write(None);
        result
    }

    /// The symbol table, which has such names too, is not in memory.
    fn is_mapped_as_stored(&self, at: usize) -> bool {
        let (mut before, memory) = ([0; 8], File::open(format!("/proc/{}/mem", self.jvm.pid)).unwrap());
        memory.read_exact_at(&mut before, self.base + at as u64 - 8).is_ok() && before == self.library[at - 8..at]
    }

    fn set_release(&self, release: u32) {
        let types = self.jvm.json("types Abstract_VM_Version");
        let address = types["types"][0]["fields"].row("name", "_vm_major_version")["address"].address();
        self.memory.write_all_at(&release.to_le_bytes(), address).unwrap();
    }
}

fn lost_views(jvm: &Jvm) -> BTreeSet<String> {
    let output = jvm.rsa("types --check --format json").run().exits(3).stdout;
    let report: Value = serde_json::from_str(&output).unwrap();
    let subsystems = report["check"]["subsystems"].items().iter();
    subsystems.flat_map(|it| it["lost_views"].items()).map(|view| view.string().to_owned()).collect()
}

fn a_renamed_field_costs_only_the_views_that_the_check_names(jdk: &Jdk) {
    let jvm = showcase(jdk).start_and_settle();
    let (future, mut commands) = (Future::of(jdk, &jvm), commands(&jvm));
    commands.retain(|command| !["types", "snapshot", "profile", "record"].contains(&view_of(command)));
    // Each with a view that needs it, and one close by that does not.
    for (field, needed_by, spared) in [
        ("_deopt_handler_entry_offset", "disasm", "codecache"),
        ("_aot_metaspace_top", "cds", "nmethods"),
        ("_stackmap_data", "class", "histo"),
        ("_method_counters", "mdo", "nmethods"),
        ("_global_handles", "retained", "objects"),
    ] {
        let (named, failed) = future.without(field, || {
            let fails = |command: &&String| jvm.rsa(command).current_dir(jvm.dir()).run().code != Some(0);
            let failed = commands.iter().filter(fails).map(|command| view_of(command).to_owned());
            (lost_views(&jvm), failed.collect::<BTreeSet<_>>())
        });
        assert!(failed.contains(needed_by) && !failed.contains(spared), "without {field}, these fail: {failed:?}");
        assert!(failed.is_subset(&named), "without {field}, the check misses {:?}", &failed - &named);
    }
}

fn a_profile_says_when_it_cannot_name_the_code(jdk: &Jdk) {
    let jvm = jdk.fixture("Split").flags("-Xbatch").start();
    wait_until("the loops to be compiled", || jvm.ask("rounds").parse::<u64>().unwrap() > 500);
    Future::of(jdk, &jvm).without("_osr_entry_point", || {
        jvm.rsa("profile --duration 1s").run().exits(3).complains("does not describe nmethod::_osr_entry_point");
    });
}

fn a_newer_release_is_named_in_info_and_in_each_failure(jdk: &Jdk) {
    const NOTICE: &str = "JDK 99 is newer than any that this rsa was tested on";
    let jvm = showcase(jdk).start_and_settle();
    let future = Future::of(jdk, &jvm);
    future.set_release(99);
    assert!(jvm.json("info")["vm"]["untested"].string().starts_with(NOTICE));
    assert!(jvm.rsa("info").text().contains(NOTICE));
    future.without("_osr_entry_point", || jvm.rsa("nmethods").run().complains(NOTICE));
    future.without("_log2_segment_size", || jvm.rsa("codecache").run().exits(1).complains(NOTICE));
}

fn debug_information_stands_in_for_lost_fields(jdk: &Jdk) {
    let jdk = &jdk.preferring_debug_info();
    let jvm = showcase(jdk).start_and_settle();
    if jvm.json("types Klass")["has_debug_info"] == false {
        return skip("the use of debug information for a lost field (scripts/fetch-jdk --debug 27)");
    }
    let (future, classes) = (Future::of(jdk, &jvm), || jvm.json("classes java.lang.String")["classes"].clone());
    let expected = classes();
    // A member that every view reads, and a static one.
    assert_eq!(future.without("_layout_helper", || future.without("_aot_metaspace_top", classes)), expected);
}

on_each_jdk!(only [27]:
    a_renamed_field_costs_only_the_views_that_the_check_names,
    a_profile_says_when_it_cannot_name_the_code,
    a_newer_release_is_named_in_info_and_in_each_failure,
    debug_information_stands_in_for_lost_fields,
);
