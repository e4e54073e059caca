//! `referrers` and `path`: what holds an object.

use sa_core::report::{self, Holder, RootPath, Rows};

use super::{GraphArgs, describe_root, object_links, object_name, relate_object};
use crate::views::prelude::*;

pub struct Referrers;

#[derive(clap::Args)]
pub struct Args {
    /// An address, or whatever else `inspect` takes for an object
    object: String,
    #[command(flatten)]
    graph: GraphArgs,
}

/// Enter leads to the view `first`.
fn row(holder: &Holder, first: &str) -> Row {
    let object = object_name(if holder.is_static { "java.lang.Class" } else { &holder.class }, holder.address);
    let kind = if holder.is_static {
        Cell::text("static").tone(Tone::Keyword)
    } else {
        holder.weak.then(|| Cell::dim("weak")).into()
    };
    let mut links = object_links(&object, true);
    links.sort_by_key(|command| command.view() != first);
    let row = Row::new([holder.address.into(), Cell::class(&holder.class), holder.field.as_ref().into(), kind]);
    links.into_iter().fold(row.key(format!("{object} {:?}", holder.field)), Row::link)
}

fn table(holders: &Rows<Holder>, first: &'static str) -> Table {
    let holders = holders.clone();
    Table::new(["address", "class", "field", "kind"])
        .lazy_rows(holders.len(), move |index| holders.get(index).map(|it| row(&it, first)).unwrap_or_default())
}

impl View for Referrers {
    const NAME: &str = "referrers";
    const ABOUT: &str = "The objects and roots that refer to an object";
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Referrers;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.referrers(&args.object, &args.graph.options(cx.page), cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let (mut doc, object, rows) =
            (Doc::new(), object_name(&report.object.class, report.object.address), &report.referrers);
        let mut summary = format!("{} to {object}", units::counted(rows.len() as u64, "reference", "references"));
        if report.dead_referrers > 0 {
            summary +=
                &format!(", not counting {}", units::counted(report.dead_referrers, "dead object", "dead objects"));
        }
        doc.note(Tone::Plain, summary);
        if !report.roots.is_empty() {
            doc.push(report.roots.iter().fold(Fields::new(), |fields, root| fields.field("root", describe_root(root))));
        }
        doc.push(table(rows, Self::NAME));
        relate_object(&mut doc, &object, true, Self::NAME);
        doc
    }
}

pub struct Path;

#[derive(clap::Args)]
pub struct PathArgs {
    #[command(flatten)]
    subject: Args,
    /// Follow soft, weak, final and phantom references too
    #[arg(long)]
    weak: bool,
}

impl View for Path {
    const NAME: &str = "path";
    const ABOUT: &str = "The shortest way from a GC root to an object";
    type Args = PathArgs;
    type Report = RootPath<Rows<Holder>>;

    fn collect(cx: &mut Context, args: &PathArgs) -> Result<Reading<Self::Report>> {
        let mut options = args.subject.graph.options(cx.page);
        options.weak = args.weak;
        Ok(cx.jvm()?.path_by_rows(&args.subject.object, &options, cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &PathArgs, _: &mut Page) -> Doc {
        let (mut doc, object) = (Doc::new(), object_name(&report.object.class, report.object.address));
        match &report.root {
            Some(root) => doc.note(Tone::Plain, format!("{object} is held from {}", describe_root(root))),
            None if report.only_weakly_reachable => doc
                .note(Tone::Plain, format!("Only weak or soft references lead to {object}; --weak shows the way"))
                .relate("path --weak", Command::new("path --weak --reuse").arg(&object)),
            None => doc.note(Tone::Plain, format!("No root leads to {object}: it is garbage")),
        };
        doc.push(table(&report.path, "inspect"));
        relate_object(&mut doc, &object, true, Self::NAME);
        doc
    }
}
