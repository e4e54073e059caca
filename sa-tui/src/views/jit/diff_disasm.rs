//! `diff disasm`: two compilations side by side, aligned by the bytecode that they come from.

use std::hash::Hash;
use std::ops::Range;

use sa_core::report::{Disassembly, MachineInstruction};
use schemars::JsonSchema;
use serde::Serialize;
use similar::Algorithm;

use super::disasm::identity;
use super::machine_code::{ProfileArg, SyntaxArg, absorb, position};
use super::{hot_regions, links};
use crate::views::prelude::*;

pub struct DiffDisasm;

#[derive(clap::Args)]
pub struct Args {
    /// The left side: a compile id, a method or an address
    #[arg(value_name = "ID|METHOD|ADDR")]
    left: String,
    /// The right side. By default the same method in the other JVM; in one JVM, its two best compilations are compared
    #[arg(value_name = "ID|METHOD|ADDR")]
    right: Option<String>,
    #[command(flatten)]
    syntax: SyntaxArg,
    #[command(flatten)]
    profile: ProfileArg,
}

/// Two compilations, and which of their instructions correspond.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    left: Disassembly,
    right: Disassembly,
    /// The number of pairs that differ.
    differences: usize,
    /// Every instruction of both sides, in order.
    pairs: Vec<Pair>,
}

/// Indexes of instructions. One that has no counterpart stands alone.
#[derive(Serialize, JsonSchema)]
pub(super) struct Pair {
    pub left: Option<usize>,
    pub right: Option<usize>,
    pub differs: bool,
}

impl View for DiffDisasm {
    const NAME: &str = "diff disasm";
    const ABOUT: &str = "Two compilations side by side, without their registers and addresses";
    type Args = Args;
    type Report = Comparison;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Comparison>> {
        let (first, second) = cx.jvms()?;
        let read = |jvm: &sa_core::Inspector, code: &str| jvm.disassemble(code, args.syntax.get(), cx.budget);
        let mut left = read(first, &args.left)?;
        let method = left.report.nmethod.as_ref().and_then(|it| it.method.as_ref().zip(it.descriptor.as_ref()));
        let same_method = method.map_or(args.left.clone(), |(method, descriptor)| links::exact(method, descriptor));
        let mut right = read(second, args.right.as_ref().unwrap_or(&same_method))?;
        let is_one_jvm =
            first.pid() == second.pid() && first.is_live() && second.is_live() || std::ptr::eq(first, second);
        let start = |side: &Reading<Disassembly>| side.report.sections.first().map(|section| section.address);
        if is_one_jvm && args.right.is_none() && start(&left) == start(&right) {
            let alone = || Error::Failed(format!("{} has only one compilation; name a second to compare", args.left));
            left = read(first, &right.report.others.first().ok_or_else(alone)?.address.to_string())?;
        }
        let sampled = if is_one_jvm {
            vec![args.profile.apply(first, cx, &mut [&mut left.report, &mut right.report])?]
        } else {
            vec![
                args.profile.apply(first, cx, &mut [&mut left.report])?,
                args.profile.apply(second, cx, &mut [&mut right.report])?,
            ]
        };
        sampled.into_iter().for_each(|sampled| absorb(&mut left, sampled));
        let pairs = align(&left.report.instructions, &right.report.instructions);
        let differences = pairs.iter().filter(|pair| pair.differs).count();
        left.warnings.append(&mut right.warnings);
        Ok(left.map(|left| Comparison { left, right: right.report, differences, pairs }))
    }

    fn present(report: &Arc<Comparison>, _: &Args, page: &mut Page) -> Doc {
        let sides = [&report.left, &report.right];
        let title = |code: &Disassembly| {
            let name = links::without_package(&code.name);
            code.nmethod.as_ref().map_or(name.to_owned(), |nmethod| format!("{name}, {}", identity(nmethod)))
        };
        let mut table = SideBySide::new(title(sides[0]), title(sides[1]));
        let mut places = [None, None];
        for pair in report.pairs.iter().take(page.top().unwrap_or(usize::MAX)) {
            let at = |side: usize| [pair.left, pair.right][side].map(|index| &sides[side].instructions[index]);
            let [left, right] = [0, 1].map(|side| {
                let scope = at(side)?.scopes.first().filter(|scope| places[side].replace(*scope) != Some(*scope))?;
                let bytecode = scope.bytecode.as_deref().map(links::brief_bytecode).unwrap_or_default();
                let mark = if at(side)?.approximate { ";~" } else { "; " };
                Some(Line::new(0).dim(format!(
                    "{mark}{}{} {bytecode}",
                    links::without_package(&scope.method),
                    position(scope)
                )))
            });
            if left.is_some() || right.is_some() {
                table.push(left.or(Some(Line::new(0))), right.or(Some(Line::new(0))), false);
            }
            let [left, right] = [0, 1].map(|side| at(side).map(|it| line(sides[side], it, pair.differs)));
            table.push(left, right, pair.differs);
        }
        let [left, right] = sides.map(|code| units::count(code.instructions.len() as u64));
        let mut doc = Doc::new();
        hot_regions::present(sides, sides.map(title), &mut doc);
        doc.note(Tone::Plain, format!("{left} and {right} instructions; {} lines differ.", report.differences));
        doc.with(table)
    }

