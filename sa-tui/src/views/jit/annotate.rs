//! `annotate`: a method's bytecode, each instruction with its profile and the machine code that comes from it.

use std::collections::BTreeMap;

use sa_core::report::{AnnotatedMethod, BytecodeSamples, CodeScope, MachineInstruction};

use super::disasm::identity;
use super::machine_code::{Printer, ProfileArg, SHARE_WIDTH, SyntaxArg, absorb, position, with_share};
use super::{links, record};
use crate::doc::Link;
use crate::views::prelude::*;

/// Where what belongs to a bytecode starts.
const INDENT: usize = 12;

pub struct Annotate;

#[derive(clap::Args)]
pub struct Args {
    /// A method, or the id of one of its compilations. Of several methods the busiest is taken
    #[arg(value_name = "ID|METHOD")]
    code: String,
    /// Select and unfold this bytecode in the TUI
    #[arg(long, value_name = "N")]
    bci: Option<u32>,
    #[command(flatten)]
    syntax: SyntaxArg,
    #[command(flatten)]
    profile: ProfileArg,
}

impl View for Annotate {
    const NAME: &str = "annotate";
    const ABOUT: &str = "A method's bytecode, profile and machine code, line by line";
    type Args = Args;
    type Report = AnnotatedMethod;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<AnnotatedMethod>> {
        let jvm = cx.jvm()?;
        let mut reading = jvm.annotate(&args.code, args.syntax.get(), cx.budget)?;
        let report = &mut reading.report;
        let mut sampled = args.profile.apply(jvm, cx, &mut Vec::from_iter(&mut report.code))?;
        if let Some(samples) = sampled.report.take() {
            let listed = report.code.as_ref().and_then(|code| Some(code.nmethod.as_ref()?.compile_id));
            let is_elsewhere = |it: &BytecodeSamples| {
                (&*it.method, &*it.descriptor) == (&*report.profile.method, &*report.profile.descriptor)
                    && (listed.is_none() || it.compile_id != listed)
            };
            report.samples_elsewhere = samples.bytecodes.into_iter().filter(is_elsewhere).collect();
            report.samples = Some(samples.samples);
        }
        absorb(&mut reading, sampled);
        Ok(reading)
    }

    fn present(report: &Arc<AnnotatedMethod>, args: &Args, page: &mut Page) -> Doc {
        let (profile, mut doc) = (&report.profile, Doc::new());
        let nmethod = report.code.as_ref().and_then(|code| code.nmethod.as_ref());
        doc.related.extend(nmethod.into_iter().flat_map(|nmethod| links::to_code(nmethod).into_iter().take(2)));
        if let Some(nmethod) = nmethod.filter(|_| !args.profile.is_given()) {
            doc.relate("CPU by line", Command::new(Self::NAME).arg(nmethod.compile_id).option("profile", "3s"));
        }
        if let Some(nmethod) = nmethod {
            doc.relate("allocations", Command::new("allocations").arg(nmethod.compile_id));
        }
        doc.relate("where inlined", Command::new("inlined").arg(links::exact(&profile.method, &profile.descriptor)));
        links::relate_method(&mut doc, Self::NAME, &profile.method, &profile.descriptor);
        let code = nmethod.map_or("not compiled".into(), |nmethod| format!("machine code of {}", identity(nmethod)));
        doc.heading(links::exact(&profile.method, &profile.descriptor));
        doc.note(Tone::Plain, format!("{} counted; {code}.", units::counted(profile.invocations, "call", "calls")));
        explain_samples(report, &mut doc);

        // By the bci in this method; the prologue and the stubs have none.
        let mut by_bci = BTreeMap::<i32, Vec<&MachineInstruction>>::new();
        for instruction in report.code.iter().flat_map(|code| &code.instructions).filter(|it| it.trap.is_none()) {
            by_bci.entry(instruction.scopes.last().map_or(-1, |scope| scope.bci)).or_default().push(instruction);
        }
        let printer = report.code.as_ref().map(|code| Printer::new(code, page));
        let machine_lines = |bci| {
            let own = by_bci.get(&bci).zip(printer.as_ref());
            own.map(|(instructions, printer)| machine_code(printer, instructions)).unwrap_or_default()
        };
        let start = |bci| {
            let own = by_bci.get(&bci).into_iter().flatten().filter_map(|it| it.samples);
            let elsewhere = report.samples_elsewhere.iter().filter(|it| it.bci == bci).map(|it| it.samples);
            with_share(Line::new(0), own.chain(elsewhere).sum(), report.samples)
        };
        let cpu = if report.samples.is_some() { format!("{:>SHARE_WIDTH$} ", "cpu") } else { String::new() };
        let mut listing = Listing::verbatim();
        listing
            .push(Line::new(0).dim(format!("{cpu}{:>5} {:>5} {:>13} {:>5}  bytecode", "bci", "line", "count", "code")));
        for scope in &report.bytecode {
            let is_wanted = args.bci == Some(scope.bci as u32);
            let line =
                bytecode_line(start(scope.bci), report, scope, by_bci.get(&scope.bci).map_or(&[], Vec::as_slice));
            listing.push(line.focused(is_wanted).folded(!is_wanted));
            let sites = profile.sites.iter().filter(|site| site.bytecode.is_some() && site.bci == scope.bci as u32);
            listing.lines.extend(sites.flat_map(|site| record::details(site, 1, INDENT)));
            listing.lines.extend(machine_lines(scope.bci));
        }
        if by_bci.contains_key(&-1) || report.samples_elsewhere.iter().any(|it| it.bci == -1) {
            listing.push(start(-1).dim(format!("{:33}entry, exit and stubs", "")).folded(true));
            listing.lines.extend(machine_lines(-1));
        }
        doc.with(listing)
    }
}

