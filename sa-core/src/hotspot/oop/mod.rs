//! Java objects. They move, so read them `between_collections` or under a pause.

mod format;
mod hash_table;
mod load;
mod object;

#[allow(unused_imports)]
pub use {
    format::{ClassWord, ObjectFormat},
    object::{Oop, Value},
};
