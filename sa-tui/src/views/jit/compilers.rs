//! `jit`: the compilers' totals and troubles, or with `--watch` what they do from moment to moment.

use std::collections::VecDeque;

use sa_core::report::{self, CodeChange, CodeEvent, NMethods};
use schemars::JsonSchema;
use serde::Serialize;

use super::links::{self, method_row};
use crate::views::prelude::*;

/// The TUI keeps this many changes to scroll back through.
const HISTORY: usize = 5000;

pub struct Jit;

#[derive(clap::Args)]
pub struct Args {
    /// Each second, print what was compiled, invalidated and freed, and the queues' lengths
    #[arg(long)]
    watch: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Report {
    Summary(Box<report::Jit>),
    Activity(Activity),
}

/// One second of `--watch`.
#[derive(Serialize, JsonSchema)]
pub struct Activity {
    /// When it ended, in RFC 3339.
    time: String,
    /// The length of each compiler's queue then.
    queues: Vec<QueueLength>,
    /// What happened in it.
    changes: Vec<CodeChange>,
}

/// How many methods wait for a compiler.
#[derive(Serialize, JsonSchema)]
pub struct QueueLength {
    pub compiler: String,
    pub length: usize,
}

impl From<report::CompileQueue> for QueueLength {
    fn from(queue: report::CompileQueue) -> Self {
        Self { length: queue.tasks.len(), compiler: queue.compiler }
    }
}

impl View for Jit {
    const NAME: &str = "jit";
    const ABOUT: &str = "Compile statistics, failures and deoptimisations";
    const TABS: &[Tab] = &[
        Tab { group: "Code", title: "Compilers", order: 330, command: "jit" },
        Tab { group: "Code", title: "Activity", order: 340, command: "jit --watch" },
    ];
    const TERMINAL_ROWS: Option<usize> = Some(20);
    type Args = Args;
    type Report = Report;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Report>> {
        let jvm = cx.jvm()?;
        if !args.watch {
            return Ok(jvm.jit(cx.budget)?.map(|summary| Report::Summary(summary.into())));
        }
        if !jvm.is_live() {
            return Err(Error::Failed("--watch needs a running JVM".to_owned()));
        }
        let (code, queues) = (jvm.nmethods(None, cx.budget)?, jvm.compile_queues(cx.budget)?);
        let earlier = cx.page.state::<Option<NMethods>>();
        let changes = earlier.as_ref().map(|earlier| code.report.changes_since(earlier)).unwrap_or_default();
        *earlier = Some(code.report);
        let mut reading = queues.map(|queues| {
            let time = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
            Report::Activity(Activity {
                time,
                queues: queues.queues.into_iter().map(QueueLength::from).collect(),
                changes,
            })
        });
        reading.warnings.extend(code.warnings);
        Ok(reading)
    }

    fn present(report: &Arc<Report>, _: &Args, page: &mut Page) -> Doc {
        match &**report {
            Report::Summary(jit) => summary(jit),
            Report::Activity(activity) if page.is_tui() => history(activity, page),
            Report::Activity(activity) => Doc::new().with(stream(activity)),
        }
    }

    fn table(report: &Arc<Report>, _: &Args) -> Option<Table> {
        let Report::Activity(activity) = &**report else { return None };
        Some(changes_table().rows(activity.changes.iter().map(|change| change_row(activity, change))))
    }

    fn refresh(args: &Args) -> Option<Duration> {
        Some(Duration::from_secs(if args.watch { 1 } else { 3 }))
    }

