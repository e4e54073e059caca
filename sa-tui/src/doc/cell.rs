//! Typed values. The type decides alignment, order, the CSV form and what a difference is.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::time::Duration;

use sa_core::Addr;

use super::{Tone, units};

const BAR_WIDTH: usize = 10;
const SPARKLINE_WIDTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Empty,
    /// Could not be read.
    Unknown,
    Text(String),
    Id(i64),
    Count(u64),
    Bytes(u64),
    CountChange(i64),
    BytesChange(i64),
    Number(f64),
    Seconds(f64),
    Share(f64),
    Bar(f64),
    Address(Addr),
    Sparkline(Vec<f64>),
}

impl Value {
    /// The form that people read.
    pub fn display(&self) -> String {
        let signed = |change: i64, unit: fn(u64) -> String| match change {
            0 => "0".to_owned(),
            ..0 => format!("-{}", unit(change.unsigned_abs())),
            _ => format!("+{}", unit(change.unsigned_abs())),
        };
        match self {
            Self::Empty => String::new(),
            Self::Unknown => "?".to_owned(),
            Self::Text(text) => text.clone(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => units::count(*count),
            Self::Bytes(bytes) => units::bytes(*bytes),
            Self::CountChange(change) => signed(*change, units::count),
            Self::BytesChange(change) => signed(*change, units::bytes),
            Self::Number(number) => units::number(*number),
            Self::Seconds(seconds) => units::seconds(*seconds),
            Self::Share(share) => units::percent(*share),
            Self::Bar(share) => format!("{:>6} {}", units::percent(*share), units::bar(*share, BAR_WIDTH)),
            Self::Address(address) => address.to_string(),
            Self::Sparkline(values) => units::sparkline(values, SPARKLINE_WIDTH),
        }
    }

    /// As [`display`](Self::display), with no copy of a text.
    pub fn shown(&self) -> Cow<'_, str> {
        if let Self::Text(text) = self { text.into() } else { self.display().into() }
    }

    /// The form that programs read: no units, no grouping, no rounding.
    pub fn raw(&self) -> String {
        match self {
            Self::Unknown => String::new(),
            Self::Count(whole) | Self::Bytes(whole) => whole.to_string(),
            Self::Id(whole) | Self::CountChange(whole) | Self::BytesChange(whole) => whole.to_string(),
            _ => self.magnitude().map_or_else(|| self.display(), |number| number.to_string()),
        }
    }

    /// The size of a numeric value.
    pub fn magnitude(&self) -> Option<f64> {
        match self {
            Self::Empty | Self::Unknown | Self::Text(_) | Self::Address(_) => None,
            Self::Count(whole) | Self::Bytes(whole) => Some(*whole as f64),
            Self::Id(whole) | Self::CountChange(whole) | Self::BytesChange(whole) => Some(*whole as f64),
            Self::Number(real) | Self::Seconds(real) | Self::Share(real) | Self::Bar(real) => Some(*real),
            Self::Sparkline(values) => Some(values.last().copied().unwrap_or_default()),
        }
    }

    /// A total order: absent values, then numbers, then addresses, then text.
    pub fn order(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Empty | Self::Unknown => 0,
            Self::Address(_) => 2,
            Self::Text(_) => 3,
            _ => 1,
        };
        match (self, other, self.magnitude().zip(other.magnitude())) {
            (Self::Text(a), Self::Text(b), _) => {
                a.bytes().map(|byte| byte.to_ascii_lowercase()).cmp(b.bytes().map(|byte| byte.to_ascii_lowercase()))
            }
            (Self::Address(a), Self::Address(b), _) => a.cmp(b),
            (_, _, Some((a, b))) => a.total_cmp(&b),
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

/// A value and its tone. Strings, addresses and options of cells convert with `.into()`; `None` is an empty cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub value: Value,
    pub tone: Tone,
}

impl Cell {
    pub fn empty() -> Self {
        Self::default()
    }

    pub fn unknown() -> Self {
        Self::from(Value::Unknown).tone(Tone::Warn)
    }

    pub fn text(text: impl ToString) -> Self {
        Value::Text(text.to_string()).into()
    }

    pub fn dim(text: impl ToString) -> Self {
        Self::text(text).tone(Tone::Dim)
    }

    pub fn class(name: impl ToString) -> Self {
        Self::text(name).tone(Tone::Class)
    }

    pub fn method(name: impl ToString) -> Self {
        Self::text(name).tone(Tone::Method)
    }

    pub fn thread(name: impl ToString) -> Self {
        Self::text(name).tone(Tone::Thread)
    }

    /// A number that names something (a pid, a bci, a tier): not grouped, and not subtracted in a diff.
    pub fn id(id: impl TryInto<i64>) -> Self {
        Self::whole(id.try_into().ok().map(Value::Id))
    }

    pub fn count(count: impl TryInto<u64>) -> Self {
        Self::whole(count.try_into().ok().map(Value::Count))
    }

    pub fn bytes(bytes: impl TryInto<u64>) -> Self {
        Self::whole(bytes.try_into().ok().map(Value::Bytes))
    }

    pub fn count_change(change: i64) -> Self {
        Self::from(Value::CountChange(change)).tone(change_tone(change))
    }

    pub fn bytes_change(change: i64) -> Self {
        Self::from(Value::BytesChange(change)).tone(change_tone(change))
    }

    /// A rate, a mean or any other real number.
    pub fn number(number: f64) -> Self {
        Value::Number(number).into()
    }

    pub fn seconds(seconds: f64) -> Self {
        Value::Seconds(seconds).into()
    }

    /// A fraction from 0 to 1, shown as a percentage.
    pub fn share(share: f64) -> Self {
        Value::Share(share).into()
    }

    /// A fraction from 0 to 1, shown as a percentage and a bar.
    pub fn bar(share: f64) -> Self {
        Self::from(Value::Bar(share)).tone(Tone::Kind(0))
    }

    /// Values over time, oldest first.
    pub fn sparkline(values: Vec<f64>) -> Self {
        Self::from(Value::Sparkline(values)).tone(Tone::Kind(0))
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    fn whole(value: Option<Value>) -> Self {
        value.map_or_else(Self::unknown, Self::from)
    }
}

fn change_tone(change: i64) -> Tone {
    match change {
        0 => Tone::Dim,
        ..0 => Tone::Good,
        _ => Tone::Warn,
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { value, tone: Tone::Plain }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Value::Text(text).into()
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<Addr> for Cell {
    fn from(address: Addr) -> Self {
        Self::from(Value::Address(address)).tone(Tone::Address)
    }
}

impl From<Duration> for Cell {
    fn from(duration: Duration) -> Self {
        Self::seconds(duration.as_secs_f64())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map(Into::into).unwrap_or_default()
    }
}
