//! `inlining`: what a compilation has made of each call.

use sa_core::report::{self, Call, CallFate, CallOutcome, CodeScope, Disassembly, Syntax};

use super::disasm::introduce;
use super::links::{self, morphism_tone};
use super::machine_code::{ProfileArg, absorb};
use crate::views::prelude::*;

pub struct Inlining;

#[derive(clap::Args)]
pub struct Args {
    /// A compile id, a method, or an address in its code
    #[arg(value_name = "ID|METHOD")]
    code: String,
    /// List the calls that were never reached too
    #[arg(long)]
    unfold: bool,
    /// Take the compiler's own reasons from the JVM's -XX:+LogCompilation file
    #[arg(long, value_name = "FILE")]
    log: Option<std::path::PathBuf>,
    #[command(flatten)]
    profile: ProfileArg,
}

impl View for Inlining {
    const NAME: &str = "inlining";
    const ABOUT: &str = "A compilation's inlining tree, and the likely reason for each call that remains";
    type Args = Args;
    type Report = report::Inlining;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let jvm = cx.jvm()?;
        let mut reading = jvm.inlining(&args.code, cx.budget)?;
        if let Some(log) = &args.log {
            reading.report.add_logged_reasons(log, cx.budget)?;
        }
        if args.profile.is_given() {
            let mut code = jvm.disassemble(&reading.report.nmethod.compile_id.to_string(), Syntax::Intel, cx.budget)?;
            let sampled = args.profile.apply(jvm, cx, &mut [&mut code.report])?;
            add_samples(&mut reading.report, &code.report);
            absorb(&mut reading, sampled);
        }
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        introduce(&mut doc, Self::NAME, &report.nmethod, &report.others);
        doc.note(Tone::Dim, "~ marks what is inferred from today's profile: the JVM does not keep its own.");
        let name = |method: &str| if page.is_tui() { links::without_package(method) } else { method }.to_owned();
        let root = Line::new(0).span(Tone::Method, name(report.nmethod.method.as_deref().unwrap_or("?")));
        let (shown, folded): (Vec<_>, Vec<_>) =
            report.calls.iter().partition(|call| args.unfold || call.fate != CallFate::NeverReached);
        if !folded.is_empty() {
            let count = units::counted(folded.len() as u64, "call was", "calls were");
            doc.note(Tone::Dim, format!("{count} never reached; --unfold lists them."));
            doc.relate("with cold calls", Command::new(Self::NAME).arg(report.nmethod.compile_id).arg("--unfold"));
        }
        let calls = shown.into_iter().take(page.top().unwrap_or(usize::MAX));
        let calls = calls.map(|call| line(call, name(&call.method), report.samples));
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

/// An instruction counts for each call that its scopes lead through.
fn add_samples(report: &mut report::Inlining, code: &Disassembly) {
    let sampled: Vec<_> = code.instructions.iter().filter_map(|it| Some((&it.scopes, it.samples?))).collect();
    let mut path = Vec::new();
    for call in &mut report.calls {
        path.truncate(call.depth as usize - 1);
        path.push(call.bci as i32);
        let is_inside = |scopes: &[CodeScope]| {
            let callee = scopes.iter().rev().nth(path.len()).map(|it| &it.method);
            scopes.iter().rev().take(path.len()).map(|it| &it.bci).eq(&path)
                && callee.is_none_or(|it| *it == call.method)
        };
        call.samples = Some(sampled.iter().filter(|(scopes, _)| is_inside(scopes)).map(|(_, samples)| samples).sum());
    }
    report.samples = code.samples;
}

fn line(call: &Call, name: String, total: Option<u64>) -> Line {
    let share = call
        .samples
        .zip(total)
        .filter(|(samples, _)| *samples > 0)
        .map(|(samples, total)| units::ratio(samples, total));
    // Where the fate says it all, so does the reason.
    let inferred =
        call.inferred_reason.as_ref().filter(|_| call.fate == CallFate::Called).map(|reason| format!("~{reason}"));
    let mark = if call.outcome == CallOutcome::Gone && call.logged_reason.is_none() { "~" } else { "" };
    let (fate_tone, name_tone) = match call.fate {
        CallFate::Inlined | CallFate::Intrinsic => (Tone::Good, Tone::Method),
        CallFate::Called => (Tone::Warn, Tone::Method),
        _ => (Tone::Dim, Tone::Dim),
    };
    let mut line = Line::new(call.depth as usize)
        .dim(format!("@{} ", call.bci))
        .span(name_tone, name)
        .dim(call.bytecode_size.map(|size| format!(" ({size} bytes)")).unwrap_or_default())
        .span(fate_tone, format!("  {mark}{}", call.fate))
        .spans(share.map(|share| Span::new(Tone::Bad, format!("  {}", units::percent(share)))))
        .dim(call.count.map(|count| format!("  ×{}", units::count(count))).unwrap_or_default())
        .spans(call.morphism.map(|morphism| Span::new(morphism_tone(morphism), format!("  {morphism}"))))
        .spans(call.logged_reason.clone().or(inferred).map(|reason| Span::new(fate_tone, format!("  {reason}"))));
    if call.bytecode_size.is_some() {
        line.links = links::to_method("annotate", &call.method, &call.descriptor, None);
    }
    line
}
