//! What rsa infers, against the debug information of a JDK that has it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The types whose unexported fields the views of the compilers read.
const TYPES: &str =
    "CodeBlob CodeHeap FreeBlock nmethod StubCodeDesc MethodData CompilerThread CompileQueue CompileTask";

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

fn inferred_fields_equal_the_debug_information(jdk: &Jdk) {
    let known = jdk.fixture("Idle").start().json("types");
    if known["has_debug_info"] == false {
        return skip("the comparison with debug information (install openjdk-17-dbg)");
    }
    let folder = scratch_dir();
    let jvm = jdk.fixture("Profiled").flags("-Xbatch").launcher([without_debug_info(jdk, folder.path())]).start();
    let guessed = jvm.json("types");
    for name in TYPES.split(' ') {
        let fields = guessed["types"].row("name", name)["fields"].items();
        let inferred: Vec<_> = fields.iter().filter(|field| field["source"] == "inferred").collect();
        assert!(!inferred.is_empty(), "nothing of {name} is inferred");
        for field in inferred {
            let true_field = known["types"].row("name", name)["fields"].row("name", field["name"].string());
            assert_eq!(
                (&field["offset"], true_field["source"].string()),
                (&true_field["offset"], "dwarf"),
                "{name} {field}"
            );
        }
    }

    // Debian keeps the symbol table with the debug information, so these now do without both.
    jvm.ask("trap 2");
    assert_eq!(jvm.json("queue")["queues"].column("compiler"), ["C1", "C2"]);
    jvm.json("events")["events"].row("log", "Deoptimization events");
    assert_eq!(jvm.json("jit")["deoptimizations"][0]["method"], "Profiled::fickle");
    jvm.json("disasm Profiled::fickle");
}
on_each_jdk!(only [17]: inferred_fields_equal_the_debug_information);
