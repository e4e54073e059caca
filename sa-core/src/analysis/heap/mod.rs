//! Answers about the heap's objects.

mod dominators;
mod expression;
pub mod graph;
mod handle;
pub mod histogram;
pub mod inspect;
pub mod objects;
pub mod paths;
pub mod retained;
pub mod spaces;
pub mod strings;
pub mod vm_struct;
pub mod whatis;

use crate::Result;
use crate::hotspot::gc::allowance::{memory_allowance, require_memory};

/// Refuses a list that would not fit, before it is made.
fn require_rows(count: usize, what: &str, bytes_each: u64) -> Result<()> {
    /// Asking the system costs more than a list this small.
    const TRIFLE: u64 = 4 << 20;
    match (count as u64).saturating_mul(bytes_each) {
        ..TRIFLE => Ok(()),
        bytes => require_memory(format_args!("a list of {count} {what}"), bytes, memory_allowance()),
    }
}
