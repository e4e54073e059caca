//! Heap dumps as targets.

mod as_they_arrive;
mod real_files;
mod same_as_the_jvm;

use std::path::PathBuf;

use crate::support::*;

/// The first attach adds objects to the heap, so another command makes it before the dump.
pub fn dump_by_jcmd(jvm: &Jvm, options: &str) -> PathBuf {
    let file = jvm.dir().join("heap.hprof");
    jvm.jcmd("VM.version");
    jvm.jcmd(&format!("GC.heap_dump {options} {}", file.display()));
    file
}
