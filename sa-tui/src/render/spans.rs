//! Making text safe for a terminal, and measuring, cutting and wrapping it.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::doc::{Span, Tone};

const TAB: &str = "    ";

/// Control characters, and those that reorder or break the line around them.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out every character that a terminal would act on.
pub fn escape(text: &str) -> Cow<'_, str> {
    escape_but(text, None)
}

/// As [`escape`], but lets `kept` through.
pub fn escape_but(text: &str, kept: Option<char>) -> Cow<'_, str> {
    let must_escape = |c| is_unsafe(c) && Some(c) != kept;
    // With no early exit this looks at many bytes at once.
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (Some(byte.into()) == kept) & byte.is_ascii();
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) || !text.contains(must_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if must_escape(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// A span that is safe to measure and to draw.
pub fn safe(tone: Tone, text: &str) -> Span {
    Span::new(tone, escape(text))
}

/// A listing's spans, safe to measure and to draw.
pub fn safe_line(spans: &[Span]) -> Vec<Span> {
    spans.iter().map(|span| safe(span.tone, &span.text.replace('\t', TAB))).collect()
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

pub fn line_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.text)).sum()
}

pub fn blank(columns: usize) -> Span {
    Span::plain(" ".repeat(columns))
}

/// The leading characters that fit in `columns`.
fn take(chars: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    chars.scan(0, move |used, c| {
        // A variation selector can widen the character before it.
        *used += c.width().unwrap_or(0).max(usize::from(c == '\u{fe0f}'));
        (*used <= columns).then_some(c)
    })
}

/// The last characters that fit in `columns`.
fn ending(text: &str, columns: usize) -> &str {
    &text[text.len() - take(text.chars().rev(), columns).map(char::len_utf8).sum::<usize>()..]
}

/// Cuts a span to at most `columns`, marking the cut. Java names lose their start, since their end says more.
pub fn elide(span: Span, columns: usize) -> Span {
    if width(&span.text) <= columns {
        return span;
    }
    let text = match (columns.checked_sub(1), span.tone) {
        (None, _) => String::new(),
        (Some(room), Tone::Thread) => {
            take(span.text.chars(), room / 2).chain(['…']).chain(ending(&span.text, room - room / 2).chars()).collect()
        }
        // What follows a frame, such as its SQL, gives way before its method does.
        (Some(room), Tone::Method) if span.text.split_once(", ").is_some_and(|(frame, _)| frame.contains("::")) => {
            let (frame, rest) = span.text.split_once(", ").unwrap_or_default();
            let frame = elide(Span::new(Tone::Method, frame.rsplit('.').next().unwrap_or(frame)), room).text;
            elide(Span::plain(format!("{frame}, {rest}")), columns).text
        }
        (Some(room), Tone::Class | Tone::Method) => {
            let end = ending(&span.text, room);
            // A piece of a package's name is only noise.
            let is_package = |piece: &str| piece.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
            format!("…{}", end.split_once('.').filter(|(piece, _)| is_package(piece)).map_or(end, |(_, rest)| rest))
        }
        (Some(room), _) => take(span.text.chars(), room).chain(['…']).collect(),
    };
    Span { text, ..span }
}

/// Cuts or pads a line to exactly `columns`.
pub fn fit(spans: Vec<Span>, columns: usize) -> Vec<Span> {
    let overflows = line_width(&spans) > columns;
    let mut room = columns.saturating_sub(usize::from(overflows));
    let mut fitted = Vec::with_capacity(spans.len() + 2);
    for mut span in spans {
        let is_cut = width(&span.text) > room;
        if is_cut {
            span.text = take(span.text.chars(), room).collect();
        }
        room = room.saturating_sub(width(&span.text));
        fitted.push(span);
        if is_cut {
            break;
        }
    }
    if overflows && columns > 0 {
        fitted.push(Span::dim("…"));
    }
    fitted.push(blank(room));
    fitted
}

/// Drops the first `columns` of a line.
pub fn skip(mut spans: Vec<Span>, mut columns: usize) -> Vec<Span> {
    for span in &mut spans {
        let dropped: String = take(span.text.chars(), columns).filter(|_| columns > 0).collect();
        span.text.drain(..dropped.len());
        columns = if span.text.is_empty() { columns.saturating_sub(width(&dropped)) } else { 0 };
    }
    spans
}

/// Breaks safe text into lines of at most `columns`, at spaces where there are any.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text;
    let bytes_that_fit = |text: &str| take(text.chars(), columns.max(2)).map(char::len_utf8).sum::<usize>();
    while let Some(fitting) = Some(bytes_that_fit(rest)).filter(|fitting| *fitting < rest.len()) {
        let at_space = if rest[fitting..].starts_with(' ') { Some(fitting) } else { rest[..fitting].rfind(' ') };
        let first = rest.chars().next().map_or(0, char::len_utf8);
        let (line, after) = rest.split_at(at_space.filter(|&at| at > 0).unwrap_or(fitting.max(first)));
        lines.push(line.to_owned());
        rest = after.strip_prefix(' ').unwrap_or(after);
    }
    lines.push(rest.to_owned());
    lines
}

/// Lays items out left to right, on as many lines of `columns` as they need.
pub fn flow(items: impl IntoIterator<Item = Vec<Span>>, columns: usize) -> Vec<Vec<Span>> {
    let mut lines: Vec<Vec<Span>> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line_width(line) + 2 + line_width(&item) <= columns => {
                line.push(blank(2));
                line.extend(item);
            }
            _ => lines.push(item),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MIXED: &str = "[a-z .漢é\u{301}\t\u{1b}]{0,40}";

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(escape("a\u{1b}[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn java_names_keep_their_end() {
        assert_eq!(elide(Span::new(Tone::Method, "java.lang.String::hashCode"), 17).text, "…String::hashCode");
        assert_eq!(elide(Span::new(Tone::Class, "java.util.concurrent.Future"), 12).text, "…Future");
        assert_eq!(elide(Span::new(Tone::Thread, "http-nio-127.0.0.1-18080-exec-17"), 17).text, "http-nio…-exec-17");
        assert_eq!(elide(Span::new(Tone::Method, "org.shop.Cart::pay, sql SELECT 1"), 18).text, "Cart::pay, sql SE…");
        assert_eq!(elide(Span::plain("a long sentence"), 7).text, "a long…");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_control_character_survives(text in prop::collection::vec(any::<char>(), 0..40)) {
            prop_assert!(!escape(&String::from_iter(text)).contains(char::is_control));
        }

        #[test]
        fn a_fitted_line_has_exactly_its_width(texts in prop::collection::vec(MIXED, 0..4), columns in 0..60usize) {
            let line: Vec<Span> = texts.into_iter().map(Span::plain).collect();
            prop_assert_eq!(line_width(&fit(safe_line(&line), columns)), columns);
        }

        #[test]
        fn wrapping_loses_only_spaces(text in MIXED, columns in 2..30usize) {
            let text = escape(&text);
            let lines = wrap(&text, columns);
            prop_assert!(lines.iter().all(|line| width(line) <= columns));
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
