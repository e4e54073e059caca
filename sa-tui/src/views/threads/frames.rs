//! The lines of a stack, spelled as jstack spells them.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use sa_core::Addr;
use sa_core::report::{FrameKind, FrameLock, Local, LockRelation, LockedObject, NativeCode, StackFrame, ThreadState};

use crate::views::prelude::*;

pub fn state_tone(state: ThreadState) -> Tone {
    match state {
        ThreadState::Runnable => Tone::Good,
        ThreadState::Blocked => Tone::Bad,
        _ => Tone::Dim,
    }
}

pub fn wide(address: Addr) -> String {
    format!("{:#018x}", address.0)
}

/// `java.lang.Class for Shop`, or the class alone.
pub fn class_of(lock: &LockedObject) -> String {
    lock.mirror_of.as_ref().map_or_else(|| lock.class.to_string(), |class| format!("{} for {class}", lock.class))
}

/// Ends `line` with `<0x…> (a Class)`.
pub fn with_lock(line: Line, lock: &LockedObject, has_link: bool) -> Line {
    let address = lock.object.map_or_else(|| "owner is scalar replaced".to_owned(), wide);
    let line = line.span(Tone::Address, format!("<{address}>")).plain(format!(" (a {})", class_of(lock)));
    lock.object
        .filter(|_| has_link)
        .into_iter()
        .fold(line, |line, object| line.link(Command::new("inspect").arg(format!("{}@{object}", lock.class))))
}

/// What decides a Java frame's line of text: its method's shared name, its line, and whether it is native.
type FrameKey = (*const u8, Option<u32>, FrameKind);

/// Writes stacks, line by line.
pub struct StackWriter<'a> {
    sink: LineSink<'a>,
    /// Whether lines get links, and frames say how they run.
    is_tui: bool,
    /// Threads share their frames, so the line of each is made once.
    lines: FxHashMap<FrameKey, Line>,
}

impl<'a> StackWriter<'a> {
    pub fn new(sink: LineSink<'a>, is_tui: bool) -> Self {
        Self { sink, is_tui, lines: FxHashMap::default() }
    }

    pub fn push(&mut self, line: Line) {
        (self.sink)(&line);
    }

    /// `after_top` goes below the youngest Java frame. `locals_page` shows the same stack with its locals.
    pub fn frames(&mut self, frames: &[Arc<StackFrame>], mut after_top: Vec<Line>, locals_page: Option<&Command>) {
        for frame in frames {
            let line = || Line { spans: spans(frame, self.is_tui), ..Line::new(1) };
            match &frame.code {
                _ if self.is_tui => (self.sink)(&with_links(line(), frame, locals_page)),
                Some(_) => (self.sink)(&line()),
                None => {
                    let key = (frame.method.as_ptr(), frame.line, frame.kind);
                    (self.sink)(self.lines.entry(key).or_insert_with(line));
                }
            }
            if frame.code.is_none() {
                after_top.drain(..).for_each(|line| self.push(line));
            }
            frame.locks.iter().for_each(|lock| self.push(lock_line(lock, self.is_tui)));
            frame.locals.iter().for_each(|local| self.push(local_line(local)));
        }
    }

    pub fn cut(&mut self, why: Option<&String>) {
        why.into_iter().for_each(|why| self.push(Line::new(1).span(Tone::Warn, format!("\t... cut: {why}"))));
    }
}

fn spans(frame: &StackFrame, is_tui: bool) -> Vec<Span> {
    if let Some(code) = &frame.code {
        return native_spans(frame, code);
    }
    let (class, method) = frame.method.rsplit_once("::").unwrap_or(("", &frame.method));
    let mut place = frame.module.as_ref().filter(|_| !is_tui).map(|module| format!("{module}/")).unwrap_or_default();
    let _ = match (frame.kind, &frame.file, frame.line) {
        (FrameKind::Native, ..) => write!(place, "Native Method"),
        (_, Some(file), Some(line)) => write!(place, "{file}:{line}"),
        (_, Some(file), None) => write!(place, "{file}"),
        (_, None, _) => write!(place, "Unknown Source"),
    };
    if !is_tui {
        return vec![Span::plain(format!("\tat {class}.{method}({place})"))];
    }
    let how = match (frame.kind, frame.approximate) {
        (FrameKind::Native | FrameKind::Interpreted, _) => String::new(),
        (kind, false) => format!("  {}", kind.name()),
        (kind, true) => format!("  {}, approximate", kind.name()),
    };
    let name = Span::new(Tone::Method, format!("{class}.{method}"));
    vec![Span::dim("\tat "), name, Span::dim(format!("({place})")), Span::new(Tone::Kind(0), how)]
}

/// These do not start with `at`, so that analysers of thread dumps pass over them.
fn native_spans(frame: &StackFrame, code: &NativeCode) -> Vec<Span> {
    let library = code.library.as_ref().zip(code.offset).map(|(library, offset)| format!("{library}+{offset:#x}"));
    let source =
        frame.file.as_ref().map(|file| frame.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}")));
    let notes: Vec<_> = library.into_iter().chain(source).chain(code.inlined.then(|| "inlined".to_owned())).collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" [{}]", notes.join(", ")) };
    vec![Span::dim(format!("\t{} ", wide(code.address))), Span::new(Tone::Keyword, &*frame.method), Span::dim(notes)]
}

fn with_links(mut line: Line, frame: &StackFrame, locals_page: Option<&Command>) -> Line {
    let Some(descriptor) = &frame.descriptor else {
        return frame.code.iter().fold(line, |line, code| line.link(Command::new("whatis").arg(code.address)));
    };
    let method = Command::new("method").arg(format!("{}{descriptor}", frame.method));
    line = line.link_as("bytecode", frame.bci.into_iter().fold(method, |method, bci| method.option("bci", bci)));
    line = locals_page.into_iter().fold(line, |line, page| line.link_as("locals", page.clone()));
    frame.compile_id.into_iter().fold(line, |line, id| line.link_as("machine code", Command::new("disasm").arg(id)))
}

fn lock_line(lock: &FrameLock, has_link: bool) -> Line {
    let (tone, words) = match lock.relation {
        LockRelation::Locked => (Tone::Warn, "locked"),
        LockRelation::Eliminated => (Tone::Dim, "eliminated"),
        LockRelation::WaitingToLock => (Tone::Bad, "waiting to lock"),
        LockRelation::WaitingToRelock => (Tone::Bad, "waiting to re-lock in wait()"),
        LockRelation::ParkingFor => (Tone::Plain, "parking to wait for "),
        _ => (Tone::Plain, "waiting on"),
    };
    with_lock(Line::new(2).span(tone, format!("\t- {words} ")), &lock.lock, has_link)
}

fn local_line(local: &Local) -> Line {
    let line = Line::new(2).plain(format!("\t    {} = ", local.name));
    let line = match &local.value {
        Some(value) if local.scalar_replaced => line.span(Tone::Literal, value).dim(" (scalar replaced)"),
        Some(value) => line.span(Tone::Literal, value),
        None => line.dim("<not kept>"),
    };
    let object = local.class.as_ref().zip(local.object).map(|(class, address)| format!("{class}@{address}"));
    object.into_iter().fold(line, |line, object| line.link(Command::new("inspect").arg(object)))
}
