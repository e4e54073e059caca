//! The code cache, profiles, compilers and machine code.

mod causes;
mod code_cache;
mod compilers;
mod inference;
mod inlining;
mod machine_code;
mod method_data;
mod print_assembly;
mod queue;
mod truffle;
mod uncounted;

use crate::support::*;

/// `Profiled` with C2's code for `total`. Compiling in the foreground makes that certain.
fn heated(jdk: &Jdk, flags: &str) -> Jvm {
    let jvm = jdk.fixture("Profiled").flags("-Xbatch -XX:CompileCommand=quiet").flags(flags);
    let jvm = jvm.flags("-XX:CompileCommand=dontinline,Profiled::total").start();
    jvm.ask("heat");
    jvm.settle();
    jvm
}

/// `Speculating`, whose `drivers` stay in the interpreter so that what they call is compiled by itself.
fn speculating(jdk: &Jdk, flags: &str, drivers: &str) -> Jvm {
    let exclude = |launch: Launch, name| launch.flag(&format!("-XX:CompileCommand=exclude,Speculating::{name}"));
    drivers.split_whitespace().fold(jdk.fixture("Speculating").flags(flags), exclude).start()
}
