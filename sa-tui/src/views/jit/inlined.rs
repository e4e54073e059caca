//! `inlined`: the compilations that hold a copy of a method.

use sa_core::report::{InlinedCopies, InlinedCopy};

use super::disasm::identity;
use super::links;
use crate::views::prelude::*;

pub struct Inlined;

#[derive(clap::Args)]
pub struct Args {
    /// A method, which may hold `*`
    #[arg(value_name = "METHOD")]
    method: String,
}

impl View for Inlined {
    const NAME: &str = "inlined";
    const ABOUT: &str = "Where a method is inlined";
    type Args = Args;
    type Report = InlinedCopies;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<InlinedCopies>> {
        Ok(cx.jvm()?.inlined_copies(&args.method, cx.budget)?)
    }

    fn present(report: &Arc<InlinedCopies>, _: &Args, _: &mut Page) -> Doc {
        let row = |it: &InlinedCopy| {
            let mut row = Row::new([
                Cell::method(&it.method),
                Cell::text(identity(&it.nmethod)),
                Cell::method(links::call_chain(&it.callers)),
            ]);
            row.links = links::to_code(&it.nmethod);
            row
        };
        let table = Table::new(["method", "compilation", "called from"]).rows(report.copies.iter().map(row));
        Doc::new()
            .with(table.when_empty("No code records a place in it. A copy with no call, trap or poll leaves no trace."))
    }
}
