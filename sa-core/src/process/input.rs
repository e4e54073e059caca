//! A file that the user has named, before it is known what kind it is.

use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::compressed::{self, End};
use super::files;
use crate::{Budget, Error, Result};

/// How far into a file its kind must show.
const OPENING: usize = 4096;

pub struct Input {
    pub path: PathBuf,
    /// As they are stored.
    pub bytes: Mmap,
    expanded_opening: Option<Vec<u8>>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes =
            files::map(path).map_err(|error| Error::io(format_args!("cannot open {}", path.display()), &error))?;
        Ok(Self { path: path.to_owned(), expanded_opening: compressed::opening(&bytes, OPENING as u64), bytes })
    }

    /// The first bytes of what it holds.
    pub fn opening(&self) -> &[u8] {
        self.expanded_opening.as_deref().unwrap_or(self.bytes.get(..OPENING).unwrap_or(&self.bytes))
    }

    /// All that it holds, if that is not what is stored.
    pub fn expanded(&self, budget: &Budget) -> Result<Option<Mmap>> {
        compressed::expand(&self.bytes, End::OfStream, &self.path.display(), budget)
    }

    pub fn into_contents(self, budget: &Budget) -> Result<Mmap> {
        Ok(self.expanded(budget)?.unwrap_or(self.bytes))
    }
}
