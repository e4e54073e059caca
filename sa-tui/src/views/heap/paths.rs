//! `referrers` and `path`: what holds an object.

use sa_core::report::{self, Holder, ObjectSummary, RootPath, Rows};

use super::{
    GraphArgs, LoaderArgs, describe_root, note_bare_address, object_links, object_name, relate_object, shown_address,
};
use crate::views::prelude::*;

pub struct Referrers;

#[derive(clap::Args)]
pub struct Args {
    /// An object as `objects` prints it, CLASS.staticField, or whatever else `inspect` takes
    object: String,
    #[command(flatten)]
    loader: LoaderArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

/// Enter leads to the view `first`.
fn row(holder: &Holder, first: &str, is_text: bool) -> Row {
    let class = if holder.is_static { "java.lang.Class" } else { &holder.class };
    let kind = match holder.weak {
        _ if holder.is_static => Cell::text("static").tone(Tone::Keyword),
        true if holder.class == "java.lang.ref.Finalizer" => Cell::dim("final"),
        is_weak => is_weak.then(|| Cell::dim("weak")).into(),
    };
    let mut links = object_links(&object_name(class, holder.address, &holder.handle), true);
    links.sort_by_key(|command| command.view() != first);
    let address = shown_address(holder.address, &holder.handle, is_text);
    let row = Row::new([address, Cell::class(&holder.class), holder.field.as_ref().into(), kind]);
    links.into_iter().fold(row.key(format!("{class}@{} {:?}", holder.address, holder.field)), Row::link)
}

fn table(holders: &Rows<Holder>, first: &'static str, is_text: bool) -> Table {
    let holders = holders.clone();
    Table::new(["address", "class", "field", "kind"]).lazy_rows(holders.len(), move |index| {
        holders.get(index).map(|it| row(&it, first, is_text)).unwrap_or_default()
    })
}

/// A collection is one step, through its entry. A way down a linked structure may be too long to sift.
fn without_insides(path: &Rows<Holder>, is_text: bool) -> Table {
    const MOST_SIFTED: usize = 100_000;
    let whole = table(path, "inspect", is_text);
    if path.len() > MOST_SIFTED {
        return whole;
    }
    let through_entry = |mut step: Holder| {
        step.field = step.element.take().or(step.field);
        step
    };
    whole.rows(path.iter().filter(|step| !step.is_inside).map(|step| row(&through_entry(step), "inspect", is_text)))
}

/// A document about `object`, and the name of that.
fn about(object: &ObjectSummary, args: &Args, page: &Page) -> (Doc, String) {
    let mut doc = Doc::new();
    if !args.graph.reuse {
        note_bare_address(&mut doc, page, &args.object, &object.handle);
    }
    (doc, object_name(&object.class, object.address, &object.handle))
}

impl View for Referrers {
    const NAME: &str = "referrers";
    const ABOUT: &str = "The objects and roots that refer to an object";
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Referrers;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.referrers(&args.loader.bind(cx, &args.object)?, &args.graph.options(cx.page), cx.budget)?)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        Some(table(&report.referrers, Self::NAME, false))
    }

    fn present(report: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        let ((mut doc, object), rows) = (about(&report.object, args, page), &report.referrers);
        let mut summary = format!("{} to {object}", units::counted(rows.len() as u64, "reference", "references"));
        if report.dead_referrers > 0 {
            summary +=
                &format!(", not counting {}", units::counted(report.dead_referrers, "dead object", "dead objects"));
        }
        doc.note(Tone::Plain, summary);
        if !report.roots.is_empty() {
            doc.push(report.roots.iter().fold(Fields::new(), |fields, root| fields.field("root", describe_root(root))));
        }
        doc.push(table(rows, Self::NAME, !page.is_tui()));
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
        let object = args.subject.loader.bind(cx, &args.subject.object)?;
        Ok(cx.jvm()?.path_by_rows(&object, &options, cx.budget)?)
    }

    fn table(report: &Arc<Self::Report>, _: &PathArgs) -> Option<Table> {
        Some(table(&report.path, "inspect", false))
    }

    fn present(report: &Arc<Self::Report>, args: &PathArgs, page: &mut Page) -> Doc {
        let (mut doc, object) = about(&report.object, &args.subject, page);
        let verdict = match &report.root {
            _ if report.awaits_finalization => {
                format!("{object} awaits finalization: it stays until a finalize() has run, its own or its holder's")
            }
            Some(root) => format!("{object} is held from {}", describe_root(root)),
            None if report.only_weakly_reachable => format!("Only soft, weak or phantom references lead to {object}"),
            None => format!("No root leads to {object}: it is garbage"),
        };
        if report.root.is_none() && (report.awaits_finalization || report.only_weakly_reachable) {
            doc.note(Tone::Plain, verdict + "; --weak shows the way")
                .relate("path --weak", Command::new("path --weak --reuse").arg(&object));
        } else {
            doc.note(Tone::Plain, verdict);
        }
        if !report.path.is_empty() {
            doc.push(without_insides(&report.path, !page.is_tui()));
        }
        relate_object(&mut doc, &object, true, Self::NAME);
        doc
    }
}
