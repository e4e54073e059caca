//! What one query knows of the heap: its tables, and objects as SQL's values.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::types::Value as Sql;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::heap::kept::Graphs;
use crate::analysis::heap::objects;
use crate::analysis::heap::tree::Tree;
use crate::analysis::library::{Contents, is_box};
use crate::base::allowance::require_rows;
use crate::base::pattern::{ClassPattern, Pattern};
use crate::model::graph::Graph;
use crate::model::{Class, Field, Instance, Object, ObjectReader, Scope, Value};
use crate::{Addr, Error, Result};

/// The columns that every table of objects has, after those of its fields.
pub const OWN_COLUMNS: [&str; 5] = ["_address", "_class", "_shallow", "_retained", "_value"];
const LONGEST_TEXT: u64 = 1 << 20;
const REMEMBERED_VALUES: usize = 1 << 16;
const BYTES_PER_ENTRY: u64 = 48;

/// The instances of the classes that one name stands for.
pub struct Table {
    /// The names of the fields.
    pub fields: Vec<String>,
    named: FxHashSet<Class>,
    classes: Vec<Class>,
    instances: OnceCell<Vec<Instance>>,
    /// For each class, the field of each column. A subclass's own field of the same name does not count.
    columns: RefCell<FxHashMap<Class, Rc<[Column]>>>,
}

/// `None` where a class lacks the field.
type Column = Option<Arc<Field>>;

/// How the instances of a class are read as values.
#[derive(Clone, Copy)]
enum Reading {
    Text,
    Boxed,
    Constant,
    Address,
}

pub struct Session<'a> {
    graphs: Graphs<'a>,
    scope: Scope,
    pub tables: RefCell<Vec<Rc<Table>>>,
    /// Why a callback has failed. SQLite passes on only a text.
    pub failure: RefCell<Option<Error>>,
    unreadable: Cell<u64>,
    tree: OnceCell<(Arc<Graph>, Arc<Tree>)>,
    readings: RefCell<FxHashMap<Class, Reading>>,
    values: RefCell<FxHashMap<Object, Sql>>,
    /// By the names that `field` was asked for, and then by class.
    fields: RefCell<FxHashMap<String, FxHashMap<Class, Column>>>,
}

/// The names of the fields of the classes that `typed` names, inherited ones first, and those classes.
pub fn fields_of(reader: &dyn ObjectReader, typed: &str) -> Result<(Vec<String>, FxHashSet<Class>)> {
    let (all, mut fields) = (reader.named_classes()?, Vec::new());
    let named: FxHashSet<_> =
        ClassPattern::new(typed).require(&all, |(_, name)| name)?.into_iter().map(|it| it.0).collect();
    // SQL's names are the same in any letter case.
    let mut taken: FxHashSet<_> = OWN_COLUMNS.map(str::to_owned).into_iter().collect();
    for (class, name) in all.iter().filter(|(class, _)| named.contains(class)) {
        let mut names = Vec::from_iter(name.starts_with('[').then(|| "length".to_owned()));
        for declaring in reader.lineage(*class)?.into_iter().rev() {
            names.extend(
                reader.fields(declaring)?.iter().filter(|it| it.is_declared_by_instances()).map(|it| it.name.clone()),
            );
        }
        fields.extend(names.into_iter().filter(|name| !name.contains('\0') && taken.insert(name.to_lowercase())));
    }
    Ok((fields, named))
}

impl<'a> Session<'a> {
    pub fn new(graphs: Graphs<'a>, scope: Scope) -> Self {
        let (tables, failure, unreadable, tree, readings, values, fields) = Default::default();
        Self { graphs, scope, tables, failure, unreadable, tree, readings, values, fields }
    }

