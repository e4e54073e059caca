//! `threads --cpu`: a line for each thread, the busiest first.

use std::time::Instant;

use sa_core::report::{JavaThread, OtherThread, ThreadDump, ThreadOptions, ThreadState};

use super::dump::thread_page;
use super::frames::state_tone;
use crate::context::wait;
use crate::views::jit::links::without_package;
use crate::views::prelude::*;

/// How long the command line watches. The TUI compares each refresh with the one before.
const INTERVAL: Duration = Duration::from_millis(500);

pub fn collect(cx: &mut Context, options: &ThreadOptions) -> Result<Reading<ThreadDump>> {
    let jvm = cx.jvm()?;
    let mut earlier =
        cx.page.earlier::<ThreadDump>().and_then(|(dump, age)| Some((dump, Instant::now().checked_sub(age)?)));
    if jvm.is_live() && !cx.page.is_tui() {
        earlier = Some((Arc::new(jvm.threads(options, cx.budget)?.report), Instant::now()));
        wait(INTERVAL, cx.budget)?;
    }
    let mut reading = jvm.threads(options, cx.budget)?;
    if let Some((earlier, at)) = earlier.filter(|_| jvm.is_live()) {
        reading.report.compare_with(&earlier, at.elapsed());
    }
    Ok(reading)
}

pub fn present(dump: &ThreadDump, doc: &mut Doc) {
    let java = dump.threads.iter().map(|thread| (thread.cpu_share, thread.cpu_ms, java_row(thread)));
    let others = dump.other_threads.iter().map(|thread| (thread.cpu_share, thread.cpu_ms, other_row(thread)));
    let mut rows: Vec<_> = java.chain(others).collect();
    // Rounding keeps idle threads from changing places at every refresh.
    let busyness = |(share, total, _): &(Option<f64>, Option<f64>, Row)| {
        ((share.unwrap_or(0.0) * 1000.0) as u64, total.unwrap_or(0.0) as u64)
    };
    rows.sort_by_key(|row| std::cmp::Reverse(busyness(row)));
    doc.push(table().rows(rows.into_iter().map(|(.., row)| row)));
}

pub fn table() -> Table {
    Table::new(["thread", "id", "tid", "state", "cpu", "cpu time", "where", "allocates/s"]).optional([
        "id",
        "tid",
        "cpu time",
        "allocates/s",
    ])
}

fn cpu_cells(share: Option<f64>, milliseconds: Option<f64>) -> [Cell; 2] {
    let tone = |share| if share < 0.001 { Tone::Dim } else { Tone::Strong };
    [
        share.map(|share| Cell::share(share).tone(tone(share))).into(),
        milliseconds.map(|it| Cell::seconds(it / 1e3)).into(),
    ]
}

pub fn java_row(thread: &JavaThread) -> Row {
    let state = Cell::text(thread.state.name()).tone(state_tone(thread.state));
    let allocates = thread.allocation_rate.filter(|rate| *rate > 0.0).map(|rate| Cell::bytes(rate as u64));
    let head =
        [Cell::thread(thread.reference().name), thread.id.map(Cell::id).into(), thread.tid.map(Cell::id).into(), state];
    let row = Row::new(
        head.into_iter()
            .chain(cpu_cells(thread.cpu_share, thread.cpu_ms))
            .chain([whereabouts(thread), allocates.into()]),
    );
    match thread.id {
        Some(id) => row.key(id).link_as("stack", thread_page(id, thread.is_virtual)),
        None => row,
    }
}

pub fn other_row(thread: &OtherThread) -> Row {
    let name = thread.name.as_deref().unwrap_or("?");
    let head = [Cell::dim(name), Cell::empty(), Cell::id(thread.tid), Cell::dim("not Java")];
    let row = Row::new(
        head.into_iter().chain(cpu_cells(thread.cpu_share, thread.cpu_ms)).chain([Cell::empty(), Cell::empty()]),
    );
    row.key(format!("tid {}", thread.tid)).link_as("stack", Command::new("threads --native").arg(name))
}

pub fn whereabouts(thread: &JavaThread) -> Cell {
    match thread.own_frame() {
        Some(frame) if thread.idle => Cell::dim(format!("idle in {}", without_package(&frame.method))),
        Some(frame) => {
            Cell::method(thread.waits_on.iter().fold(frame.method.to_string(), |text, it| format!("{text}, {it}")))
        }
        None if thread.cut.is_some() && thread.state == ThreadState::Runnable => Cell::dim("running"),
        None => Cell::empty(),
    }
}
