//! Refuses what needs a search of the heap, which is not built yet.

use crate::hotspot::{
    Probe,
    meta::Klass,
    oop::{Oop, Value},
};
use crate::{Error, Result};
pub enum Scope {
    All,
}
pub struct Instance {
    pub object: Oop,
}
pub fn settled<T>(_: &Probe<'_>, _: Scope, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    read()
}
pub fn instances_of(_: &Probe<'_>, _: Scope, _: &[Klass]) -> Result<Vec<Instance>> {
    Err(Error::Unsupported("the heap cannot be searched yet".into()))
}
impl Value {
    pub fn plain_text(self, _: &Probe<'_>) -> Result<String> {
        Ok(format!("{self:?}"))
    }
}
