//! `java.lang.Thread`, whose fields are read as that class declares them, since a subclass may shadow any.

use std::rc::Rc;

use crate::hotspot::Probe;
use crate::hotspot::meta::{JavaField, Klass};
use crate::hotspot::oop::Oop;
use crate::report::{JavaThread, ThreadName, ThreadState};
use crate::{Error, Result};

const LONGEST_NAME: u64 = 4096;
const PLAIN_PRIORITY: i32 = 5;

struct Fields {
    name: Rc<JavaField>,
    id: Rc<JavaField>,
    blocker: Rc<JavaField>,
    /// Since JDK 19 a platform thread keeps the last three in an object of their own.
    holder: Option<Rc<JavaField>>,
    state: [Rc<JavaField>; 3],
}

impl Fields {
    fn of(probe: &Probe<'_>) -> Result<Rc<Self>> {
        probe.shared(|| {
            let klass = Klass::well_known(probe, "java.lang.Thread")?;
            let [name, id, blocker] = ["name", "tid", "parkBlocker"].map(|name| declared(probe, klass, name));
            let holder = klass.field(probe, "holder")?;
            // Not an object's class: a snapshot without the heap may lack that object's header.
            let keeper =
                if holder.is_some() { Klass::well_known(probe, "java.lang.Thread$FieldHolder")? } else { klass };
            let [status, priority, daemon] =
                ["threadStatus", "priority", "daemon"].map(|name| declared(probe, keeper, name));
            Ok(Self { name: name?, id: id?, blocker: blocker?, holder, state: [status?, priority?, daemon?] })
        })
    }

    /// The status, the priority and whether it is a daemon; `None` for a virtual thread.
    fn state(&self, probe: &Probe<'_>, thread: Oop) -> Result<Option<[i64; 3]>> {
        let holder =
            self.holder.as_ref().map_or(Ok(Some(thread)), |it| thread.read(probe, it).map(|it| it.as_oop()))?;
        let Some(holder) = holder else { return Ok(None) };
        let [status, priority, daemon] = self.state.each_ref().map(|field| integer(probe, holder, field));
        Ok(Some([status?, priority?, daemon?]))
    }
}

fn declared(probe: &Probe<'_>, klass: Klass, name: &'static str) -> Result<Rc<JavaField>> {
    klass.field(probe, name)?.ok_or(Error::corrupt("a thread's class", klass.0))
}

fn integer(probe: &Probe<'_>, object: Oop, field: &JavaField) -> Result<i64> {
    object.read(probe, field)?.as_integer().ok_or(Error::corrupt("a thread", object.0))
}

pub fn name(probe: &Probe<'_>, thread: Oop) -> Result<String> {
    let name = thread.read(probe, &Fields::of(probe)?.name)?.as_oop();
    name.map_or(Ok(String::new()), |name| name.string_prefix(probe, LONGEST_NAME))
}

pub fn id(probe: &Probe<'_>, thread: Oop) -> Result<i64> {
    integer(probe, thread, &Fields::of(probe)?.id)
}

pub fn reference(probe: &Probe<'_>, thread: Oop) -> Result<ThreadName> {
    Ok(ThreadName::new(&name(probe, thread)?, Some(id(probe, thread)?)))
}

pub fn park_blocker(probe: &Probe<'_>, thread: Oop) -> Result<Option<Oop>> {
    Ok(thread.read(probe, &Fields::of(probe)?.blocker)?.as_oop())
}

pub fn state(probe: &Probe<'_>, thread: Oop) -> Result<ThreadState> {
    Ok(Fields::of(probe)?.state(probe, thread)?.map_or(ThreadState::Runnable, |[status, ..]| decode(status).0))
}

/// What the object says of its thread.
pub fn read(probe: &Probe<'_>, thread: Oop) -> Result<JavaThread> {
    let platform = Fields::of(probe)?.state(probe, thread)?;
    let (state, state_detail) = platform.map(|[status, ..]| decode(status)).unwrap_or_default();
    Ok(JavaThread {
        name: name(probe, thread)?,
        id: Some(id(probe, thread)?),
        object: Some(thread.0),
        state,
        state_detail,
        priority: platform.map_or(PLAIN_PRIORITY, |[_, priority, _]| priority as i32),
        daemon: platform.is_none_or(|[.., daemon]| daemon != 0),
        ..JavaThread::default()
    })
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
