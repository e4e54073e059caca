//! One record of `-XX:+PrintCompilation`: `[time] [compiler:] id [marks] [tier] Class::name [@ bci] (size) [message]`.
//!
//! It is read outwards from its `::`, because a logger or the application may have written on the line before it.

use crate::base::text::{after, leading_number};

/// HotSpot leaves at least this many spaces before the class, and more than `WIDEST_TIER_GAP` if it prints no tier.
const NARROWEST_GAP: usize = 6;
const WIDEST_TIER_GAP: usize = 9;
/// The marks take this many columns between an id and its tier.
const MARKS_WIDTH: usize = 7;
const MARKS: [char; 5] = ['%', 's', '!', 'b', 'n'];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record<'a> {
    pub ms: Option<u64>,
    /// Whether other text touches the time.
    pub is_glued: bool,
    /// Missing where other output tore the line before the class.
    pub id: Option<u64>,
    pub tier: Option<usize>,
    pub compiler: Option<&'a str>,
    pub is_osr: bool,
    pub is_native: bool,
    /// Written by `-Xlog:jit+compilation`.
    pub is_unified: bool,
    pub method: &'a str,
    /// Missing where other output tore the line after the class.
    pub message: Option<&'a str>,
}

/// The record around the `::` at `colons`, and the length of the line up to its message.
pub fn parse(line: &str, colons: usize) -> Option<(Record<'_>, usize)> {
    parse_plain(line, colons).or_else(|| parse_any(line, colons))
}

/// The lines that only JDK 6 writes: `id [marks] Class::name (size)` with no time, `id made not entrant (2) Class::name
/// (size)`, and `--- n Class::name` for a native wrapper. The first is also what is left of a newer line that was torn.
pub fn parse_jdk6(line: &str, colons: usize) -> Option<(Record<'_>, usize)> {
    let (head, body) = line.split_at_checked(line.get(..colons)?.rfind([' ', '\t'])? + 1)?;
    let method = body.split([' ', '\t']).next()?;
    if after(head, "---").is_some_and(|marks| marks.trim() == "n") {
        return Some((Record { is_native: true, method, ..Record::default() }, line.len()));
    }
    let (head, early_message) = head.split_at_checked(head.find("made ").unwrap_or(head.len()))?;
    let (_, _, late_message) = split_size(body)?;
    let message = Some(if early_message.is_empty() { late_message.trim_start() } else { early_message });
    let record = Record { method, message, ..columns(head.trim_end(), false) };
    let is_bare = !head.contains(']') && head.split_whitespace().skip(1).all(is_marks);
    (record.id.is_some() && (is_bare || !early_message.is_empty())).then_some((record, line.len() - late_message.len()))
}

fn is_marks(word: &str) -> bool {
    !word.is_empty() && word.trim_start_matches(MARKS).is_empty()
}

/// Nine lines in ten: a tiered compilation of a whole method with nothing before it, which can be read from the left.
fn parse_plain(line: &str, colons: usize) -> Option<(Record<'_>, usize)> {
    let (ms, rest) = split_digits(line.as_bytes())?;
    let (id, rest) = split_digits(skip(rest.strip_prefix(b" ")?, |byte| byte == b' '))?;
    let marked = rest.strip_prefix(b" ")?;
    let rest = skip(marked, |byte| matches!(byte, b' ' | b's' | b'!' | b'b'));
    let marks = marked.get(..marked.len() - rest.len())?;
    let (tier @ b'0'..=b'4', rest) = rest.split_first().filter(|_| marks.ends_with(b" "))? else { return None };
    let class = line.len() - rest.strip_prefix(b"       ")?.len();
    let length = memchr::memchr3(b' ', b'\t', b'(', line.as_bytes().get(class..)?)?;
    let (method, rest) =
        line.get(class..)?.split_at_checked(length).filter(|_| (class..class + length).contains(&colons))?;
    let rest = split_digits(rest.as_bytes().strip_prefix(b" (")?)?.1.strip_prefix(b" bytes)")?;
    let end = line.len() - rest.len();
    let (tier, message) = (Some(usize::from(tier - b'0')), Some(line.get(end..)?.trim_start()));
    Some((Record { ms: Some(ms), id: Some(id), tier, method, message, ..Record::default() }, end))
}

