//! JNI's global handles, and the VM's own (`gc/shared/oopStorage.hpp`, `runtime/jniHandles.hpp`).

use types_db::layout::heap::{OopStorage, RootStyle};

use super::Finder;
use crate::base::bits::set_bits;
use crate::report::RootKind;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const MAX_STORAGES: i64 = 32;
const SLOTS_IN_JNI_BLOCK: u64 = 32;
/// libjvm.so has about 2 MB of variables.
const LARGEST_DATA: u64 = 16 << 20;

struct StorageSet(Vec<Addr>);

impl Finder<'_, '_> {
    pub(super) fn globals(&mut self) -> Result<()> {
        let (probe, style) = (self.probe, self.layout.style);
        let jni = probe.global_ptr(self.layout.jni_globals)?;
        self.source("JNI's global handles", |finder| match style {
            RootStyle::Blocks => finder.jni_blocks(RootKind::JniGlobal, jni),
            RootStyle::JniStorage | RootStyle::StorageSet => finder.storage(RootKind::JniGlobal, jni),
        })?;
        self.source("the VM's own variables", |finder| match style {
            RootStyle::Blocks | RootStyle::JniStorage => {
                variables(probe, Addr(finder.layout.jni_globals.address))?.iter().for_each(|word| {
                    finder.guess_wide(RootKind::Vm, word.0);
                });
                Ok(())
            }
            RootStyle::StorageSet => {
                let set = probe.vm.constant(|| strong_storages(probe, Addr(finder.layout.jni_globals.address), jni))?;
                set.0
                    .iter()
                    .filter(|storage| **storage != jni)
                    .try_for_each(|storage| finder.storage(RootKind::Vm, *storage))
            }
        })
    }

    pub(super) fn jni_blocks(&mut self, kind: RootKind, first: Addr) -> Result<()> {
        let probe = self.probe;
        for block in probe.list("a chain of JNI handles", first, self.layout.block_next) {
            let block = block?;
            let used = probe.get(block, self.layout.block_top)?.min(SLOTS_IN_JNI_BLOCK);
            // A free slot holds a link, which does not point into the heap.
            probe.pointers(block, used)?.into_iter().for_each(|slot| self.add(kind, slot.0));
            if used < SLOTS_IN_JNI_BLOCK {
                break;
            }
        }
        Ok(())
    }

    /// No table describes an `OopStorage`. A block names its owner, which checks the inferred offsets.
    fn storage(&mut self, kind: RootKind, storage: Addr) -> Result<()> {
        let (probe, layout) = (self.probe, self.probe.layout::<OopStorage>()?);
        let (array, mut found) = (probe.get_ptr(storage, layout.blocks)?, 0);
        for block in probe.pointers(array.plus(layout.array_header.0), probe.get(array, layout.block_count)?)? {
            if probe.get_ptr(block, layout.owner)? != storage {
                return Err(Error::corrupt("a block of handles", block));
            }
            for slot in set_bits([probe.get(block, layout.used_slots)?]) {
                self.add(kind, probe.u64(block.index(slot, 8))?);
                found += 1;
            }
        }
        // A handle that is being released has left its block before it leaves the count.
        let is_whole = probe.get(storage, layout.used_in_all)? <= found + 1;
        if is_whole { Ok(()) } else { Err(Error::corrupt("a set of handles", storage)) }
    }
}

/// The words of libjvm.so's writable data, given the address of one of its variables.
fn variables(probe: &Probe<'_>, known: Addr) -> Result<Vec<Addr>> {
    struct Data(Vec<(Addr, u64)>);
    let data = probe.vm.constant(|| {
        let segments = crate::process::native::image::segments(probe.target(), probe.vm.libjvm.module.base)?;
        let loaded = segments.into_iter().filter(|it| it.p_type == goblin::elf::program_header::PT_LOAD);
        let ranges =
            loaded.map(|it| (probe.vm.libjvm.exports.bias.plus(it.p_vaddr & !7), it.p_memsz.min(LARGEST_DATA)));
        Ok(Data(ranges.filter(|(start, size)| (*start..start.plus(*size)).contains(&known)).collect()))
    })?;
    let (start, size) = data.0.first().ok_or(Error::corrupt("libjvm.so's data", known))?;
    probe.pointers(*start, size / 8)
}

/// The array of all storages is no exported variable. It is where JNI's storage has others beside it.
fn strong_storages(probe: &Probe<'_>, known: Addr, jni: Addr) -> Result<StorageSet> {
    let (words, layout) = (variables(probe, known)?, probe.layout::<OopStorage>()?);
    let name = |storage: Addr| {
        let name = probe.c_string(probe.pointer(storage).ok()?).ok()?;
        let array = probe.get_ptr(storage, layout.blocks).ok()?;
        let is_sound = probe.get(array, layout.block_count).ok()? <= probe.u64(array).ok()?;
        (is_sound && name.len() > 4 && name.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')).then_some(name)
    };
    for at in (0..).zip(&words).filter(|(_, word)| **word == jni).map(|(at, _)| at) {
        let neighbour = |distance: i64| {
            let storage = *words.get(usize::try_from(at + distance).ok()?)?;
            Some((storage, name(storage)?))
        };
        let before = (1..MAX_STORAGES).map_while(|distance| neighbour(-distance));
        let all: Vec<_> = before.chain((0..MAX_STORAGES).map_while(neighbour)).collect();
        if all.iter().any(|(_, name)| name == "VM Global") && all.iter().any(|(_, name)| name == "VM Weak") {
            return Ok(StorageSet(all.into_iter().filter(|(_, name)| !name.contains("Weak")).map(|it| it.0).collect()));
        }
    }
    Err(Error::Missing("OopStorageSet::_storages"))
}
