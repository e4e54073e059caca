//! A heap dump in the HPROF format. The file is mapped and never loaded, so it may be larger than memory.

mod classes;
mod copy;
mod format;
mod graph;
mod heap;
mod index;
mod layout;
mod lists;
mod objects;
mod outline;
mod sizes;
mod source;
mod survey;
mod threads;

use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

use self::classes::Classes;
use self::index::Index;
use self::outline::{Ending, MAGIC, Outline};
use self::sizes::Sizes;
use self::survey::Survey;
use crate::base::allowance::memory_allowance;
use crate::model::graph::Graph;
use crate::process::input::Input;
use crate::{Budget, Error, Result};

/// While the file is opened, its index may have so many runs, and one more for each of these many bytes.
const RUNS_AT_ONCE: usize = 1 << 20;
const BYTES_PER_RUN_AT_ONCE: usize = 8192;
/// With the room that their list takes while it grows.
const BYTES_PER_RUN: u64 = 48;

pub struct Hprof {
    name: String,
    file: Mmap,
    outline: Outline,
    survey: Survey,
    classes: Classes,
    sizes: Sizes,
    /// What every report from this file has to admit.
    warnings: Vec<String>,
    index: OnceLock<Index>,
    graph: OnceLock<Arc<Graph>>,
}

impl Hprof {
    pub fn recognises(input: &Input) -> bool {
        input.opening().starts_with(MAGIC)
    }

    pub fn open(input: Input, budget: &Budget) -> Result<Self> {
        let name = input.path.display().to_string();
        let file = input.into_contents(budget)?;
        let outline = Outline::read(&file, &name, budget)?;
        let most_runs = RUNS_AT_ONCE + file.len() / BYTES_PER_RUN_AT_ONCE;
        let mut survey = Survey::take(&file, outline.id_size, &outline.segments, most_runs, budget)?;
        if survey.classes.is_empty() && survey.instances.is_empty() {
            let why =
                if outline.ending == Ending::Whole { "holds no heap" } else { "is cut off or damaged before its heap" };
            return Err(Error::Access(format!("{name} is an HPROF file that {why}")));
        }
        let classes = Classes::read(&file, &outline, &survey);
        let sizes = Sizes::infer(outline.id_size, &classes, &survey);
        let index = survey.runs.take().map_or_else(OnceLock::new, |runs| runs.into_index().into());
        let mut dump =
            Self { name, file, outline, survey, classes, sizes, warnings: Vec::new(), index, graph: OnceLock::new() };
        dump.warnings = dump.find_flaws();
        Ok(dump)
    }

    fn find_flaws(&self) -> Vec<String> {
        let (name, length) = (&self.name, self.file.len());
        let ending = match self.outline.ending {
            Ending::Whole => None,
            Ending::CutOff => {
                Some(format!("{name} is cut off after {length} bytes, so it lacks objects, and perhaps roots"))
            }
            Ending::Damaged(at) => {
                Some(format!("{name} is damaged at byte {at} of {length}, and was read only so far"))
            }
            Ending::MoreHeaps => Some(format!("{name} holds several heap dumps, and only the first was read")),
        };
        let is_at_the_cut = |end| self.outline.ending == Ending::CutOff && end == length;
        let damaged = || self.survey.unread.iter().filter(|unread| !is_at_the_cut(unread.end));
        let damage = damaged().map(|unread| unread.start).min().map(|first| {
            let bytes: usize = damaged().map(ExactSizeIterator::len).sum();
            format!("{name} is damaged: {bytes} bytes of its heap make no sense, the first at byte {first}")
        });
        let unrecorded = self.classes.all.iter().filter(|class| class.has_instances && !class.is_recorded).count();
        let classes =
            (unrecorded > 0).then(|| format!("{name} has objects of {unrecorded} classes that it does not describe"));
        [ending, damage, classes].into_iter().flatten().collect()
    }

    /// Whether it has all the objects and roots that the JVM wrote.
    fn is_whole(&self) -> bool {
        matches!(self.outline.ending, Ending::Whole | Ending::MoreHeaps) && self.survey.unread.is_empty()
    }

    fn id_size(&self) -> usize {
        self.outline.id_size
    }

    /// A dump whose objects are in no order has a large index, which is made only for a view that needs it.
    fn index(&self, budget: &Budget) -> Result<&Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let most_runs = (memory_allowance() / BYTES_PER_RUN) as usize;
        let runs = Survey::take(&self.file, self.id_size(), &self.outline.segments, most_runs, budget)?.runs;
        let too_large =
            || format!("the objects of {} are in no order, and their index does not fit in memory", self.name);
        let index = runs.ok_or_else(|| Error::Unsupported(too_large()))?.into_index();
        Ok(self.index.get_or_init(|| index))
    }
}
