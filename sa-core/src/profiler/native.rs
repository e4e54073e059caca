//! Names the samples of a process whose VM we cannot read, by library and symbol alone.

use super::{Code, Named, Namer};
use crate::base::account::Account;
use crate::process::native::library::Libraries;
use crate::process::sampling::Sample;
use crate::process::{Mapping, Target};
use crate::report::{SampledFrame, SampledKind, Samples};
use crate::{Error, Reading, Result};

pub struct NativeCode<'a> {
    target: &'a Target,
    libraries: Libraries,
    /// Read when a sample lies in no known library, at most once for each batch.
    mappings: Option<Vec<Mapping>>,
    account: Account,
}

impl<'a> NativeCode<'a> {
    pub fn new(target: &'a Target) -> Result<Self> {
        let libraries = Libraries::new(target, target.modules()?.into_iter().next().ok_or(Error::Exited)?);
        Ok(Self { target, libraries, mappings: None, account: Account::default() })
    }

    pub fn into_reading(self, samples: Samples) -> Reading<Samples> {
        self.target.reading(&self.account, samples)
    }
}

impl Namer for NativeCode<'_> {
    fn refresh(&mut self) {
        self.mappings = None;
    }

    fn name(&mut self, sample: &Sample<'_>) -> Result<Named> {
        let (target, pc) = (self.target, sample.registers.pc);
        let library = self.libraries.known(pc).or_else(|| {
            self.libraries.discover(
                target,
                self.mappings.get_or_insert_with(|| target.mappings().unwrap_or_default()),
                pc,
            )
        });
        let code = match library {
            Some(library) => Code::native(library.name.clone(), library.symbol(target, pc).map(|(name, _)| name)),
            None => Code::native("generated code".into(), None),
        };
        let thread =
            target.task(sample.tid).and_then(|task| task.name).unwrap_or_else(|| format!("thread {}", sample.tid));
        let frames = vec![SampledFrame::other(code.name.clone(), SampledKind::Native)];
        Ok(Named { thread: thread.into(), code, frames, is_complete: false, places: Vec::new() })
    }

    fn account(&self) -> &Account {
        &self.account
    }
}
