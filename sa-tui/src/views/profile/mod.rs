//! `profile`: where a running JVM spends its CPU time, down to the instruction, or allocates.

mod allocation;
mod compare;
mod launch;
mod top;
mod waiting;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use sa_core::SampleOptions;
use sa_core::report::{NamedSamples, SampledEvent, SampledKind, Sampler, Samples, StackSamples};

pub use self::launch::Launched;
use self::top::{RecentRuns, methods};
use crate::views::jit::machine_code::{Printer, SyntaxArg};
use crate::views::prelude::*;

const LIVE_WINDOW: Duration = Duration::from_secs(1);
const USUAL_DURATION: Duration = Duration::from_secs(5);
const UNTIL_THE_END: Duration = Duration::from_secs(u32::MAX as u64);
const FREQUENCY_OF_A_LAUNCH: u32 = 250;
const FREQUENCY_BY_THE_CLOCK: u32 = 20;

pub const VIEWS: &[&dyn AnyView] = &[&Profile, &compare::Profiles];

pub struct Profile;

#[derive(clap::Args)]
pub struct Args {
    /// What to sample
    #[arg(long, value_enum, default_value_t = Event::Cpu, ignore_case = true)]
    event: Event,
    /// How long to sample [default: 5s, and a launch until it ends]
    #[arg(long, value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Only the threads of this name, which may hold `*`
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,
    /// With --event wall, count the threads that only wait for work too
    #[arg(long)]
    idle: bool,
    /// Samples for each second of a thread's time [default: 100; 20 for wall and lock; 250 for a launch]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    frequency: Option<u32>,
    /// How to take samples [default: perf where it is allowed, else ptrace]
    #[arg(long)]
    sampler: Option<SamplerChoice>,
    /// Write the stacks: a flame graph (.svg), pprof (.pprof, .pb.gz), or else collapsed stacks
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the hottest methods of each second, until interrupted
    #[arg(long, conflicts_with_all = ["duration", "output"])]
    watch: bool,
    #[command(flatten)]
    syntax: SyntaxArg,
    /// Write the whole report as JSON, which `profiles` compares with another
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    save: Option<PathBuf>,
    /// Stop sampling a launch when it prints TEXT
    #[arg(long, value_name = "TEXT", requires = "command", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    until: Option<String>,
    /// In place of a target: start this, and follow its JVM from launch
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "watch")]
    command: Vec<std::ffi::OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Event {
    /// Time on a CPU
    Cpu,
    /// Bytes allocated in the heap, by class, line and stack
    Alloc,
    /// Time by the clock, whether a thread runs or waits
    Wall,
    /// Time spent waiting for locks, and what their holders do meanwhile
    Lock,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SamplerChoice {
    /// Perf events, which stop nothing
    Perf,
    /// Short stops of one running thread at a time
    Ptrace,
}

impl View for Profile {
    const NAME: &str = "profile";
    const ABOUT: &str = "What is slow: CPU time down to the instruction, waiting, locks or allocation";
    const TABS: &[Tab] = &[
        Tab { group: "Profile", title: "Top", order: 280, command: "profile --watch" },
        Tab { group: "Profile", title: "Flames", order: 282, command: "profile" },
        Tab { group: "Profile", title: "Wall", order: 284, command: "profile --event wall" },
        Tab { group: "Profile", title: "Locks", order: 286, command: "profile --event lock" },
        Tab { group: "Profile", title: "Allocation", order: 288, command: "profile --event alloc" },
    ];
    const TERMINAL_ROWS: Option<usize> = Some(20);
    type Args = Args;
    type Report = Samples;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Samples>> {
        let mut options = SampleOptions::default();
        let is_launch = !args.command.is_empty();
        options.duration = match args.duration {
            _ if args.watch => LIVE_WINDOW,
            given => given.unwrap_or(if is_launch { UNTIL_THE_END } else { USUAL_DURATION }),
        };
        options.event = match args.event {
            Event::Cpu => SampledEvent::Cpu,
            Event::Alloc => SampledEvent::Alloc,
            Event::Wall => SampledEvent::Wall,
            Event::Lock => SampledEvent::Lock,
        };
        let usual = match args.event {
            Event::Wall | Event::Lock => FREQUENCY_BY_THE_CLOCK,
            _ if is_launch => FREQUENCY_OF_A_LAUNCH,
            _ => options.frequency,
        };
        (options.frequency, options.thread, options.idle) =
            (args.frequency.unwrap_or(usual), args.thread.clone(), args.idle);
        options.syntax = args.syntax.get();
        options.sampler = args.sampler.map(|choice| match choice {
            SamplerChoice::Perf => Sampler::Perf,
            SamplerChoice::Ptrace => Sampler::Ptrace,
        });
        // Files are opened first, so that a wrong path does not cost a whole run.
        let sample = |cx: &mut Context| match is_launch {
            true => launch::follow(cx, &args.command, args.until.as_deref(), &options),
            false => Ok(cx.jvm()?.sample(&options, cx.budget)?),
        };
        let sample_and_save = |cx: &mut Context| match &args.save {
            None => sample(cx),
            Some(path) => cx.write_file_from(path, |cx, file| {
                let (reading, mut file) = (sample(cx)?, BufWriter::new(file));
                serde_json::to_writer(&mut file, &reading).map_err(std::io::Error::from).and_then(|()| file.flush())?;
                Ok(reading)
            }),
        };
        let Some(path) = &args.output else { return sample_and_save(cx) };
        cx.write_file_from(path, |cx, file| {
            let reading = sample_and_save(cx)?;
            write(&reading.report, path, BufWriter::new(file))?;
            Ok(reading)
        })
    }

    fn present(report: &Arc<Samples>, args: &Args, page: &mut Page) -> Doc {
        match report.event {
            SampledEvent::Alloc => return allocation::doc(report, page),
            SampledEvent::Wall | SampledEvent::Lock => return waiting::doc(report, page),
            _ => {}
        }
        let mut doc = Doc::new();
        if args.watch {
            let mut sum = None;
            if page.is_tui() {
                page.state::<RecentRuns>().add(report);
                sum = page.state::<RecentRuns>().sum();
            }
            let shown = sum.as_ref().unwrap_or(report);
            let cpus = report.samples as f64 / f64::from(report.frequency) / report.duration_seconds;
            doc.note(Tone::Dim, summary(shown)).push(Series::new("CPUs busy", page.trend("cpus", cpus)));
            return doc.with(methods(shown));
        }
        doc.note(Tone::Dim, summary(report));
        if page.is_tui() && report.samples > 0 {
            doc.push(flames(&report.stacks));
        }
        if let Some(phases) = &report.phases {
            doc.heading("Phases").push(shares("phase", phases, report.samples));
        }
        doc.heading("Threads").push(shares("thread", &report.threads, report.samples));
        doc.heading("Modules").push(shares("module", &report.modules, report.samples));
        doc.heading("Methods").push(methods(report));
        for (rank, region) in (1..).zip(&report.regions) {
            let share = units::percent(units::ratio(region.samples, report.samples));
            let id = region.compile_id.map(|id| format!(", id {id}")).unwrap_or_default();
            let id = if region.osr { id + ", OSR" } else { id };
            doc.heading(format!("Hottest region {rank}: {share} in {} ({}{id})", region.code, region.module));
            match &region.listing {
                Some(code) => {
                    doc.push(Listing::verbatim().lines(Printer::new(code, page).lines(0..code.instructions.len())))
                }
                None => doc.note(Tone::Dim, "This code was freed before it could be read."),
            };
        }
        doc
    }

    fn table(report: &Arc<Samples>, _: &Args) -> Option<Table> {
        Some(if report.event == SampledEvent::Alloc { allocation::lines(report) } else { methods(report) })
    }

    fn refresh(args: &Args) -> Option<Duration> {
        Self::watch(args)
    }

    fn watch(args: &Args) -> Option<Duration> {
        args.watch.then_some(LIVE_WINDOW / 10)
    }

    fn cost(_: &Args) -> Option<&'static str> {
        Some("This samples the JVM. Where perf events are not allowed, it stops one thread at a time, very briefly.")
    }
}

