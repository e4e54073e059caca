//! A JVM's classes and single objects, as the model asks for them (`oops/oop.hpp`, `oops/arrayOop.hpp`).

use std::sync::Arc;

use types_db::layout::classes::definition::Definition;

use super::{ObjectFormat, flat, moment};
use crate::base::account::Account;
use crate::model::handle::{Handle, Moment};
use crate::model::{Class, Elements, Field, Object, ObjectReader, Value, type_code};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::listing;
use crate::sources::hotspot::collectors::survey::Survey;
use crate::sources::hotspot::heap::classes::{Classes, HEAD, Lookup};
use crate::sources::hotspot::heap::window::Window;
use crate::sources::hotspot::meta::{FLAT_ELEMENT, Klass, Shape, named_classes};
use crate::sources::hotspot::threads::JavaThread;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Budget, Error, Result};

/// Interfaces have it too.
const ACC_ABSTRACT: u32 = 0x400;

impl Object {
    pub fn klass(self, probe: &Probe<'_>) -> Result<Klass> {
        ObjectFormat::of(probe)?.klass_of(probe, self.0)
    }
}

impl Probe<'_> {
    /// Reads a value whose descriptor starts with `type_code`.
    pub fn java_value(&self, at: Addr, type_code: u8) -> Result<Value> {
        Ok(match type_code {
            b'Z' => Value::Boolean(self.u8(at)? != 0),
            b'C' => Value::Char(self.u16(at)?),
            b'B' => Value::Integer((self.u8(at)? as i8).into()),
            b'S' => Value::Integer((self.u16(at)? as i16).into()),
            b'I' => Value::Integer(self.i32(at)?.into()),
            b'J' => Value::Integer(self.u64(at)? as i64),
            b'F' => Value::Float(f32::from_bits(self.u32(at)?)),
            b'D' => Value::Double(f64::from_bits(self.u64(at)?)),
            b'L' | b'[' => Value::Reference(self.heap_reference(at)?),
            _ => return Err(Error::corrupt("the type of a field", at)),
        })
    }

    /// The size of the object that starts there, if one does.
    fn measure(&self, survey: &Survey, address: Addr) -> Result<Option<u64>> {
        let (extents, classes) = (survey.extents(), Classes::new(self)?);
        match Window::new(self.memory(), &extents).at(address, HEAD, address) {
            Err(Error::Corrupt { .. }) => Ok(None),
            head => Ok(Lookup::new(&classes).identify(head?).map(|(_, size)| size)),
        }
    }
}

