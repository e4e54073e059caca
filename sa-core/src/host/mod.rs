//! What rsa takes from the machine that it runs on: memory, scratch space and output files.

mod memory;
mod private_file;
mod scratch;

pub use {
    memory::available_memory,
    private_file::PrivateFile,
    scratch::{free_space, scratch_file},
};
