//! Joins decoded instructions with everything that their blob records about them.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::nmethod::Sections;
use super::{
    Blob, BlobKind, CodeCache, DebugInfo, NMethod, OopMapItem, OopMapKind, Relocation, RelocationKind, Span,
    loop_summary, loops, touches,
};
use crate::process::arch::decode::{Decoded, Flow};
use crate::report::{
    CodeConstant, CodeScope, CodeState, Disassembly, MachineInstruction, Section, Syntax, UncommonTrap,
};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::mdo::Traps;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::Method;
use crate::{Addr, Error, Result};

/// Parts of the names of the runtime's entries that never return to their caller.
const NO_RETURN: [&str; 7] =
    ["throw", "DeoptimizationBlob", "UncommonTrap", "deoptimize", "predicate_failed", "_exception", "debug64"];
/// How many instructions are searched backwards, for the start of a trap's tail or for a jump table's address.
const LONGEST_TAIL: usize = 200;

struct Annotator<'a, 'vm> {
    probe: &'a Probe<'vm>,
    blob: &'a Blob,
    decoded: Vec<Decoded>,
    code: Disassembly,
}

/// Disassembles `span`, which is the blob's code or one routine in it.
pub fn disassemble(probe: &Probe<'_>, blob: &Rc<Blob>, span: Span, syntax: Syntax) -> Result<Disassembly> {
    let (cache, nmethod) = (probe.code_cache()?, blob.nmethod(probe)?);
    let summary = nmethod.as_ref().map(|nmethod| nmethod.summary(probe)).transpose()?;
    let live = nmethod.as_deref().filter(|nmethod| nmethod.state != CodeState::Dead);
    // A table that is damaged costs its annotations, and the instructions are still shown.
    let relocations =
        probe.row("the relocations of", blob.addr, || live.map(|it| it.relocations(probe)).transpose())?;
    let relocations = relocations.flatten().unwrap_or_default();
    let labels = labels(probe, blob, nmethod.as_deref())?;
    let mut boundaries: Vec<_> = relocations.iter().map(|it| it.addr).chain(labels.iter().map(|it| it.0)).collect();
    boundaries.sort();

    let bytes = probe.bytes(span.start, span.len())?;
    let used = if nmethod.is_some() { bytes.len() } else { without_padding(&bytes) };
    let decoded =
        probe.target().arch().decode(bytes.get(..used).unwrap_or_default(), span.start, &boundaries, syntax)?;
    let routine = (span != blob.code).then(|| probe.routine_at(span.start)).transpose()?.flatten();
    let own_name = summary.as_ref().and_then(|it| it.method.clone()).or(routine.map(|routine| routine.name));
    let code = Disassembly {
        name: own_name.unwrap_or_else(|| blob.name.clone()),
        nmethod: summary,
        others: Vec::new(),
        frame_size: blob.frame_words * 8,
        sections: sections(
            blob,
            span,
            nmethod.as_deref().map(|it| it.sections(probe).map(|all| (all, it.stubs))).transpose()?,
        ),
        constants: Vec::new(),
        data_bytes: decoded.iter().filter(|it| it.flow == Flow::Data).map(|it| it.length).sum(),
        samples: None,
        instructions: decoded.iter().map(|it| plain(it, &bytes, span, &cache)).collect(),
    };
    let mut annotator = Annotator { probe, blob, decoded, code };
    for (addr, label) in labels {
        annotator.at(addr).into_iter().for_each(|instruction| instruction.labels.push(label.clone()));
    }
    annotator.annotate(live, &relocations)?;
    Ok(annotator.code)
}

/// Buffers are larger than the routines in them.
fn without_padding(bytes: &[u8]) -> usize {
    const LONGEST_INSTRUCTION: usize = 15;
    bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| (last + LONGEST_INSTRUCTION).min(bytes.len()))
}

