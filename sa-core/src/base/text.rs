//! Streams the lines of a log or a dump, and picks them apart.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Budget, Error, Result};

/// Also the longest line: the rest of a longer one is dropped.
const BUFFER: usize = 1 << 20;
const ESCAPE: u8 = 0x1b;
/// The first of the two bytes of U+00A0 in UTF-8.
const NO_BREAK_SPACE: u8 = 0xc2;

/// Gives `visit` each line and its number, without the space around it. The path `-` is stdin.
pub fn for_each_line(path: &Path, budget: &Budget, visit: impl FnMut(u64, &str) -> ControlFlow<()>) -> Result<()> {
    let file = File::open(if path == Path::new("-") { Path::new("/dev/stdin") } else { path });
    let file = file.map_err(|error| unreadable(path, &error))?;
    for_each_line_of(&file, file.metadata().map_or(0, |file| file.len()), path, budget, visit)
}

/// The same for the `length` bytes that `path` holds.
pub fn for_each_line_of(
    contents: impl Read,
    length: u64,
    path: &Path,
    budget: &Budget,
    visit: impl FnMut(u64, &str) -> ControlFlow<()>,
) -> Result<()> {
    budget.begin(format!("reading {}", path.display()), length);
    let outcome = split(decoded(contents), |bytes| budget.advance(bytes as u64).is_ok(), visit);
    budget.check()?;
    outcome.map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::io(format_args!("cannot read {}", path.display()), error)
}

/// The text of a file as UTF-8, if a byte-order mark says that it is something else.
pub fn decoded(file: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

fn split(
    mut input: impl Read,
    mut goes_on: impl FnMut(usize) -> bool,
    mut visit: impl FnMut(u64, &str) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER);
    let (mut number, mut is_overlong) = (0, false);
    loop {
        let room = BUFFER - buffer.len();
        let read = input.by_ref().take(room as u64).read_to_end(&mut buffer)?;
        let is_last = read < room;
        // Checking a whole buffer is several times faster than checking, or repairing, each of its lines.
        let clean = match (memchr::memchr2(ESCAPE, NO_BREAK_SPACE, &buffer), str::from_utf8(&buffer)) {
            (None, Ok(text)) => text,
            _ => "",
        };
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer) {
            let may_precede_lf = buffer.get(end + 1).map_or(!is_last, |&next| next == b'\n');
            if buffer.get(end) == Some(&b'\r') && may_precede_lf {
                continue;
            }
            let line = std::mem::replace(&mut start, end + 1)..end;
            if std::mem::take(&mut is_overlong) {
                continue;
            }
            number += 1;
            let flow = match clean.get(line.clone()) {
                Some(text) => visit(number, text.trim()),
                None => visit(number, cleaned(buffer.get(line).unwrap_or_default()).trim()),
            };
            if flow.is_break() {
                return Ok(());
            }
        }
        buffer.drain(..start);
        if is_last || buffer.len() == BUFFER {
            let is_new = !buffer.is_empty() && !std::mem::replace(&mut is_overlong, true);
            number += u64::from(is_new);
            if (is_new && visit(number, cleaned(&buffer).trim()).is_break()) || is_last {
                return Ok(());
            }
            buffer.clear();
        }
        if !goes_on(read) {
            return Ok(());
        }
    }
}

fn cleaned(line: &[u8]) -> Cow<'_, str> {
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into);
    if memchr::memchr2(ESCAPE, NO_BREAK_SPACE, line).is_none() {
        return text;
    }
    // A terminal's capture has colours, and a web page no-break spaces.
    static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").ok());
    let plain = COLOUR.as_ref().map_or(text.as_ref().into(), |colour| colour.replace_all(&text, ""));
    plain.replace('\u{a0}', " ").into()
}

/// The decimal number that `text` starts with, after any space.
pub fn leading_number(text: &str) -> Option<u64> {
    let text = text.trim_start();
    text.get(..text.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
}

/// What follows the first `marker`.
pub fn after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    text.split_once(marker).map(|(_, rest)| rest)
}

/// `java.lang.String` for `java/lang/String`. A hidden class keeps the slash before its address.
pub fn class_name(internal: &str) -> String {
    match internal.rsplit_once('/') {
        Some((class, address)) if address.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("{}/{address}", class.replace('/', "."))
        }
        _ => internal.replace('/', "."),
    }
}

/// HotSpot's `java/lang/String` is `java.lang.String`, and the hidden `Main$$Lambda+0x10` is `Main$$Lambda/0x10`.
pub fn external_name(internal: &str) -> String {
    let dotted = internal.replace('/', ".");
    match dotted.rsplit_once("+0x") {
        Some((class, address)) => format!("{class}/0x{address}"),
        None => dotted,
    }
}

/// By the name of a class, or of one of its members. An array counts too, since it has no code of its own.
pub fn is_of_the_jdk(name: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun.", "com.sun.", "["].iter().any(|start| name.starts_with(start))
}

/// In collapsed stacks a name must not end its frame or its line, nor hold what XML forbids.
pub fn is_unsafe_in_a_stack(c: char) -> bool {
    c == ';' || c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &[u8]) -> Vec<(u64, String)> {
        let mut lines = Vec::new();
        let keep = |number, line: &str| {
            lines.push((number, line.to_owned()));
            ControlFlow::Continue(())
        };
        split(text, |_| true, keep).unwrap();
        lines
    }

    #[test]
    fn every_line_ending_counts_once() {
        let expected = [(1, "a".to_owned()), (2, String::new()), (3, "b".to_owned())];
        for text in ["a\n\nb", "a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", " a \n\t\nb"] {
            assert_eq!(lines(text.as_bytes()), expected, "{text:?}");
        }
    }

    #[test]
    fn a_long_line_is_one_line_wherever_the_buffer_ends() {
        for length in [BUFFER - 2, BUFFER - 1, BUFFER, BUFFER + 1, 3 * BUFFER] {
            let lines = lines(("x".repeat(length) + "\r\nnext").as_bytes());
            assert_eq!((lines[0].1.len(), &lines[1..]), (length.min(BUFFER), &[(2, "next".to_owned())][..]));
        }
    }
}
