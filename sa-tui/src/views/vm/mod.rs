//! Views of the VM as a whole, and of the machine's JVMs.

mod counters;
mod flags;
mod info;
mod libs;
mod overview;
mod props;
mod ps;
mod snapshot;
mod type_check;
mod types;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[
    &ps::Ps,
    &overview::Overview,
    &info::Info,
    &flags::Flags,
    &props::Props,
    &counters::Counters,
    &libs::Libs,
    &types::Types,
    &snapshot::Snapshot,
];
