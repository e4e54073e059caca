//! Writers of documents and reports, and the line layout that text and the TUI share.

pub mod charts;
pub mod columns;
pub mod csv;
pub mod jq;
pub mod json;
pub mod map;
pub mod members;
pub mod outline;
pub mod palette;
pub mod panels;
pub mod spans;
pub mod text;
