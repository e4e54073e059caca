//! Reports as JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::spans::is_unsafe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    OneLine,
    Indented,
}

pub fn write(out: &mut dyn Write, value: &impl Serialize, layout: Layout) -> io::Result<()> {
    match layout {
        Layout::OneLine => serde_json::to_writer(Inert(out), value)?,
        Layout::Indented => serde_json::to_writer_pretty(Inert(out), value)?,
    }
    out.write_all(b"\n")
}

/// Keeps the first `top` entries of each of a report's lists. Warnings are never cut.
pub fn keep_top(report: &mut Value, top: usize) {
    for (key, value) in report.as_object_mut().into_iter().flatten() {
        match value {
            Value::Array(entries) if key != "warnings" => entries.truncate(top),
            Value::Object(entries) if key == "properties" => {
                *entries = std::mem::take(entries).into_iter().take(top).collect();
            }
            _ => {}
        }
    }
}

/// Escapes what JSON allows in a string but a terminal acts on. serde_json writes whole characters at a time.
struct Inert<'a>(&'a mut dyn Write);

impl Write for Inert<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            if is_unsafe(c) {
                write!(self.0, "\\u{:04x}", u32::from(c))?;
            } else {
                write!(self.0, "{c}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn top_cuts_lists_but_not_warnings() {
        let mut report = json!({"classes": [1, 2, 3], "vm": {"a": 1, "b": 2}, "warnings": ["a", "b"]});
        keep_top(&mut report, 1);
        assert_eq!(report, json!({"classes": [1], "vm": {"a": 1, "b": 2}, "warnings": ["a", "b"]}));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn strings_read_back_and_hold_no_control_character(text in "[a\u{1b}\u{7f}\u{9b}\u{202e}é😀\"\n]{0,12}") {
            let mut out = Vec::new();
            write(&mut out, &text, Layout::OneLine).unwrap();
            let written = String::from_utf8(out).unwrap();
            prop_assert!(!written.trim_end_matches('\n').contains(is_unsafe));
            prop_assert_eq!(serde_json::from_str::<String>(&written).unwrap(), text);
        }
    }
}
