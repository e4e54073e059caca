//! A short text for any value.

use super::{Oop, Value};
use crate::Result;
use crate::hotspot::Probe;
use crate::hotspot::meta::{Klass, Shape};

const SHORT_STRING: u64 = 100;
const SHORT_ARRAY: u64 = 8;
const BOXES: [&str; 10] = [
    "java.lang.Boolean",
    "java.lang.Byte",
    "java.lang.Character",
    "java.lang.Short",
    "java.lang.Integer",
    "java.lang.Long",
    "java.lang.Float",
    "java.lang.Double",
    "java.util.concurrent.atomic.AtomicInteger",
    "java.util.concurrent.atomic.AtomicLong",
];

/// The primitive types in the order of their `BasicType`s, which start at 4.
const PRIMITIVES: [(u8, &str, u64); 8] = [
    (b'Z', "boolean", 1),
    (b'C', "char", 2),
    (b'F', "float", 4),
    (b'D', "double", 8),
    (b'B', "byte", 1),
    (b'S', "short", 2),
    (b'I', "int", 4),
    (b'J', "long", 8),
];
const FIRST_BASIC_TYPE: u8 = 4;

pub(super) fn is_box(class: &str) -> bool {
    BOXES.contains(&class)
}

/// The descriptor letter of a `BasicType`.
pub fn type_code(basic_type: u8) -> u8 {
    PRIMITIVES.get(usize::from(basic_type.wrapping_sub(FIRST_BASIC_TYPE))).map_or(b'L', |(code, ..)| *code)
}

/// `None` for a reference, as for the two that follow.
pub fn basic_type(type_code: u8) -> Option<u8> {
    PRIMITIVES.iter().zip(FIRST_BASIC_TYPE..).find(|((code, ..), _)| *code == type_code).map(|(_, number)| number)
}

pub fn primitive_name(type_code: u8) -> Option<&'static str> {
    PRIMITIVES.iter().find(|(code, ..)| *code == type_code).map(|(_, name, _)| *name)
}

pub fn primitive_size(type_code: u8) -> Option<u64> {
    PRIMITIVES.iter().find(|(code, ..)| *code == type_code).map(|(.., size)| *size)
}

impl Value {
    /// As Java would write it: `42`, `null`, `"text"`, `TimeUnit.SECONDS`; else the class and the address.
    pub fn summary(self, probe: &Probe<'_>) -> Result<String> {
        Ok(match self {
            Self::Boolean(value) => value.to_string(),
            Self::Char(unit) => {
                char::from_u32(unit.into()).map_or_else(|| format!("'\\u{unit:04x}'"), |c| format!("{c:?}"))
            }
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Double(value) => format!("{value:?}"),
            Self::Flat(flat) => flat.summary(probe)?,
            Self::Reference(None) => "null".to_owned(),
            Self::Reference(Some(object)) => match object.preview(probe)? {
                Some(preview) => preview,
                None => format!("{}@{}", object.klass(probe)?.name(probe)?, object.0),
            },
        })
    }
}

impl Oop {
    /// The value of a string, box, enum constant, class or thread, or the size of an array or a collection.
    pub fn preview(self, probe: &Probe<'_>) -> Result<Option<String>> {
        self.preview_within(probe, SHORT_STRING)
    }

    /// As [`preview`](Self::preview), with up to `max_chars` of a string.
    pub fn preview_within(self, probe: &Probe<'_>, max_chars: u64) -> Result<Option<String>> {
        let klass = self.klass(probe)?;
        let name = klass.name(probe)?;
        if let Some(primitive) = self.unboxed(probe)? {
            return primitive.summary(probe).map(Some);
        }
        let text = |string: Option<Oop>| string.map_or(Ok(String::new()), |it| it.string_prefix(probe, max_chars));
        Ok(Some(match (&*name, klass.shape(probe)?) {
            (_, Shape::Array { element_type, .. }) => self.array_preview(probe, &name, type_code(element_type))?,
            ("java.lang.String", _) => {
                let prefix = self.string_prefix(probe, max_chars + 1)?;
                let is_cut = prefix.encode_utf16().count() as u64 > max_chars;
                if is_cut { format!("{:?}…", text(Some(self))?) } else { format!("{prefix:?}") }
            }
            ("java.lang.Class", _) => match Klass::of_mirror(probe, self)? {
                Some(mirrored) => format!("class {}", mirrored.name(probe)?),
                None => return Ok(None),
            },
            _ if klass.extends(probe, "java.lang.Enum")? => {
                // A constant with a body has a class of its own.
                let lineage = klass.lineage(probe)?;
                let declaring = lineage.iter().rev().nth(2).unwrap_or(&klass).name(probe)?;
                let simple = declaring.rsplit(['.', '$']).next().unwrap_or_default();
                format!("{simple}.{}", text(self.declared(probe, "java.lang.Enum", "name")?.and_then(Value::as_oop))?)
            }
            _ if klass.extends(probe, "java.lang.Thread")? => {
                format!("thread {:?}", text(self.declared(probe, "java.lang.Thread", "name")?.and_then(Value::as_oop))?)
            }
            _ => match self.collection_size(probe)? {
                Some(size) => format!("{} of {size}", name.rsplit('.').next().unwrap_or_default()),
                None => return Ok(None),
            },
        }))
    }

    /// What a box or an atomic number holds.
    pub fn unboxed(self, probe: &Probe<'_>) -> Result<Option<Value>> {
        Ok(match &*self.klass(probe)?.name(probe)? {
            "java.util.concurrent.atomic.AtomicBoolean" => Some(Value::Boolean(self.integer(probe, "value")? != 0)),
            name if is_box(name) => Some(self.value(probe, "value")?).filter(|it| !matches!(it, Value::Reference(_))),
            _ => None,
        })
    }

    /// The field that `class` itself declares, if this is an instance of it. A subclass cannot shadow it.
    pub fn declared(self, probe: &Probe<'_>, class: &str, name: &'static str) -> Result<Option<Value>> {
        for klass in self.klass(probe)?.lineage(probe)? {
            if *klass.name(probe)? == *class {
                return klass.field(probe, name)?.map(|field| self.read(probe, &field)).transpose();
            }
        }
        Ok(None)
    }

    fn array_preview(self, probe: &Probe<'_>, class: &str, code: u8) -> Result<String> {
        let elements = self.elements(probe)?;
        let dimensions = class.bytes().take_while(|byte| *byte == b'[').count();
        let element = class.trim_start_matches('[');
        let simple_name = || element.strip_prefix('L').unwrap_or(element).trim_end_matches(';').rsplit('.').next();
        let element = element.bytes().next().and_then(primitive_name).or_else(simple_name).unwrap_or_default();
        let head = format!("{element}[{}]{}", elements.length, "[]".repeat(dimensions.saturating_sub(1)));
        if code == b'L' || elements.length == 0 {
            return Ok(head);
        }
        let value = |index: u64| elements.get(probe, index)?.summary(probe);
        let first = (0..elements.length.min(SHORT_ARRAY)).map(value).collect::<Result<Vec<_>>>()?.join(", ");
        Ok(format!("{head} {{{first}{}}}", if elements.length > SHORT_ARRAY { ", …" } else { "" }))
    }
}
