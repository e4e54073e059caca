//! A class and its fields.

use std::sync::Arc;

use super::{Object, ObjectReader, Value};
use crate::{Addr, Error, Result};

/// A class or an array type, by whatever address its source knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(pub Addr);

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub descriptor: String,
    pub holder: Class,
    /// Where the source finds its value. It means nothing to anyone else.
    pub place: u32,
    pub is_static: bool,
    /// The VM has added it, and no class file declares it.
    pub is_injected: bool,
    /// It holds a value object in place, and not a reference to one.
    pub is_flat: bool,
}

/// How firmly a reference holds its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Strong,
    /// An ordinary collection keeps the object: soft references, and those of finalizers.
    Soft,
    /// Weak and phantom references.
    Weak,
}

impl Field {
    /// The first letter of the descriptor: `I`, `J`, `L`, `[` and so on.
    pub fn type_code(&self) -> u8 {
        self.descriptor.bytes().next().unwrap_or_default()
    }

    /// Whether Java code sees it as a field of each instance.
    pub fn is_declared_by_instances(&self) -> bool {
        !self.is_static && !self.is_injected
    }
}

impl Class {
    pub fn name(self, reader: &dyn ObjectReader) -> Result<Arc<str>> {
        reader.class_name(self)
    }

    pub fn is_array(self, reader: &dyn ObjectReader) -> Result<bool> {
        Ok(self.name(reader)?.starts_with('['))
    }

    /// The nearest field of that name, static or not, in the class or its superclasses.
    pub fn find_field(self, reader: &dyn ObjectReader, name: &str) -> Result<Option<Arc<Field>>> {
        for class in reader.lineage(self)? {
            if let Some(field) = reader.fields(class)?.into_iter().find(|field| field.name == name) {
                return Ok(Some(field));
            }
        }
        Ok(None)
    }

    /// The object that holds its static fields.
    pub fn mirror(self, reader: &dyn ObjectReader) -> Result<Object> {
        reader.mirror(self)?.ok_or(Error::corrupt("a class's mirror", self.0))
    }

    pub fn static_value(self, reader: &dyn ObjectReader, name: &'static str) -> Result<Value> {
        let field = reader.field(self, name)?.filter(|field| field.is_static).ok_or(Error::Missing(name))?;
        field.holder.mirror(reader)?.read(reader, &field)
    }
}