impl ObjectReader for Probe<'_> {
    fn account(&self) -> &Account {
        &self.account
    }

    fn budget(&self) -> &Budget {
        self.budget
    }

    fn named_classes(&self) -> Result<Vec<(Class, Arc<str>)>> {
        Ok(named_classes(self)?.into_iter().map(|(klass, name)| (klass.into(), name)).collect())
    }

    fn boot_class(&self, name: &'static str) -> Result<Class> {
        Klass::well_known(self, name).map(Class::from)
    }

    fn class_name(&self, class: Class) -> Result<Arc<str>> {
        Klass::from(class).name(self)
    }

    fn lineage(&self, class: Class) -> Result<Vec<Class>> {
        Ok(Klass::from(class).lineage(self)?.into_iter().map(Class::from).collect())
    }

    fn interfaces(&self, class: Class) -> Result<Option<Vec<Class>>> {
        let list = self.get_ptr(class.0, self.layout::<Definition>()?.interfaces)?;
        Ok(Some(self.meta_pointers(list)?.into_iter().map(Class).collect()))
    }

    fn is_abstract(&self, class: Class) -> Result<bool> {
        Ok(Klass::from(class).access_flags(self)? & ACC_ABSTRACT != 0)
    }

    fn fields(&self, class: Class) -> Result<Vec<Arc<Field>>> {
        Ok(Klass::from(class).fields(self)?.iter().map(|it| it.field.clone()).collect())
    }

    fn field(&self, class: Class, name: &'static str) -> Result<Option<Arc<Field>>> {
        Ok(Klass::from(class).field(self, name)?.map(|it| it.field.clone()))
    }

    fn extends(&self, class: Class, name: &'static str) -> Result<bool> {
        Klass::from(class).extends(self, name)
    }

    fn mirror(&self, class: Class) -> Result<Option<Object>> {
        Klass::from(class).mirror(self)
    }

    fn class_of_mirror(&self, mirror: Object) -> Result<Option<Class>> {
        Ok(Klass::of_mirror(self, mirror)?.map(Class::from))
    }

    fn object_at(&self, handle: Handle<'_>) -> Result<Option<Object>> {
        let survey = Survey::take(self)?;
        if moment::has_expired(&handle, self, &survey)? {
            return Err(Error::NoMatch(format!(
                "a collection has run since {} was listed, and young objects move; \
                 list it again, or name it from a static field",
                handle.address
            )));
        }
        // ZGC's addresses have several spellings.
        let object = self.resolve_from_stack(handle.address.0).ok().flatten().filter(|it| it.0.0.is_multiple_of(8));
        let Some(object) = object else { return Ok(None) };
        Ok(self.measure(&survey, object.0)?.and(Some(object)))
    }

    fn class_of(&self, object: Object) -> Result<Class> {
        object.klass(self).map(Class::from)
    }

    fn size_of(&self, object: Object) -> Result<Option<u64>> {
        match self.measure(&Survey::take(self)?, object.0) {
            Err(Error::Fault { .. }) => Ok(None),
            size => size,
        }
    }

    fn field_value(&self, holder: Object, field: &Field) -> Result<Value> {
        if field.is_flat {
            return flat::in_field(self, holder, field);
        }
        self.java_value(holder.0.plus(field.place.into()), field.type_code())
    }

    fn elements_of(&self, array: Object) -> Result<Elements> {
        let (klass, damaged) = (array.klass(self)?, Error::corrupt("an array", array.0));
        let Shape::Array { header, log2_element, element_type, .. } = klass.shape(self)? else { return Err(damaged) };
        let length = self.i32(array.0.plus(ObjectFormat::of(self)?.array_length_offset()))?;
        Ok(Elements {
            array_class: klass.into(),
            start: array.0.plus(header.into()),
            length: u64::try_from(length).map_err(|_| damaged)?,
            log2_size: log2_element,
            type_code: type_code(element_type),
            are_flat: element_type == FLAT_ELEMENT,
        })
    }

    fn element(&self, elements: &Elements, index: u64) -> Result<Value> {
        let at = elements.start.plus(index << elements.log2_size);
        if elements.are_flat {
            return flat::in_array(self, elements.array_class.into(), at);
        }
        self.java_value(at, elements.type_code)
    }

    fn text_bytes(&self, elements: &Elements, first: u64, count: u64, _is_utf16: bool) -> Result<Vec<u8>> {
        self.bytes(elements.start.plus(first << elements.log2_size), count << elements.log2_size)
    }

    fn thread_handles(&self) -> Result<Vec<Addr>> {
        java_threads(self)
    }

    /// A thread that cannot be read has ended.
    fn thread_object(&self, handle: Addr) -> Result<Option<Object>> {
        JavaThread::read(self, handle).map_or(Ok(None), |thread| thread.object(self))
    }

    fn lambda_target(&self, class: Class) -> Option<String> {
        listing::lambda_target(self, class.into()).ok()?
    }

    fn annotations(&self, class: Class) -> Vec<String> {
        listing::annotations_of_class(self, class.into()).unwrap_or_default()
    }

    fn is_still(&self) -> bool {
        Probe::is_still(self)
    }

    fn moment(&self) -> Result<Moment> {
        moment::now(self)
    }

    fn refresh(&self) {
        Probe::refresh(self);
    }

    fn read_twice_if_torn(&self, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.reread(read)
    }

    fn until_nothing_moved(&self, may_stop: bool, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if may_stop { self.between_collections_or_held(read) } else { self.between_collections(read) }
    }
}
