//! Native code in the target: ELF files, their symbols, their unwind tables and their debug information.

mod debug_file;
pub mod elf;
pub mod exports;
pub mod image;
pub mod library;
pub mod lines;
pub mod module_file;
pub mod symbols;
pub mod unwind;
