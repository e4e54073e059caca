//! What a field or an element holds, and the primitive types.

use super::{Class, Object};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Boolean(bool),
    Char(u16),
    /// A byte, short, int or long.
    Integer(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Object>),
    Flat(Flat),
}

/// A value object that lies in a field or an element, with no header of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    pub class: Class,
    /// Its fields are read as those of an object that started here.
    pub origin: Object,
}

impl Value {
    pub fn as_object(self) -> Option<Object> {
        if let Self::Reference(object) = self { object } else { None }
    }

    pub fn as_integer(self) -> Option<i64> {
        match self {
            Self::Boolean(value) => Some(value.into()),
            Self::Char(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            _ => None,
        }
    }
}

/// The primitive types in the order of the numbers that HotSpot (`BasicType`) and HPROF give them, from 4 on.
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

/// The descriptor letter of the type with that number.
pub fn type_code(basic_type: u8) -> u8 {
    PRIMITIVES.get(usize::from(basic_type.wrapping_sub(FIRST_BASIC_TYPE))).map_or(b'L', |(code, ..)| *code)
}

/// The number of the type with that descriptor letter; `None` for a reference.
pub fn basic_type(type_code: u8) -> Option<u8> {
    PRIMITIVES.iter().zip(FIRST_BASIC_TYPE..).find(|((code, ..), _)| *code == type_code).map(|(_, number)| number)
}

pub fn primitive_name(type_code: u8) -> Option<&'static str> {
    PRIMITIVES.iter().find(|(code, ..)| *code == type_code).map(|(_, name, _)| *name)
}

pub fn primitive_size(type_code: u8) -> Option<u64> {
    PRIMITIVES.iter().find(|(code, ..)| *code == type_code).map(|(.., size)| *size)
}
