//! `MethodData` and `MethodCounters`: what the interpreter and C1 count.

use std::collections::BTreeMap;

use crate::{Const, Field, Layout, Missing, Resolve, Static, TypeDb, layout};

layout! {
    MethodData {
        method: Field = "MethodData::_method",
        size: Field = "MethodData::_size",
        data: Field = "MethodData::_data[0]",
        data_size: Field = "MethodData::_data_size",
        decompiles: Field = "MethodData::_compiler_counters._nof_decompiles" | "MethodData::_nof_decompiles",
        overflow_recompiles: Field =
            "MethodData::_compiler_counters._nof_overflow_recompiles" | "MethodData::_nof_overflow_recompiles",
        overflow_traps: Field = "MethodData::_compiler_counters._nof_overflow_traps" | "MethodData::_nof_overflow_traps",
        trap_counts: Field = "MethodData::_compiler_counters._trap_hist._array[0]" | "MethodData::_trap_hist._array[0]",
        /// The first reason that has no count.
        counted_reasons: Const = "Deoptimization::Reason_tenured" | "Deoptimization::Reason_LIMIT",
        tag: Field = "DataLayout::_header._struct._tag",
        flags: Field = "DataLayout::_header._struct._flags",
        bci: Field = "DataLayout::_header._struct._bci",
        /// Without it, the trap state is the upper half of the flags.
        traps: Option<Field> = "DataLayout::_header._struct._traps" in (11..),
        cells: Field = "DataLayout::_cells[0]",
        receivers: ReceiverEncoding,
    }

    Counters {
        invocations: Field = "MethodCounters::_invocation_counter",
        backedges: Field = "MethodCounters::_backedge_counter",
        throwouts: Field = "MethodCounters::_interpreter_throwout_count",
        profiled_invocations: Field = "MethodData::_invocation_counter",
        profiled_backedges: Field = "MethodData::_backedge_counter",
        /// A run of ones over the bits of a count, which shows where those start.
        notify_mask: Option<Field> = "MethodData::_invoke_mask" in (11..),
        encoding: CounterEncoding,
    }
}

/// What stands beside the rows of a record of receiver types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReceiverEncoding {
    /// A type check counts its failures, downwards. Builds with JVMCI have one more cell.
    CountsFailedChecks,
    /// Type checks count as calls do (JDK-8267532, JDK 22).
    Uniform,
}

impl Layout for ReceiverEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(22) { Self::Uniform } else { Self::CountsFailedChecks })
    }
}

/// The bits below the count in an `InvocationCounter`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterEncoding {
    StateAndCarry,
    /// JDK-8203883, JDK 15.
    Carry,
}

impl CounterEncoding {
    pub fn shift(self) -> u32 {
        match self {
            Self::StateAndCarry => 3,
            Self::Carry => 1,
        }
    }
}

impl Layout for CounterEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(15) { Self::Carry } else { Self::StateAndCarry })
    }
}

/// The names of the reasons for a deoptimisation and of its actions, whose numbers change between releases.
#[derive(Clone, Debug)]
pub struct TrapNames {
    pub reasons: BTreeMap<u32, String>,
    pub actions: BTreeMap<u32, String>,
    /// Has the reasons that JDK 8 gives no constant.
    pub reason_table: Option<Static>,
    pub reason_limit: u32,
}

impl Layout for TrapNames {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let named = |prefix: &str| {
            let entries = db.constants().filter_map(|(name, constant)| {
                let name = name.strip_prefix(prefix).filter(|name| name.starts_with(char::is_lowercase))?;
                Some((u32::try_from(constant.value).ok()?, name.to_owned()))
            });
            entries.collect()
        };
        Ok(Self {
            reasons: named("Deoptimization::Reason_"),
            actions: named("Deoptimization::Action_"),
            reason_table: Static::lookup(db, "Deoptimization::_trap_reason_name"),
            reason_limit: Const::any_of(db, &["Deoptimization::Reason_LIMIT"])?.0.clamp(0, 64) as u32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_profiles() {
        resolves_everywhere!(MethodData, Counters, TrapNames);
    }

    #[test]
    fn reasons_are_numbered_by_release() {
        for (release, number) in [(8, 19), (11, 22), (25, 23)] {
            assert_eq!(TrapNames::resolve(&stored::db(release)).unwrap().reasons[&number], "unstable_if");
        }
    }
}
