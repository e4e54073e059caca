//! The classes of the JDK and of common libraries, read by the names of their fields.

pub mod buffers;
mod collections;
pub mod connection_pools;
mod cycles;
pub mod executors;
mod hash_table;
pub mod loader;
pub mod peek;
pub mod properties;
pub mod queues;
pub mod subjects;
mod summary;
pub mod synchronizers;
pub mod thread;
mod tomcat;
pub mod virtual_threads;

pub use self::collections::Contents;
pub use self::summary::is_box;