    pub fn reader(&self) -> &'a dyn ObjectReader {
        self.graphs.heap
    }

    /// Gives the new table's number.
    pub fn add_table(&self, typed: &str) -> Result<usize> {
        let ((fields, named), (classes, _)) =
            (fields_of(self.reader(), typed)?, objects::classes(self.reader(), typed, true)?);
        let mut tables = self.tables.borrow_mut();
        tables.push(Rc::new(Table { fields, named, classes, instances: OnceCell::new(), columns: RefCell::default() }));
        Ok(tables.len() - 1)
    }

    /// In address order. They are looked for when the first is asked for.
    pub fn instances<'t>(&self, table: &'t Table) -> Result<&'t [Instance]> {
        if let Some(instances) = table.instances.get() {
            return Ok(instances);
        }
        let found = self.graphs.heap.instances(self.scope, &table.classes)?;
        self.reader().budget().begin("Running the query", 0);
        Ok(table.instances.get_or_init(|| found))
    }

    pub fn column(&self, table: &Table, instance: &Instance, index: usize) -> Result<Sql> {
        let (reader, Instance { object, class, size, .. }) = (self.reader(), *instance);
        match index.checked_sub(table.fields.len()) {
            Some(0) => Ok(Sql::Text(object.0.to_string())),
            Some(1) => self.or_null(|| Ok(Sql::Text(class.name(reader)?.to_string()))),
            Some(2) => Ok(Sql::Integer(size as i64)),
            Some(3) => self.retained(object),
            Some(_) => self.or_null(|| self.sql(Value::Reference(Some(object)))),
            None => self.or_null(|| match self.columns(table, class)?.get(index) {
                Some(Some(field)) if reader.has_instance_fields(object)? => self.sql(object.read(reader, field)?),
                _ if table.fields.get(index).is_some_and(|it| it == "length") => self.size(object),
                _ => Ok(Sql::Null),
            }),
        }
    }

    fn columns(&self, table: &Table, class: Class) -> Result<Rc<[Column]>> {
        if let Some(known) = table.columns.borrow().get(&class) {
            return Ok(known.clone());
        }
        let reader = self.reader();
        let base = reader.lineage(class)?.into_iter().find(|it| table.named.contains(it)).unwrap_or(class);
        let field = |name: &String| Ok(base.find_field(reader, name)?.filter(|field| !field.is_static));
        let columns: Rc<[_]> = table.fields.iter().map(field).collect::<Result<_>>()?;
        table.columns.borrow_mut().insert(class, columns.clone());
        Ok(columns)
    }

    /// Null for an object that no root leads to.
    fn retained(&self, object: Object) -> Result<Sql> {
        if self.tree.get().is_none() {
            let (kept, _) = self.graphs.with(None)?;
            _ = self.tree.set((kept.graph.clone(), kept.tree(self.graphs.heap)?));
        }
        let retained = self.tree.get().and_then(|(graph, tree)| {
            graph.objects.id_of(object.0).filter(|id| tree.dominator(*id).is_some()).map(|id| tree.retained(id))
        });
        Ok(retained.map_or(Sql::Null, |bytes| Sql::Integer(bytes as i64)))
    }

    /// A value that cannot be read is null, and is counted for a warning.
    pub fn or_null(&self, read: impl FnOnce() -> Result<Sql>) -> Result<Sql> {
        match read() {
            Err(error) if error.may_be_torn() => {
                self.unreadable.set(self.unreadable.get() + 1);
                Ok(Sql::Null)
            }
            value => value,
        }
    }

    /// Strings, boxes and enum constants are their values, and any other object is its address.
    pub fn sql(&self, value: Value) -> Result<Sql> {
        Ok(match value {
            Value::Reference(None) => Sql::Null,
            Value::Boolean(value) => Sql::Integer(value.into()),
            Value::Integer(value) => Sql::Integer(value),
            Value::Char(unit) => Sql::Text(String::from_utf16_lossy(&[unit])),
            // Through its shortest decimal form, so that 0.1 stays 0.1.
            Value::Float(value) => Sql::Real(value.to_string().parse().unwrap_or(value.into())),
            Value::Double(value) => Sql::Real(value),
            Value::Flat(_) => Sql::Text(value.summary(self.reader())?),
            Value::Reference(Some(object)) => {
                if let Some(known) = self.values.borrow().get(&object) {
                    return Ok(known.clone());
                }
                let value = self.object(object)?;
                let mut values = self.values.borrow_mut();
                if values.len() < REMEMBERED_VALUES && !matches!(&value, Sql::Text(text) if text.len() > 100) {
                    values.insert(object, value.clone());
                }
                value
            }
        })
    }

    fn object(&self, object: Object) -> Result<Sql> {
        let (reader, class) = (self.reader(), object.class(self.reader())?);
        let known = self.readings.borrow().get(&class).copied();
        let reading = match known {
            Some(reading) => reading,
            None => {
                let reading = match &*class.name(reader)? {
                    "java.lang.String" => Reading::Text,
                    name if is_box(name) || name == "java.util.concurrent.atomic.AtomicBoolean" => Reading::Boxed,
                    _ if reader.extends(class, "java.lang.Enum")? => Reading::Constant,
                    _ => Reading::Address,
                };
                *self.readings.borrow_mut().entry(class).or_insert(reading)
            }
        };
        match reading {
            Reading::Text => object.string_prefix(reader, LONGEST_TEXT).map(Sql::Text),
            Reading::Boxed => object.unboxed(reader)?.map_or(Ok(Sql::Null), |value| self.sql(value)),
            Reading::Constant => {
                let name = object.declared(reader, "java.lang.Enum", "name")?.and_then(Value::as_object);
                name.map_or(Ok(Sql::Null), |name| name.string_prefix(reader, LONGEST_TEXT).map(Sql::Text))
            }
            Reading::Address => Ok(Sql::Text(object.0.to_string())),
        }
    }

    /// Follows `a.b.c`. Null if a step is null, or is of a class without that field.
    pub fn field(&self, object: Object, path: &str) -> Result<Sql> {
        let (reader, mut value) = (self.reader(), Value::Reference(Some(object)));
        for name in path.split('.').filter(|name| !name.is_empty()) {
            let Some(holder) = value.as_object() else { return Ok(Sql::Null) };
            let (class, mut fields) = (holder.class(reader)?, self.fields.borrow_mut());
            let by_class = match fields.get_mut(name) {
                Some(by_class) => by_class,
                None => fields.entry(name.to_owned()).or_default(),
            };
            let field = match by_class.get(&class) {
                Some(field) => field,
                None => &*by_class.entry(class).or_insert(class.find_field(reader, name)?.filter(|it| !it.is_static)),
            };
            let Some(field) = field else { return Ok(Sql::Null) };
            value = holder.read(reader, field)?;
        }
        self.sql(value)
    }

    /// Null for what is no array and no known collection.
    pub fn size(&self, object: Object) -> Result<Sql> {
        let reader = self.reader();
        let size = if object.class(reader)?.is_array(reader)? {
            Some(object.elements(reader)?.length)
        } else {
            object.collection_size(reader)?
        };
        Ok(size.map_or(Sql::Null, |size| Sql::Integer(size as i64)))
    }

    /// The key of an element is its index.
    pub fn entries(&self, object: Object) -> Result<Vec<(Value, Value)>> {
        let reader = self.reader();
        let Sql::Integer(size) = self.size(object)? else {
            let class = object.class_name(reader)?;
            return Err(Error::Unsupported(format!(
                "entries() knows the JDK's common collections and arrays, and not {class}"
            )));
        };
        require_rows(size as usize, "entries", BYTES_PER_ENTRY)?;
        Ok(match object.contents(reader, usize::MAX)? {
            Some(Contents::Entries(all)) => {
                all.into_iter().map(|(key, it)| (Value::Reference(key), Value::Reference(it))).collect()
            }
            Some(Contents::Elements(all)) => {
                (0..).map(Value::Integer).zip(all.into_iter().map(Value::Reference)).collect()
            }
            None => {
                let elements = object.elements(reader)?;
                (0..size)
                    .map(|index| Ok((Value::Integer(index), elements.get(reader, index as u64)?)))
                    .collect::<Result<_>>()?
            }
        })
    }

    /// Fails for a name that `field` has found in no object, and warns of values that were lost.
    pub fn finish(&self) -> Result<()> {
        let (reader, fields) = (self.reader(), self.fields.borrow());
        let missing =
            fields.iter().filter(|(_, by_class)| !by_class.is_empty() && by_class.values().all(Option::is_none));
        if let Some((name, by_class)) = missing.min_by_key(|(name, _)| *name) {
            let lineages = by_class.keys().flat_map(|class| reader.lineage(*class).unwrap_or_default());
            let known: Vec<_> = lineages.flat_map(|class| reader.fields(class).unwrap_or_default()).collect();
            return Err(
                Pattern::new(name).no_match("field", known.iter().filter(|it| !it.is_static).map(|it| &it.name))
            );
        }
        if let count @ 1.. = self.unreadable.get() {
            let advice = if self.scope == Scope::All {
                "; dead objects may refer to what is gone, and --live leaves them out"
            } else {
                ""
            };
            reader.account().warn("query", format_args!("{count} values could not be read, and are null{advice}"));
        }
        Ok(())
    }
}

/// The object whose address a text is.
pub fn object_of(text: &str) -> Option<Object> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Addr).map(Object)
}
