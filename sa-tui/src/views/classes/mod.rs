//! Views of classes and loaders.

mod cds;
mod class;
mod class_listing;
mod list;
mod loaders;
mod method;
mod method_listing;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&list::Classes, &class::Class, &method::Method, &loaders::Loaders, &cds::Cds];
