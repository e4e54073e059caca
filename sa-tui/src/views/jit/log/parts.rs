//! What the pages of one JIT log and of two have in common.

use sa_core::report::JitLog;

use crate::views::prelude::*;

pub fn micros(us: u64) -> Cell {
    Cell::seconds(us as f64 / 1e6)
}

fn millis(ms: u64) -> Cell {
    Cell::seconds(ms as f64 / 1e3)
}

/// The same names for every log, with an empty cell for what it does not say.
pub fn facts(log: &JitLog) -> [(&'static str, Cell); 13] {
    let (startup, peak) = (log.startup.as_ref(), log.queue_peak.as_ref());
    let peak_size = |inferred| peak.filter(|peak| peak.inferred == inferred).map(|peak| Cell::count(peak.size)).into();
    [
        ("VM", Cell::text(&log.vm)),
        ("compiled", Cell::count(log.compiled).tone(Tone::Strong)),
        ("on-stack replacements", Cell::count(log.osr)),
        ("failed", Cell::count(log.failed).tone(if log.failed > 0 { Tone::Warn } else { Tone::Plain })),
        ("made not entrant", log.made_not_entrant.map(Cell::count).into()),
        ("compile time", log.time.map(|time| micros(time.total_us)).into()),
        ("start-up ended at", startup.map(|end| end.at_ms.map_or_else(Cell::unknown, millis)).into()),
        ("compiled by then", startup.map(|end| Cell::count(end.compiled)).into()),
        ("log ends at", log.duration_ms.map(millis).into()),
        ("queue peak", peak_size(false)),
        ("queue peak, at least", peak_size(true)),
        ("peak reached at", peak.and_then(|peak| peak.at_ms).map(millis).into()),
        ("lines not understood", Cell::count(log.unrecognised)),
    ]
}

/// Says how to get what the log lacks.
pub fn advise(doc: &mut Doc, log: &JitLog) {
    let (for_times, for_startup) = match log.vm.as_str() {
        "HotSpot" => (
            "add -XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation2",
            "name a line of the application's with --startup-marker",
        ),
        _ => ("use -Xjit:verbose={compilePerformance}", "OpenJ9 logs that with -Xjit:verbose={compilePerformance}"),
    };
    if log.time.is_none() {
        doc.note(Tone::Dim, format!("{} has no compile times: {for_times}.", log.file));
    }
    if log.startup.is_none() {
        doc.note(Tone::Dim, format!("{} does not say when start-up ended: {for_startup}.", log.file));
    }
}

pub fn timeline(doc: &mut Doc, prefix: &str, log: &JitLog) {
    let extent =
        log.duration_ms.map_or_else(|| units::counted(log.lines, "line", "lines"), |ms| millis(ms).value.display());
    let compilations = log.timeline.compilations.iter().map(|&count| count as f64).collect();
    doc.push(
        Series::new(format!("{prefix}compilations"), compilations).whole().height(3).caption(format!("over {extent}")),
    );
    if let Some(peak) = &log.queue_peak {
        let sizes = log.timeline.queue.iter().map(|size| size.unwrap_or(0) as f64).collect();
        let caption = format!("peak {}{}", if peak.inferred { "≥ " } else { "" }, units::count(peak.size));
        doc.push(Series::new(format!("{prefix}queue"), sizes).whole().height(3).tone(Tone::Kind(1)).caption(caption));
    }
}

pub fn longest(doc: &mut Doc, heading: &str, log: &JitLog) {
    let rows = log.longest.iter().map(|compile| {
        let cells = [
            micros(compile.time_us),
            Cell::text(&compile.level),
            compile.at_ms.map(millis).into(),
            Cell::id(compile.line),
            Cell::method(&compile.method),
            compile.failure.as_ref().map(|reason| Cell::text(reason).tone(Tone::Warn)).into(),
        ];
        Row::new(cells).key(compile.line)
    });
    if !log.longest.is_empty() {
        let table =
            Table::new(["time", "level", "at", "line", "method", "failure"]).optional(["at", "line", "failure"]);
        doc.heading(heading).push(table.rows(rows));
    }
}

pub fn unrecognised(doc: &mut Doc, heading: &str, log: &JitLog) {
    let rows = log.unrecognised_lines.iter().map(|it| Row::new([Cell::id(it.line), Cell::dim(&it.text)]).key(it.line));
    let heading = match log.unrecognised_lines.len() as u64 {
        0 => return,
        shown if shown < log.unrecognised => {
            format!("{heading} (the first {shown} of {})", units::count(log.unrecognised))
        }
        _ => heading.to_owned(),
    };
    doc.heading(heading).push(Table::new(["line", "text"]).rows(rows));
}
