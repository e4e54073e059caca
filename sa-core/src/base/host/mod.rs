//! The machine that rsa runs on: its memory and cgroups, scratch space, output files and `/proc`.

mod cgroup;
mod memory;
mod private_file;
mod scratch;
mod status;

pub use {
    cgroup::{Cgroup, ReadFile},
    memory::available_memory,
    private_file::PrivateFile,
    scratch::{free_space, scratch_file},
    status::Status,
};
