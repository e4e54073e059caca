//! The machine that rsa runs on: its memory, scratch space, output files and `/proc`.

mod memory;
mod private_file;
mod scratch;
mod status;

pub use {
    memory::available_memory,
    private_file::PrivateFile,
    scratch::{free_space, scratch_file},
    status::Status,
};
