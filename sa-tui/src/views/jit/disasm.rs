//! `disasm`: machine code, with all that the JVM knows of it.

use sa_core::Addr;
use sa_core::report::{CodeState, CompiledMethod, Disassembly};

use super::links;
use super::machine_code::{Printer, ProfileArg, SyntaxArg, absorb, position};
use crate::views::prelude::*;

/// Further compilations are only counted.
const OTHERS_NAMED: usize = 6;

pub struct Disasm;

#[derive(clap::Args)]
pub struct Args {
    /// A compile id, a method, an address in the code cache, or a stub or bytecode such as 'iadd'
    #[arg(value_name = "ID|METHOD|ADDR")]
    code: String,
    #[command(flatten)]
    syntax: SyntaxArg,
    #[command(flatten)]
    profile: ProfileArg,
    /// Show the instructions of the uncommon traps too
    #[arg(long)]
    unfold: bool,
    /// Show each instruction's encoding
    #[arg(long)]
    bytes: bool,
}

impl View for Disasm {
    const NAME: &str = "disasm";
    const ABOUT: &str = "Machine code, with bytecode, inlining, relocations and oop maps";
    type Args = Args;
    type Report = Disassembly;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Disassembly>> {
        let jvm = cx.jvm()?;
        let mut reading = jvm.disassemble(&args.code, args.syntax.get(), cx.budget)?;
        let sampled = args.profile.apply(jvm, cx, &mut [&mut reading.report])?;
        absorb(&mut reading, sampled);
        Ok(reading)
    }

    fn present(code: &Arc<Disassembly>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        match &code.nmethod {
            Some(nmethod) => introduce(&mut doc, Self::NAME, nmethod, &code.others),
            None => _ = doc.heading(&*code.name),
        }
        if code.instructions.iter().any(|it| it.approximate) {
            doc.note(Tone::Dim, "~ marks a place that is approximate, for want of -XX:+DebugNonSafepoints.");
        }
        if code.samples.is_some() && code.instructions.iter().all(|it| it.samples.is_none()) {
            doc.note(Tone::Dim, "No sample fell in this code. `annotate --profile` adds up a method's inlined copies.");
        }
        let mut printer = Printer::new(code, page);
        (printer.unfolds_traps, printer.shows_bytes) = (args.unfold, args.bytes);
        printer.focus =
            args.code.parse::<Addr>().ok().and_then(|it| code.index_of(it)).map(|it| code.instructions[it].address);
        let count = code.instructions.len().min(page.top().unwrap_or(usize::MAX));
        doc.with(tables(code).lines(printer.lines(0..count)))
    }

    fn table(code: &Arc<Disassembly>, _: &Args) -> Option<Table> {
        let rows = code.instructions.iter().map(|it| {
            let scopes: Vec<_> = it.scopes.iter().map(|scope| format!("{}{}", scope.method, position(scope))).collect();
            let rest = [scopes.join(" < "), it.approximate.to_string(), it.notes.join("; ")].map(Cell::from);
            Row::new([it.address.into(), Cell::text(&it.bytes), Cell::text(&it.text)].into_iter().chain(rest))
        });
        Some(Table::new(["address", "bytes", "text", "scopes", "approximate", "notes"]).rows(rows))
    }
}

/// `id 12, tier 4, OSR at 7, not_entrant`
pub fn identity(code: &CompiledMethod) -> String {
    let osr = code.osr_bci.map(|bci| format!(", OSR at {bci}")).unwrap_or_default();
    let state = if code.state == CodeState::InUse { String::new() } else { format!(", {}", code.state) };
    let guest = code.guest.as_ref().map(|guest| format!(", for {guest}")).unwrap_or_default();
    format!("id {}, tier {}{osr}{state}{guest}", code.compile_id, code.level)
}

/// Names a compilation at the top of the view `own`, and offers the pages about it.
pub fn introduce(doc: &mut Doc, own: &str, code: &CompiledMethod, others: &[CompiledMethod]) {
    let name = |code: &CompiledMethod| code.method.as_deref().unwrap_or("?").to_owned();
    doc.related.extend(links::to_code(code).into_iter().filter(|link| link.command.view() != own));
    doc.heading(links::exact(&name(code), code.descriptor.as_deref().unwrap_or_default()));
    let mut listing = Listing::verbatim();
    listing.push(Line::new(0).plain(format!("{}, {} of code", identity(code), units::bytes(code.code_size))));
    listing.lines.extend(others.iter().take(OTHERS_NAMED).map(|other| {
        let comparison = Command::new("diff disasm").arg(other.compile_id).arg(code.compile_id);
        let line = Line::new(0).dim(format!("also {}: {}", identity(other), name(other)));
        line.link(Command::new(own).arg(other.compile_id)).link_as("side by side", comparison)
    }));
    if others.len() > OTHERS_NAMED {
        listing.push(Line::new(0).dim(format!("and {} more", others.len() - OTHERS_NAMED)));
    }
    if let Some(other) = others.first() {
        doc.relate("side by side", Command::new("diff disasm").arg(other.compile_id).arg(code.compile_id));
    }
    doc.push(listing);
}

fn tables(code: &Disassembly) -> Listing {
    let heading = |text: &str| Line::new(0).span(Tone::Heading, text).folded(true);
    let mut listing = Listing::verbatim();
    listing.push(heading("[Sections]").dim(format!("  frame of {} bytes", code.frame_size)));
    listing.lines.extend(code.sections.iter().map(|section| {
        Line::new(1)
            .span(Tone::Address, section.address.to_string())
            .plain(format!(" {:>7}  {}", section.size, section.name))
    }));
    listing.lines.extend(code.constants.first().map(|_| heading("[Constants]")));
    listing.lines(code.constants.iter().map(|constant| {
        let line = Line::new(1).span(Tone::Address, constant.address.to_string());
        line.plain(format!("  {:#018x}  ", constant.value.0)).span(Tone::Literal, constant.notes.join("; "))
    }))
}
