//! `strings` and `duplicates`: the heap's texts.

use sa_core::{Addr, report};

use super::{ScopeArgs, WALK_COST, note_limit, object_links, object_name, shown_address};
use crate::views::prelude::*;

pub struct Strings;

#[derive(clap::Args)]
pub struct Args {
    /// A regular expression, which may match anywhere in a string
    pattern: String,
    #[command(flatten)]
    scope: ScopeArgs,
}

fn row(address: Addr, handle: &Option<String>, cells: impl IntoIterator<Item = Cell>) -> Row {
    object_links(&object_name("java.lang.String", address, handle), false).into_iter().fold(Row::new(cells), Row::link)
}

fn found(report: &Arc<report::Strings>, is_text: bool) -> Table {
    let shared = Arc::clone(report);
    Table::new(["address", "length", "text"]).lazy_rows(report.strings.len(), move |index| {
        let it = &shared.strings[index];
        let cells = [shown_address(it.address, &it.handle, is_text), Cell::count(it.length), Cell::text(&it.text)];
        row(it.address, &it.handle, cells).key(it.address)
    })
}

impl View for Strings {
    const NAME: &str = "strings";
    const ABOUT: &str = "The strings that match a pattern";
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Strings;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.strings(&args.pattern, &args.scope.options(cx.page), cx.budget)?)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        Some(found(report, false))
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let (mut doc, table) = (Doc::new(), found(report, !page.is_tui()));
        note_limit(&mut doc, page, report.strings.len());
        let summary = format!(
            "{} among {} strings",
            units::counted(report.matches, "match", "matches"),
            units::count(report.searched)
        );
        doc.note(Tone::Plain, summary).push(table);
        doc
    }
}

pub struct Duplicates;

impl View for Duplicates {
    const NAME: &str = "duplicates";
    const ABOUT: &str = "Strings that are there more than once, and the bytes they waste";
    const TABS: &[Tab] = &[Tab { group: "Heap", title: "Duplicates", order: 240, command: "duplicates" }];
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = ScopeArgs;
    type Report = report::Duplicates;

    fn collect(cx: &mut Context, args: &ScopeArgs) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.duplicates(&args.options(cx.page), cx.budget)?)
    }

    fn cost(_: &ScopeArgs) -> Option<&'static str> {
        Some(WALK_COST)
    }

    fn present(report: &Arc<Self::Report>, _: &ScopeArgs, page: &mut Page) -> Doc {
        let (mut doc, shared) = (Doc::new(), Arc::clone(report));
        let table =
            Table::new(["wasted", "copies", "length", "text"]).lazy_rows(report.duplicates.len(), move |index| {
                let it = &shared.duplicates[index];
                row(
                    it.address,
                    &it.handle,
                    [Cell::bytes(it.wasted), Cell::count(it.copies), Cell::count(it.length), Cell::text(&it.text)],
                )
            });
        note_limit(&mut doc, page, report.duplicates.len());
        let summary =
            format!("Copies waste {} among {} strings", units::bytes(report.wasted), units::count(report.strings));
        doc.note(Tone::Plain, summary).push(table);
        doc
    }
}
