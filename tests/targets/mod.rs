//! JVMs as production has them, and their cores and snapshots.

mod cores;
mod dump_time;
mod jdk_copy;
mod live;
mod other_files;
mod other_releases;
mod other_user;
mod pauses;
mod sandboxes;
mod snapshots;

use crate::support::*;

/// Reads what needs the tables, the heap and the classes, all of which must be complete.
#[track_caller]
fn assert_readable(target: &dyn Target, jdk: &Jdk) {
    assert_eq!(target.json("info")["vm"]["release"], jdk.release.to_string());
    assert_eq!(target.json("props")["properties"]["java.vm.specification.name"], "Java Virtual Machine Specification");
    assert!(target.json("threads")["threads"].row("name", "main")["frames"].column("method").contains(&"Idle::main"));
    assert_eq!(target.json("classes Idle")["classes"].column("name"), ["Idle"]);
}
