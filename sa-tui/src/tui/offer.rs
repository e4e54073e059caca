//! Which tabs a target has.

use sa_core::{Budget, Inspector};

use crate::command::Command;

/// As far as the kind of target tells.
pub fn has(target: &Inspector, command: &str) -> bool {
    let (is_live, is_recording) = (target.is_live(), target.period().is_some());
    let view = Command::new(command).view().to_owned();
    // The overview makes do with what there is.
    let is_listed =
        target.views().is_none_or(|views| views.contains(&if view == "overview" { "doctor" } else { &view }));
    is_listed
        && match command {
            "timeline" => is_recording,
            "profile" | "profile --watch" => is_live || is_recording,
            "jit --watch" => is_live,
            _ if view == "profile" => is_live,
            "histo --live" | "threads --virtual --group" => !is_recording && target.has_heap(),
            "histo" | "suspects" | "retained" | "duplicates" | "waste" | "suspended" | "specializations" => {
                target.has_heap()
            }
            _ => true,
        }
}

/// The commands of the tabs that would be empty for this JVM, which takes reading it.
pub fn empty_tabs(target: &Inspector) -> Vec<&'static str> {
    let budget = Budget::default();
    let tracks = |flags: sa_core::report::Flags| {
        flags
            .flags
            .iter()
            .any(|it| it.name == "NativeMemoryTracking" && ["summary", "detail"].contains(&&*it.value.to_string()))
    };
    let lacks_class = |name| matches!(target.classes(name, None, &budget), Err(sa_core::Error::NoMatch(_)));
    let is_old = |info: sa_core::report::Info| info.vm.release.parse().is_ok_and(|release: u32| release < 19);
    let empty = [
        ("nmt", target.flags(&budget).is_ok_and(|it| !tracks(it.report))),
        ("threads --virtual --group", target.info(&budget).is_ok_and(|it| is_old(it.report))),
        ("specializations", target.views().is_none() && lacks_class("com.oracle.truffle.api.nodes.Node")),
    ];
    empty.into_iter().filter(|(_, is_empty)| *is_empty).map(|(command, _)| command).collect()
}
