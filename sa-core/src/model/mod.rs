//! What a source offers, whichever it is: objects, their classes, the graph of them, and the entries
//! of a recording. No offsets, and no I/O.

pub mod adjacency;
mod class;
pub mod graph;
pub mod handle;
mod heap;
mod object;
pub mod object_set;
mod reader;
pub mod recording;
mod value;

pub use self::class::{Class, Field, Strength};
pub use self::heap::{Census, ClassTotals, HeapReader, Instance, Scope, TEXTS_PER_BATCH, Text, TextBatch};
pub use self::object::{Elements, Object};
pub use self::reader::{ObjectReader, last_result};
pub use self::value::{Flat, Value, basic_type, primitive_name, primitive_size, type_code};