fn plain(decoded: &Decoded, bytes: &[u8], span: Span, cache: &CodeCache) -> MachineInstruction {
    // A jump to itself waits to be patched.
    let destination = decoded.target.filter(|target| *target != decoded.addr);
    let target = destination.filter(|target| span.contains(*target) && decoded.flow != Flow::Call);
    let own = bytes.iter().skip(decoded.addr.since(span.start) as usize).take(decoded.length as usize);
    MachineInstruction {
        address: decoded.addr,
        bytes: own
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16))
            .collect(),
        text: decoded.text.clone(),
        normalized: decoded.normalized.clone(),
        notes: decoded.remark.iter().cloned().collect(),
        target,
        callee: destination.filter(|callee| target.is_none() && cache.contains(*callee)),
        ..MachineInstruction::default()
    }
}

fn labels(probe: &Probe<'_>, blob: &Blob, nmethod: Option<&NMethod>) -> Result<Vec<(Addr, String)>> {
    let Some(nmethod) = nmethod else {
        let (codelets, stubs) = (probe.codelets()?, probe.stub_routines()?);
        let all = codelets.iter().map(|it| (it.code, &it.name)).chain(stubs.iter().map(|it| (it.code, &it.name)));
        return Ok(all.filter(|it| blob.code.contains(it.0.start)).map(|it| (it.0.start, it.1.to_string())).collect());
    };
    let (is_whole, handlers) = (nmethod.osr_bci.is_none(), nmethod.handlers(probe)?);
    let labels = [
        (Some(nmethod.entry).filter(|entry| is_whole && *entry != nmethod.verified_entry), "Entry Point"),
        (Some(nmethod.verified_entry).filter(|_| is_whole), "Verified Entry Point"),
        (Some(nmethod.osr_entry).filter(|_| !is_whole), "OSR Entry Point"),
        (Some(nmethod.stubs), "Stub Code"),
        (handlers.exception, "Exception Handler"),
        (handlers.deopt, "Deopt Handler Code"),
        (handlers.method_handle_deopt, "Deopt MH Handler Code"),
    ];
    Ok(labels.into_iter().filter_map(|(addr, label)| Some((addr?, label.to_owned()))).collect())
}

fn sections(blob: &Blob, span: Span, nmethod: Option<(Sections, Addr)>) -> Vec<Section> {
    let all = match nmethod {
        None => vec![("code", span)],
        Some((sections, stubs)) => vec![
            ("relocation", sections.relocations),
            ("constants", Span::new(blob.content, blob.code.start)),
            ("main code", Span::new(blob.code.start, stubs)),
            ("stub code", Span::new(stubs, blob.code.end)),
            ("oops", sections.oops),
            ("metadata", sections.metadata),
            ("scopes data", sections.scopes),
            ("scopes pcs", sections.pcs),
            ("dependencies", sections.dependencies),
            ("handler table", sections.handlers),
            ("nul chk table", sections.null_checks),
        ],
    };
    let present = all.into_iter().filter(|(_, span)| span.len() > 0);
    let mut sections: Vec<_> =
        present.map(|(name, span)| Section { name, address: span.start, size: span.len() }).collect();
    sections.sort_by_key(|section| section.address);
    sections
}

impl Method {
    pub fn scope_at(self, probe: &Probe<'_>, bci: i32) -> Result<CodeScope> {
        probe.memo(memos::BytecodePlaces, (self, bci), || {
            let (name, at) = (self.name(probe)?, u32::try_from(bci).ok());
            let has_bytecode = self.code_range(probe)?.1 > 0;
            let text = |bci| self.instruction_at(probe, bci)?.text(probe, self.pool(probe)?);
            Ok(CodeScope {
                method: name.qualified.clone(),
                descriptor: name.descriptor.clone(),
                bci,
                line: self.line_at(probe, at.unwrap_or(0))?,
                bytecode: at.filter(|_| has_bytecode).map(text).transpose()?.map(Arc::from),
            })
        })
    }
}

impl Annotator<'_, '_> {
    fn index(&self, addr: Addr) -> Option<usize> {
        self.decoded.binary_search_by_key(&addr, |it| it.addr).ok()
    }

    /// The instruction that starts at `addr`.
    fn at(&mut self, addr: Addr) -> Option<&mut MachineInstruction> {
        self.index(addr).and_then(|index| self.code.instructions.get_mut(index))
    }

