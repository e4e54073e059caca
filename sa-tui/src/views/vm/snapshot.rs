//! `snapshot`: the evidence in one file, to take home before the JVM is restarted.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use sa_core::report;

use crate::context::is_stream;
use crate::views::prelude::*;

pub struct Snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Include the Java heap, and so all of the application's data
    #[arg(long)]
    heap: bool,
}

impl View for Snapshot {
    const NAME: &str = "snapshot";
    const ABOUT: &str = "Write a self-contained capture that opens on any machine, with no JDK";
    type Args = Args;
    type Report = report::Snapshot;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let (jvm, budget) = (cx.jvm()?, cx.budget);
        if !is_stream(&args.output) {
            return Ok(jvm.snapshot(&args.output, args.heap, budget)?);
        }
        cx.write_file(&args.output, |stream| {
            // By way of a file, so that a slow reader of the pipe cannot hold the JVM.
            let folder = tempfile::tempdir().map_err(Error::file(&std::env::temp_dir()))?;
            let path = folder.path().join("snapshot");
            let reading = jvm.snapshot(&path, args.heap, budget)?;
            let mut file = File::open(&path).map_err(Error::file(&path))?;
            drop(folder);
            io::copy(&mut file, stream)?;
            Ok(reading)
        })
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let late = (report.bytes_after_pause > 0).then(|| Cell::bytes(report.bytes_after_pause));
        Doc::new().with(
            Fields::new()
                .field("file", Cell::text(&report.file))
                .field("size", Cell::bytes(report.bytes))
                .field("memory", Cell::bytes(report.memory_bytes))
                .field("copied after the pause", late)
                .field("libraries", Cell::count(report.libraries))
                .field("heap", Cell::text(if report.heap { "included" } else { "left out; --heap includes it" })),
        )
    }
}
