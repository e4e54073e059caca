//! `inlining`: what a compilation has made of each call.

use sa_core::report::{self, Call, CallOutcome};

use super::disasm::introduce;
use super::links::{self, morphism_tone};
use crate::views::prelude::*;

pub struct Inlining;

#[derive(clap::Args)]
pub struct Args {
    /// A compile id, a method, or an address in its code
    #[arg(value_name = "ID|METHOD")]
    code: String,
}

impl View for Inlining {
    const NAME: &str = "inlining";
    const ABOUT: &str = "A compilation's inlining tree, and the likely reason for each call that remains";
    type Args = Args;
    type Report = report::Inlining;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.inlining(&args.code, cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        introduce(&mut doc, Self::NAME, &report.nmethod, &report.others);
        doc.note(Tone::Dim, "~ marks a reason that is inferred from today's profile: the JVM does not keep its own.");
        let name = |method: &str| if page.is_tui() { links::without_package(method) } else { method }.to_owned();
        let root = Line::new(0).span(Tone::Method, name(report.nmethod.method.as_deref().unwrap_or("?")));
        let calls =
            report.calls.iter().take(page.top().unwrap_or(usize::MAX)).map(|call| line(call, name(&call.method)));
        doc.with(Listing::tree().lines([root.dim(format!(" ({} bytes)", report.bytecode_size))]).lines(calls))
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        let mut path = Vec::new();
        let rows = report.calls.iter().map(|call| {
            path.truncate(call.depth as usize - 1);
            path.push(format!("{} {}", call.bci, call.method));
            Row::new([
                Cell::id(call.depth),
                Cell::id(call.bci),
                Cell::method(&call.method),
                Cell::text(call.outcome),
                call.bytecode_size.map(Cell::bytes).into(),
                call.count.map(Cell::count).into(),
                call.inferred_reason.as_ref().into(),
            ])
            .key(path.join(" "))
        });
        Some(Table::new(["depth", "bci", "method", "outcome", "bytecode", "count", "inferred reason"]).rows(rows))
    }
}

fn line(call: &Call, name: String) -> Line {
    let (outcome, tone) = match call.outcome {
        CallOutcome::Inlined => (Tone::Good, Tone::Method),
        CallOutcome::Called => (Tone::Warn, Tone::Method),
        _ => (Tone::Dim, Tone::Dim),
    };
    let mut line = Line::new(call.depth as usize)
        .dim(format!("@{} ", call.bci))
        .span(tone, name)
        .dim(call.bytecode_size.map(|size| format!(" ({size} bytes)")).unwrap_or_default())
        .span(outcome, format!("  {}", call.outcome))
        .dim(call.count.map(|count| format!("  ×{}", units::count(count))).unwrap_or_default())
        .spans(call.morphism.map(|morphism| Span::new(morphism_tone(morphism), format!("  {morphism}"))))
        .spans(call.inferred_reason.as_ref().map(|reason| Span::new(outcome, format!("  ~{reason}"))));
    if call.bytecode_size.is_some() {
        line.links = links::to_method("annotate", &call.method, &call.descriptor, None);
    }
    line
}
