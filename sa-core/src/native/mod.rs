//! Native code in the target: ELF files, their symbols and their debug information.

pub mod debug_file;
pub mod elf;
pub mod exports;
