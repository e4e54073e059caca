//! The compilers' views on a JDK with no debug information and no symbols, where inferences must do.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The launcher of a JDK that is the same but for its build id, so that no debug information fits it.
fn without_debug_info(jdk: &Jdk, folder: &Path) -> PathBuf {
    let home = folder.join("jdk");
    Run::new("cp").arg("-rs").arg(&jdk.home).arg(&home).run().exits(0);
    for file in ["bin/java", "lib/libjli.so", "lib/server/libjvm.so"] {
        fs::remove_file(home.join(file)).unwrap();
        fs::copy(jdk.home.join(file), home.join(file)).unwrap();
    }
    let mut library = fs::read(&jdk.libjvm).unwrap();
    let note = regex::bytes::Regex::new("\x03\0\0\0GNU\0").unwrap().find(&library).unwrap().end();
    library[note] ^= 0xff;
    fs::write(home.join("lib/server/libjvm.so"), library).unwrap();
    home.join("bin/java")
}

fn inferences_do_without_debug_information(jdk: &Jdk) {
    let folder = scratch_dir();
    let jvm = jdk.fixture("Profiled").flags("-Xbatch").launcher([without_debug_info(jdk, folder.path())]).start();
    assert_eq!(jvm.json("types Klass")["has_debug_info"], false);

    // Debian 12 keeps the symbol table with the debug information, so these now do without both.
    jvm.ask("trap 2");
    jvm.settle();
    assert_eq!(jvm.json("queue")["queues"].column("compiler"), ["C1", "C2"]);
    jvm.json("events")["events"].row("log", "Deoptimization events");
    assert_eq!(jvm.json("jit")["deoptimizations"][0]["method"], "Profiled::fickle");
    jvm.json("disasm Profiled::fickle");
}
on_each_jdk!(only [17]: inferences_do_without_debug_information);
