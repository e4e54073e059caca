//! Writers of the formats that other tools read.

pub mod classfile;
pub mod hprof;
pub mod profile;
pub mod recording;