    fn note(&mut self, index: Option<usize>, note: String) {
        if let Some(instruction) = index.and_then(|index| self.code.instructions.get_mut(index)) {
            instruction.notes.push(note);
        }
    }

    /// The VM records a call at its end, but a poll at its start.
    fn recorded_at(&self, pc: Addr) -> Option<usize> {
        let is_poll = |index: &usize| {
            self.code.instructions.get(*index).is_some_and(|it| it.notes.iter().any(|note| note == "poll"))
        };
        self.index(pc).filter(is_poll).or_else(|| self.code.index_of(pc.offset(-1)))
    }

    fn annotate(&mut self, nmethod: Option<&NMethod>, relocations: &[Relocation]) -> Result<()> {
        let (probe, addr) = (self.probe, self.blob.addr);
        let part = |name, result: Result<()>| match result {
            Err(error) if !error.is_fatal() => {
                probe.warn("annotation", format_args!("the {name} of the code at {addr}: {error}"));
                Ok(())
            }
            result => result,
        };
        if let Some(nmethod) = nmethod {
            part("relocations", self.add_relocations(nmethod, relocations))?;
            part("scopes", self.add_scopes(nmethod))?;
            part("exception tables", self.add_exceptions(nmethod))?;
            part("traps", self.add_traps())?;
            part("operands", touches::add(probe, nmethod, &mut self.code))?;
        } else {
            part("addresses", self.add_names())?;
        }
        part("oop maps", self.add_oop_maps())?;
        self.add_loops();
        Ok(())
    }

    /// What an instruction refers to outside this code.
    fn referent(&self, decoded: &Decoded) -> Result<Option<String>> {
        let addr = decoded.target.or(decoded.memory).or(decoded.constant.map(Addr));
        let is_own = |addr: Addr| self.code.index_of(addr).is_some() && decoded.flow != Flow::Call;
        Ok(addr.filter(|addr| !is_own(*addr)).map(|addr| self.probe.name_of_address(addr)).transpose()?.flatten())
    }

    /// A call of an interpreted method goes through a stub of the caller's own, which loads that method.
    fn interpreted_callee(&self, nmethod: &NMethod, relocations: &[Relocation], stub: Addr) -> Option<String> {
        let load = relocations.iter().find(|it| it.addr >= stub && it.kind == RelocationKind::Metadata)?;
        let held = self.decoded.get(self.index(load.addr)?)?.constant?;
        Some(nmethod.name_constant(self.probe, load, held))
    }

    /// Stubs have no relocations to go by.
    fn add_names(&mut self) -> Result<()> {
        for index in 0..self.decoded.len() {
            if let Some(name) = self.decoded.get(index).map(|it| self.referent(it)).transpose()?.flatten() {
                self.note(Some(index), name);
            }
        }
        Ok(())
    }

    fn add_relocations(&mut self, nmethod: &NMethod, relocations: &[Relocation]) -> Result<()> {
        let (probe, pool) = (self.probe, Span::new(self.blob.content, self.blob.code.start));
        let words = probe.pointers(pool.start, pool.len() / 8)?.into_iter().zip(0..);
        let constant = |(value, index)| CodeConstant { address: pool.start.index(index, 8), value, notes: Vec::new() };
        self.code.constants = words.map(constant).collect();
        for relocation in relocations {
            let (word, is_constant) =
                (relocation.kind.word(), matches!(relocation.kind, RelocationKind::Oop | RelocationKind::Metadata));
            if let Some(constant) = self.code.constants.get_mut(relocation.addr.since(pool.start) as usize / 8) {
                let name = is_constant.then(|| nmethod.name_constant(probe, relocation, constant.value.0));
                constant.notes.push(name.map_or(word.into(), |name| format!("{word} {name}")));
                continue;
            }
            let Some(index) = self.index(relocation.addr) else { continue };
            let Some(decoded) = self.decoded.get(index) else { continue };
            let own_stub = decoded.target.filter(|target| (nmethod.stubs..self.blob.code.end).contains(target));
            let name = match relocation.kind {
                RelocationKind::JavaCall(_) if own_stub.is_some() => {
                    own_stub.and_then(|stub| self.interpreted_callee(nmethod, relocations, stub))
                }
                _ if is_constant => Some(nmethod.name_constant(probe, relocation, decoded.constant.unwrap_or(0))),
                RelocationKind::JavaCall(_) | RelocationKind::RuntimeCall | RelocationKind::ExternalWord => {
                    probe.row("the target of", decoded.addr, || self.referent(decoded))?.flatten()
                }
                _ => decoded
                    .memory
                    .filter(|at| pool.contains(*at))
                    .map(|at| probe.u64(at))
                    .transpose()?
                    .map(|it| format!("{it:#x}")),
            };
            let held = decoded.constant.filter(|_| is_constant);
            let Some(instruction) = self.code.instructions.get_mut(index) else { continue };
            if let Some(held) = held {
                instruction.normalized = instruction.normalized.replace(&format!("{held:#x}"), "addr");
            }
            instruction.notes.push(name.map_or(word.into(), |name| format!("{word} {name}")));
        }
        Ok(())
    }

