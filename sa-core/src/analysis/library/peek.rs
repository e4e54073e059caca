//! Reads the objects of libraries, whose fields differ from version to version.

use crate::model::{Class, Object, ObjectReader, Value};
use crate::report::LockedObject;
use crate::{Error, Result};

const LONGEST_TEXT: u64 = 1000;

/// A path is names of fields with dots between them, and each name may have alternatives: `holder.task|target`.
#[derive(Clone, Copy)]
pub struct Peek<'a> {
    pub reader: &'a dyn ObjectReader,
    pub object: Object,
}

impl Object {
    pub fn peek(self, reader: &dyn ObjectReader) -> Peek<'_> {
        Peek { reader, object: self }
    }
}

impl<'a> Peek<'a> {
    /// What a static field refers to. `None` if it is null or cannot be read.
    pub fn statics(reader: &'a dyn ObjectReader, class: Class, name: &'static str) -> Option<Self> {
        class.static_value(reader, name).ok()?.as_object().map(|object| Self { reader, object })
    }

    pub fn is(self, class: &'static str) -> bool {
        self.object.is_instance_of(self.reader, class).unwrap_or(false)
    }

    /// Whether the name of its class, or of a superclass, ends so. Libraries are often moved into other packages.
    pub fn is_like(self, ending: &str) -> bool {
        let lineage = self.object.class(self.reader).and_then(|class| self.reader.lineage(class)).unwrap_or_default();
        lineage.into_iter().any(|class| class.name(self.reader).is_ok_and(|name| name.ends_with(ending)))
    }

    pub fn class_name(self) -> Result<std::sync::Arc<str>> {
        self.object.class_name(self.reader)
    }

    /// Null if a reference on the way is. A field that the class lacks is an error that names it.
    fn value(self, path: &'static str) -> Result<Value> {
        path.split('.').try_fold(Value::Reference(Some(self.object)), |value, names| {
            let Some(holder) = value.as_object() else { return Ok(Value::Reference(None)) };
            for name in names.split('|') {
                if holder.has_field(self.reader, name)? {
                    return holder.value(self.reader, name);
                }
            }
            Err(Error::Unsupported(format!("this version of {} has no field {names}", holder.class_name(self.reader)?)))
        })
    }

    pub fn nullable(self, path: &'static str) -> Result<Option<Self>> {
        Ok(self.value(path)?.as_object().map(|object| Self { object, ..self }))
    }

    pub fn at(self, path: &'static str) -> Result<Self> {
        self.nullable(path)?.ok_or(Error::corrupt("an object", self.object.0))
    }

    /// `None` whatever is in the way.
    pub fn maybe(self, path: &'static str) -> Option<Self> {
        self.nullable(path).ok()?
    }

    /// A primitive, or an atomic one.
    pub fn number(self, path: &'static str) -> Result<i64> {
        let value = self.value(path)?;
        let value = value.as_object().map_or(Ok(value), |atomic| atomic.value(self.reader, "value"))?;
        value.as_integer().ok_or(Error::corrupt("an object", self.object.0))
    }

    pub fn count(self, path: &'static str) -> Result<u64> {
        Ok(self.number(path)?.max(0) as u64)
    }

    /// If it is a string.
    pub fn text(self) -> Option<String> {
        self.is("java.lang.String").then(|| self.object.string_prefix(self.reader, LONGEST_TEXT).ok())?
    }

    /// Of an array of references, those among the first `limit` that are not null.
    pub fn elements(self, limit: usize) -> Result<Vec<Self>> {
        let objects = self.object.references(self.reader)?.take(limit).filter_map(Result::transpose);
        objects.map(|object| Ok(Self { object: object?, ..self })).collect()
    }

    /// Of a list or a set, the first `limit`; of a map, their keys.
    pub fn members(self, limit: usize) -> Result<Vec<Self>> {
        let collection =
            if self.is("java.util.concurrent.ConcurrentHashMap$KeySetView") { self.at("map")? } else { self };
        let objects = match collection.object.contents(self.reader, limit)? {
            Some(super::Contents::Elements(elements)) => elements,
            Some(super::Contents::Entries(entries)) => entries.into_iter().map(|(key, _)| key).collect(),
            None => return Err(Error::Unsupported(format!("rsa cannot read a {}", self.class_name()?))),
        };
        Ok(objects.into_iter().flatten().map(|object| Self { object, ..self }).collect())
    }

    /// It, and what follows by `link`, up to `limit`.
    pub fn chain(self, link: &'static str, limit: usize) -> Vec<Self> {
        let mut seen = rustc_hash::FxHashSet::default();
        std::iter::successors(Some(self), |it| it.maybe(link))
            .take_while(|it| seen.insert(it.object))
            .take(limit)
            .collect()
    }

    /// The nearest object that `is_wanted` takes, from this one on through up to `depth` of the `links`.
    pub fn search(self, links: &[&'static str], depth: usize, is_wanted: impl Fn(Self) -> bool) -> Option<Self> {
        const WIDEST: usize = 32;
        let mut level = vec![self];
        for _ in 0..=depth {
            if let Some(found) = level.iter().find(|it| is_wanted(**it)) {
                return Some(*found);
            }
            let linked = |it: Self, link| it.object.has_field(self.reader, link).ok()?.then(|| it.maybe(link))?;
            level =
                level.iter().flat_map(|it| links.iter().filter_map(|link| linked(*it, link))).take(WIDEST).collect();
        }
        None
    }

    pub fn as_lock(self) -> Result<LockedObject> {
        Ok(LockedObject { object: Some(self.object.0), class: self.class_name()?, mirror_of: None })
    }

    /// Its class; of a lambda, the method that it calls, or else its class without the address.
    pub fn code_name(self) -> Result<String> {
        let name = self.class_name()?;
        let Some((host, _)) = name.split_once("$$Lambda") else { return Ok(name.to_string()) };
        Ok(self.reader.lambda_target(self.object.class(self.reader)?).unwrap_or_else(|| format!("{host}$$Lambda")))
    }
}
