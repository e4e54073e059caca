//! Every view, by area.
//!
//! A view is a unit struct that implements [`View`](crate::view::View), in a file of its own, and one entry in its
//! area's `VIEWS`. The command line, scripts, help, completion, JSON, CSV, `diff` and the TUI follow from that.
//!
//! ```
//! use sa_core::report;
//! use sa_tui::views::prelude::*;
//!
//! pub struct Flags;
//!
//! impl View for Flags {
//!     const NAME: &str = "flags";
//!     const ABOUT: &str = "The VM's flags";
//!     const TABS: &[Tab] = &[Tab { group: "VM", title: "Flags", order: 710, command: "flags" }];
//!     type Args = (); // or a struct that derives `clap::Args`
//!     type Report = report::Flags;
//!
//!     fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
//!         Ok(cx.jvm()?.flags(cx.budget)?)
//!     }
//!
//!     fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
//!         let rows = report.flags.iter().map(|flag| {
//!             Row::new([Cell::text(&flag.name), Cell::text(&flag.value)]).link(Command::new("flags").arg(&flag.name))
//!         });
//!         Doc::new().with(Table::new(["name", "value"]).rows(rows))
//!     }
//! }
//! ```
//!
//! | to | use |
//! |---|---|
//! | show named values, rows | `Fields`, `Table` (`lazy_rows` past 100,000; `optional` columns for 80x24) |
//! | show stacks, code, trees | `Listing::verbatim` or `Listing::tree`; `Line::children_from` unfolds on demand |
//! | draw | `Gauge` (also stacked ratios), `Cell::bar`, `Span::bar`, `Series`, `CellMap`, `Flames`, `SideBySide` |
//! | lead on | `link` on a row or line (Enter takes the first, a menu the rest); `Doc::relate` for the whole page |
//! | refresh in the TUI | `View::refresh`, only if the view never stops the JVM |
//! | keep a tab from starting costly work unasked | `View::cost` |
//! | repeat on the command line | `View::watch` |
//! | show changes and rates | `Page::earlier`, `Page::trend`, `Page::state`; `cx.page` while collecting |
//! | look different in the TUI | `Page::is_tui` |
//! | give CSV and `diff` other rows | `View::table`; `diff` joins them on `Row::key` |
//! | write a file, or raw stdout | `Context::write_file` |
//! | compare in a way of its own | a view named `diff NAME`, which reads `Context::jvms` |
//!
//! Warnings, the pause, `--top` on tables and JSON arrays, and all escaping are handled for every view.
//!
//! The tab groups and their orders are `Overview` 0, `Threads` 100, `Memory` 190, `Heap` 200, `Profile` 280, `Code` 300,
//! `Classes` 500 and `VM` 700. A group opens on its lowest tab, which should be quick and need no long stop.

mod classes;
mod doctor;
mod heap;
mod jit;
mod memory;
mod profile;
mod recording;
mod threads;
mod vm;

pub use self::jit::JitReport;
pub(crate) use self::profile::Launched;
pub(crate) use self::recording::gauges::{clock_time, in_format};
use crate::view::AnyView;

/// What a view's file needs.
pub mod prelude {
    pub use std::sync::Arc;
    pub use std::time::Duration;

    pub use sa_core::Reading;

    pub use crate::context::{Context, Page};
    pub use crate::doc::{
        Cell, CellMap, Command, Doc, Fields, Flames, Gauge, Line, LineSink, Linked, Listing, Row, Series, SideBySide,
        Span, Stream, Table, Tone, units,
    };
    pub use crate::error::{Error, Result};
    pub use crate::view::{AnyView, EVERY_SECOND, Tab, View};
}

/// The views by subject, as the help lists them.
pub const AREAS: [(&str, &[&dyn AnyView]); 9] = [
    ("What is wrong", doctor::VIEWS),
    ("Threads and waiting", threads::VIEWS),
    ("Memory and collections", memory::VIEWS),
    ("The heap and leaks", heap::VIEWS),
    ("Where the time goes", profile::VIEWS),
    ("Over time", recording::VIEWS),
    ("Compiled code", jit::VIEWS),
    ("Classes", classes::VIEWS),
    ("The VM", vm::VIEWS),
];

pub fn all() -> impl Iterator<Item = &'static dyn AnyView> {
    AREAS.into_iter().flat_map(|(_, views)| views).copied()
}

pub fn find(name: &str) -> Option<&'static dyn AnyView> {
    all().find(|view| view.name() == name)
}
