//! Java objects, as the model reads them. They move, so read them `between_collections` or under a pause.

mod flat;
mod format;
mod load;
pub mod moment;
mod object;

pub use self::format::{ClassWord, ObjectFormat, Packing};
