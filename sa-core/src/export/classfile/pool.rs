//! A class file's constant pool: the VM's entries in their places, then those that the file needs besides.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::Definition;
use crate::sources::hotspot::meta::{Constant, Symbol};
use crate::{Error, Result};

const UTF8: u8 = 1;
const CLASS: u8 = 7;
const STRING: u8 = 8;

#[derive(Default)]
pub struct PoolWriter {
    original: Vec<u8>,
    appended: Vec<u8>,
    count: usize,
    /// The bytes of the VM's Utf8 entries, and where among them each entry lies.
    spellings: Vec<u8>,
    places: Vec<(u16, Range<usize>)>,
    /// Those that have been asked for, which are few.
    texts: FxHashMap<Vec<u8>, u16>,
    /// By the index of the name.
    classes: FxHashMap<u16, u16>,
}

impl PoolWriter {
    /// `suffix` is appended to the name in the class's entries for itself.
    pub fn new(probe: &Probe<'_>, definition: &Definition, suffix: &str) -> Result<Self> {
        let mut pool = Self { count: definition.constants.len(), ..Self::default() };
        let mut symbols = FxHashMap::<Symbol, (u16, Range<usize>)>::default();
        symbols.reserve(pool.count);
        let entries = || (0..=u16::MAX).zip(definition.constants.iter().copied()).skip(1);
        for (index, constant) in entries() {
            if let Constant::Utf8(symbol) = constant {
                let place = symbol.append_to(probe, &mut pool.spellings)?;
                pool.places.push((index, place.clone()));
                symbols.entry(symbol).or_insert((index, place));
            }
        }
        let own_name = definition.klass.name_symbol(probe)?;
        let text = |pool: &mut Self, symbol: Symbol| match symbols.get(&symbol) {
            Some((index, _)) => Ok(*index),
            None => symbol.bytes(probe).map(|bytes| pool.text(&bytes)),
        };
        let mut is_second_half = false;
        for (index, constant) in entries() {
            match constant {
                Constant::Unused if is_second_half => {}
                Constant::Unused => pool.put(UTF8, &[0]),
                Constant::Utf8(symbol) => {
                    let bytes = symbols.get(&symbol).and_then(|(_, place)| pool.spellings.get(place.clone()));
                    put_text(&mut pool.original, bytes.unwrap_or_default());
                }
                Constant::Integer(value) => pool.put_bytes(3, &value.to_be_bytes()),
                Constant::Float(value) => pool.put_bytes(4, &value.to_be_bytes()),
                Constant::Long(value) => pool.put_bytes(5, &value.to_be_bytes()),
                Constant::Double(value) => pool.put_bytes(6, &value.to_be_bytes()),
                Constant::Class(name) => {
                    let name = match name == own_name && !suffix.is_empty() {
                        true => pool.text(&[&name.bytes(probe)?, suffix.as_bytes()].concat()),
                        false => text(&mut pool, name)?,
                    };
                    pool.classes.entry(name).or_insert(index);
                    pool.put(CLASS, &[name]);
                }
                Constant::String(symbol) => {
                    let text = match symbol {
                        Some(symbol) => text(&mut pool, symbol)?,
                        None => pool.text(b"CONSTANT_PLACEHOLDER"),
                    };
                    pool.put(STRING, &[text]);
                }
                Constant::Member { kind, class, name_and_type } => pool.put(kind as u8, &[class, name_and_type]),
                Constant::NameAndType { name, descriptor } => pool.put(12, &[name, descriptor]),
                Constant::MethodHandle { kind, member } => {
                    pool.put_bytes(15, &[kind, (member >> 8) as u8, member as u8])
                }
                Constant::MethodType { descriptor } => pool.put(16, &[descriptor]),
                Constant::Dynamic { bootstrap, name_and_type } => pool.put(17, &[bootstrap, name_and_type]),
                Constant::InvokeDynamic { bootstrap, name_and_type } => pool.put(18, &[bootstrap, name_and_type]),
            }
            is_second_half = matches!(constant, Constant::Long(_) | Constant::Double(_));
        }
        Ok(pool)
    }

    fn put(&mut self, tag: u8, numbers: &[u16]) {
        self.original.push(tag);
        self.original.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
    }

    fn put_bytes(&mut self, tag: u8, bytes: &[u8]) {
        self.original.push(tag);
        self.original.extend_from_slice(bytes);
    }

    /// An index past the largest is caught by [`finish`](Self::finish).
    fn next_index(&mut self) -> u16 {
        self.count += 1;
        (self.count - 1) as u16
    }

    /// The index of a Utf8 entry, which is appended if it is new.
    pub fn text(&mut self, bytes: &[u8]) -> u16 {
        if let Some(index) = self.texts.get(bytes) {
            return *index;
        }
        let known = self.places.iter().find(|(_, place)| self.spellings.get(place.clone()) == Some(bytes));
        let index = known.map(|(index, _)| *index).unwrap_or_else(|| {
            put_text(&mut self.appended, bytes);
            self.next_index()
        });
        self.texts.insert(bytes.to_vec(), index);
        index
    }

    /// The index of a Class entry, which is appended if it is new.
    pub fn class(&mut self, name: &[u8]) -> u16 {
        let name = self.text(name);
        if let Some(index) = self.classes.get(&name) {
            return *index;
        }
        self.appended.push(CLASS);
        self.appended.extend(name.to_be_bytes());
        let index = self.next_index();
        self.classes.insert(name, index);
        index
    }

    /// The count and the entries.
    pub fn finish(self) -> Result<Vec<u8>> {
        let count =
            u16::try_from(self.count).map_err(|_| Error::Unsupported("its constant pool is full".to_owned()))?;
        Ok([&count.to_be_bytes(), self.original.as_slice(), &self.appended].concat())
    }
}

fn put_text(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(UTF8);
    out.extend((bytes.len() as u16).to_be_bytes());
    out.extend_from_slice(bytes);
}
