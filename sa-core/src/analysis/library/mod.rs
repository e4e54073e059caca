//! The JDK's own classes, read by the names of their fields: strings, collections, threads, loaders, properties and buffers.

pub mod buffers;
mod collections;
mod cycles;
mod hash_table;
pub mod loader;
pub mod properties;
mod summary;
pub mod thread;
mod tomcat;

pub use self::collections::Contents;
pub use self::summary::is_box;
