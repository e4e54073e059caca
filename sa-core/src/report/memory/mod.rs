//! Reports on resident and native memory, on collections, and on OpenJ9's.

mod gc;
mod native;
mod openj9;
mod resident;

pub use self::gc::*;
pub use self::native::*;
pub use self::openj9::*;
pub use self::resident::*;
