//! A way from a root, as the views that explain a leak show it.

use sa_core::report::{GcRoot, Holder};

use super::{describe_root, object_links, object_name};
use crate::views::prelude::*;

/// `Shop.CARTS` for a field, and `java.util.HashMap["ann"]` for an entry. `class` is its class, as it is to be shown.
pub fn spans(step: &Holder, class: &str) -> Vec<Span> {
    let field = step.field.as_ref().map(|field| match field.chars().next() {
        Some('[') => Span::new(Tone::Literal, field),
        Some('<') => Span::dim(format!(" {field}")),
        _ => Span::plain(format!(".{field}")),
    });
    let kind = step.is_static.then_some("static ").or(step.weak.then_some("softly "));
    let kind = kind.map(|kind| Span::new(Tone::Keyword, kind));
    kind.into_iter().chain([Span::new(Tone::Class, class)]).chain(field).collect()
}

/// Adds the links to a step's object, which is one of the last graph.
pub fn linked(line: Line, step: &Holder) -> Line {
    let class = if step.is_static { "java.lang.Class" } else { &step.class };
    object_links(&object_name(class, step.address, &step.handle), true).into_iter().fold(line, Line::link)
}

/// Where in `path` a reader begins. How the JDK's loaders hold a class is the same for every static field.
pub fn start(path: &[Holder]) -> usize {
    let is_plumbing = |step: &Holder| {
        let is_loader = step.class.starts_with("jdk.internal.loader.") || step.class.starts_with("sun.misc.Launcher");
        is_loader || ["java.util.ArrayList", "java.util.Vector"].contains(&step.class.as_str())
    };
    path.iter().position(|step| !is_plumbing(step)).filter(|at| path[*at].is_static).unwrap_or(0)
}

/// The root, and then a line for each step.
pub fn lines(root: Option<&GcRoot>, path: &[Holder], depth: usize) -> impl Iterator<Item = Line> {
    let path = &path[start(path)..];
    let root = root.filter(|_| !path.first().is_some_and(|first| first.is_static));
    let root = root.map(|root| Line::new(depth).dim(format!("  from {}", describe_root(root))));
    let step = move |step| linked(Line::new(depth).dim("  → ").spans(spans(step, &step.class)), step);
    root.into_iter().chain(path.iter().map(step))
}

/// Names a way so that it is the same in another reading: by its fields, with no address, key or index.
pub fn stable_name(path: &[Holder]) -> String {
    let step = |step: &Holder| match step.field.as_deref() {
        Some(field) if field.starts_with('[') => Some("[*]".to_owned()),
        Some(field) => Some(format!(" → {}.{field}", step.class)),
        None => None,
    };
    let name: String = path[start(path)..].iter().filter_map(step).collect();
    name.trim_start_matches(" → ").to_owned()
}
