//! Views of the heap and its objects.

mod histo;
mod holders;
mod hprof;
mod inspect;
mod objects;
mod paths;
mod query;
mod retained;
mod spaces;
pub(super) mod steps;
mod strings;
mod suspects;
mod waste;
mod whatis;

use sa_core::report::{GcRoot, RootKind};
use sa_core::{Addr, GraphOptions, HeapOptions};

use crate::views::prelude::*;

pub const VIEWS: &[&dyn AnyView] = &[
    &spaces::Heap,
    &histo::Histo,
    &objects::Objects,
    &inspect::Inspect,
    &whatis::Whatis,
    &strings::Strings,
    &strings::Duplicates,
    &paths::Referrers,
    &paths::Path,
    &retained::Retained,
    &suspects::Suspects,
    &holders::Holders,
    &waste::Waste,
    &query::Query,
    &hprof::Hprof,
];

/// The TUI lists no more objects than this.
const TUI_ROWS: usize = 100_000;
const WALK_COST: &str =
    "This reads the whole heap. With --live, and under ZGC and Shenandoah, it stops the JVM to copy it.";
const GRAPH_COST: &str = "This stops the JVM while its heap is copied, or where no copy fits, while it is read.";

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Take only objects that a full collection would keep; this stops the JVM
    #[arg(long)]
    live: bool,
}

impl ScopeArgs {
    fn options(&self, page: &Page) -> HeapOptions {
        let mut options = HeapOptions::default();
        (options.live, options.top) = (self.live, page.top().or(page.is_tui().then_some(TUI_ROWS)));
        options
    }
}

/// Says so if the TUI's own limit, and not the user's, ended a list of `rows`.
fn note_limit(doc: &mut Doc, page: &Page, rows: usize) {
    if page.is_tui() && page.top().is_none() && rows >= TUI_ROWS {
        doc.note(Tone::Warn, format!("Only the first {} were read; --top N reads more.", units::count(rows as u64)));
    }
}

#[derive(clap::Args)]
pub struct GraphArgs {
    /// In a script or the TUI, answer from the last object graph instead of stopping the JVM again
    #[arg(long)]
    reuse: bool,
}

impl GraphArgs {
    fn options(&self, page: &Page) -> GraphOptions {
        let mut options = GraphOptions::default();
        (options.reuse, options.top) = (self.reuse, page.top());
        options
    }
}

#[derive(clap::Args)]
pub struct LoaderArgs {
    /// Where several loaders define the class: the name or id of one, as `loaders` lists them
    #[arg(long, value_name = "LOADER")]
    loader: Option<String>,
}

impl LoaderArgs {
    /// `subject`, with the class at its start taken from that loader.
    fn bind(&self, cx: &Context, subject: &str) -> Result<String> {
        let Some(loader) = &self.loader else { return Ok(subject.to_owned()) };
        Ok(cx.jvm()?.in_loader(subject, loader, cx.budget)?)
    }
}

/// What a command checks, since the object may have moved: its handle, or where it has none its class.
pub(super) fn object_name(class: &str, address: Addr, handle: &Option<String>) -> String {
    handle.clone().unwrap_or_else(|| format!("{class}@{address}"))
}

/// An address to copy from a line that has the class already. Links do that work in the TUI, and CSV keeps it bare.
fn shown_address(address: Addr, handle: &Option<String>, is_text: bool) -> Cell {
    match handle.as_ref().filter(|_| is_text).and_then(|handle| handle.rsplit('@').next()) {
        Some(checked) => Cell::text(checked).tone(Tone::Address),
        None => address.into(),
    }
}

/// For an argument that is a place and no object: of `Class@0x7f…/gc12`, only the address counts.
fn place(text: &str) -> Result<Addr, std::num::ParseIntError> {
    let text = text.rsplit('@').next().unwrap_or(text);
    text.split_once("/gc").map_or(text, |(address, _)| address).parse()
}

/// The command line says this on stderr, which the TUI hides.
fn note_bare_address(doc: &mut Doc, page: &Page, typed: &str, handle: &Option<String>) {
    if page.is_tui() && handle.is_some() && typed.starts_with("0x") && !typed.contains('/') {
        doc.note(Tone::Warn, "This is a bare address, where a collection may have put another object.");
    }
}

/// Where an object leads. With `in_graph`, its address is one of the last object graph.
pub(super) fn object_links(object: &str, in_graph: bool) -> [Command; 4] {
    let graph =
        |view| if in_graph { Command::new(view).arg(object).arg("--reuse") } else { Command::new(view).arg(object) };
    [Command::new("inspect").arg(object), graph("path"), graph("referrers"), graph("retained")]
}

fn relate_object(doc: &mut Doc, object: &str, in_graph: bool, own_view: &str) {
    for command in object_links(object, in_graph).into_iter().filter(|command| command.view() != own_view) {
        doc.relate(command.view().to_owned(), command);
    }
}

/// Says where sizes come from, in a file that has none.
fn note_layout(doc: &mut Doc, inferred: Option<&String>) {
    if let Some(layout) = inferred {
        doc.note(Tone::Dim, format!("Sizes are for the layout that rsa has inferred: {layout}."));
    }
}

fn describe_root(root: &GcRoot) -> String {
    let what = match root.kind {
        RootKind::Class => "a class that is never unloaded",
        RootKind::Loader => "one of the JDK's class loaders",
        RootKind::Thread => {
            return root.thread.as_ref().map_or("a thread".to_owned(), |name| format!("thread {name:?}"));
        }
        RootKind::Unknown => return "a root that the dump does not name".to_owned(),
        RootKind::Stack => "the stack",
        RootKind::Monitor => "a monitor",
        RootKind::Code => "compiled code",
        RootKind::JniLocal => "a JNI local reference",
        RootKind::JniGlobal => "a JNI global reference",
        _ => "the VM",
    };
    let thread = root.thread.as_ref().map(|thread| format!(" of thread {thread:?}")).unwrap_or_default();
    let method = root.method.as_ref().map(|method| format!(", in {method}")).unwrap_or_default();
    format!("{what}{thread}{method}{}", if root.conservative { " (found by scanning)" } else { "" })
}
