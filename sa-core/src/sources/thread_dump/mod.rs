//! HotSpot's thread dumps in a file: the text of jstack and its like, alone or amid a log, or the JSON of jcmd.

mod frame;
mod json;
mod jstack;
mod source;
mod waits;

use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::text;
use crate::process::input::Input;
use crate::report::{DumpTime, JavaThread, VmInfo};
use crate::{Addr, Budget, Error, Result};

/// A binary file has a zero this early. Further on, text may have one too.
const HEADER: usize = 128;

/// One dump of a file that may hold several.
pub struct ThreadDumps {
    name: String,
    dump: Dump,
    /// The one before it, which tells what has lasted.
    earlier: Option<Dump>,
    /// They count from 1.
    number: usize,
    count: usize,
    /// Whether the user gave the number.
    is_chosen: bool,
}

struct Dump {
    vm: VmInfo,
    pid: Option<i32>,
    time: Option<DumpTime>,
    entries: Vec<Entry>,
    /// The owners of `java.util.concurrent` locks, as the report of a deadlock names them.
    named_owners: FxHashMap<Addr, String>,
    /// Whether it names the owner of every lock of that kind.
    names_owners: bool,
    has_ended: bool,
    /// An excerpt, which lacks the banner, has no end to miss.
    is_cut_off: bool,
}

struct Entry {
    thread: JavaThread,
    /// The others are the VM's own threads.
    is_java: bool,
    /// The class whose initialisation it waits for.
    awaited_class: Option<Arc<str>>,
    /// The id of the thread that owns what it is parked for.
    blocker_owner: Option<i64>,
}

impl Dump {
    fn new(vm: VmInfo) -> Self {
        let (entries, named_owners) = Default::default();
        Self {
            vm,
            pid: None,
            time: None,
            entries,
            named_owners,
            names_owners: false,
            has_ended: false,
            is_cut_off: false,
        }
    }
}

impl Entry {
    fn new(thread: JavaThread) -> Self {
        Self { thread, is_java: false, awaited_class: None, blocker_owner: None }
    }
}

impl ThreadDumps {
    /// `app.log#2` is the second dump in `app.log`, unless a file has that name.
    pub fn split_number(path: &Path) -> (&Path, Option<usize>) {
        let numbered = path.to_str().and_then(|text| text.rsplit_once('#')).filter(|_| !path.exists());
        let numbered = numbered.and_then(|(file, number)| Some((Path::new(file), Some(number.parse().ok()?))));
        numbered.filter(|(file, _)| file.is_file()).unwrap_or((path, None))
    }

    /// The dump with that number, or else the last. `None` if the file is of another kind.
    pub fn open(input: &Input, number: Option<usize>, budget: &Budget) -> Result<Option<Self>> {
        let (name, mut opening) = (input.path.display().to_string(), Vec::new());
        let (mut count, mut kept) = (0, [None, None]);
        let mut keep = |dump: Option<Dump>| {
            let Some(dump) = dump.filter(|dump| dump.entries.iter().any(|entry| entry.is_java)) else { return };
            count += 1;
            if number.is_none_or(|number| count <= number) {
                kept = [kept.last_mut().and_then(Option::take), Some(dump)];
            }
        };
        if text::decoded(input.opening()).read_to_end(&mut opening).is_ok()
            && !opening.iter().take(HEADER).any(|it| *it == 0)
        {
            let (expanded, opening) = (input.expanded(budget)?, String::from_utf8_lossy(&opening));
            let bytes = expanded.as_ref().unwrap_or(&input.bytes);
            if opening.trim_start().strip_prefix('{').is_some_and(|it| it.trim_start().starts_with("\"threadDump\"")) {
                let damaged =
                    |error| Error::Access(format!("{name} is a thread dump that is cut off or damaged: {error}"));
                keep(Some(json::read(text::decoded(&**bytes)).map_err(damaged)?));
            } else {
                let mut parser = jstack::Parser::default();
                text::for_each_line_of(&**bytes, bytes.len() as u64, &input.path, budget, |_, line| {
                    keep(parser.add(line));
                    ControlFlow::Continue(())
                })?;
                keep(parser.finish());
            }
        }
        match (kept, number) {
            (_, Some(number)) if !(1..=count).contains(&number) => {
                Err(Error::Access(format!("{name} holds {count} thread dumps, and none is number {number}")))
            }
            ([earlier, Some(dump)], _) => Ok(Some(Self {
                name,
                dump,
                earlier,
                number: number.unwrap_or(count),
                count,
                is_chosen: number.is_some(),
            })),
            _ => Ok(None),
        }
    }
}
