//! A short text for any value.

use std::sync::Arc;

use crate::Result;
use crate::model::{Field, Flat, Object, ObjectReader, Value, primitive_name};

const SHORT_STRING: u64 = 100;
/// How many values within values a summary spells out.
const DEEPEST_SUMMARY: u32 = 4;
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

pub fn is_box(class: &str) -> bool {
    BOXES.contains(&class)
}

impl Value {
    /// As Java would write it: `42`, `null`, `"text"`, `TimeUnit.SECONDS`; else the class and the address.
    pub fn summary(self, reader: &dyn ObjectReader) -> Result<String> {
        Ok(match self {
            Self::Boolean(value) => value.to_string(),
            Self::Char(unit) => {
                char::from_u32(unit.into()).map_or_else(|| format!("'\\u{unit:04x}'"), |c| format!("{c:?}"))
            }
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Double(value) => format!("{value:?}"),
            Self::Flat(flat) => flat.summary(reader)?,
            Self::Reference(None) => "null".to_owned(),
            Self::Reference(Some(object)) => match object.preview(reader)? {
                Some(preview) => preview,
                None => format!("{}@{}", object.class_name(reader)?, object.0),
            },
        })
    }
}

impl Object {
    /// The value of a string, box, enum constant, class or thread, or the size of an array or a collection.
    pub fn preview(self, reader: &dyn ObjectReader) -> Result<Option<String>> {
        self.preview_within(reader, SHORT_STRING)
    }

    /// As [`preview`](Self::preview), with up to `max_chars` of a string.
    pub fn preview_within(self, reader: &dyn ObjectReader, max_chars: u64) -> Result<Option<String>> {
        if reader.require_values().is_err() {
            return Ok(None);
        }
        let class = self.class(reader)?;
        let name = class.name(reader)?;
        if let Some(primitive) = self.unboxed(reader)? {
            return primitive.summary(reader).map(Some);
        }
        let text = |string: Option<Object>| string.map_or(Ok(String::new()), |it| it.string_prefix(reader, max_chars));
        Ok(Some(match &*name {
            _ if name.starts_with('[') => self.array_preview(reader, &name)?,
            "java.lang.String" => {
                let prefix = self.string_prefix(reader, max_chars + 1)?;
                let is_cut = prefix.encode_utf16().count() as u64 > max_chars;
                if is_cut { format!("{:?}…", text(Some(self))?) } else { format!("{prefix:?}") }
            }
            "java.lang.Class" => match reader.class_of_mirror(self)? {
                Some(mirrored) => format!("class {}", mirrored.name(reader)?),
                None => return Ok(None),
            },
            _ if reader.extends(class, "java.lang.Enum")? => {
                // A constant with a body has a class of its own.
                let lineage = reader.lineage(class)?;
                let declaring = lineage.iter().rev().nth(2).unwrap_or(&class).name(reader)?;
                let simple = declaring.rsplit(['.', '$']).next().unwrap_or_default();
                format!(
                    "{simple}.{}",
                    text(self.declared(reader, "java.lang.Enum", "name")?.and_then(Value::as_object))?
                )
            }
            _ if reader.extends(class, "java.lang.Thread")? => {
                format!(
                    "thread {:?}",
                    text(self.declared(reader, "java.lang.Thread", "name")?.and_then(Value::as_object))?
                )
            }
            _ => match self.collection_size(reader)? {
                Some(size) => format!("{} of {size}", name.rsplit('.').next().unwrap_or_default()),
                None => return Ok(None),
            },
        }))
    }

    /// As in `id=3, name="x", …`. `None` if it has no fields.
    pub fn first_fields(self, reader: &dyn ObjectReader) -> Result<Option<String>> {
        const SHOWN: usize = 4;
        let mut fields = Vec::new();
        // A class's own fields say more than those that it inherits.
        for class in reader.lineage(self.class(reader)?)? {
            fields.extend(reader.fields(class)?.into_iter().filter(|field| field.is_declared_by_instances()));
        }
        let describe = |field: &Arc<Field>| {
            let text = match self.read(reader, field)? {
                Value::Reference(Some(object)) => match object.preview_within(reader, SHORT_STRING / 3)? {
                    Some(preview) => preview,
                    None => object.class_name(reader)?.rsplit('.').next().unwrap_or_default().to_owned(),
                },
                value => value.summary(reader)?,
            };
            Ok(format!("{}={text}", field.name))
        };
        let more = (fields.len() > SHOWN).then(|| Ok("…".to_owned()));
        let parts = fields.iter().take(SHOWN).map(describe).chain(more).collect::<Result<Vec<_>>>()?;
        Ok((!parts.is_empty()).then(|| parts.join(", ")))
    }

    /// What a box or an atomic number holds.
    pub fn unboxed(self, reader: &dyn ObjectReader) -> Result<Option<Value>> {
        Ok(match &*self.class_name(reader)? {
            "java.util.concurrent.atomic.AtomicBoolean" => Some(Value::Boolean(self.integer(reader, "value")? != 0)),
            name if is_box(name) => Some(self.value(reader, "value")?).filter(|it| !matches!(it, Value::Reference(_))),
            _ => None,
        })
    }

    fn array_preview(self, reader: &dyn ObjectReader, class: &str) -> Result<String> {
        let elements = self.elements(reader)?;
        let dimensions = class.bytes().take_while(|byte| *byte == b'[').count();
        let element = class.trim_start_matches('[');
        let simple_name = || element.strip_prefix('L').unwrap_or(element).trim_end_matches(';').rsplit('.').next();
        let element = element.bytes().next().and_then(primitive_name).or_else(simple_name).unwrap_or_default();
        let head = format!("{element}[{}]{}", elements.length, "[]".repeat(dimensions.saturating_sub(1)));
        if elements.type_code == b'L' || elements.length == 0 {
            return Ok(head);
        }
        let value = |index: u64| elements.get(reader, index)?.summary(reader);
        let first = (0..elements.length.min(SHORT_ARRAY)).map(value).collect::<Result<Vec<_>>>()?.join(", ");
        Ok(format!("{head} {{{first}{}}}", if elements.length > SHORT_ARRAY { ", …" } else { "" }))
    }
}

impl Flat {
    /// As a record prints itself, `Point[x=1, y=2]`; a box is its number.
    pub fn summary(self, reader: &dyn ObjectReader) -> Result<String> {
        self.summary_within(reader, DEEPEST_SUMMARY)
    }

    fn summary_within(self, reader: &dyn ObjectReader, depth: u32) -> Result<String> {
        let name = self.class.name(reader)?;
        let simple = name.rsplit(['.', '$']).next().unwrap_or_default();
        let Some(depth) = depth.checked_sub(1) else { return Ok(format!("{simple}[…]")) };
        let mut parts = Vec::new();
        for declaring in reader.lineage(self.class)?.into_iter().rev() {
            for field in reader.fields(declaring)?.iter().filter(|it| it.is_declared_by_instances()) {
                let text = match self.origin.read(reader, field)? {
                    Value::Flat(inner) => inner.summary_within(reader, depth)?,
                    value => value.summary(reader)?,
                };
                if is_box(&name) {
                    return Ok(text);
                }
                parts.push(format!("{}={text}", field.name));
            }
        }
        Ok(format!("{simple}[{}]", parts.join(", ")))
    }
}
