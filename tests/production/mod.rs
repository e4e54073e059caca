//! JVMs as production has them, their cores and snapshots, and the diagnosis.

mod cores;
mod jdk_copy;
mod live;

use crate::support::*;

/// Reads what needs the tables, the heap and the classes, all of which must be complete.
#[track_caller]
fn assert_readable(target: &dyn Target, jdk: &Jdk) {
    assert_eq!(target.json("info")["vm"]["release"], jdk.release.to_string());
    assert_eq!(target.json("props")["properties"]["java.vm.specification.name"], "Java Virtual Machine Specification");
}
