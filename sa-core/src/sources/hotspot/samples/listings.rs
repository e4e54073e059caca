//! The machine code of hot regions. A compiled method may be gone by the end, so it is kept as soon as it is hot.

use rustc_hash::FxHashMap;

use crate::report::{Disassembly, HotRegion, Samples, Syntax};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::disassemble;
use crate::{Addr, Result};

const SAMPLES_OF_HOT_CODE: u64 = 8;
const MOST_KEPT: usize = 64;
/// Instructions that are shown before a region, where its cost often lies, and after it.
const LEAD_IN: usize = 6;
const LEAD_OUT: usize = 3;

pub struct Listings {
    syntax: Syntax,
    samples: FxHashMap<u32, u64>,
    /// By compile id.
    kept: FxHashMap<u32, Disassembly>,
}

impl Listings {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, samples: FxHashMap::default(), kept: FxHashMap::default() }
    }

    pub fn note(&mut self, probe: &Probe<'_>, compile_id: u32, pc: Addr, weight: u64) {
        let samples = self.samples.entry(compile_id).or_default();
        let becomes_hot = (*samples..*samples + weight).contains(&SAMPLES_OF_HOT_CODE);
        *samples += weight;
        if !becomes_hot {
            return;
        }
        if self.kept.len() >= MOST_KEPT {
            let coldest = self.kept.keys().min_by_key(|id| self.samples.get(id)).copied();
            self.kept.retain(|id, _| Some(*id) != coldest);
        }
        self.kept.extend(self.read(probe, pc, Some(compile_id)).map(|code| (compile_id, code)));
    }

    /// `None` if other code has taken the place.
    fn read(&self, probe: &Probe<'_>, pc: Addr, compile_id: Option<u32>) -> Option<Disassembly> {
        let read = || -> Result<_> {
            let Some(blob) = probe.blob_at(pc)? else { return Ok(None) };
            let span = probe.routine_at(pc)?.map_or(blob.code, |routine| routine.code);
            let code = disassemble(probe, &blob, span, self.syntax)?;
            Ok(Some(code).filter(|code| code.nmethod.as_ref().map(|it| it.compile_id) == compile_id))
        };
        probe.tentatively(read).ok()?
    }

    pub fn attach_to(&self, probe: &Probe<'_>, report: &mut Samples) {
        for region in &mut report.regions {
            let kept = region.compile_id.and_then(|id| self.kept.get(&id).cloned());
            let code = kept.or_else(|| self.read(probe, region.start, region.compile_id));
            region.listing = code.and_then(|code| excerpt(code, region)).map(|mut code| {
                let own = report.instructions.iter().filter(|it| it.compile_id == region.compile_id);
                code.attach_samples(own.map(|it| (it.address, it.samples)), report.samples);
                code
            });
        }
    }
}

fn excerpt(mut code: Disassembly, region: &HotRegion) -> Option<Disassembly> {
    let first = code.instructions.partition_point(|it| it.address < region.start).saturating_sub(LEAD_IN);
    let end = code.instructions.partition_point(|it| it.address <= region.end) + LEAD_OUT;
    code.instructions = code.instructions.get(first..end.min(code.instructions.len()))?.to_vec();
    Some(code)
}
