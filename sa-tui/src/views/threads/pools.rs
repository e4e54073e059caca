//! `pools`: executors and pools of connections.

use sa_core::report::{self, Pool, PoolKind, ThreadName};

use super::dump::thread_page;
use crate::views::prelude::*;

/// No pool is bounded at this, so it stands for no bound.
pub const UNBOUNDED: u64 = 1 << 28;
const MOST_OCCUPATIONS: usize = 5;

pub struct Pools;

impl View for Pools {
    const NAME: &str = "pools";
    const ABOUT: &str = "Executors and connection pools: how full each is, what waits, and what the busy ones do";
    const TABS: &[Tab] = &[Tab { group: "Threads", title: "Pools", order: 105, command: "pools" }];
    type Args = ();
    type Report = report::Pools;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<report::Pools>> {
        Ok(cx.jvm()?.pools(cx.budget)?)
    }

    fn refresh(_: &()) -> Option<Duration> {
        Some(Duration::from_secs(2))
    }

    fn present(report: &Arc<report::Pools>, _: &(), _: &mut Page) -> Doc {
        let table =
            Table::new(["pool", "kind", "active", "size", "maximum", "queued", "class"]).optional(["kind", "class"]);
        let mut doc =
            Doc::new().with(table.rows(report.pools.iter().map(row)).when_empty("No thread works for a pool."));
        for pool in &report.pools {
            let lines = details(pool);
            if !lines.is_empty() {
                doc.push(
                    Listing::tree().lines([Line::new(0).span(Tone::Heading, &pool.name)].into_iter().chain(lines)),
                );
            }
        }
        doc
    }
}

fn row(pool: &Pool) -> Row {
    let tone = if pool.is_saturated() { Tone::Bad } else { Tone::Plain };
    let count = |count: Option<u64>| count.map_or_else(Cell::unknown, |count| Cell::count(count).tone(tone));
    let maximum = if pool.maximum >= Some(UNBOUNDED) { Cell::empty() } else { count(pool.maximum) };
    let cells = [
        Cell::text(&pool.name).tone(tone),
        Cell::dim(pool.kind),
        count(pool.active),
        count(pool.size),
        maximum,
        count(pool.queued),
        Cell::class(&pool.class),
    ];
    let threads = (!pool.threads.is_empty()).then(|| Command::new("threads --group").arg(format!("{}*", pool.name)));
    threads.into_iter().fold(Row::new(cells), Row::link)
}

fn details(pool: &Pool) -> Vec<Line> {
    let some = |verb: &str, threads: &[ThreadName]| {
        let line = Line::new(1).span(Tone::Strong, units::count(threads.len() as u64)).plain(format!(" {verb} "));
        threads
            .iter()
            .take(1)
            .filter_map(|it| it.id)
            .fold(line, |line, id| line.link_as("the stack of one", thread_page(id, false)))
    };
    let verb = if pool.kind == PoolKind::Connections { "borrowed, in" } else { "in" };
    let doing = pool.doing.iter().take(MOST_OCCUPATIONS).map(|it| some(verb, &it.threads).span(Tone::Method, &it.what));
    let waiters =
        pool.waiters.first().map(|first| some("waiting, such as", &pool.waiters).plain(format!("\"{}\"", first.name)));
    let tasks = pool.queued_tasks.iter().filter(|_| pool.kind != PoolKind::Scheduled);
    let tasks = tasks.map(|it| {
        Line::new(1).span(Tone::Strong, units::count(it.count)).plain(" queued: ").span(Tone::Class, &it.class)
    });
    let unread = pool.unread.as_ref().map(|why| Line::new(1).span(Tone::Warn, format!("unread: {why}")));
    doing.chain(waiters).chain(tasks).chain(unread).collect()
}
