//! Java objects. They move, so read them `between_collections` or under a pause.

mod collection;
mod cycles;
mod flat;
mod format;
mod hash_table;
mod load;
mod object;
mod summary;

pub use {
    collection::Contents,
    format::{ClassWord, ObjectFormat, Packing},
    object::{Oop, Value},
    summary::{basic_type, primitive_name, primitive_size, type_code},
};
