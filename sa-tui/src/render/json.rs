//! Reports as JSON.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::members::{Member, Members, Visit};
use super::spans::is_unsafe;
use crate::doc::{self, Cell, Table};
use crate::memory;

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

/// The rows that CSV would have, as one object to a line.
pub fn write_rows(out: &mut dyn Write, labels: &[(&'static str, Value)], table: &Table) -> io::Result<()> {
    let value = |cell: &Cell| match &cell.value {
        doc::Value::Empty | doc::Value::Unknown => Value::Null,
        number if number.magnitude().is_some() => number.raw().parse().map_or(Value::Null, Value::Number),
        text => text.raw().into(),
    };
    // A query can name two columns alike, and an object has each key once.
    let mut keys = Vec::<String>::new();
    for name in table.columns.iter().map(|column| &column.name) {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        keys.extend(std::iter::once(name.clone()).chain(numbered).find(|key| !keys.contains(key)));
    }
    table.iter().try_for_each(|row| {
        let labels = labels.iter().map(|(name, value)| (name.to_string(), value.clone()));
        let cells = keys.iter().cloned().zip(row.cells.iter().map(value));
        write(out, &labels.chain(cells).collect::<serde_json::Map<_, _>>(), Layout::OneLine)
    })
}

/// A report as a command prints it: after its labels, and with the first `top` rows of each list.
pub struct Excerpt<'a> {
    pub report: &'a dyn Members,
    pub labels: &'a [(&'static str, Value)],
    pub top: usize,
}

impl Members for Excerpt<'_> {
    fn visit(&self, visit: Visit<'_>) {
        // A key that the report has itself keeps the report's meaning.
        let is_own =
            |label: &str| self.report.try_for_each(|key, _| if key == label { Err(()) } else { Ok(()) }).is_err();
        let mut labels = self.labels.iter().filter(|(label, _)| !is_own(label));
        if labels.try_for_each(|(label, value)| visit(label, Member::Other(value.clone()))).is_break() {
            return;
        }
        self.report.visit(&mut |key, member| match member {
            Member::List(rows) if key != "warnings" => visit(key, Member::List(&mut rows.take(self.top))),
            Member::Other(Value::Object(entries)) if key == "properties" => {
                visit(key, Member::Other(entries.into_iter().take(self.top).collect()))
            }
            member => visit(key, member),
        });
    }
}

impl Serialize for Excerpt<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct List<'a>(RefCell<&'a mut dyn Iterator<Item = Value>>);

        impl Serialize for List<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(&mut *self.0.borrow_mut())
            }
        }

        let mut object = serializer.serialize_map(None)?;
        (self as &dyn Members).try_for_each(|key, member| match member {
            Member::List(rows) => object.serialize_entry(key, &List(RefCell::new(rows))),
            Member::Other(value) => object.serialize_entry(key, &value),
        })?;
        object.end()
    }
}

/// The whole report in memory, if there is room for it.
pub fn gather(report: &dyn Members) -> crate::error::Result<Value> {
    let mut object = serde_json::Map::new();
    report.try_for_each(|key, member| {
        let kept = |row| memory::require_room("this report", "ask for fewer rows").map(|()| row);
        let value = match member {
            Member::List(rows) => rows.map(kept).collect::<Result<_, _>>()?,
            Member::Other(value) => value,
        };
        object.insert(key.to_owned(), value);
        Ok::<_, crate::error::Error>(())
    })?;
    Ok(object.into())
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

    fn excerpt(report: &dyn Members, labels: &[(&'static str, Value)], top: usize) -> String {
        serde_json::to_string(&Excerpt { report, labels, top }).unwrap()
    }

    #[test]
    fn top_cuts_lists_but_not_warnings() {
        let report = json!({"classes": [1, 2, 3], "vm": {"a": 1, "b": 2}, "warnings": ["a", "b"]});
        assert_eq!(excerpt(&report, &[], 1), r#"{"classes":[1],"vm":{"a":1,"b":2},"warnings":["a","b"]}"#);
        assert_eq!(excerpt(&json!({"properties": {"a": 1, "b": 2}}), &[], 1), r#"{"properties":{"a":1}}"#);
    }

    #[test]
    fn columns_of_one_name_are_all_kept() {
        let (table, mut out) =
            (Table::new(["x"; 3]).rows([doc::Row::new(["a", "b", "c"].map(Cell::text))]), Vec::new());
        write_rows(&mut out, &[], &table).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), json!({"x": "a", "x_2": "b", "x_3": "c"}));
    }

    #[test]
    fn labels_come_first_and_never_repeat_a_key() {
        assert_eq!(
            excerpt(&json!({"pid": 7}), &[("pid", 1.into()), ("view", "info".into())], 9),
            r#"{"view":"info","pid":7}"#
        );
    }

    #[test]
    fn rows_past_the_top_are_never_made() {
        struct Endless;

        impl Serialize for Endless {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq((0..).inspect(|row| assert!(*row < 2)))
            }
        }

        impl Members for Endless {
            fn visit(&self, visit: Visit<'_>) {
                crate::render::members::split(&std::collections::BTreeMap::from([("rows", Some(self))]), visit);
            }
        }

        assert_eq!(excerpt(&Endless, &[], 2), r#"{"rows":[0,1]}"#);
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
