//! What a source of objects must be able to read, one object at a time.

use std::fmt::Display;
use std::sync::Arc;

use super::handle::{Handle, Moment};
use super::{Class, Elements, Field, Object, Value};
use crate::base::account::Account;
use crate::{Addr, Budget, Result};

/// One reading of classes and single objects. The provided methods suit a file, in which nothing moves.
pub trait ObjectReader {
    fn account(&self) -> &Account;
    fn budget(&self) -> &Budget;

    /// Every loaded class and array type, with its name.
    fn named_classes(&self) -> Result<Vec<(Class, Arc<str>)>>;
    /// One of the first classes that any JVM loads, such as `java.lang.Thread`.
    fn boot_class(&self, name: &'static str) -> Result<Class>;
    /// As `Class.getName` and `jmap -histo` spell it.
    fn class_name(&self, class: Class) -> Result<Arc<str>>;
    /// The class and its superclasses, nearest first.
    fn lineage(&self, class: Class) -> Result<Vec<Class>>;
    /// The interfaces that a class declares. `None` if the source does not record them.
    fn interfaces(&self, _class: Class) -> Result<Option<Vec<Class>>> {
        Ok(None)
    }
    /// Whether it can have no instance of its own, as far as the source can tell.
    fn is_abstract(&self, class: Class) -> Result<bool>;
    /// Its own fields, static or not, in the order of their declaration.
    fn fields(&self, class: Class) -> Result<Vec<Arc<Field>>>;
    /// As [`Class::find_field`], and quicker, for a name that is asked for again and again.
    fn field(&self, class: Class, name: &'static str) -> Result<Option<Arc<Field>>>;
    /// Whether it is, or extends, the class of that name.
    fn extends(&self, class: Class, name: &'static str) -> Result<bool> {
        self.lineage(class)?.into_iter().try_fold(false, |found, it| Ok(found || *self.class_name(it)? == *name))
    }
    /// Its `java.lang.Class`.
    fn mirror(&self, class: Class) -> Result<Option<Object>>;
    /// The class that a `java.lang.Class` stands for; `None` for a primitive type.
    fn class_of_mirror(&self, mirror: Object) -> Result<Option<Class>>;

    /// The object that starts at a typed address, if one does.
    fn object_at(&self, handle: Handle<'_>) -> Result<Option<Object>>;
    fn class_of(&self, object: Object) -> Result<Class>;
    /// The bytes that it takes in the heap.
    fn size_of(&self, object: Object) -> Result<Option<u64>>;
    /// False for a `java.lang.Class` of which the source has only the static fields.
    fn has_instance_fields(&self, _object: Object) -> Result<bool> {
        Ok(true)
    }
    /// A static field is read from its class's mirror.
    fn field_value(&self, holder: Object, field: &Field) -> Result<Value>;
    fn elements_of(&self, array: Object) -> Result<Elements>;
    fn element(&self, elements: &Elements, index: u64) -> Result<Value>;
    /// `count` primitive elements from `first` on, as bytes. UTF-16 comes with the low byte first.
    fn text_bytes(&self, elements: &Elements, first: u64, count: u64, is_utf16: bool) -> Result<Vec<u8>>;

    /// Something for each platform thread that stays the same when objects move.
    fn thread_handles(&self) -> Result<Vec<Addr>> {
        Ok(Vec::new())
    }
    /// Its `java.lang.Thread`.
    fn thread_object(&self, handle: Addr) -> Result<Option<Object>> {
        Ok(Some(Object(handle)))
    }
    /// The method that a lambda's class calls, if the source has bytecode.
    fn lambda_target(&self, _class: Class) -> Option<String> {
        None
    }
    /// A class's annotations as Java writes them, if the source has them.
    fn annotations(&self, _class: Class) -> Vec<String> {
        Vec::new()
    }

    /// Fails, saying why, if the source has no field names and no values.
    fn require_values(&self) -> Result<()> {
        Ok(())
    }
    /// All that such a source knows of an object's contents: what it refers to, and an array's length.
    fn bare_contents(&self, _object: Object, _limit: usize) -> Result<(Vec<Object>, Option<u64>)> {
        Ok((Vec::new(), None))
    }

    /// Whether nothing can change while it is read.
    fn is_still(&self) -> bool {
        true
    }
    /// Call it where objects are read: within [`steadily`](#method.steadily), or under a pause.
    fn moment(&self) -> Result<Moment> {
        Ok(Moment::default())
    }
    /// Forgets what was read, so that what is read next is current.
    fn refresh(&self) {}
    /// Runs `read`, and once more if it may have met something that was changing.
    fn read_twice_if_torn(&self, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        read()
    }
    /// Runs `read` until no object has moved meanwhile. With `may_stop`, a JVM in which they keep moving is stopped.
    fn until_nothing_moved(&self, _may_stop: bool, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        read()
    }
}

/// Has `run` call `read`, perhaps several times, and returns what the last call gave.
///
/// The methods of a trait object cannot be generic, so they take closures that return no value.
pub fn last_result<T>(
    mut read: impl FnMut() -> Result<T>,
    run: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<()>,
) -> Result<T> {
    let mut last = None;
    run(&mut || {
        last = None;
        read().map(|value| last = Some(value))
    })?;
    last.ok_or(crate::Error::Cancelled)
}

impl dyn ObjectReader + '_ {
    /// Reads one row. A failure costs a warning that names it; only a fatal one is passed on.
    pub fn row<T>(&self, kind: &'static str, name: impl Display, read: impl FnMut() -> Result<T>) -> Result<Option<T>> {
        self.budget().check()?;
        self.account().or_warning(kind, name, last_result(read, |read| self.read_twice_if_torn(read)))
    }

    /// What `read` gives while no object moves.
    pub fn steadily<T>(&self, read: impl FnMut() -> Result<T>) -> Result<T> {
        last_result(read, |read| self.until_nothing_moved(true, read))
    }
}
