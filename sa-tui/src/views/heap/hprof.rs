//! `hprof`: a heap dump for other tools.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use sa_core::HprofOptions;
use sa_core::report::HeapDump;

use crate::views::prelude::*;

pub struct Hprof;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or `-` for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Compress it; a name that ends in .gz does too
    #[arg(long)]
    gzip: bool,
    /// Zero all text and numbers, and keep objects, sizes, references and the names in the code
    #[arg(long)]
    redact: bool,
}

/// Keeps the kind of a failure to write, so that a closed pipe is told from a full disk.
struct Watched<'a> {
    file: &'a mut File,
    failure: Option<io::Error>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).map(|()| bytes.len()).map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl View for Hprof {
    const NAME: &str = "hprof";
    const ABOUT: &str = "Write a heap dump that Eclipse MAT and VisualVM open";
    type Args = Args;
    type Report = HeapDump;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<HeapDump>> {
        let mut options = HprofOptions::default();
        options.redact = args.redact;
        options.gzip = args.gzip || args.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"));
        let (jvm, budget) = (cx.jvm()?, cx.budget);
        cx.write_file(&args.output, |file| {
            let mut out = Watched { file, failure: None };
            let written = jvm.hprof_with(&mut out, options, budget);
            out.failure.map_or(written.map_err(Error::from), |failure| Err(failure.into()))
        })
    }

    fn present(dump: &Arc<HeapDump>, args: &Args, _: &mut Page) -> Doc {
        let fields =
            Fields::new().field("file", args.output.display().to_string()).field("size", Cell::bytes(dump.bytes));
        Doc::new().with(fields.field("objects", Cell::count(dump.objects)).field("classes", Cell::count(dump.classes)))
    }
}
