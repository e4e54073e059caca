//! A list with a row for each of millions of objects.

use std::borrow::Cow;
use std::sync::Arc;

/// A list whose rows are made when they are asked for. It no longer needs the target, and serialises as an array.
pub struct Rows<T> {
    len: usize,
    make: Arc<dyn Fn(usize) -> Option<T> + Send + Sync>,
}

impl<T> Rows<T> {
    pub(crate) fn new(len: usize, make: impl Fn(usize) -> Option<T> + Send + Sync + 'static) -> Self {
        Self { len, make: Arc::new(make) }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// One row.
    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len).then(|| (self.make)(index))?
    }

    /// Every row, in order.
    pub fn iter(&self) -> impl Iterator<Item = T> {
        (0..self.len).filter_map(|index| self.get(index))
    }
}

impl<T> Clone for Rows<T> {
    fn clone(&self) -> Self {
        Self { len: self.len, make: self.make.clone() }
    }
}

impl<T> std::fmt::Debug for Rows<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{} rows]", self.len)
    }
}

impl<T: serde::Serialize> serde::Serialize for Rows<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<T: schemars::JsonSchema> schemars::JsonSchema for Rows<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Vec::<T>::json_schema(generator)
    }
}
