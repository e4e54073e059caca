//! `queue`: what the compilers are working on, and what waits.

use sa_core::report::{CompileQueues, CompileTask};

use super::links;
use crate::views::prelude::*;

const COLUMNS: [&str; 7] = ["where", "id", "tier", "osr", "for", "bytecode", "method"];

pub struct Queue;

impl View for Queue {
    const NAME: &str = "queue";
    const ABOUT: &str = "The compile queues, and what each compiler thread is compiling";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Queue", order: 320, command: "queue" }];
    type Args = ();
    type Report = CompileQueues;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.compile_queues(cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &(), page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if report.queues.is_empty() {
            doc.note(Tone::Dim, "This JVM runs no compiler.");
            return doc;
        }
        if page.is_tui() {
            for (queue, tone) in report.queues.iter().zip(0..) {
                let lengths = page.trend(&queue.compiler, queue.tasks.len() as f64);
                doc.push(Series::new(format!("{} queue", queue.compiler), lengths).tone(Tone::Kind(tone)));
            }
        }
        let threads = report.threads.iter().map(|thread| {
            let task = report.active.iter().find(|task| Some(task.compile_id) == thread.compile_id);
            let idle = || {
                Row::new(
                    [Cell::text(&thread.name)].into_iter().chain(vec![Cell::empty(); 5]).chain([Cell::dim("idle")]),
                )
            };
            task.map_or_else(idle, |task| row(&thread.name, task)).key(&thread.name)
        });
        doc.heading("Compiling").push(table().rows(threads));
        for queue in &report.queues {
            let rows = queue.tasks.iter().map(|task| row(&format!("{} queue", queue.compiler), task));
            doc.heading(format!("Waiting for {}: {}", queue.compiler, units::count(queue.tasks.len() as u64)));
            doc.push(table().when_empty("Nothing waits.").rows(rows));
        }
        doc
    }

    fn refresh(_: &()) -> Option<Duration> {
        EVERY_SECOND
    }
}

fn table() -> Table {
    Table::new(COLUMNS).optional(["bytecode"])
}

fn row(place: &str, task: &CompileTask) -> Row {
    let cells = [
        place.into(),
        Cell::id(task.compile_id),
        links::tier(task.level),
        task.osr_bci.map(Cell::id).into(),
        task.seconds.map(Cell::seconds).into(),
        Cell::bytes(task.bytecode_size),
        Cell::method(&task.method),
    ];
    links::method_row(cells, "method", &task.method, &task.descriptor).key(task.compile_id)
}
