//! Reports on native memory, and on OpenJ9's.

mod native;
mod openj9;

pub use self::native::*;
pub use self::openj9::*;