fn skip(bytes: &[u8], is_skipped: impl Fn(u8) -> bool) -> &[u8] {
    bytes.get(bytes.iter().take_while(|byte| is_skipped(**byte)).count()..).unwrap_or_default()
}

/// A number too short to overflow.
fn split_digits(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (length, mut number) = (bytes.len(), 0u64);
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        (number, bytes) = (number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), rest);
    }
    (1..20).contains(&(length - bytes.len())).then_some((number, bytes))
}

fn parse_any(line: &str, colons: usize) -> Option<(Record<'_>, usize)> {
    let (before, _) = line.split_at_checked(colons)?;
    let class = memchr::memrchr2(b' ', b'\t', before.as_bytes()).map_or(0, |space| space + 1);
    let (head, body) = line.split_at_checked(class)?;
    let gap = head.len() - head.trim_end().len();
    let mut record = header(head.trim_end(), gap);
    match split_size(body) {
        Some((method, size, message)) => {
            let loop_entry =
                split_last_word(method).0.strip_suffix(" @").filter(|_| record.is_osr || record.id.is_none());
            record.method = loop_entry.unwrap_or(method);
            record.is_osr |= loop_entry.is_some();
            record.is_native = size == "native";
            record.message = Some(message.trim_start());
            let is_torn_start = (head.is_empty() || gap >= NARROWEST_GAP) && matches!(message.trim(), "" | "(static)");
            (record.id.is_some() || is_torn_start).then_some((record, line.len() - message.len()))
        }
        None => {
            record.method = line.get(class..colons + 2)?;
            (record.id.is_some() && gap >= NARROWEST_GAP).then_some((record, colons + 2))
        }
    }
}

/// Splits around ` (12 bytes)` or ` (native)`.
fn split_size(body: &str) -> Option<(&str, &str, &str)> {
    // It is tried for each `::` of a line, so it must not look at all the rest.
    const FARTHEST: usize = 4096;
    let near = body.as_bytes().get(..FARTHEST).unwrap_or(body.as_bytes());
    memchr::memchr_iter(b'(', near).take(4).find_map(|open| {
        let close = open + memchr::memchr(b')', near.get(open..)?)?;
        let method = body.get(..open)?.strip_suffix([' ', '\t'])?;
        let (size, message) = (body.get(open + 1..close)?, body.get(close + 1..)?);
        let is_size = size == "native" || size.strip_suffix("bytes").and_then(leading_number).is_some();
        is_size.then_some((method.trim_end(), size, message))
    })
}

fn header(head: &str, gap: usize) -> Record<'_> {
    let is_unified = head.contains(']') && head.contains("compilation");
    let untiered = || Some(columns(head, is_unified)).filter(|record| record.ms.is_some() || is_unified);
    let (rest, word) = split_last_word(head);
    let tier = match word.as_bytes() {
        [digit @ b'0'..=b'4'] if gap <= WIDEST_TIER_GAP => Some(usize::from(digit - b'0')),
        b"-" => None,
        _ => return untiered().unwrap_or_default(),
    };
    let tiered = Record { tier, ..columns(rest, is_unified) };
    // Two numbers are a time and an id, unless the room for marks lies between them. Squeezed spaces leave none.
    let id_end = rest.trim_end_matches(|c: char| !c.is_ascii_digit()).len();
    let is_close = gap < NARROWEST_GAP || tiered.id.is_some() && head.len() - word.len() - id_end < MARKS_WIDTH;
    if is_close && tiered.ms.is_none() && !is_unified { untiered().unwrap_or_default() } else { tiered }
}

