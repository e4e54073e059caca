//! Reports on classes and loaders.

mod definition;
mod loaded;
mod method;
mod uses;

pub use self::definition::*;
pub use self::loaded::*;
pub use self::method::*;
pub use self::uses::*;