    fn watch(args: &Args) -> Option<Duration> {
        EVERY_SECOND.filter(|_| args.watch)
    }
}

fn summary(jit: &report::Jit) -> Doc {
    let state = if jit.enabled { Cell::text("on").tone(Tone::Good) } else { Cell::text("off").tone(Tone::Bad) };
    let mut fields = Fields::new().field("compilation", state).field("because", jit.restriction.as_ref());
    if let Some(totals) = &jit.totals {
        let (compiles, osr) = (units::count(totals.compiles), units::count(totals.osr_compiles));
        let time = totals.seconds.map(|seconds| format!(" in {}", units::seconds(seconds))).unwrap_or_default();
        let to_method = |method: &Option<String>| method.as_ref().map(|method| Command::new("method").arg(method));
        fields = fields
            .field("compiled", format!("{compiles} ({osr} OSR), {}{time}", units::bytes(totals.bytes)))
            .linked("last", totals.last_method.as_ref().map(Cell::method), to_method(&totals.last_method))
            .field("bailouts", format!("{}, and {} invalidated", totals.bailouts, totals.invalidated))
            .linked("last bailout", totals.last_failed.as_ref().map(Cell::method), to_method(&totals.last_failed))
            .field("its cause", totals.last_failure.as_ref());
    } else {
        fields = fields.field("compiled", Cell::dim("unknown without the JVM's performance counters"));
    }
    let traps = jit.traps.iter().flatten().map(|traps| format!("{} {}", traps.reason, units::count(traps.count)));
    let traps = Some(traps.collect::<Vec<_>>().join(", ")).filter(|traps| !traps.is_empty());
    let mut doc = Doc::new().with(fields.field("traps", traps));
    effort(&mut doc, jit);
    troubles(&mut doc, jit);
    doc
}

fn effort(doc: &mut Doc, jit: &report::Jit) {
    let compilers = jit.compilers.iter().map(|it| {
        let (counts, time) = ([it.queued, it.nmethods].map(Cell::count), it.cpu_seconds.map(Cell::seconds));
        Row::new([Cell::text(&it.compiler)].into_iter().chain(counts).chain([Cell::bytes(it.bytes), time.into()]))
            .link(Command::new("queue"))
    });
    doc.push(
        Table::new(["compiler", "queued", "nmethods", "bytes", "cpu"]).when_empty("No compiler runs.").rows(compilers),
    );
    let is_timed = jit.tiers.iter().any(|tier| tier.compiles.is_some());
    let tiers = jit.tiers.iter().map(|it| {
        let now = [links::tier(it.level), Cell::count(it.nmethods), Cell::count(it.in_use), Cell::bytes(it.bytes)];
        let recent = Some((it.recent_compiles, it.recent_seconds)).filter(|(compiles, _)| *compiles > 0);
        let (compiles, seconds) = if is_timed { (it.compiles, it.seconds) } else { recent.unzip() };
        let effort = [compiles.map(Cell::count).into(), seconds.map(Cell::seconds).into()];
        Row::new(now.into_iter().chain(effort)).link(Command::new("nmethods"))
    });
    let effort = if is_timed { ["compiles", "time"] } else { ["recent compiles", "their time"] };
    doc.push(Table::new(["tier", "nmethods", "in use", "bytes"].into_iter().chain(effort)).rows(tiers));
    if !is_timed {
        doc.note(Tone::Dim, "The JVM keeps each tier's whole time only under -XX:+CITime, from JDK 17 on.");
    }
    let threads = jit.threads.iter().map(|it| {
        let (time, task) = (it.cpu_seconds.map(Cell::seconds), it.compile_id.map(Cell::id));
        Row::new([Cell::text(&it.name), Cell::id(it.tid), time.into(), task.into()]).link(Command::new("queue"))
    });
    doc.push(Table::new(["thread", "tid", "cpu", "compiling"]).rows(threads));
}

fn troubles(doc: &mut Doc, jit: &report::Jit) {
    let barred = jit.not_compilable.iter().map(|it| {
        let cells = [Cell::method(&it.method), it.compilers.join(", ").into(), Cell::count(it.invocations)];
        method_row(cells.into_iter().chain([Cell::dim(&it.inferred_cause)]), "method", &it.method, &it.descriptor)
    });
    let table = Table::new(["method", "by", "invocations", "likely cause"]).optional(["invocations"]);
    doc.heading("Not compilable").push(table.rows(barred));
    let traps = jit.deoptimizations.iter().map(|it| {
        let recent = (it.recent > 0).then(|| Cell::count(it.recent).tone(Tone::Warn));
        let mut row = Row::new([
            Cell::count(it.count),
            recent.into(),
            Cell::text(&it.reason),
            Cell::method(&it.method),
            it.sites_text().into(),
        ]);
        row.links = links::to_method("mdo", &it.method, &it.descriptor, it.sites.first().map(|site| site.bci));
        row.key(format!("{}{} {}", it.method, it.descriptor, it.reason))
    });
    doc.heading("Deoptimisations").push(Table::new(["count", "recent", "reason", "method", "bci×count"]).rows(traps));
    let recompiled = jit.recompiled.iter().map(|it| {
        let uncounted = (it.uncounted > 0).then(|| Cell::count(it.uncounted));
        method_row(
            [Cell::count(it.decompiles), uncounted.into(), Cell::method(&it.method)],
            "mdo",
            &it.method,
            &it.descriptor,
        )
    });
    doc.heading("Recompiled").push(Table::new(["decompiles", "uncounted", "method"]).rows(recompiled));
}

fn event_tone(event: CodeEvent) -> Tone {
    match event {
        CodeEvent::Compiled => Tone::Good,
        CodeEvent::MadeNotEntrant => Tone::Warn,
        _ => Tone::Dim,
    }
}

/// The time of day, in UTC.
fn clock(activity: &Activity) -> &str {
    activity.time.split_once('T').map_or("", |(_, time)| time)
}

fn stream(activity: &Activity) -> Listing {
    let start = || Line::new(0).dim(format!("{}  ", clock(activity)));
    let lines = activity.changes.iter().map(|CodeChange { event, nmethod: code, .. }| {
        let osr = code.osr_bci.map(|bci| format!(" @ {bci}")).unwrap_or_default();
        start()
            .span(event_tone(*event), format!("{event:<16}"))
            .plain(format!(" {:>6}  tier {}  {:>9}  ", code.compile_id, code.level, units::bytes(code.size)))
            .span(Tone::Method, format!("{}{osr}", code.method.as_deref().unwrap_or("?")))
    });
    let queues: Vec<_> = activity.queues.iter().map(|it| format!("{} {}", it.compiler, it.length)).collect();
    Listing::verbatim().lines(lines).lines([start().dim(format!("{:<16} {}", "queued", queues.join(", ")))])
}

fn changes_table() -> Table {
    Table::new(["time", "event", "id", "tier", "osr", "size", "method"]).optional(["osr", "size"])
}

fn change_row(activity: &Activity, CodeChange { event, nmethod: code, .. }: &CodeChange) -> Row {
    let mut row = Row::new([
        Cell::dim(clock(activity)),
        Cell::text(event).tone(event_tone(*event)),
        Cell::id(code.compile_id),
        links::tier(code.level),
        code.osr_bci.map(Cell::id).into(),
        Cell::bytes(code.size),
        code.method.as_ref().map_or_else(Cell::unknown, Cell::method),
    ]);
    row.links = links::to_code(code);
    row.key(format!("{} {event}", code.compile_id))
}

fn history(activity: &Activity, page: &mut Page) -> Doc {
    let mut doc = Doc::new();
    for (label, event) in [("compiled", CodeEvent::Compiled), ("made not entrant", CodeEvent::MadeNotEntrant)] {
        let count = activity.changes.iter().filter(|change| change.event == event).count();
        doc.push(Series::new(label, page.trend(label, count as f64)).tone(event_tone(event)));
    }
    for queue in &activity.queues {
        doc.push(Series::new(format!("{} queue", queue.compiler), page.trend(&queue.compiler, queue.length as f64)));
    }
    let rows = page.state::<VecDeque<Row>>();
    activity.changes.iter().for_each(|change| rows.push_front(change_row(activity, change)));
    rows.truncate(HISTORY);
    doc.with(changes_table().when_empty("Nothing has been compiled since this page was opened.").rows(rows.clone()))
}