    fn add_scopes(&mut self, nmethod: &NMethod) -> Result<()> {
        let (probe, debug) = (self.probe, DebugInfo::read(self.probe, nmethod)?);
        let is_complete = probe.is_flag_on("DebugNonSafepoints")?;
        let mut exact = FxHashMap::default();
        for desc in debug.pcs.iter().rev() {
            // Of two on one poll, its own is the earlier.
            exact.extend(self.recorded_at(desc.pc).map(|index| (index, *desc)));
        }
        let mut chains = FxHashMap::<u32, Arc<[CodeScope]>>::default();
        for (index, instruction) in self.code.instructions.iter_mut().enumerate() {
            let own = exact.get(&index).copied();
            let near = || debug.covering(instruction.address).filter(|_| instruction.address < nmethod.stubs);
            let Some(desc) = own.or_else(near) else { continue };
            if let std::collections::hash_map::Entry::Vacant(slot) = chains.entry(desc.scope) {
                let scopes = debug.scopes(probe, desc)?;
                slot.insert(scopes.iter().map(|it| it.method.scope_at(probe, it.bci)).collect::<Result<_>>()?);
            }
            instruction.scopes = chains.get(&desc.scope).cloned().unwrap_or_default();
            instruction.approximate = own.is_none() && !is_complete;
            instruction.flags = own.map_or(Ok(Vec::new()), |desc| desc.flag_names(probe))?;
        }
        Ok(())
    }

    fn add_exceptions(&mut self, nmethod: &NMethod) -> Result<()> {
        for (fault, handler) in nmethod.implicit_exceptions(self.probe)? {
            let action = if fault == handler { "deoptimizes".into() } else { format!("dispatches to {handler}") };
            self.note(self.code.index_of(fault), format!("implicit exception: {action}"));
        }
        for catch in nmethod.catches(self.probe)? {
            let by = if catch.bci < 0 { "not caught".into() } else { format!("caught at bci {}", catch.bci) };
            let call = self.code.index_of(catch.return_address.offset(-1));
            self.note(call, format!("exception {by}: goes to {}", catch.handler));
        }
        Ok(())
    }

    fn add_oop_maps(&mut self) -> Result<()> {
        let probe = self.probe;
        let spell = |item: &OopMapItem| {
            let kind = match item.kind {
                OopMapKind::Oop => "Oop".into(),
                OopMapKind::NarrowOop => "NarrowOop".into(),
                OopMapKind::Saved(register) => format!("Callers_{}", register.name(probe)?),
                OopMapKind::Derived(base) => format!("Derived_oop_{}", base.name(probe)?),
            };
            Ok::<_, Error>(format!("{}={kind}", item.slot.name(probe)?))
        };
        for map in self.blob.oop_maps(probe)?.iter() {
            let items = map.items(probe)?.iter().map(spell).collect::<Result<Vec<_>>>()?;
            self.note(self.recorded_at(map.pc), format!("OopMap {{{}}}", items.join(" ")));
        }
        Ok(())
    }

