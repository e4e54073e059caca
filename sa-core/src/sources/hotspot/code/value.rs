//! Where compiled code keeps each local, expression and monitor of a scope (`code/debugInfo.hpp`, `code/location.hpp`).

use types_db::layout::jit::ScopeObjectEncoding;

use super::{DebugInfo, PcDesc, Scope, Slot};
use crate::base::cursor::Cursor;
use crate::{Addr, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocationKind {
    /// The value is dead.
    Invalid,
    /// An int, a float, or half of a long or double.
    Normal,
    Oop,
    NarrowOop,
    IntInLong,
    Long,
    FloatInDouble,
    Double,
    /// A vector or a return address.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub kind: LocationKind,
    pub slot: Slot,
}

/// A long or double takes two entries of a list, and the second has the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScopeValue {
    At(Location),
    /// An int, or a float's bits.
    Int(i32),
    Long(i64),
    Double(f64),
    /// The address of the slot that holds a constant reference; `None` is null.
    Oop(Option<Addr>),
    /// An object that was never allocated, by its id among [`DebugInfo::objects`].
    Object(u32),
    Marker,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScopeObject {
    pub id: u32,
    /// One of several objects, chosen at run time.
    pub is_merge: bool,
    /// The class's mirror, and from JDK 28 its properties; of a merge, the selector and the allocated alternative.
    pub head: Vec<ScopeValue>,
    /// Its fields or elements; of a merge, the candidates.
    pub values: Vec<ScopeValue>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScopeMonitor {
    /// Where the `BasicLock` is.
    pub lock: Location,
    pub owner: ScopeValue,
    pub is_eliminated: bool,
}

/// An object whose values are still being read.
struct Open {
    object: ScopeObject,
    length: Option<usize>,
}

impl DebugInfo {
    pub fn locals(&self, scope: &Scope) -> Result<Vec<ScopeValue>> {
        self.list(scope.locals, |stream| self.value(stream, &mut Vec::new()))
    }

    /// Outermost first.
    pub fn monitors(&self, scope: &Scope) -> Result<Vec<ScopeMonitor>> {
        self.list(scope.monitors, |stream| {
            let (lock, owner) = (self.location(stream)?, self.value(stream, &mut Vec::new())?);
            Ok(ScopeMonitor { lock, owner, is_eliminated: stream.u8()? != 0 })
        })
    }

    /// The objects that escape analysis has dissolved at this pc.
    pub fn objects(&self, desc: PcDesc) -> Result<Vec<ScopeObject>> {
        let mut objects = Vec::new();
        self.list(desc.objects, |stream| self.value(stream, &mut objects))?;
        Ok(objects)
    }

    fn list<T>(&self, offset: u32, mut item: impl FnMut(&mut Cursor<'_>) -> Result<T>) -> Result<Vec<T>> {
        if offset == 0 {
            return Ok(Vec::new());
        }
        let mut stream = self.stream_at(offset);
        (0..stream.varint(self.layout.varint)?).map(|_| item(&mut stream)).collect()
    }

    /// One value, with all the objects that are defined inside it.
    fn value(&self, stream: &mut Cursor<'_>, objects: &mut Vec<ScopeObject>) -> Result<ScopeValue> {
        let mut open = Vec::new();
        let outermost = self.item(stream, &mut open)?;
        while let Some(mut innermost) = open.pop() {
            let object = &mut innermost.object;
            let has_properties = self.layout.objects_encoding == ScopeObjectEncoding::WithProperties;
            let is_in_head = object.head.len() < 1 + usize::from(object.is_merge || has_properties);
            if !is_in_head && innermost.length.is_none() {
                innermost.length = Some(stream.varint(self.layout.varint)? as usize);
            }
            if innermost.length == Some(object.values.len()) {
                objects.push(innermost.object);
                continue;
            }
            let mut nested = Vec::new();
            let part = if is_in_head { &mut object.head } else { &mut object.values };
            part.push(self.item(stream, &mut nested)?);
            open.push(innermost);
            open.append(&mut nested);
        }
        Ok(outermost)
    }

    fn item(&self, stream: &mut Cursor<'_>, open: &mut Vec<Open>) -> Result<ScopeValue> {
        const MERGE: u32 = 9;
        let varint = self.layout.varint;
        Ok(match stream.varint(varint)? {
            0 => ScopeValue::At(self.location(stream)?),
            1 => ScopeValue::Int(stream.signed_varint(varint)?),
            2 => ScopeValue::Oop(match stream.varint(varint)? {
                0 => None,
                index => Some(self.sections.oop_slot(index)?),
            }),
            3 => {
                let (low, high) = (stream.signed_varint(varint)?, stream.signed_varint(varint)?);
                ScopeValue::Long(i64::from(high) << 32 | i64::from(low as u32))
            }
            4 => {
                let (high, low) = (stream.varint(varint)?.reverse_bits(), stream.varint(varint)?.reverse_bits());
                ScopeValue::Double(f64::from_bits(u64::from(high) << 32 | u64::from(low)))
            }
            code @ (5 | 7 | MERGE) => {
                let (id, is_merge) = (stream.varint(varint)?, code == MERGE);
                if !is_merge && self.layout.objects_encoding != ScopeObjectEncoding::Plain {
                    stream.u8()?;
                }
                let object = ScopeObject { id, is_merge, head: Vec::new(), values: Vec::new() };
                open.push(Open { object, length: None });
                ScopeValue::Object(id)
            }
            6 => ScopeValue::Object(stream.varint(varint)?),
            8 => ScopeValue::Marker,
            _ => return Err(stream.corrupt()),
        })
    }

    fn location(&self, stream: &mut Cursor<'_>) -> Result<Location> {
        let bits = stream.varint(self.layout.varint)?;
        let kind = match bits & 15 {
            0 => LocationKind::Invalid,
            1 => LocationKind::Normal,
            2 => LocationKind::Oop,
            3 => LocationKind::IntInLong,
            4 => LocationKind::Long,
            5 => LocationKind::FloatInDouble,
            6 => LocationKind::Double,
            kind if i64::from(kind) == self.layout.narrow_oop_location.0 => LocationKind::NarrowOop,
            _ => LocationKind::Other,
        };
        let slot = if bits & 16 != 0 { Slot::Register(bits >> 5) } else { Slot::Stack(u64::from(bits >> 5) * 4) };
        Ok(Location { kind, slot })
    }
}
