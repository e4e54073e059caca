//! `jitlog` with two files: their tables side by side, and the methods that differ.

use sa_core::report::{CompileGroup, JitLog, JitLogComparison, JitLogs, MethodOutcome};

use super::Args;
use super::parts::{self, micros};
use crate::doc::Value;
use crate::views::prelude::*;

pub fn present(logs: &Arc<JitLogs>, comparison: &JitLogComparison, args: &Args, page: &Page) -> Doc {
    if args.package.is_some() {
        return Doc::new().with(methods(logs));
    }
    let (a, b) = (&logs.first, &comparison.second);
    let files = [a.file.as_str(), b.file.as_str()];
    let mut doc = Doc::new().with(Fields::new().field("a", &a.file).field("b", &b.file)).with(facts(a, b));
    doc.relate("a alone", args.command(&[&a.file])).relate("b alone", args.command(&[&b.file]));
    if a.startup.is_some() && b.startup.is_some() {
        args.relate_startup(&mut doc, &files);
    }
    doc.heading("Levels").push(groups("level", &a.levels, &b.levels));
    if a.time.is_some() || b.time.is_some() {
        doc.push(spreads(&a.levels, &b.levels));
    }
    let same = units::counted(comparison.same, "method is", "methods are");
    doc.heading(format!("Packages that differ ({same} alike)")).push(packages(comparison, args.command(&files)));
    doc.heading("Timelines");
    parts::timeline(&mut doc, "a: ", a);
    parts::timeline(&mut doc, "b: ", b);
    for (heading, table) in [
        ("Failures", groups("reason", &a.failures, &b.failures)),
        ("Compiler threads", groups("thread", &a.threads, &b.threads)),
    ] {
        if !table.is_empty() {
            doc.heading(heading).push(table);
        }
    }
    parts::longest(&mut doc, "Longest compilations of a", a);
    parts::longest(&mut doc, "Longest compilations of b", b);
    parts::unrecognised(&mut doc, "Lines of a not understood", a);
    parts::unrecognised(&mut doc, "Lines of b not understood", b);
    // The TUI reaches them through their packages.
    if !page.is_tui() {
        doc.heading("Methods that differ").push(methods(logs));
    }
    doc
}

fn change(a: &Cell, b: &Cell) -> Cell {
    match (&a.value, &b.value) {
        (&Value::Count(a), &Value::Count(b)) => Cell::count_change(b.wrapping_sub(a).cast_signed()),
        (&Value::Seconds(a), &Value::Seconds(b)) if a > 0.0 => {
            Cell::text(format!("{:+.0}%", (b / a - 1.0) * 100.0)).tone(if b > a { Tone::Warn } else { Tone::Good })
        }
        _ => Cell::empty(),
    }
}

fn with_change(a: Cell, b: Cell) -> [Cell; 3] {
    let change = change(&a, &b);
    [a, b, change]
}

fn facts(a: &JitLog, b: &JitLog) -> Table {
    let pairs = parts::facts(a).into_iter().zip(parts::facts(b));
    let known = pairs.filter(|((_, a), (_, b))| a.value != Value::Empty || b.value != Value::Empty);
    let rows = known.map(|((name, a), (_, b))| Row::new([Cell::dim(name)].into_iter().chain(with_change(a, b))));
    Table::new(["", "a", "b", "change"]).rows(rows)
}

/// The groups of both logs by name, each log's in its own order.
fn joined<'a>(a: &'a [CompileGroup], b: &'a [CompileGroup]) -> Vec<(&'a str, [Option<&'a CompileGroup>; 2])> {
    let mut rows: Vec<_> = a.iter().map(|group| (group.name.as_str(), [Some(group), None])).collect();
    let mut next = rows.len();
    for group in b.iter().rev() {
        match rows.iter().position(|(name, _)| *name == group.name) {
            Some(row) => (next, rows[row].1[1]) = (row, Some(group)),
            None => rows.insert(next, (&group.name, [None, Some(group)])),
        }
    }
    rows
}

fn groups(kind: &str, a: &[CompileGroup], b: &[CompileGroup]) -> Table {
    let has_times = a.iter().chain(b).any(|group| group.time.is_some());
    let rows = joined(a, b).into_iter().map(|(name, sides)| {
        let [a, b] = sides.map(|group| Cell::count(group.map_or(0, |group| group.count)));
        let [a_time, b_time] = sides.map(|group| group.and_then(|it| it.time).map(|it| micros(it.total_us)).into());
        let times = with_change(a_time, b_time).into_iter().filter(|_| has_times);
        Row::new([Cell::text(name)].into_iter().chain(with_change(a, b)).chain(times))
    });
    let times = ["time a", "time b", "time change"].into_iter().filter(|_| has_times);
    Table::new([kind, "a", "b", "change"].into_iter().chain(times)).rows(rows)
}

fn spreads(a: &[CompileGroup], b: &[CompileGroup]) -> Table {
    let rows = joined(a, b).into_iter().map(|(name, sides)| {
        let [a, b] = sides.map(|group| {
            let time = group.and_then(|group| group.time);
            time.map(|time| [Cell::seconds(time.mean_us / 1e6), micros(time.min_us), micros(time.max_us)])
        });
        let pairs = a.unwrap_or_default().into_iter().zip(b.unwrap_or_default());
        Row::new([Cell::text(name)].into_iter().chain(pairs.flat_map(<[Cell; 2]>::from)))
    });
    Table::new(["level", "mean a", "mean b", "least a", "least b", "greatest a", "greatest b"]).rows(rows)
}

fn packages(comparison: &JitLogComparison, both: Command) -> Table {
    let rows = comparison.packages.iter().map(|it| {
        let cells = [
            if it.package.is_empty() { Cell::dim("(unnamed)") } else { Cell::class(&it.package) },
            Cell::count(it.only_first),
            Cell::count(it.only_second),
            Cell::count(it.other_level),
            it.first_us.map(micros).into(),
            it.second_us.map(micros).into(),
        ];
        Row::new(cells).link(both.clone().option("package", &it.package))
    });
    Table::new(["package", "only in a", "only in b", "other level", "time a", "time b"])
        .optional(["time a", "time b"])
        .rows(rows)
}

pub fn methods(logs: &Arc<JitLogs>) -> Table {
    let level = |outcome: &MethodOutcome| match &outcome.level {
        Some(level) => Cell::text(level),
        None if outcome.failed > 0 => Cell::text("failed").tone(Tone::Warn),
        None => Cell::empty(),
    };
    let logs = Arc::clone(logs);
    let count = logs.comparison.as_ref().map_or(0, |comparison| comparison.methods.len());
    let row = move |index: usize| {
        let Some(it) = logs.comparison.as_ref().map(|it| &it.methods[index]) else { return Row::default() };
        let method = format!("{}{}", it.method, it.descriptor.as_deref().unwrap_or_default());
        let times = [it.first.time_us, it.second.time_us].map(|time| time.map(micros).into());
        let cells = [level(&it.first), level(&it.second)].into_iter().chain(times).chain([Cell::method(&method)]);
        Row::new(cells).key(method)
    };
    Table::new(["level a", "level b", "time a", "time b", "method"])
        .optional(["time a", "time b"])
        .lazy_rows(count, row)
}
