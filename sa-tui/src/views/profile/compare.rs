//! `profiles`: two saved profiles side by side.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use sa_core::report::{ProfileComparison, TimeCompared};

use crate::views::prelude::*;

pub struct Profiles;

#[derive(clap::Args)]
pub struct Args {
    /// What `profile --save` wrote
    #[arg(value_name = "A")]
    first: PathBuf,
    /// Another
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Write a differential flame graph, as SVG
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl View for Profiles {
    const NAME: &str = "profiles";
    const ABOUT: &str = "Two saved profiles compared, by phase and by method";
    const NEEDS_TARGET: bool = false;
    const TERMINAL_ROWS: Option<usize> = Some(20);
    type Args = Args;
    type Report = ProfileComparison;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<ProfileComparison>> {
        let report = ProfileComparison::read(&args.first, &args.second)?;
        if let Some(path) = &args.output {
            cx.write_file(path, |file| {
                let mut file = BufWriter::new(file);
                Ok(report.write_flame_graph(&mut file).and_then(|()| file.flush())?)
            })?;
        }
        Ok(Reading::new(report, Vec::new(), None))
    }

    fn present(report: &Arc<ProfileComparison>, _: &Args, _: &mut Page) -> Doc {
        let (mut doc, [a, b]) = (Doc::new(), report.duration_seconds.map(units::seconds));
        doc.note(Tone::Dim, format!("A was watched for {a}, and B for {b}. Times are milliseconds of CPU."));
        doc.heading("Phases").push(table("phase", report.phases.iter().chain([&report.total])));
        doc.heading("Methods").push(table("method", report.methods.iter()));
        doc
    }
}

fn table<'a>(column: &str, times: impl Iterator<Item = &'a TimeCompared>) -> Table {
    let row = |it: &TimeCompared| {
        let (a, b) = (it.a_ms.round() as i64, it.b_ms.round() as i64);
        Row::new([Cell::count(a), Cell::count(b), Cell::count_change(b - a), Cell::text(&it.name)])
    };
    Table::new(["a", "b", "+/-", column]).rows(times.map(row))
}
