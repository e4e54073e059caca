//! A report as JSON, one member and one row at a time, so that a list of millions is never in memory whole.

use std::fmt;
use std::ops::ControlFlow;

use serde::ser::{Impossible, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::Value;

pub enum Member<'a> {
    /// A row costs nothing until it is asked for.
    List(&'a mut dyn Iterator<Item = Value>),
    Other(Value),
}

pub type Visit<'a> = &'a mut dyn FnMut(&str, Member<'_>) -> ControlFlow<()>;

/// What is a JSON object.
pub trait Members {
    fn visit(&self, visit: Visit<'_>);
}

impl dyn Members + '_ {
    pub fn try_for_each<E>(&self, mut each: impl FnMut(&str, Member<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut result = Ok(());
        self.visit(&mut |key, member| {
            result = each(key, member);
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        result
    }
}

/// Visits the members of what serialises as a map, as a `Reading` does.
pub fn split(report: &impl Serialize, visit: Visit<'_>) {
    // It fails only to say that the visitor has had enough.
    let _ = report.serialize(Splitter { key: None, visit });
}

pub fn to_value(part: impl Serialize) -> Value {
    serde_json::to_value(part).expect("a report's keys are text")
}

/// Takes a map, or with a `key` a list. Anything else it turns down, which leaves that to `serde_json`.
struct Splitter<'a> {
    key: Option<String>,
    visit: Visit<'a>,
}

macro_rules! turn_down {
    ($($method:ident$(<$generic:ident>)?($($argument:ty),*) -> $ok:ty;)*) => {$(
        fn $method$(<$generic: Serialize + ?Sized>)?(self, $(_: $argument),*) -> Result<$ok, fmt::Error> {
            Err(fmt::Error)
        }
    )*};
}

type Flow = ControlFlow<()>;
type Never = Impossible<Flow, fmt::Error>;

impl Serializer for Splitter<'_> {
    type Ok = Flow;
    type Error = fmt::Error;
    type SerializeMap = Self;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    fn serialize_map(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        if self.key.is_none() { Ok(self) } else { Err(fmt::Error) }
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, rows: I) -> Result<Flow, fmt::Error> {
        Ok((self.visit)(&self.key.ok_or(fmt::Error)?, Member::List(&mut rows.into_iter().map(to_value))))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Flow, fmt::Error> {
        value.serialize(self)
    }

    turn_down! {
        serialize_bool(bool) -> Flow;
        serialize_i8(i8) -> Flow;
        serialize_i16(i16) -> Flow;
        serialize_i32(i32) -> Flow;
        serialize_i64(i64) -> Flow;
        serialize_u8(u8) -> Flow;
        serialize_u16(u16) -> Flow;
        serialize_u32(u32) -> Flow;
        serialize_u64(u64) -> Flow;
        serialize_f32(f32) -> Flow;
        serialize_f64(f64) -> Flow;
        serialize_char(char) -> Flow;
        serialize_str(&str) -> Flow;
        serialize_bytes(&[u8]) -> Flow;
        serialize_none() -> Flow;
        serialize_unit() -> Flow;
        serialize_unit_struct(&'static str) -> Flow;
        serialize_unit_variant(&'static str, u32, &'static str) -> Flow;
        serialize_newtype_struct<T>(&'static str, &T) -> Flow;
        serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> Flow;
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(&'static str, usize) -> Never;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Never;
        serialize_struct(&'static str, usize) -> Never;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Never;
    }
}

impl SerializeMap for Splitter<'_> {
    type Ok = Flow;
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> fmt::Result {
        self.key = to_value(key).as_str().map(str::to_owned);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
        let key = self.key.take().unwrap_or_default();
        let as_list = value.serialize(Splitter { key: Some(key.clone()), visit: self.visit });
        let flow = as_list.unwrap_or_else(|_| match to_value(value) {
            Value::Array(rows) => (self.visit)(&key, Member::List(&mut rows.into_iter())),
            other => (self.visit)(&key, Member::Other(other)),
        });
        flow.continue_value().ok_or(fmt::Error)
    }

    fn end(self) -> Result<Flow, fmt::Error> {
        Ok(Flow::Continue(()))
    }
}

#[cfg(test)]
impl Members for Value {
    fn visit(&self, visit: Visit<'_>) {
        split(self, visit);
    }
}