/// Reads the columns before the tier, from the right.
fn columns(mut text: &str, is_unified: bool) -> Record<'_> {
    let mut record = Record { is_unified, ..Record::default() };
    while let (rest, marks) = split_last_word(text)
        && is_marks(marks)
    {
        record.is_osr |= marks.contains('%');
        text = rest;
    }
    let (mut text, id) = split_last_word(text);
    // JDK 6 leaves no space before the marks.
    record.is_osr |= id.contains('%');
    record.id = id.rsplit(']').next().and_then(|id| id.trim_end_matches(MARKS).parse().ok());
    if record.id.is_none() {
        return record;
    }
    if let (rest, compiler @ ("C1:" | "C2:" | "JVMCI:")) = split_last_word(text) {
        (text, record.compiler) = (rest, compiler.strip_suffix(':'));
    }
    let (_, time) = split_last_word(text);
    let glue = time.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    record.is_glued = glue > 0 && !is_unified;
    record.ms = if is_unified { uptime_ms(text) } else { time.get(glue..).and_then(|ms| ms.parse().ok()) };
    record
}

pub fn split_last_word(text: &str) -> (&str, &str) {
    let start = text.bytes().rposition(|byte| byte.is_ascii_whitespace()).map_or(0, |space| space + 1);
    text.split_at_checked(start).map_or((text, ""), |(rest, word)| (rest.trim_ascii_end(), word))
}

/// From a decoration such as `[0.129s]`, whose decimal mark follows the locale.
fn uptime_ms(decorations: &str) -> Option<u64> {
    decorations.split(']').find_map(|decoration| {
        let (seconds, ms) = after(decoration, "[")?.trim().strip_suffix('s')?.split_once(['.', ','])?;
        seconds.parse::<u64>().ok()?.checked_mul(1000)?.checked_add(ms.parse().ok()?)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_quick_way_agrees_with_the_thorough_one(
            line in r"[0-9]{1,3} {1,3}[0-9]{1,3} [ s!b%n]{0,3} [0-5] {6,8}[a.é]{0,2}::[b<]{0,2}( @ 1)? \([0-9]{1,2} bytes\)( {0,3}made)?",
        ) {
            let colons = line.find("::").unwrap();
            let quick = parse_plain(&line, colons);
            prop_assert!(quick.is_none() || quick == parse_any(&line, colons));
        }
    }

    #[test]
    fn the_usual_line_takes_the_quick_way() {
        let line = "173    1  s!   3       a.B::c (5 bytes)   made not entrant";
        assert_eq!(parse_plain(line, 26), Some(parse_any(line, 26).unwrap()));
    }

    fn record(line: &str) -> Option<Record<'_>> {
        parse(line, line.find("::")?).map(|(record, _)| record)
    }

    #[test]
    fn a_tier_is_told_from_an_id() {
        for (line, ms, id, tier) in [
            ("173    1       3       a.B::c (5 bytes)", Some(173), 1, Some(3)),
            ("173 1 3 a.B::c (5 bytes)", Some(173), 1, Some(3)),
            ("173    3             a.B::c (5 bytes)", Some(173), 3, None),
            ("173 3 a.B::c (5 bytes)", Some(173), 3, None),
            ("took 9 173    3             a.B::c (5 bytes)", Some(173), 3, None),
            ("wait...54    1     n       a.B::c (native)   (static)", Some(54), 1, None),
            ("220 C2:  80 %s!   4       a.B::c @ 7 (89 bytes)", Some(220), 80, Some(4)),
            ("[1.129s][info][jit,compilation]    2       3       a.B::c (1 bytes)", Some(1129), 2, Some(3)),
            ("[1,129s][info][jit,compilation]    2             a.B::c (1 bytes)", Some(1129), 2, None),
            ("2       3       a.B::c (1 bytes)", None, 2, Some(3)),
            ("90   3       a.B::c (1 bytes)", Some(90), 3, None),
            ("90   3%      a.B::c @ 2 (1 bytes)", Some(90), 3, None),
        ] {
            let it = record(line).unwrap();
            assert_eq!((it.ms, it.id, it.tier, it.method), (ms, Some(id), tier, "a.B::c"), "{line}");
        }
    }

    #[test]
    fn other_lines_with_a_method_are_no_records() {
        for line in ["@ 3   a.B::c (1 bytes)   inline", "12 34 std::vector is full", "read a.B::c (9 bytes)"] {
            assert_eq!(record(line), None, "{line}");
        }
    }
}
