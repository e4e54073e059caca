//! What `jcmd Thread.dump_to_file -format=json` writes. States and locks are in it from JDK 25 on.

use std::io::{BufReader, Read};
use std::sync::Arc;

use serde::Deserialize;

use super::frame::Frames;
use super::{Dump, Entry};
use crate::Addr;
use crate::base::time::RecordedTime;
use crate::report::{
    DumpTime, FrameKind, FrameLock, JavaThread, LockRelation, LockedObject, StackFrame, ThreadName, ThreadState, VmInfo,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    thread_dump: Body,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    process_id: Option<Number>,
    time: Option<String>,
    runtime_version: Option<String>,
    thread_containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    threads: Vec<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    tid: Number,
    name: String,
    stack: Vec<String>,
    #[serde(rename = "virtual")]
    is_virtual: Option<bool>,
    state: Option<String>,
    carrier: Option<Number>,
    blocked_on: Option<String>,
    waiting_on: Option<String>,
    park_blocker: Option<Blocker>,
    #[serde(default)]
    monitors_owned: Vec<Monitors>,
}

#[derive(Deserialize)]
struct Blocker {
    object: String,
    owner: Option<Number>,
}

#[derive(Deserialize)]
struct Monitors {
    depth: usize,
    /// Null for one that the compiler has dissolved.
    locks: Vec<Option<String>>,
}

/// Up to JDK 26 every number is written as a string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Number {
    Plain(i64),
    Quoted(String),
}

impl Number {
    fn get(&self) -> Option<i64> {
        match self {
            Self::Plain(number) => Some(*number),
            Self::Quoted(text) => text.parse().ok(),
        }
    }
}

pub fn read(text: impl Read) -> serde_json::Result<Dump> {
    let body = serde_json::from_reader::<_, File>(BufReader::new(text))?.thread_dump;
    let time = body.time.and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let time = time.map(|time| RecordedTime { unix_seconds: time.as_millisecond() as f64 / 1e3, is_file_time: false });
    let mut frames = Frames::default();
    let threads = body.thread_containers.into_iter().flat_map(|container| container.threads);
    let entries: Vec<_> = threads.map(|thread| entry(thread, &mut frames)).collect();
    Ok(Dump {
        names_owners: entries.iter().any(|entry| entry.blocker_owner.is_some()),
        pid: body.process_id.and_then(|pid| pid.get()?.try_into().ok()),
        time: time.and_then(DumpTime::new),
        entries,
        ..Dump::new(VmInfo::of_file(None, body.runtime_version.as_deref()))
    })
}

fn entry(given: Thread, known: &mut Frames) -> Entry {
    let mut frames: Vec<_> =
        given.stack.iter().map(|text| known.get(text).unwrap_or_else(|| unreadable(text))).collect();
    let awaited = [
        (&given.blocked_on.as_ref(), LockRelation::WaitingToLock),
        (&given.waiting_on.as_ref(), LockRelation::WaitingOn),
        (&given.park_blocker.as_ref().map(|blocker| &blocker.object), LockRelation::ParkingFor),
    ];
    let awaited = awaited.into_iter().filter_map(|(object, relation)| Some((0, (*object)?, relation)));
    let owned = given
        .monitors_owned
        .iter()
        .flat_map(|it| it.locks.iter().flatten().map(|lock| (it.depth, lock, LockRelation::Locked)));
    for (depth, object, relation) in awaited.chain(owned) {
        if let Some(frame) = frames.get_mut(depth) {
            Arc::make_mut(frame).locks.push(FrameLock { relation, lock: lock(object) });
        }
    }
    let state = given.state.as_deref().map_or(ThreadState::Unknown, ThreadState::named);
    let state_detail = match frames.first().map(|top| &*top.method) {
        _ if ![ThreadState::Blocked, ThreadState::Waiting, ThreadState::TimedWaiting].contains(&state) => None,
        _ if given.blocked_on.is_some() || given.waiting_on.is_some() => Some("on object monitor"),
        Some(method) if method.starts_with("java.lang.Thread::sleep") => Some("sleeping"),
        method => method.filter(|method| method.contains("::park")).and(Some("parking")),
    };
    let starts_as_virtual = || frames.last().is_some_and(|first| &*first.method == "java.lang.VirtualThread::run");
    let thread = JavaThread {
        name: given.name,
        id: given.tid.get(),
        state,
        state_detail,
        is_virtual: given.is_virtual.unwrap_or_else(starts_as_virtual),
        carrier: given.carrier.map(|id| ThreadName::new("", id.get()).into()),
        frames,
        ..JavaThread::default()
    };
    Entry { is_java: true, blocker_owner: given.park_blocker.and_then(|it| it.owner?.get()), ..Entry::new(thread) }
}

fn unreadable(text: &str) -> Arc<StackFrame> {
    Arc::new(StackFrame { method: text.into(), kind: FrameKind::Unknown, ..Default::default() })
}

/// From `java.lang.Object@1b6d3586`. That is an identity hash, which stands in for the address.
fn lock(text: &str) -> LockedObject {
    let (class, hash) = text.rsplit_once('@').unwrap_or((text, ""));
    LockedObject { object: u64::from_str_radix(hash, 16).ok().map(Addr), class: class.into(), mirror_of: None }
}
