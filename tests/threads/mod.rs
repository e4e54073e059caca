//! The view `threads`.

pub(crate) mod dump_text;
mod failures;
mod locals;
mod mixed;
mod recorded;
mod running;
mod stacks;
mod virtual_threads;

use crate::support::*;

fn methods(stack: &Value) -> Vec<&str> {
    stack["frames"].column("method")
}

/// `None`, after a `skip`, without a C compiler.
fn natives(jdk: &Jdk) -> Option<Launch> {
    Some(jdk.fixture("Natives").arg(c_library(jdk, "natives")?))
}
