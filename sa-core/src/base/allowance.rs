//! How much memory work on the whole heap may take. rsa often shares a limit with the JVM, which needs room to go on.

use nix::sys::resource::{Resource, getrlimit};

use super::host::{Status, available_memory};
use crate::{Error, Result};

pub fn memory_allowance() -> u64 {
    let ours = Status::of_ourselves().ok();
    let left = |resource, key| {
        let used = ours.as_ref().and_then(|ours| ours.bytes(key)).unwrap_or(0);
        getrlimit(resource).map_or(u64::MAX, |(limit, _)| limit.saturating_sub(used))
    };
    let (data, address_space) = (left(Resource::RLIMIT_DATA, "VmData"), left(Resource::RLIMIT_AS, "VmSize"));
    available_memory().min(data).min(address_space) / 4 * 3
}

/// Fails if `what` would take more `bytes` than the `allowance`. Call it before allocating.
pub fn require_memory(what: impl std::fmt::Display, bytes: u64, allowance: u64) -> Result<()> {
    if bytes <= allowance {
        return Ok(());
    }
    let (needed, allowed) = (bytes.div_ceil(1 << 20), allowance >> 20);
    Err(Error::Unsupported(format!(
        "{what} needs about {needed} MiB of memory, and only {allowed} MiB can be spared here; \
         `rsa hprof` and `rsa snapshot --heap` need little, and their files can be read elsewhere"
    )))
}

/// Refuses a list that would not fit, before it is made.
pub fn require_rows(count: usize, what: &str, bytes_each: u64) -> Result<()> {
    /// Asking the system costs more than a list this small.
    const TRIFLE: u64 = 4 << 20;
    match (count as u64).saturating_mul(bytes_each) {
        ..TRIFLE => Ok(()),
        bytes => require_memory(format_args!("a list of {count} {what}"), bytes, memory_allowance()),
    }
}
