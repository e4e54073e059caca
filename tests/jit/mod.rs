//! The code cache, profiles, compilers and machine code.

mod compilers;
mod queue;

use crate::support::*;

/// `Profiled` with C2's code for `total`. Compiling in the foreground makes that certain.
fn heated(jdk: &Jdk, flags: &str) -> Jvm {
    let jvm = jdk.fixture("Profiled").flags("-Xbatch -XX:CompileCommand=quiet").flags(flags);
    let jvm = jvm.flags("-XX:CompileCommand=dontinline,Profiled::total").start();
    jvm.ask("heat");
    jvm
}
