//! One opened JVM: what stays true of it for as long as it lives.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use types_db::layout::meta::Klass;
use types_db::layout::vm::CollectedHeap;
use types_db::vmstructs::{self, TableError};
use types_db::{Layout, TypeDb};

use super::discover;
use super::libjvm::{Libjvm, Loaded};
use crate::base::budget::lock;
use crate::process::Target;
use crate::process::reader::Reader;
use crate::{Budget, Error, Result};

pub struct Vm {
    pub target: Target,
    pub libjvm: Libjvm,
    pub db: TypeDb,
    debug_db: OnceLock<Option<TypeDb>>,
    constants: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Vm {
    pub fn open(target: Target) -> Result<Self> {
        let (module, exports) = discover::find_vm(&target)?;
        let libjvm = Libjvm::new(module, exports);
        if target.dump().is_some_and(|dump| dump.has_sysroot()) {
            refuse_wrong_library(&target, &libjvm)?;
        }
        let image = Loaded { libjvm: &libjvm, target: &target, reader: Reader::new(target.memory()) };
        let db = vmstructs::load(&image).map_err(|error| explain(&target, &libjvm, &error))?;
        if !has_booted(&image.reader, &db) {
            return Err(explain(&target, &libjvm, &TableError::NotInitialised));
        }
        Ok(Self { target, libjvm, db, debug_db: OnceLock::new(), constants: Mutex::default() })
    }

    /// A sentence that says so, if the release is newer than any that rsa was tested on.
    pub fn untested(&self) -> Option<String> {
        let release = self.db.release();
        release
            .beyond_tested()
            .map(|newest| format!("JDK {release} is newer than any that this rsa was tested on ({newest})"))
    }

    /// The database with debug information merged in, if there is any. The first call takes seconds.
    pub fn debug_db(&self, budget: &Budget) -> Result<Option<&TypeDb>> {
        if let Some(db) = self.debug_db.get() {
            return Ok(db.as_ref());
        }
        let db = self.libjvm.with_debug_info(&self.target, &self.db, budget)?;
        Ok(self.debug_db.get_or_init(|| db).as_ref())
    }

    /// The one value of its type that never changes in this JVM, made on first use. A failure is not remembered.
    pub fn constant<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let known = lock(&self.constants).get(&TypeId::of::<T>()).cloned();
        if let Some(Ok(value)) = known.map(Arc::downcast) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        lock(&self.constants).insert(TypeId::of::<T>(), value.clone());
        Ok(value)
    }
}

/// A library that the user pointed at and that is not the core's is an error, even where the core could do without.
fn refuse_wrong_library(target: &Target, libjvm: &Libjvm) -> Result<()> {
    let exists = target.map_file(&libjvm.module.path).is_ok();
    if exists && libjvm.file.own(target).is_err() {
        return discover::cause_outside_the_vm(target, Some(&libjvm.module)).map_or(Ok(()), Err);
    }
    Ok(())
}

/// The heap and the first class exist only once the flags are final.
fn has_booted(reader: &Reader<'_>, db: &TypeDb) -> bool {
    let heap = CollectedHeap::resolve(db).ok().map(|heap| heap.instance);
    let first_class = Klass::resolve(db).ok().map(|klass| klass.object_class);
    heap.into_iter().chain(first_class).all(|root| !matches!(reader.global(root), Ok(0)))
}

fn explain(target: &Target, libjvm: &Libjvm, error: &TableError) -> Error {
    match (error, target) {
        (TableError::NotInitialised, Target::Dump(_)) => discover::still_starting(target),
        _ => discover::cause_outside_the_vm(target, Some(&libjvm.module)).unwrap_or_else(|| match (error, target) {
            // Until the loader has relocated the library, its tables point nowhere.
            (TableError::NotInitialised | TableError::Unreadable(_), Target::Live(_)) => {
                discover::still_starting(target)
            }
            _ => Error::Access(format!("cannot read the JVM in {}: {error}", target.name())),
        }),
    }
}
