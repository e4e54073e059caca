//! The dump's classes and single objects, as the model asks for them.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Hprof;
use super::classes::DumpedClass;
use super::format::{Kind, Record, stored_size};
use super::index::{gather, page_of};
use crate::base::account::Account;
use crate::base::big_endian::BigEndian;
use crate::model::handle::Handle;
use crate::model::{Class, Elements, Field, Object, ObjectReader, Value, type_code};
use crate::report::RootKind;
use crate::{Absence, Addr, Budget, Error, Result};

const REMEMBERED_PAGES: usize = 256;

type FieldsByName = FxHashMap<(Class, &'static str), Option<Arc<Field>>>;

/// One reading of a dump.
pub struct Reader<'a> {
    pub dump: &'a Hprof,
    pub budget: &'a Budget,
    pub account: Account,
    /// The records of the pages that were read lately, in address order.
    pages: RefCell<FxHashMap<u64, Vec<Record<'a>>>>,
    fields: RefCell<FieldsByName>,
    boot_classes: RefCell<FxHashMap<&'static str, Option<u32>>>,
    has_big_endian_strings: OnceCell<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(dump: &'a Hprof, budget: &'a Budget) -> Self {
        let (account, pages, fields, boot_classes) = Default::default();
        Self { dump, budget, account, pages, fields, boot_classes, has_big_endian_strings: OnceCell::new() }
    }

    pub fn find(&self, address: Addr) -> Result<Option<Record<'a>>> {
        let (index, mut pages) = (self.dump.index(self.budget)?, self.pages.borrow_mut());
        if pages.len() > REMEMBERED_PAGES {
            pages.clear();
        }
        let records = pages.entry(page_of(address)).or_insert_with_key(|page| {
            let mut records = Vec::new();
            gather(index.runs_of(*page), &self.dump.file, self.dump.id_size(), &mut records);
            records
        });
        Ok(records.binary_search_by_key(&address, |record| record.address).ok().and_then(|at| records.get(at).copied()))
    }

    fn record(&self, Object(address): Object) -> Result<Record<'a>> {
        self.find(address)?.ok_or(Error::Fault { addr: address, why: self.dump.absence() })
    }

    fn dumped(&self, Class(address): Class) -> Result<&'a DumpedClass> {
        self.dump.classes.at(address).ok_or(Error::corrupt("a class", address))
    }

    fn decode(&self, bytes: &[u8], type_code: u8) -> Option<Value> {
        let mut input = BigEndian::new(bytes, self.dump.id_size());
        Some(match type_code {
            b'Z' => Value::Boolean(input.u8()? != 0),
            b'C' => Value::Char(input.u16()?),
            b'F' => Value::Float(f32::from_bits(input.u32()?)),
            b'D' => Value::Double(f64::from_bits(input.u64()?)),
            b'L' => Value::Reference(Addr(input.word()?).non_null().map(Object)),
            _ => Value::Integer(input.signed(stored_size(type_code, 0).checked_ilog2()? as u8)?),
        })
    }

    /// A `char[]` is dumped with the high byte first. A `byte[]` holds its UTF-16 as the JVM's machine did.
    pub fn has_high_byte_first(&self, element_type_code: u8) -> bool {
        let of_the_machine = || {
            let shift = self.boot_class("java.lang.StringUTF16").and_then(|it| it.static_value(self, "HI_BYTE_SHIFT"));
            shift.is_ok_and(|shift| shift == Value::Integer(8))
        };
        element_type_code == b'C' || *self.has_big_endian_strings.get_or_init(of_the_machine)
    }
}

impl Hprof {
    fn absence(&self) -> Absence {
        if self.is_whole() { Absence::NotDumped } else { Absence::Truncated }
    }
}

