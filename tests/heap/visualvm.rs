//! VisualVM's heap library: a reader of HPROF files that is not ours.

use std::path::{Path, PathBuf};

use crate::support::{Jdk, Run, fixtures_dir, skip};

const DEBIAN_JAR: &str = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";

/// Runs `fixtures/outside/HprofReader.java` on a dump. `None`, after a `skip`, without the library.
pub fn read(dump: &Path) -> Option<Run> {
    read_with("HprofReader.java", dump)
}

pub fn read_with(program: &str, dump: &Path) -> Option<Run> {
    let jar = std::env::var_os("RSA_VISUALVM_HEAP_JAR").map_or(DEBIAN_JAR.into(), PathBuf::from);
    let Some(jdk) = Jdk::all().iter().find(|jdk| jdk.release >= 11).filter(|_| jar.exists()) else {
        skip("reading dumps, for want of JDK 11 or later and VisualVM (install it, or set RSA_VISUALVM_HEAP_JAR)");
        return None;
    };
    let java = jdk.tool("java").line("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    Some(java.arg("-cp").arg(jar).arg(fixtures_dir().join("outside").join(program)).arg(dump))
}
