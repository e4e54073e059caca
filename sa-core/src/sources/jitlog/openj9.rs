//! OpenJ9's verbose log: `(level) Compiling` starts a compilation, `+` ends one, `!` fails one, and `#TAG:` remarks.

use memchr::memmem::Finder;

use super::statistics::Statistics;
use super::{Compilation, names};
use crate::base::text::{after, leading_number};

pub struct Parser {
    pub records: u64,
    pub has_header: bool,
    marks_startup: bool,
    /// What a record holds, for lines where something else comes before it.
    anchors: [Finder<'static>; 4],
    /// Each thread and the method that it began, for failures that name no thread.
    begun: Vec<(String, String)>,
}

/// More than OpenJ9 or its compilation server can have.
const MOST_THREADS: usize = 1000;

/// What follows the method.
#[derive(Default)]
struct Details<'a> {
    clock: Option<u64>,
    time_us: Option<u64>,
    queue: Option<u64>,
    thread: Option<&'a str>,
    is_osr: bool,
}

impl Parser {
    pub fn new(marks_startup: bool) -> Self {
        let anchors = ["+ (", "! ", ") Compiling ", "#"].map(Finder::new);
        Self { records: 0, has_header: false, marks_startup, anchors, begun: Vec::new() }
    }

    /// Whether the line is OpenJ9's.
    pub fn line(&mut self, line: &str, tally: &mut Statistics) -> bool {
        if self.record(line, tally).is_some() {
            return true;
        }
        let starts = self.anchors.each_ref().map(|anchor| {
            let at = anchor.find(line.as_bytes())?;
            if anchor.needle().starts_with(b")") { line.get(..at)?.rfind('(') } else { Some(at) }
        });
        starts.into_iter().flatten().any(|at| line.get(at..).and_then(|rest| self.record(rest, tally)).is_some())
    }

    fn record(&mut self, text: &str, tally: &mut Statistics) -> Option<()> {
        match text.split_at_checked(1)? {
            ("+", rest) => self.end(rest, false, tally),
            ("!", rest) => self.end(rest, true, tally),
            ("(", _) => self.start(text, tally),
            ("#", rest) => return self.remark(rest, tally),
            _ => None,
        }?;
        self.records += 1;
        Some(())
    }

    fn start(&mut self, text: &str, tally: &mut Statistics) -> Option<()> {
        let (_, rest) = split_level(text)?;
        let (method, rest) = split_method(rest.trim_start().strip_prefix("Compiling")?)?;
        let details = Details::of(rest);
        if let Some(ms) = details.clock {
            tally.set_clock(ms);
        }
        if let Some(thread) = details.thread {
            let has_room = self.begun.len() < MOST_THREADS;
            match self.begun.iter_mut().find(|(known, _)| known == thread) {
                Some((_, begun)) => method.clone_into(begun),
                None if has_room => self.begun.push((thread.to_owned(), method.to_owned())),
                None => {}
            }
        }
        Some(())
    }

    fn end(&mut self, text: &str, has_failed: bool, tally: &mut Statistics) -> Option<()> {
        let (level, rest) = split_level(text).or(has_failed.then_some((names::UNKNOWN, text)))?;
        let (method, rest) = split_method(rest)?;
        let details = Details::of(rest);
        let begun = self
            .begun
            .iter_mut()
            .find(|(thread, begun)| begun == method && details.thread.is_none_or(|logged| logged == thread));
        let began_it = begun.map(|(thread, begun)| {
            begun.clear();
            thread.as_str()
        });
        if let Some(size) = details.queue {
            tally.queue(tally.now, size, false);
        }
        tally.compilation(Compilation {
            method,
            level,
            thread: details.thread.or(began_it),
            is_osr: details.is_osr,
            time_us: details.time_us,
            failure: has_failed.then(|| reason(rest)).as_deref(),
            at: tally.now,
        });
        Some(())
    }

    fn remark(&mut self, text: &str, tally: &mut Statistics) -> Option<()> {
        let (tag, rest) = text.split_once(':')?;
        let is_tag = tag.len() <= 24
            && tag.get(..2)?.bytes().all(|byte| byte.is_ascii_uppercase())
            && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-".contains(&byte));
        is_tag.then_some(())?;
        if let Some(ms) = rest.trim_start().strip_prefix("t=").and_then(leading_number) {
            tally.set_clock(ms);
        }
        self.has_header |= tag == "INFO" && rest.contains("JIT Level");
        let state = after(rest, "VM changed state to").filter(|_| tag == "JITSTATE");
        if self.marks_startup && state.is_some_and(|state| state.contains("NOT_STARTUP")) {
            tally.end_startup();
        }
        Some(())
    }
}

impl<'a> Details<'a> {
    fn of(text: &'a str) -> Self {
        let mut details = Self { is_osr: text.contains("DLT@"), ..Self::default() };
        for at in memchr::memchr_iter(b'=', text.as_bytes()) {
            let Some((key, value)) = text.get(..at).zip(text.get(at + 1..)) else { continue };
            let word = || value.split(|c: char| c == '=' || c.is_ascii_whitespace()).find(|word| !word.is_empty());
            // The last letters tell the keys apart, and most are of no interest.
            match key.as_bytes() {
                [.., b' ' | b'\t', b't'] => details.clock = leading_number(value),
                // Without its unit, the number may have been cut off.
                [.., b' ' | b'\t', b't', b'i', b'm', b'e'] => {
                    details.time_us = word().and_then(|time| time.strip_suffix("us")?.parse().ok());
                }
                [.., b'Q', b'_', b'S', b'Z'] => details.queue = leading_number(value),
                [.., b'r', b'e', b'a', b'd'] | [.., b'r', b'e', b'a', b'd', b'I', b'D'] => {
                    details.thread = word().filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()));
                }
                _ => {}
            }
        }
        details
    }
}

fn split_level(text: &str) -> Option<(&str, &str)> {
    let (level, rest) = text.trim_start().strip_prefix('(')?.split_once(')')?;
    let is_level =
        (1..32).contains(&level.len()) && level.bytes().all(|it| it.is_ascii_alphabetic() || b" -".contains(&it));
    is_level.then_some((level, rest))
}

/// Splits after `pkg/Class.name(arguments)result`. The name may hold spaces, as Kotlin's do.
fn split_method(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let bytes = text.as_bytes();
    let space_from = |start| Some(start + memchr::memchr2(b' ', b'\t', bytes.get(start..)?)?);
    let open = memchr::memchr(b'(', bytes)?;
    let close = open + memchr::memchr(b')', bytes.get(open..)?)?;
    let dot = memchr::memchr(b'.', bytes.get(..open)?)?;
    let end = space_from(open).unwrap_or(text.len());
    let is_method = space_from(0).is_none_or(|space| space > dot)
        && end > close
        && bytes.get(close + 1).is_some_and(|result| b"VZBCSIJFDL[".contains(result));
    text.split_at_checked(end).filter(|_| is_method)
}

/// The first run of plain words: `compilationInterrupted`, `cannot be translated`.
fn reason(details: &str) -> String {
    let is_plain = |word: &&str| !word.bytes().any(|byte| byte == b'=') && !matches!(*word, "KB" | "MB");
    let words = details.split_ascii_whitespace().skip_while(|word| !is_plain(word)).take_while(is_plain);
    Some(words.collect::<Vec<_>>().join(" ")).filter(|reason| !reason.is_empty()).unwrap_or(names::UNKNOWN.into())
}