    fn table(report: &Arc<Comparison>, _: &Args) -> Option<Table> {
        let rows = report.pairs.iter().map(|pair| {
            let side = |code: &Disassembly, index: Option<usize>| {
                let at = index.map(|index| &code.instructions[index]);
                [
                    at.map(|it| it.address).into(),
                    at.map(comparable).into(),
                    at.and_then(|it| it.samples).map(Cell::count).into(),
                ]
            };
            let sides = side(&report.left, pair.left).into_iter().chain(side(&report.right, pair.right));
            Row::new(sides.chain([Cell::text(pair.differs)]))
        });
        let columns = ["left address", "left", "left samples", "right address", "right", "right samples", "differs"];
        Some(Table::new(columns).rows(rows))
    }
}

fn line(code: &Disassembly, instruction: &MachineInstruction, differs: bool) -> Line {
    let share = code.samples.map(|total| match instruction.samples {
        Some(samples) => format!("{:>6} ", units::percent(units::ratio(samples, total))),
        None => " ".repeat(7),
    });
    Line::new(0)
        .span(Tone::Bad, share.unwrap_or_default())
        .span(if differs { Tone::Warn } else { Tone::Plain }, format!("  {}", comparable(instruction)))
        .link_as(
            code.nmethod.as_ref().map_or("machine code".into(), identity),
            Command::new("disasm").arg(instruction.address),
        )
}

/// What an instruction does, with what it refers to, and with nothing that two JVMs would differ in by chance.
fn comparable(instruction: &MachineInstruction) -> String {
    let named = instruction.notes.iter().find_map(|note| match note.split_once(' ') {
        Some(("oop" | "metadata" | "external_word" | "runtime_call", name)) => Some(name),
        // Where a call of a Java method leads depends on when it is looked at.
        _ => None,
    });
    let trap = instruction.trap.as_ref().filter(|_| instruction.callee.is_some()).map(|trap| trap.reason.as_str());
    match trap.or(named) {
        // The name of a hidden class ends in its address.
        Some(name) => format!("{}  ; {}", instruction.normalized, name.split("/0x").next().unwrap_or(name)),
        None => instruction.normalized.clone(),
    }
}

fn matching<T: Eq + Hash + Ord>(left: &[T], right: &[T]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let operations = similar::capture_diff_slices(Algorithm::Myers, left, right);
    operations.iter().map(|it| (it.tag() == similar::DiffTag::Equal, it.old_range(), it.new_range())).collect()
}

/// First pairs the runs that come from one bytecode, then the instructions inside and between those.
pub(super) fn align(left: &[MachineInstruction], right: &[MachineInstruction]) -> Vec<Pair> {
    let [(left_places, left_starts), (right_places, right_starts)] = [left, right].map(|code| {
        let place = |it: &MachineInstruction| it.scopes.first().map(|scope| (scope.method.clone(), scope.bci));
        let mut starts: Vec<_> =
            (0..code.len()).filter(|at| *at == 0 || place(&code[*at]) != place(&code[at - 1])).collect();
        let places: Vec<_> = starts.iter().map(|start| place(&code[*start])).collect();
        starts.push(code.len());
        (places, starts)
    });
    let [left, right] = [left, right].map(|code| code.iter().map(comparable).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    for (is_same, old, new) in matching(&left_places, &right_places) {
        let runs = if is_same { old.zip(new).map(|(a, b)| (a..a + 1, b..b + 1)).collect() } else { vec![(old, new)] };
        for (old, new) in runs {
            let (old, new) =
                (left_starts[old.start]..left_starts[old.end], right_starts[new.start]..right_starts[new.end]);
            for (is_same, mut a, mut b) in matching(&left[old.clone()], &right[new.clone()]) {
                pairs.extend((0..a.len().max(b.len())).map(|_| Pair {
                    left: a.next().map(|index| old.start + index),
                    right: b.next().map(|index| new.start + index),
                    differs: !is_same,
                }));
            }
        }
    }
    pairs
}
