//! The JDK's feature release, which only this crate may compare.

use std::fmt;
use std::ops::RangeBounds;

use crate::TypeDb;

/// The newest release whose tables are stored, and that the tests run on.
pub(crate) const NEWEST_TESTED: u32 = 28;

#[derive(Clone, Copy, Debug, Default)]
pub struct Release(u32);

impl Release {
    /// Takes the value of `Abstract_VM_Version::_vm_major_version`.
    pub(crate) fn new(db: &TypeDb, vm_major_version: u32) -> Self {
        // Before JDK 9 the VM had a numbering of its own, in which JDK 8 is 25.
        let has_jdk_numbering = db.has_field("Abstract_VM_Version::_vm_security_version");
        Self(if has_jdk_numbering { vm_major_version } else { vm_major_version.saturating_sub(17) })
    }

    /// For the few differences that no table reveals.
    pub(crate) fn is_at_least(self, release: u32) -> bool {
        self.0 >= release
    }

    pub(crate) fn is_in(self, releases: impl RangeBounds<u32>) -> bool {
        releases.contains(&self.0)
    }

    /// The newest release that was tested, if this one is newer still.
    pub fn beyond_tested(self) -> Option<Self> {
        (self.0 > NEWEST_TESTED).then_some(Self(NEWEST_TESTED))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
