//! Views of the VM as a whole, and of the machine's JVMs.

mod counters;
mod flags;
mod info;
mod libs;
mod props;
mod ps;
mod snapshot;
mod type_check;
mod types;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[
    &ps::Ps,
    &info::Info,
    &flags::Flags,
    &props::Props,
    &counters::Counters,
    &libs::Libs,
    &types::Types,
    &snapshot::Snapshot,
];