/// Says which other code the shares of the bytecodes take in, or why there are none.
fn explain_samples(report: &AnnotatedMethod, doc: &mut Doc) {
    let Some(total) = report.samples else { return };
    let mut by_code = BTreeMap::<_, u64>::new();
    for it in &report.samples_elsewhere {
        *by_code.entry((&it.code, it.compile_id)).or_default() += it.samples;
    }
    let mut by_code = Vec::from_iter(by_code);
    by_code.sort_by_key(|(_, samples)| std::cmp::Reverse(*samples));
    for ((code, id), samples) in &by_code {
        let place = match id {
            None => "the interpreter".to_owned(),
            Some(id) if ***code == *report.profile.method => format!("its compilation {id}"),
            Some(id) => format!("its copy inlined into {code} (id {id})"),
        };
        let share = units::percent(units::ratio(*samples, total));
        doc.note(Tone::Plain, format!("The bytecodes' shares include {share} of the samples in {place}."));
    }
    if by_code.is_empty() && report.code.iter().flat_map(|code| &code.instructions).all(|it| it.samples.is_none()) {
        doc.note(Tone::Dim, format!("None of the {} fell in this method.", units::counted(total, "sample", "samples")));
    }
}

fn bytecode_line(
    start: Line,
    report: &AnnotatedMethod,
    scope: &CodeScope,
    machine_code: &[&MachineInstruction],
) -> Line {
    let bci = scope.bci as u32;
    let site = report.profile.sites.iter().find(|site| site.bytecode.is_some() && site.bci == bci);
    let source = scope.line.map(|line| line.to_string()).unwrap_or_default();
    let total = site.and_then(|site| site.total).map(units::count).unwrap_or_default();
    let count = Some(machine_code.len()).filter(|count| *count > 0).map(|count| count.to_string()).unwrap_or_default();
    let mut line = start
        .dim(format!("{bci:>5} {source:>5} "))
        .span(Tone::Strong, format!("{total:>13} "))
        .span(Tone::Address, format!("{count:>5}  "))
        .span(Tone::Keyword, links::brief_bytecode(scope.bytecode.as_deref().unwrap_or_default()))
        .spans(site.into_iter().flat_map(record::summary))
        .key(bci);
    line.links.extend(machine_code.first().map(|it| Link::new("machine code", Command::new("disasm").arg(it.address))));
    let pages = links::to_method("mdo", &scope.method, &scope.descriptor, Some(bci));
    line.links.extend(pages.into_iter().filter(|link| link.command.view() != Annotate::NAME));
    line
}

fn machine_code(printer: &Printer<'_>, instructions: &[&MachineInstruction]) -> Vec<Line> {
    let (mut lines, mut last) = (Vec::new(), None);
    for instruction in instructions {
        let inlined = instruction.scopes.first().filter(|_| instruction.scopes.len() > 1);
        if let Some(scope) = inlined.filter(|_| inlined != last) {
            let line = Line::new(1).dim(format!("{:INDENT$}; inlined ", ""));
            let mut line = line.span(Tone::Method, links::without_package(&scope.method)).dim(position(scope));
            line.links = links::to_method(Annotate::NAME, &scope.method, &scope.descriptor, scope.bci.try_into().ok());
            lines.push(line);
        }
        last = inlined;
        let mut line = printer.bare(1, instruction);
        line.spans.insert(0, Span::dim(format!("{:>INDENT$}", if instruction.approximate { "~ " } else { "" })));
        line.links = vec![Link::new("machine code", Command::new("disasm").arg(instruction.address))];
        lines.push(line);
    }
    lines
}
