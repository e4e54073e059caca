//! The TUI's ways through the heap and the threads.

use super::pty::{ESCAPE, Terminal};
use crate::support::*;

fn open(view: &str, jvm: &Jvm, options: &str) -> Terminal {
    let mut terminal = Terminal::rsa(&format!("{view} {} {options} --tui", jvm.pid));
    terminal.resize(120, 40).shows("/ filter");
    terminal
}

fn the_histogram_leads_to_an_object_its_holders_and_its_dominators(jdk: &Jdk) {
    let jvm = jdk.fixture("Zoo").flags("-XX:+UseG1GC").start_and_settle();
    let mut terminal = open("histo", &jvm, "");
    terminal.keys("/Zoo$KeptAnimal\r").shows("→ objects 'Zoo$KeptAnimal'").keys("\r").shows("→ inspect");
    terminal.keys("\r").shows("legs = 4").keys("o").shows("Go to").keys("1");
    terminal.shows("is held from a class that is never unloaded").shows("ANIMAL");
    terminal.keys(ESCAPE).shows("legs = 4").keys("o").shows("Go to").keys("2").shows("1 reference to");

    terminal.keys(":retained\r").shows("wide = [LZoo$KeptLeaf;").hides("[599999]");
    terminal.keys("j").shows("→ inspect '[LZoo$KeptLeaf;").keys("l").shows("[599999] = Zoo$KeptLeaf");

    terminal.keys(":histo\r").shows("INSTANCES");
    jvm.ask("litter");
    terminal.keys("r").shows("INSTANCES CHANGE").shows("+20,00");
    terminal.keys(":heap\r").shows("humongous").shows("256 regions");
    jvm.assert_runs_on();
}

fn a_deadlock_leads_to_its_threads_locals_and_objects(jdk: &Jdk) {
    let jvm = jdk.fixture("Stacks").start_and_settle();
    let mut terminal = open("threads", &jvm, "--locks");
    terminal.shows("Deadlock: \"t-dead-1\", \"t-dead-2\"").shows("\"t-holder\"");
    terminal.keys(":threads --group\r").shows("1 thread").shows("at ");
    terminal.keys(":threads --cpu\r").shows("t-dead-* (2)").keys("/t-dead-1\rG");
    terminal.shows("→ threads --cpu 't-dead-*'").keys("\r").hides("t-dead-* (2)").shows("BLOCKED");
    terminal.keys("/t-dead-1\rG").shows("→ threads --id").keys("\r");
    terminal.shows("waiting to lock").keys("j").shows("→ method").keys("o").shows("Go to").keys("2");
    terminal.shows("this = ").keys("/waiting\r").keys("G").shows("→ inspect").keys("\r").shows("class    Stacks$");
    jvm.assert_runs_on();
}

fn links_are_checked_and_a_bare_address_is_named(jdk: &Jdk) {
    let jvm = jdk.fixture("Lodgers").flags("-XX:+UseSerialGC").start();
    jvm.ask("arrive");
    let tenant = &jvm.json("objects Lodgers$Tenant")["objects"][0];
    let mut terminal = open("objects", &jvm, "'Lodgers$Tenant'");
    terminal.shows(tenant["handle"].string()).keys("\r").shows("arrival = 1").hides("bare address");
    terminal.keys(&format!(":inspect {}\r", tenant["address"].string())).shows("This is a bare address");
}

fn a_heap_dump_has_only_its_own_tabs_and_leads_to_an_object(jdk: &Jdk) {
    let jvm = jdk.fixture("Zoo").start();
    let dump = jvm.dir().join("zoo.hprof");
    jvm.jcmd(&format!("GC.heap_dump {}", dump.display()));
    let mut terminal = Terminal::rsa(&format!("open {}", dump.display()));
    terminal.resize(120, 40).shows("Java threads").shows("Classes").hides("Counters").hides("Profile");
    terminal.keys("3").shows("INSTANCES").shows("layout that rsa has inferred");
    terminal.keys("/Zoo$KeptAnimal\r").shows("→ objects").keys("\r").shows("→ inspect").keys("\r").shows("legs = 4");
    terminal.keys("o").shows("Go to").keys("1").shows("ANIMAL");
}

on_one_jdk!(
    a_heap_dump_has_only_its_own_tabs_and_leads_to_an_object,
    links_are_checked_and_a_bare_address_is_named,
    the_histogram_leads_to_an_object_its_holders_and_its_dominators,
    a_deadlock_leads_to_its_threads_locals_and_objects
);
