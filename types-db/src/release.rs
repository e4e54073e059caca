//! The JDK's feature release, which only this crate may compare.

use std::fmt;

use crate::TypeDb;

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
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
