//! The items of a heap dump's segments, as the header of HotSpot's `services/heapDumper.cpp` describes them.

use crate::Addr;
use crate::base::big_endian::BigEndian;
use crate::model::{primitive_size, type_code};
use crate::report::RootKind;

/// The type of a reference. Those of the primitives are the model's.
const OBJECT: u8 = 2;
const NO_FRAME: u32 = u32::MAX;

pub enum Item<'a> {
    Object(Record<'a>),
    Root(Root),
}

/// An object. A class's record stands for its `java.lang.Class`.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub address: Addr,
    pub kind: Kind,
    /// The values of its fields, its elements, or all that a class's record says.
    pub body: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Instance { class: Addr },
    References { class: Addr, length: u32 },
    Primitives { element_type: u8, length: u32 },
    Class,
}

#[derive(Clone, Copy)]
pub struct Root {
    pub object: Addr,
    pub kind: RootKind,
    /// The serial number of the thread that has it.
    pub thread: Option<u32>,
    /// Of a thread: the serial number of its stack trace. Of a variable: the index of its frame.
    pub place: Option<u32>,
}

pub struct ClassRecord {
    pub superclass: Addr,
    pub loader: Addr,
    pub signers: Addr,
    pub protection_domain: Addr,
    /// Only the old agent wrote any.
    pub constants: Vec<FieldRecord>,
    pub statics: Vec<FieldRecord>,
    pub fields: Vec<FieldRecord>,
}

pub struct FieldRecord {
    /// The id of a text.
    pub name: u64,
    /// The first letter of a descriptor.
    pub type_code: u8,
    /// Of a static field: where its value lies in the record's body.
    pub place: u32,
}

/// The bytes that a value takes in the file.
#[inline]
pub fn stored_size(type_code: u8, id_size: usize) -> usize {
    primitive_size(type_code).map_or(id_size, |size| size as usize)
}

fn read_type(input: &mut BigEndian<'_>) -> Option<u8> {
    input.u8().filter(|number| *number == OBJECT || (4..=11).contains(number)).map(type_code)
}

/// The next item. `None` if there is no whole one.
#[inline(always)]
pub fn item<'a>(input: &mut BigEndian<'a>) -> Option<Item<'a>> {
    let (tag, address) = (input.u8()?, Addr(input.word()?));
    if !(0x20..=0x23).contains(&tag) {
        return root(tag, address, input).map(Item::Root);
    }
    let _allocation_trace = input.u32()?;
    let (kind, length) = match tag {
        0x21 => (Kind::Instance { class: Addr(input.word()?) }, input.u32()? as usize),
        0x22 => {
            let length = input.u32()?;
            (Kind::References { class: Addr(input.word()?), length }, length as usize * input.word_size())
        }
        0x23 => {
            let (length, element_type) = (input.u32()?, input.u8().filter(|number| (4..=11).contains(number))?);
            // The two low bits of a primitive type's number are the logarithm of its size.
            (Kind::Primitives { element_type, length }, (length as usize) << (element_type & 3))
        }
        _ => (Kind::Class, class_length(*input)?),
    };
    Some(Item::Object(Record { address, kind, body: input.take(length)? }))
}

#[cold]
fn class_length(start: BigEndian<'_>) -> Option<usize> {
    let mut input = start;
    class(&mut input).map(|_| start.rest().len() - input.rest().len())
}

#[cold]
fn root(tag: u8, object: Addr, input: &mut BigEndian<'_>) -> Option<Root> {
    let alone = |kind| Root { object, kind, thread: None, place: None };
    let mut of_thread = |kind, has_place: bool| {
        let (thread, place) = (input.u32()?, if has_place { input.u32()? } else { NO_FRAME });
        Some(Root { object, kind, thread: Some(thread), place: (place != NO_FRAME).then_some(place) })
    };
    match tag {
        0x01 => input.word().map(|_handle| alone(RootKind::JniGlobal)),
        0x02 => of_thread(RootKind::JniLocal, true),
        0x03 => of_thread(RootKind::Stack, true),
        0x04 | 0x06 => of_thread(RootKind::Stack, false),
        0x05 => Some(alone(RootKind::Class)),
        0x07 => Some(alone(RootKind::Monitor)),
        0x08 => of_thread(RootKind::Thread, true),
        0xff => Some(alone(RootKind::Unknown)),
        _ => None,
    }
}

/// From the body of a class's record.
pub fn class(input: &mut BigEndian<'_>) -> Option<ClassRecord> {
    let (length, id_size) = (input.rest().len(), input.word_size());
    let [superclass, loader, signers, protection_domain] = [(); 4].map(|()| input.word().map(Addr));
    // Two reserved ids, and the size of an instance in the file.
    input.take(2 * id_size + 4)?;
    let mut list = |is_named: bool, has_values: bool| -> Option<Vec<FieldRecord>> {
        let count = input.u16()?;
        let field = |_| {
            let (name, type_code) = (if is_named { input.word()? } else { input.u16()?.into() }, read_type(input)?);
            let place = (length - input.rest().len()) as u32;
            input.take(if has_values { stored_size(type_code, id_size) } else { 0 })?;
            Some(FieldRecord { name, type_code, place })
        };
        (0..count).map(field).collect()
    };
    Some(ClassRecord {
        superclass: superclass?,
        loader: loader?,
        signers: signers?,
        protection_domain: protection_domain?,
        constants: list(false, true)?,
        statics: list(true, true)?,
        fields: list(true, false)?,
    })
}
