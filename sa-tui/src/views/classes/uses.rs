//! `uses`: the lines that allocate a class, read or write a field, or call a method.

use sa_core::report::{self, Use, UseKind};

use crate::views::prelude::*;

pub struct Uses;

#[derive(clap::Args)]
pub struct Args {
    /// A class, a field as Shop.carts, or a method as Shop::price
    subject: String,
    /// Only what sets the field, or adds to the collection or array in it
    #[arg(long)]
    adding: bool,
}

impl View for Uses {
    const NAME: &str = "uses";
    const ABOUT: &str = "The lines that allocate a class, read or write a field, or call a method";
    const TERMINAL_ROWS: Option<usize> = Some(60);
    type Args = Args;
    type Report = report::Uses;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let mut reading = cx.jvm()?.uses(&args.subject, cx.budget)?;
        if args.adding {
            reading.report.uses.retain(|it| it.adds || it.kind == UseKind::Write);
            reading.report.uses.sort_by_key(|it| !it.adds);
        }
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, _: &mut Page) -> Doc {
        let row = |it: &Use| {
            let place = it.file.as_ref().map(|file| it.line.map_or(file.to_string(), |line| format!("{file}:{line}")));
            let then = it.then.as_ref().map(|then| Cell::text(then).tone(if it.adds { Tone::Warn } else { Tone::Dim }));
            let cells =
                [Cell::method(&it.method), place.into(), Cell::text(it.kind), then.into(), Cell::dim(&it.target)];
            let method = format!("{}{}", it.method, it.descriptor);
            Row::new(cells)
                .key(format!("{method} @{}", it.bci))
                .link(Command::new("method").arg(method).option("bci", it.bci))
        };
        let none = match args.adding {
            true => "No loaded code adds to it through the field itself; without --adding, its readers are listed.",
            false => "No loaded code uses it, unless through reflection or a method handle.",
        };
        let table = Table::new(["method", "line", "kind", "then", "target"]).optional(["target"]).when_empty(none);
        Doc::new().with(table.rows(report.uses.iter().map(row)))
    }
}
