//! Nameless temporary files, which vanish however rsa ends.

use std::fs::File;

use crate::{Error, Result};

/// In `TMPDIR` if that is set, else in `/var/tmp`: `/tmp` is often memory, which is what spilling is to spare.
pub fn scratch_file() -> Result<File> {
    let on_disk = std::env::var_os("TMPDIR").is_none().then(|| tempfile::tempfile_in("/var/tmp").ok()).flatten();
    on_disk
        .map_or_else(tempfile::tempfile, Ok)
        .map_err(|error| Error::io("cannot make a temporary file; set TMPDIR", &error))
}

/// The bytes that can still be written to the file system of `file`.
pub fn free_space(file: &File) -> u64 {
    nix::sys::statvfs::fstatvfs(file).map_or(u64::MAX, |it| it.blocks_available().saturating_mul(it.fragment_size()))
}