impl ObjectReader for Reader<'_> {
    fn account(&self) -> &Account {
        &self.account
    }

    fn budget(&self) -> &Budget {
        self.budget
    }

    fn named_classes(&self) -> Result<Vec<(Class, Arc<str>)>> {
        Ok(self.dump.classes.all.iter().map(|class| (Class(class.address), class.name.clone())).collect())
    }

    fn boot_class(&self, name: &'static str) -> Result<Class> {
        let classes = &self.dump.classes;
        let index = *self.boot_classes.borrow_mut().entry(name).or_insert_with(|| classes.named(name));
        let class = index.and_then(|index| classes.get(index)).map(|class| Class(class.address));
        class.ok_or_else(|| Error::Unsupported(format!("{} does not have {name}", self.dump.name)))
    }

    fn class_name(&self, class: Class) -> Result<Arc<str>> {
        Ok(self.dumped(class)?.name.clone())
    }

    fn lineage(&self, class: Class) -> Result<Vec<Class>> {
        Ok(self.dump.classes.lineage(self.dumped(class)?).map(|class| Class(class.address)).collect())
    }

    /// A dump has no modifiers, so any class without instances may be.
    fn is_abstract(&self, class: Class) -> Result<bool> {
        self.dumped(class).map(|it| !it.has_instances && !it.is_array() && *it.name != *"java.lang.Class")
    }

    fn fields(&self, class: Class) -> Result<Vec<Arc<Field>>> {
        let class = self.dumped(class)?;
        let mut fields = class.fields.clone();
        fields
            .chunk_by_mut(|a, b| a.is_static == b.is_static)
            .filter(|_| class.are_fields_reversed)
            .for_each(<[_]>::reverse);
        Ok(fields)
    }

    fn field(&self, class: Class, name: &'static str) -> Result<Option<Arc<Field>>> {
        let lineage = self.dump.classes.lineage(self.dumped(class)?);
        let find = || lineage.flat_map(|class| &class.fields).find(|field| field.name == name).cloned();
        Ok(self.fields.borrow_mut().entry((class, name)).or_insert_with(find).clone())
    }

    fn mirror(&self, class: Class) -> Result<Option<Object>> {
        Ok(self.dumped(class)?.is_recorded.then_some(Object(class.0)))
    }

    fn thread_handles(&self) -> Result<Vec<Addr>> {
        Ok(self.dump.survey.roots.iter().filter(|root| root.kind == RootKind::Thread).map(|root| root.object).collect())
    }

    fn class_of_mirror(&self, mirror: Object) -> Result<Option<Class>> {
        Ok(self.dump.classes.at(mirror.0).map(|class| Class(class.address)))
    }

    fn object_at(&self, handle: Handle<'_>) -> Result<Option<Object>> {
        Ok(self.find(handle.address)?.map(|record| Object(record.address)))
    }

    fn class_of(&self, object: Object) -> Result<Class> {
        let classes = &self.dump.classes;
        let class = classes.of(self.record(object)?.kind).and_then(|index| classes.get(index));
        class.map(|class| Class(class.address)).ok_or(Error::corrupt("an object", object.0))
    }

    fn size_of(&self, object: Object) -> Result<Option<u64>> {
        let (record, classes) = (self.record(object)?, &self.dump.classes);
        Ok(classes.of(record.kind).map(|class| self.dump.sizes.of(classes, &record, class)))
    }

    fn has_instance_fields(&self, object: Object) -> Result<bool> {
        Ok(self.record(object)?.kind != Kind::Class)
    }

    fn field_value(&self, holder: Object, field: &Field) -> Result<Value> {
        let Record { kind, body, .. } = self.record(holder)?;
        let start = match (kind, field.is_static) {
            (Kind::Instance { .. }, false) => body.len().checked_sub(field.place as usize),
            (Kind::Class, true) => Some(field.place as usize),
            (Kind::Class, false) => {
                return Err(Error::Unsupported("a heap dump has only the static fields of a class".to_owned()));
            }
            _ => None,
        };
        let value = start.and_then(|start| self.decode(body.get(start..)?, field.type_code()));
        value.ok_or(Error::corrupt("an object", holder.0))
    }

    fn elements_of(&self, array: Object) -> Result<Elements> {
        let record = self.record(array)?;
        let (length, type_code) = match record.kind {
            Kind::References { length, .. } => (length, b'L'),
            Kind::Primitives { element_type, length } => (length, type_code(element_type)),
            _ => return Err(Error::corrupt("an array", array.0)),
        };
        Ok(Elements {
            array_class: self.class_of(array)?,
            start: Addr((record.body.as_ptr().addr() - self.dump.file.as_ptr().addr()) as u64),
            length: length.into(),
            log2_size: stored_size(type_code, self.dump.id_size()).ilog2() as u8,
            type_code,
            are_flat: false,
        })
    }

    fn element(&self, elements: &Elements, index: u64) -> Result<Value> {
        let bytes = self.dump.file.get(elements.start.plus(index << elements.log2_size).0 as usize..);
        let value = bytes.filter(|_| index < elements.length).and_then(|bytes| self.decode(bytes, elements.type_code));
        value.ok_or(Error::corrupt("an array of the class", elements.array_class.0))
    }

    fn text_bytes(&self, elements: &Elements, first: u64, count: u64, is_utf16: bool) -> Result<Vec<u8>> {
        let place = |index: u64| elements.start.plus(index << elements.log2_size).0 as usize;
        let bytes = self.dump.file.get(place(first)..place(first + count));
        let mut bytes = bytes.ok_or(Error::corrupt("an array of the class", elements.array_class.0))?.to_vec();
        if is_utf16 && self.has_high_byte_first(elements.type_code) {
            swap_pairs(&mut bytes);
        }
        Ok(bytes)
    }
}

pub fn swap_pairs(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|pair| pair.reverse());
}
