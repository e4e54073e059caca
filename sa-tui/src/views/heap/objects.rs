//! `objects`: the instances of a class.

use sa_core::{Addr, report};

use super::{LoaderArgs, ScopeArgs, object_links, object_name};
use crate::views::prelude::*;

pub struct Objects;

#[derive(clap::Args)]
pub struct Args {
    /// The class; `*` matches anything. An abstract class or an interface stands for its subtypes
    class: String,
    /// Take the instances of subclasses too
    #[arg(long, visible_alias = "subclasses")]
    subtypes: bool,
    /// Only those from this address on
    #[arg(long, value_name = "ADDR", value_parser = super::place)]
    from: Option<Addr>,
    /// Only those below this address
    #[arg(long, value_name = "ADDR", value_parser = super::place)]
    to: Option<Addr>,
    #[command(flatten)]
    loader: LoaderArgs,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl View for Objects {
    const NAME: &str = "objects";
    const ABOUT: &str = "The instances of a class, largest first";
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Objects;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let mut options = args.scope.options(cx.page);
        options.subtypes = args.subtypes;
        options.within = Some((args.from.unwrap_or(Addr(0)), args.to.unwrap_or(Addr(u64::MAX))));
        Ok(cx.jvm()?.objects(&args.loader.bind(cx, &args.class)?, &options, cx.budget)?)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        Some(table(report, false))
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let count = units::counted(report.instances, "object", "objects");
        let whose = if report.with_subtypes { ", with those of subtypes" } else { "" };
        let mut summary = format!("{count}{whose}, {}", units::bytes(report.bytes));
        if (report.objects.len() as u64) < report.instances {
            summary += &format!("; the first {} follow", units::count(report.objects.len() as u64));
        } else if report.instances == 0 && !report.with_subtypes {
            summary += "; --subtypes adds those of subclasses";
        }
        let has_handles = !page.is_tui() && report.objects.get(0).is_some_and(|object| object.handle.is_some());
        let mut doc = Doc::new();
        doc.note(Tone::Plain, summary).push(table(report, has_handles));
        doc
    }
}

/// A handle holds the address and the class, and takes their place.
fn table(report: &report::Objects, has_handles: bool) -> Table {
    let objects = report.objects.clone();
    let columns: &[&str] =
        if has_handles { &["object", "size", "value"] } else { &["address", "size", "class", "value"] };
    Table::new(columns.iter().copied()).lazy_rows(objects.len(), move |index| {
        let Some(object) = objects.get(index) else { return Row::default() };
        let name = object_name(&object.class, object.address, &object.handle);
        let (size, value) = (Cell::bytes(object.size), Cell::from(object.value).tone(Tone::Literal));
        if has_handles {
            return Row::new([Cell::class(name), size, value]);
        }
        let row = Row::new([object.address.into(), size, Cell::class(object.class), value]);
        object_links(&name, false).into_iter().fold(row.key(object.address), Row::link)
    })
}
