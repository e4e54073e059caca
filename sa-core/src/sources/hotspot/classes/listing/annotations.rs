//! Annotations, which the VM keeps as the bytes of their attributes (JVMS 4.7.16 to 4.7.22) (`oops/annotations.hpp`).

use super::Names;
use crate::Result;
use crate::base::cursor::Cursor;
use crate::sources::hotspot::meta::Constant;
use crate::sources::hotspot::meta::descriptor::java_type;

/// No compiler nests values this deep, and the limit bounds the recursion.
const MAX_NESTING: u32 = 64;

pub fn of_declaration(names: Names<'_, '_>, bytes: &[u8]) -> Result<Vec<String>> {
    Parser::new(names, bytes).map_or(Ok(Vec::new()), |mut parser| parser.repeated(|parser| parser.annotation(0)))
}

pub fn of_types(names: Names<'_, '_>, bytes: &[u8]) -> Result<Vec<String>> {
    Parser::new(names, bytes).map_or(Ok(Vec::new()), |mut parser| parser.repeated(Parser::type_annotation))
}

pub fn of_parameters(names: Names<'_, '_>, bytes: &[u8]) -> Result<Vec<Vec<String>>> {
    let Some(mut parser) = Parser::new(names, bytes) else { return Ok(Vec::new()) };
    (0..parser.bytes.u8()?).map(|_| parser.repeated(|parser| parser.annotation(0))).collect()
}

pub fn default_value(names: Names<'_, '_>, bytes: &[u8]) -> Result<Option<String>> {
    Parser::new(names, bytes).map(|mut parser| parser.value(0)).transpose()
}

struct Parser<'a, 'vm> {
    names: Names<'a, 'vm>,
    bytes: Cursor<'a>,
}

impl<'a, 'vm> Parser<'a, 'vm> {
    fn new(names: Names<'a, 'vm>, bytes: &'a [u8]) -> Option<Self> {
        (!bytes.is_empty())
            .then(|| Self { names, bytes: Cursor::new(bytes, "an annotation of the pool", names.pool.0) })
    }

    fn u16(&mut self) -> Result<u16> {
        self.bytes.array().map(u16::from_be_bytes)
    }

    fn constant(&mut self) -> Result<String> {
        self.names.get(self.u16()?)
    }

    fn repeated(&mut self, item: impl Fn(&mut Self) -> Result<String>) -> Result<Vec<String>> {
        (0..self.u16()?).map(|_| item(self)).collect()
    }

    fn annotation(&mut self, depth: u32) -> Result<String> {
        let name = java_type(&self.constant()?);
        let pairs = self.repeated(|parser| Ok(format!("{}={}", parser.constant()?, parser.value(depth)?)))?;
        Ok(if pairs.is_empty() { format!("@{name}") } else { format!("@{name}({})", pairs.join(", ")) })
    }

    fn value(&mut self, depth: u32) -> Result<String> {
        Ok(match self.bytes.u8()? {
            _ if depth > MAX_NESTING => return Err(self.bytes.corrupt()),
            b'B' | b'S' | b'I' | b'J' | b'F' | b'D' => self.constant()?,
            b'Z' => (self.constant()? != "0").to_string(),
            b'C' => match self.names.pool.constant(self.names.probe, self.u16()?)? {
                Constant::Integer(code) => {
                    char::from_u32(code as u32).map_or_else(|| format!("'\\u{code:04x}'"), |it| format!("{it:?}"))
                }
                _ => return Err(self.bytes.corrupt()),
            },
            b's' => format!("{:?}", self.constant()?),
            b'e' => format!("{}.{}", java_type(&self.constant()?), self.constant()?),
            b'c' => format!("{}.class", java_type(&self.constant()?)),
            b'@' => self.annotation(depth + 1)?,
            b'[' => format!("{{{}}}", self.repeated(|parser| parser.value(depth + 1))?.join(", ")),
            _ => return Err(self.bytes.corrupt()),
        })
    }

    /// The VM keeps only those on declarations, and none from inside code.
    fn type_annotation(&mut self) -> Result<String> {
        let mut target = match self.bytes.u8()? {
            0x00 | 0x01 => format!("type parameter {}", self.bytes.u8()?),
            0x10 => match self.u16()? {
                u16::MAX => "the superclass".to_owned(),
                index => format!("interface {index}"),
            },
            0x11 | 0x12 => format!("type parameter {}, bound {}", self.bytes.u8()?, self.bytes.u8()?),
            0x13 => "the field's type".to_owned(),
            0x14 => "the result".to_owned(),
            0x15 => "the receiver".to_owned(),
            0x16 => format!("parameter {}", self.bytes.u8()?),
            0x17 => format!("thrown type {}", self.u16()?),
            _ => return Err(self.bytes.corrupt()),
        };
        for _ in 0..self.bytes.u8()? {
            match self.bytes.array()? {
                [0, _] => target += ", array element",
                [1, _] => target += ", inner type",
                [2, _] => target += ", wildcard bound",
                [_, index] => target += &format!(", type argument {index}"),
            }
        }
        Ok(format!("{} on {target}", self.annotation(0)?))
    }
}