fn write(report: &Samples, path: &Path, mut file: impl Write) -> std::io::Result<()> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "svg" => report.write_flame_graph(&mut file),
        "pprof" | "pb" | "gz" => report.write_pprof(&mut file),
        _ => report.write_collapsed(&mut file),
    }?;
    file.flush()
}

fn summary(report: &Samples) -> String {
    let (samples, time) =
        (units::counted(report.samples, "sample", "samples"), units::seconds(report.duration_seconds));
    let sampler = if report.sampler == Sampler::Perf { "perf events" } else { "short stops" };
    let reason = report.perf_refusal.as_ref().map(|refusal| format!(", as {refusal}")).unwrap_or_default();
    let incomplete = match report.incomplete_stacks {
        0 => String::new(),
        count => format!(" The outer frames of {count} are unknown."),
    };
    let kernel =
        if report.omits_kernel_time { " Time in the kernel is left out, for want of CAP_PERFMON." } else { "" };
    format!("{samples} in {time} at {} Hz, by {sampler}{reason}.{kernel}{incomplete}", report.frequency)
}

fn shares(column: &str, rows: &[NamedSamples], total: u64) -> Table {
    let row = |it: &NamedSamples| {
        Row::new([Cell::bar(units::ratio(it.samples, total)), Cell::count(it.samples), Cell::text(&it.name)])
    };
    Table::new(["share", "samples", column])
        .rows(rows.iter().map(row))
        .when_empty("No thread used a CPU; --event wall shows where they wait.")
}

fn method_page(method: &str, descriptor: Option<&str>) -> Option<Command> {
    descriptor.map(|descriptor| Command::new("annotate").arg(format!("{method}{descriptor}")))
}

fn flames(stacks: &[StackSamples]) -> Flames {
    // In the order of their paths, the nodes of the call tree come in preorder.
    let mut sorted: Vec<(Vec<&str>, _)> =
        stacks.iter().map(|stack| (stack.frames.iter().map(|frame| &*frame.method).collect(), stack)).collect();
    sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
    let (mut nodes, mut open, mut previous) = (Vec::new(), Vec::<usize>::new(), Vec::new());
    for (path, stack) in sorted {
        open.truncate(path.iter().zip(&previous).take_while(|(a, b)| a == b).count());
        for (depth, frame) in stack.frames.iter().enumerate().skip(open.len()) {
            open.push(nodes.len());
            nodes.push((depth, frame, 0));
        }
        open.iter().for_each(|node| nodes[*node].2 += stack.bytes.unwrap_or(stack.samples));
        previous = path;
    }
    let mut flames = Flames::new();
    for (depth, frame, samples) in nodes {
        let tone = match frame.kind {
            SampledKind::Compiled => Tone::Good,
            SampledKind::Inlined => Tone::Kind(0),
            SampledKind::Interpreted => Tone::Kind(1),
            SampledKind::Native | SampledKind::Stub => Tone::Kind(2),
            SampledKind::Allocated | SampledKind::State => Tone::Kind(3),
            _ => Tone::Dim,
        };
        flames.push(depth, &*frame.method, samples, tone, method_page(&frame.method, frame.descriptor.as_deref()));
    }
    flames
}
