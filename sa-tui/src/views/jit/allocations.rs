//! `allocations`: what a compilation still allocates or boxes, beside what it has removed.

use sa_core::report::{self, Allocation};

use super::disasm::introduce;
use super::links;
use super::machine_code::{ProfileArg, absorb};
use crate::views::prelude::*;

pub struct Allocations;

#[derive(clap::Args)]
pub struct Args {
    /// A compile id, a method, or an address in its code
    #[arg(value_name = "ID|METHOD")]
    code: String,
    #[command(flatten)]
    profile: ProfileArg,
}

impl View for Allocations {
    const NAME: &str = "allocations";
    const ABOUT: &str = "What a compilation still allocates or boxes, and what escape analysis has removed";
    type Args = Args;
    type Report = report::Allocations;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let jvm = cx.jvm()?;
        let mut reading = jvm.allocations(&args.code, cx.budget)?;
        let (report, sampled) = (&mut reading.report, args.profile.apply(jvm, cx, &mut [])?);
        if let Some(all) = &sampled.report {
            let own = || all.instructions.iter().filter(|it| it.compile_id == Some(report.nmethod.compile_id));
            for allocation in report.allocations.iter_mut().filter(|it| !it.eliminated) {
                let inside = own()
                    .filter(|it| allocation.code.iter().any(|[first, last]| (first..=last).contains(&&it.address)));
                allocation.samples = Some(inside.map(|it| it.samples).sum());
            }
            report.samples = Some(all.samples);
        }
        absorb(&mut reading, sampled);
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let mut doc = Doc::new();
        introduce(&mut doc, Self::NAME, &report.nmethod, &report.others);
        let counts = || report.allocations.iter().filter_map(|it| it.samples);
        if counts().next().is_some() && counts().all(|samples| samples == 0) {
            doc.note(
                Tone::Dim,
                "No sample fell in these. The method may run in a caller's code, which `inlined` names.",
            );
        }
        let row = |it: &Allocation| {
            let fate = if it.eliminated {
                Cell::text("removed").tone(Tone::Good)
            } else {
                Cell::text("kept").tone(Tone::Warn)
            };
            let class = Cell::class(format!("{}{}", it.class, if it.boxing { " (boxing)" } else { "" }));
            let cpu =
                report.samples.map(|total| it.samples.map(|samples| Cell::share(units::ratio(samples, total))).into());
            let through = it.scopes.split_first().map(|(_, callers)| links::call_chain(callers)).unwrap_or_default();
            let cells = [fate].into_iter().chain(cpu).chain([
                class,
                Cell::method(&it.method),
                it.line.map(Cell::id).into(),
                Cell::dim(through),
            ]);
            let key: Vec<_> = it.scopes.iter().map(|scope| format!("{} {}", scope.method, scope.bci)).collect();
            let mut row = Row::new(cells).key(key.join(" "));
            row.links.extend(
                it.scopes
                    .iter()
                    .take(1)
                    .flat_map(|at| links::to_method("annotate", &at.method, &at.descriptor, at.bci.try_into().ok())),
            );
            row
        };
        let columns = ["fate"].into_iter().chain(report.samples.map(|_| "cpu")).chain([
            "class",
            "method",
            "line",
            "inlined through",
        ]);
        doc.with(
            Table::new(columns)
                .rows(report.allocations.iter().map(row))
                .when_empty("This code allocates nothing itself."),
        )
    }
}
