//! A module's file and its separate debug file, each opened when it is first needed.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use memmap2::{Mmap, MmapMut};

use super::debug_file;
use super::elf::ElfFile;
use crate::process::{Module, Target};
use crate::{Error, Result};

pub const VDSO: &str = "[vdso]";
const LARGEST_VDSO: u64 = 1 << 20;

pub struct ModuleFile {
    module: Module,
    own: OnceLock<Result<ElfFile>>,
    separate: OnceLock<Option<ElfFile>>,
}

impl ModuleFile {
    pub fn new(module: Module) -> Self {
        Self { module, own: OnceLock::new(), separate: OnceLock::new() }
    }

    pub fn own(&self, target: &Target) -> Result<&ElfFile> {
        let open = || ElfFile::parse(self.map(target)?).ok_or(Error::corrupt("a library", self.module.base));
        self.own.get_or_init(open).as_ref().map_err(Error::clone)
    }

    /// The module itself if it has `section`, else its separate debug file if that has.
    pub fn with_section(&self, target: &Target, section: &str) -> Result<Option<&ElfFile>> {
        let own = self.own(target)?;
        let has_section = |file: &&ElfFile| file.section_header(section).is_some();
        let separate = || self.separate.get_or_init(|| debug_file::find(target, &self.module.path, own)).as_ref();
        Ok(Some(own).filter(has_section).or_else(|| separate().filter(has_section)))
    }

    fn map(&self, target: &Target) -> Result<Arc<Mmap>> {
        if self.module.path != Path::new(VDSO) {
            return target.map_module(&self.module);
        }
        let failed = |error| Error::io(VDSO, &error);
        let length = self.module.end.since(self.module.base).min(LARGEST_VDSO);
        let mut copy = MmapMut::map_anon(length as usize).map_err(failed)?;
        target.memory().read(self.module.base, &mut copy)?;
        Ok(Arc::new(copy.make_read_only().map_err(failed)?))
    }
}
