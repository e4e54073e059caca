//! SQLite's side of a query: the virtual tables, the functions, and their way to the session.

// SQLite calls back through `'static` code, and its tables are C structures.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::ops::Range;
use std::rc::Rc;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor, VTabKind,
};
use rusqlite::{Connection, ffi};

use super::session::{OWN_COLUMNS, Session, Table, object_of};
use crate::model::{Object, Value};
use crate::{Error, Result};

type SqlResult<T> = rusqlite::Result<T>;

thread_local! {
    /// The session of the query that this thread runs, or null.
    static SESSION: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

/// Lets the tables and functions use `session` while `run` runs.
pub fn with_session<T>(session: &Session<'_>, run: impl FnOnce() -> T) -> T {
    struct Restore(*const ());
    impl Drop for Restore {
        fn drop(&mut self) {
            SESSION.set(self.0);
        }
    }
    let _restore = Restore(SESSION.replace(std::ptr::from_ref(session).cast()));
    run()
}

fn in_session<T>(work: impl FnOnce(&Session<'_>) -> Result<T>) -> SqlResult<T> {
    // SAFETY: the pointer is not null only inside `with_session`, which borrows the session for longer than this call.
    // `work` takes any lifetime, so nothing that it borrows from the session can leave it.
    let session = unsafe { SESSION.get().cast::<Session<'_>>().as_ref() };
    let session = session.ok_or(rusqlite::Error::InvalidQuery)?;
    work(session).map_err(|error| rusqlite::Error::ModuleError(session.failure.borrow_mut().insert(error).to_string()))
}

pub fn register(connection: &Connection) -> SqlResult<()> {
    const OBJECTS: Module<ObjectsTable> = Module::read_only_module();
    const ENTRIES: Module<EntriesTable> = Module::eponymous_only_module();
    connection.create_module(c"objects_of_class", &OBJECTS, None)?;
    connection.create_module(c"entries", &ENTRIES, None)?;
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(c"field", 2, flags, |call| {
        let (object, path) = (object_in(call.get_raw(0)), call.get_raw(1).as_str()?);
        in_session(|session| object.map_or(Ok(Sql::Null), |object| session.or_null(|| session.field(object, path))))
    })?;
    connection.create_scalar_function(c"size", 1, flags, |call| {
        match (object_in(call.get_raw(0)), call.get_raw(0).as_str()) {
            (Some(object), _) => in_session(|session| session.or_null(|| session.size(object))),
            (None, Ok(text)) => Ok(Sql::Integer(text.encode_utf16().count() as i64)),
            _ => Ok(Sql::Null),
        }
    })
}

fn object_in(value: ValueRef<'_>) -> Option<Object> {
    object_of(value.as_str().ok()?)
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Asks SQLite for the value that `column` must equal, if the query has one. Says whether it does, and is known in time.
fn use_equality(info: &mut IndexInfo, column: usize) -> Option<bool> {
    let equalities = info.constraints().enumerate().filter(|(_, it)| {
        it.column() == column as c_int && it.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
    });
    let (index, is_usable) = equalities.map(|(index, it)| (index, it.is_usable())).max_by_key(|(_, it)| *it)?;
    if is_usable {
        let mut usage = info.constraint_usage(index);
        usage.set_argv_index(1);
        usage.set_omit(true);
    }
    Some(is_usable)
}

#[repr(C)]
struct ObjectsTable {
    base: ffi::sqlite3_vtab,
    number: usize,
    address_column: usize,
}

// SAFETY: a connection never leaves the thread of its query.
unsafe impl Send for ObjectsTable {}

// SAFETY: the structure is `repr(C)`, and starts with SQLite's own. The same holds for the three below.
unsafe impl VTab for ObjectsTable {
    type Aux = ();
    type Cursor<'a> = ObjectsCursor;

    fn connect(
        _: &mut VTabConnection,
        _: Option<&()>,
        _: &str,
        _: &str,
        _: &str,
        args: &[&str],
    ) -> SqlResult<(Cow<'static, CStr>, Self)> {
        let number = args.first().and_then(|number| number.parse().ok()).ok_or(rusqlite::Error::InvalidQuery)?;
        let table = table(number)?;
        // `select *` should not cost the graph.
        let own = OWN_COLUMNS.map(|name| {
            if ["_retained", "_value"].contains(&name) { format!("{name} hidden") } else { name.to_owned() }
        });
        let columns: Vec<_> = table.fields.iter().map(|name| quoted(name)).chain(own).collect();
        let schema = CString::new(format!("create table objects({})", columns.join(", ")))?;
        Ok((schema.into(), Self { base: ffi::sqlite3_vtab::default(), number, address_column: table.fields.len() }))
    }

    fn best_index(&self, info: &mut IndexInfo) -> SqlResult<bool> {
        let rows = if use_equality(info, self.address_column) == Some(true) { 1 } else { 1_000_000 };
        info.set_estimated_rows(rows);
        info.set_estimated_cost(rows as f64);
        Ok(true)
    }

    fn open(&self) -> SqlResult<ObjectsCursor> {
        Ok(ObjectsCursor { base: ffi::sqlite3_vtab_cursor::default(), table: table(self.number)?, rows: 0..0 })
    }
}

impl CreateVTab for ObjectsTable {
    const KIND: VTabKind = VTabKind::Default;
}

fn table(number: usize) -> SqlResult<Rc<Table>> {
    in_session(|session| session.tables.borrow().get(number).cloned().ok_or(Error::Cancelled))
}

#[repr(C)]
struct ObjectsCursor {
    base: ffi::sqlite3_vtab_cursor,
    table: Rc<Table>,
    rows: Range<usize>,
}

unsafe impl VTabCursor for ObjectsCursor {
    fn filter(&mut self, _: c_int, _: Option<&CStr>, args: &Filters<'_>) -> SqlResult<()> {
        self.rows = in_session(|session| {
            let instances = session.instances(&self.table)?;
            let Some(wanted) = args.iter().next() else { return Ok(0..instances.len()) };
            let found =
                object_in(wanted).and_then(|object| instances.binary_search_by_key(&object, |it| it.object).ok());
            Ok(found.map_or(0..0, |row| row..row + 1))
        })?;
        Ok(())
    }

    fn next(&mut self) -> SqlResult<()> {
        self.rows.start += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.rows.is_empty()
    }

    fn column(&self, context: &mut Context, index: c_int) -> SqlResult<()> {
        context.set_result(&in_session(|session| {
            let instance = session.instances(&self.table)?.get(self.rows.start);
            instance.map_or(Ok(Sql::Null), |instance| session.column(&self.table, instance, index as usize))
        })?)
    }

    fn rowid(&self) -> SqlResult<i64> {
        Ok(self.rows.start as i64)
    }
}

#[repr(C)]
struct EntriesTable {
    base: ffi::sqlite3_vtab,
}

// SAFETY: as for `ObjectsTable`.
unsafe impl Send for EntriesTable {}

unsafe impl VTab for EntriesTable {
    type Aux = ();
    type Cursor<'a> = EntriesCursor;

    fn connect(
        _: &mut VTabConnection,
        _: Option<&()>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> SqlResult<(Cow<'static, CStr>, Self)> {
        Ok((c"create table entries(key, value, _object hidden)".into(), Self { base: ffi::sqlite3_vtab::default() }))
    }

    fn best_index(&self, info: &mut IndexInfo) -> SqlResult<bool> {
        info.set_estimated_cost(10.0);
        use_equality(info, 2)
            .ok_or_else(|| rusqlite::Error::ModuleError("entries needs an object: entries(map)".to_owned()))
    }

    fn open(&self) -> SqlResult<EntriesCursor> {
        Ok(EntriesCursor::default())
    }
}

#[derive(Default)]
#[repr(C)]
struct EntriesCursor {
    base: ffi::sqlite3_vtab_cursor,
    entries: Vec<(Value, Value)>,
    row: usize,
}

unsafe impl VTabCursor for EntriesCursor {
    fn filter(&mut self, _: c_int, _: Option<&CStr>, args: &Filters<'_>) -> SqlResult<()> {
        (self.entries, self.row) = (Vec::new(), 0);
        let Some(object) = args.iter().next().and_then(object_in) else { return Ok(()) };
        in_session(|session| {
            session.or_null(|| session.entries(object).map(|entries| self.entries = entries).and(Ok(Sql::Null)))
        })
        .map(drop)
    }

    fn next(&mut self) -> SqlResult<()> {
        self.row += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.row >= self.entries.len()
    }

    fn column(&self, context: &mut Context, index: c_int) -> SqlResult<()> {
        let value = self.entries.get(self.row).and_then(|(key, value)| [*key, *value].get(index as usize).copied());
        context
            .set_result(&in_session(|session| value.map_or(Ok(Sql::Null), |it| session.or_null(|| session.sql(it))))?)
    }

    fn rowid(&self) -> SqlResult<i64> {
        Ok(self.row as i64)
    }
}
