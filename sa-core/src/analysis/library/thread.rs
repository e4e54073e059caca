//! `java.lang.Thread`, whose fields are read as that class declares them, since a subclass may shadow any.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Class, Field, Object, ObjectReader};
use crate::report::{JavaThread, ThreadName, ThreadState};
use crate::{Error, Result};

const LONGEST_NAME: u64 = 4096;
const PLAIN_PRIORITY: i32 = 5;
/// A virtual thread's state has this added while a debugger holds it.
const SUSPENDED: i64 = 1 << 8;
pub const OWNABLE_SYNCHRONIZER: &str = "java.util.concurrent.locks.AbstractOwnableSynchronizer";

pub struct ThreadClass {
    name: Arc<Field>,
    id: Arc<Field>,
    blocker: Arc<Field>,
    /// Since JDK 19 a platform thread keeps the fields of `state` in an object of their own.
    holder: Option<Arc<Field>>,
    /// `threadStatus`, `priority` and `daemon`.
    state: [Arc<Field>; 3],
}

impl ThreadClass {
    pub fn find(reader: &dyn ObjectReader) -> Result<Self> {
        let class = reader.boot_class("java.lang.Thread")?;
        let [name, id, blocker] = ["name", "tid", "parkBlocker"].map(|name| declared(reader, class, name));
        let holder = reader.field(class, "holder")?;
        // Not an object's class: a snapshot without the heap may lack that object's header.
        let keeper = if holder.is_some() { reader.boot_class("java.lang.Thread$FieldHolder")? } else { class };
        let [status, priority, daemon] =
            ["threadStatus", "priority", "daemon"].map(|name| declared(reader, keeper, name));
        Ok(Self { name: name?, id: id?, blocker: blocker?, holder, state: [status?, priority?, daemon?] })
    }

    /// The status, the priority and whether it is a daemon; `None` for a virtual thread.
    fn platform_fields(&self, reader: &dyn ObjectReader, thread: Object) -> Result<Option<[i64; 3]>> {
        let holder =
            self.holder.as_ref().map_or(Ok(Some(thread)), |it| thread.read(reader, it).map(|it| it.as_object()))?;
        let Some(holder) = holder else { return Ok(None) };
        let [status, priority, daemon] = self.state.each_ref().map(|field| integer(reader, holder, field));
        Ok(Some([status?, priority?, daemon?]))
    }

    pub fn name(&self, reader: &dyn ObjectReader, thread: Object) -> Result<String> {
        let name = thread.read(reader, &self.name)?.as_object();
        name.map_or(Ok(String::new()), |name| name.string_prefix(reader, LONGEST_NAME))
    }

    pub fn id(&self, reader: &dyn ObjectReader, thread: Object) -> Result<i64> {
        integer(reader, thread, &self.id)
    }

    pub fn reference(&self, reader: &dyn ObjectReader, thread: Object) -> Result<ThreadName> {
        Ok(ThreadName::new(&self.name(reader, thread)?, Some(self.id(reader, thread)?)))
    }

    pub fn park_blocker(&self, reader: &dyn ObjectReader, thread: Object) -> Result<Option<Object>> {
        Ok(thread.read(reader, &self.blocker)?.as_object())
    }

    pub fn state(&self, reader: &dyn ObjectReader, thread: Object) -> Result<ThreadState> {
        Ok(self.platform_fields(reader, thread)?.map_or(ThreadState::Runnable, |[status, ..]| decode(status).0))
    }

    /// What the object says of its thread.
    pub fn read(&self, reader: &dyn ObjectReader, thread: Object) -> Result<JavaThread> {
        let platform = self.platform_fields(reader, thread)?;
        let (state, state_detail) = platform.map(|[status, ..]| decode(status)).unwrap_or_default();
        Ok(JavaThread {
            name: self.name(reader, thread)?,
            id: Some(self.id(reader, thread)?),
            object: Some(thread.0),
            state,
            state_detail,
            priority: platform.map_or(PLAIN_PRIORITY, |[_, priority, _]| priority as i32),
            daemon: platform.is_none_or(|[.., daemon]| daemon != 0),
            ..JavaThread::default()
        })
    }
}

/// The names of a virtual thread's states, whose numbers differ by release.
pub struct VirtualStates(FxHashMap<i64, String>);

impl VirtualStates {
    /// From the constants of the class of any virtual thread.
    pub fn find(reader: &dyn ObjectReader, thread: Object) -> Result<Self> {
        let (class, mut names) = (thread.class(reader)?, FxHashMap::default());
        let mirror = class.mirror(reader)?;
        for field in reader.fields(class)?.iter().filter(|field| field.is_static && field.descriptor == "I") {
            names.entry(integer(reader, mirror, field)?).or_insert(field.name.clone());
        }
        Ok(Self(names))
    }

    /// `None` while it is running or pinned, when its carrier's state is its own.
    pub fn of(&self, reader: &dyn ObjectReader, thread: Object) -> Result<Option<(ThreadState, Option<&'static str>)>> {
        let name = self.0.get(&(thread.integer(reader, "state")? & !SUSPENDED));
        Ok(Some(match name.ok_or(Error::corrupt("a virtual thread", thread.0))?.as_str() {
            "RUNNING" | "PINNED" | "TIMED_PINNED" => return Ok(None),
            "NEW" => (ThreadState::New, None),
            "TERMINATED" => (ThreadState::Terminated, None),
            "PARKED" => (ThreadState::Waiting, Some("parking")),
            "TIMED_PARKED" => (ThreadState::TimedWaiting, Some("parking")),
            "WAIT" => (ThreadState::Waiting, Some("on object monitor")),
            "TIMED_WAIT" => (ThreadState::TimedWaiting, Some("on object monitor")),
            "BLOCKED" | "BLOCKING" => (ThreadState::Blocked, Some("on object monitor")),
            _ => (ThreadState::Runnable, None),
        }))
    }
}

/// The thread that owns a lock of `java.util.concurrent`.
pub fn synchronizer_owner(reader: &dyn ObjectReader, synchronizer: Object) -> Result<Option<Object>> {
    match synchronizer.is_instance_of(reader, OWNABLE_SYNCHRONIZER)? {
        true => synchronizer.reference(reader, "exclusiveOwnerThread"),
        false => Ok(None),
    }
}

fn declared(reader: &dyn ObjectReader, class: Class, name: &'static str) -> Result<Arc<Field>> {
    reader.field(class, name)?.ok_or(Error::corrupt("a thread's class", class.0))
}

fn integer(reader: &dyn ObjectReader, object: Object, field: &Field) -> Result<i64> {
    object.read(reader, field)?.as_integer().ok_or(Error::corrupt("a thread", object.0))
}

/// A status is made of JVMTI's thread state flags.
fn decode(status: i64) -> (ThreadState, Option<&'static str>) {
    const STATES: [(i64, ThreadState); 5] = [
        (0x4, ThreadState::Runnable),
        (0x400, ThreadState::Blocked),
        (0x10, ThreadState::Waiting),
        (0x20, ThreadState::TimedWaiting),
        (0x2, ThreadState::Terminated),
    ];
    const DETAILS: [(i64, &str); 3] = [(0x40, "sleeping"), (0x500, "on object monitor"), (0x200, "parking")];
    let state = STATES.iter().find(|(flag, _)| status & flag != 0).map_or(ThreadState::New, |(_, state)| *state);
    (state, DETAILS.iter().find(|(flags, _)| status & flags != 0).map(|(_, detail)| *detail))
}
