//! Views of classes and loaders.

mod cds;
mod class;
mod class_listing;
mod list;
mod loaders;
mod method;
mod method_listing;
mod stale;
mod uses;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] =
    &[&list::Classes, &class::Class, &method::Method, &uses::Uses, &loaders::Loaders, &cds::Cds];
