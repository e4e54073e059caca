//! Views of classes, loaders and counters.

mod cds;
mod class;
mod class_listing;
mod counters;
mod list;
mod loaders;
mod method;
mod method_listing;
mod nmt;
mod specializations;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[
    &list::Classes,
    &class::Class,
    &method::Method,
    &loaders::Loaders,
    &cds::Cds,
    &counters::Counters,
    &nmt::Nmt,
    &specializations::Specializations,
];