    /// A trap's tail is the straight run that ends in its call, and somewhere in that the request is loaded.
    fn add_traps(&mut self) -> Result<()> {
        let mut landings: Vec<_> = self.code.instructions.iter().filter_map(|it| it.target).collect();
        landings.sort();
        for (call, decoded) in self.decoded.iter().enumerate().filter(|(_, it)| it.flow == Flow::Call) {
            let callee = decoded.target.map(|target| self.probe.blob_at(target)).transpose()?.flatten();
            if callee.is_none_or(|callee| callee.kind != BlobKind::UncommonTrap) {
                continue;
            }
            let (mut start, mut request) = (call, None);
            for (index, earlier) in self.decoded.iter().enumerate().take(call).rev().take(LONGEST_TAIL) {
                let is_landing = self.decoded.get(start).is_some_and(|it| landings.binary_search(&it.addr).is_ok());
                if is_landing || earlier.flow != Flow::Next {
                    break;
                }
                request = request.or(earlier.sets_trap_request.then_some(earlier.constant));
                start = index;
            }
            // What follows the call of the trap before is padding.
            let is_padding = |it: &&Decoded| it.normalized == "nop";
            start += self.decoded.iter().take(call).skip(start).take_while(is_padding).count();
            let (reason, action) = match request.flatten() {
                Some(request) => Traps::of(self.probe)?.request(request as i32),
                None => ("unknown".into(), "unknown".into()),
            };
            let address = self.decoded.get(start).map_or(decoded.addr, |it| it.addr);
            let end = call + self.decoded.iter().skip(call + 1).take_while(is_padding).count();
            let trap = Arc::new(UncommonTrap { address, reason, action });
            self.code.instructions.iter_mut().take(end + 1).skip(start).for_each(|it| it.trap = Some(trap.clone()));
        }
        Ok(())
    }

    /// Where the indirect jump at `index` may lead. Its table runs from the constant that was last addressed before it
    /// to the next that any instruction addresses.
    fn jump_table(&self, index: usize) -> Vec<usize> {
        let pool = Span::new(self.blob.content, self.blob.code.start);
        let constant = |it: &Decoded| it.memory.or(it.constant.map(Addr)).filter(|at| pool.contains(*at));
        let before = self.decoded.get(..=index).unwrap_or_default();
        let Some(start) = before.iter().rev().take(LONGEST_TAIL).find_map(constant) else { return Vec::new() };
        let end = self.decoded.iter().filter_map(constant).filter(|at| *at > start).min().unwrap_or(pool.end);
        let entries = self.code.constants.iter().filter(|it| (start..end).contains(&it.address));
        entries.filter_map(|entry| self.index(entry.value)).collect()
    }

    fn add_loops(&mut self) {
        let calls = |index: usize, parts: &[&str]| {
            let notes = self.code.instructions.get(index).into_iter().flat_map(|it| &it.notes);
            notes
                .filter(|note| note.starts_with("runtime_call"))
                .any(|note| parts.iter().any(|part| note.contains(part)))
        };
        let successors = self.decoded.iter().enumerate().map(|(index, decoded)| {
            let (next, target) = (index + 1, decoded.target.and_then(|target| self.index(target)));
            // C1's patching stubs return to the jump that led to them, which by then is the patched instruction.
            let is_patch = (1..=2).any(|back| index.checked_sub(back).is_some_and(|call| calls(call, &["patching"])));
            match decoded.flow {
                Flow::Call if calls(index, &NO_RETURN) => vec![],
                Flow::Next | Flow::Call | Flow::Data => vec![next],
                Flow::Branch => target.into_iter().chain([next]).collect(),
                Flow::Jump if target == Some(index) => vec![],
                Flow::Jump if decoded.target.is_none() => self.jump_table(index),
                Flow::Jump => target.map(|target| target + usize::from(is_patch)).into_iter().collect(),
                Flow::Stop => vec![],
            }
        });
        let found = loops::find(&successors.collect::<Vec<_>>());
        for (instruction, place) in self.code.instructions.iter_mut().zip(&found) {
            (instruction.loop_depth, instruction.loop_head) = (place.depth, place.is_head);
        }
        loop_summary::add(&mut self.code, &found);
    }
}
