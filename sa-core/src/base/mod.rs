//! What every layer uses: addresses, errors, budgets, warnings, workers, patterns, text and the host machine.

pub mod account;
pub mod addr;
pub mod allowance;
pub mod big_endian;
pub mod bits;
pub mod budget;
pub mod cursor;
pub mod error;
pub mod file_kind;
pub mod host;
pub mod pattern;
pub mod text;
pub mod time;
pub mod workers;
