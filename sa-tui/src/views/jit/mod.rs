//! Views of the compilers, their profiles and their code.

mod allocations;
mod annotate;
mod arrows;
mod calls;
mod codecache;
mod compilers;
mod diff_disasm;
mod disasm;
mod events;
mod hot_regions;
mod inlined;
mod inlining;
pub mod links;
mod log;
pub mod machine_code;
mod mdo;
mod nmethods;
mod queue;
mod record;
mod sites;
mod specializations;

pub use self::compilers::{QueueLength, Report as JitReport};
use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[
    &codecache::CodeCache,
    &nmethods::NMethods,
    &queue::Queue,
    &compilers::Jit,
    &mdo::Mdo,
    &sites::Sites,
    &disasm::Disasm,
    &diff_disasm::DiffDisasm,
    &inlining::Inlining,
    &inlined::Inlined,
    &calls::Calls,
    &allocations::Allocations,
    &annotate::Annotate,
    &events::Events,
    &log::JitLog,
    &specializations::Specializations,
];
