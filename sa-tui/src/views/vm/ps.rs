//! `ps`: the JVMs that could be inspected. In the TUI it is the picker.

use sa_core::report;

use crate::views::prelude::*;

pub struct Ps;

impl View for Ps {
    const NAME: &str = "ps";
    const ABOUT: &str = "The JVMs on this machine, those in containers too";
    const NEEDS_TARGET: bool = false;
    type Args = ();
    type Report = report::Processes;

    fn collect(_: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(sa_core::running_jvms()?)
    }

    fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        let rows = report.jvms.iter().map(|jvm| {
            let tone = if jvm.problem.is_some() { Tone::Dim } else { Tone::Strong };
            let cells = [
                Cell::id(jvm.pid).tone(tone),
                jvm.container_pid.map(Cell::id).into(),
                Cell::id(jvm.uid),
                jvm.version.as_ref().map_or_else(Cell::unknown, Cell::text),
                jvm.gc.as_ref().map_or_else(Cell::unknown, Cell::text),
                Cell::count(jvm.threads),
                Cell::bytes(jvm.rss),
                jvm.uptime_seconds.map(Cell::seconds).into(),
                Cell::text(&jvm.command).tone(tone),
            ];
            Row::new(cells).key(jvm.pid).link(Command::new("attach").arg(jvm.pid))
        });
        let table = Table::new(["pid", "nspid", "uid", "version", "gc", "threads", "rss", "uptime", "command"])
            .optional(["nspid", "uid", "threads"])
            .when_empty("No JVM is running. `rsa demo` starts one.");
        let mut doc = Doc::new().with(table.rows(rows));
        let problems = report.jvms.iter().filter_map(|jvm| Some((jvm.pid, jvm.problem.as_ref()?)));
        let problems =
            problems.fold(Fields::new(), |fields, (pid, why)| fields.field(pid, Cell::text(why).tone(Tone::Warn)));
        if !problems.rows.is_empty() {
            doc.heading("Cannot be inspected").push(problems);
        }
        doc
    }

    fn refresh(_: &()) -> Option<Duration> {
        Some(Duration::from_secs(2))
    }
}
