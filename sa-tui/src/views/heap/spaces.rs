//! `heap`: spaces, and the map of regions.

use sa_core::report;

use crate::views::memory::openj9::append_areas;
use crate::views::prelude::*;

pub struct Heap;

#[derive(clap::Args)]
pub struct Args {
    /// List the regions instead of the spaces
    #[arg(long)]
    regions: bool,
}

impl View for Heap {
    const NAME: &str = "heap";
    const ABOUT: &str = "The heap's spaces and regions";
    const TABS: &[Tab] = &[Tab { group: "Heap", title: "Spaces", order: 200, command: "heap" }];
    type Args = Args;
    type Report = report::Heap;

    fn collect(cx: &mut Context, _: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.heap(cx.budget)?)
    }

    fn refresh(_: &Args) -> Option<Duration> {
        EVERY_SECOND
    }

    fn present(heap: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        let collections =
            heap.collections.map(|count| format!(", {}", units::counted(count, "collection", "collections")));
        let collections = collections.unwrap_or_default();
        let state = if heap.collecting { ", and one under way" } else { "" };
        doc.note(
            Tone::Plain,
            format!("{}: {} committed{collections}{state}", heap.collector, units::bytes(heap.capacity)),
        );
        doc.push(Gauge::bytes("heap", heap.used, heap.max.unwrap_or(heap.capacity)).link(Command::new("histo")));
        if page.is_tui() {
            doc.push(Series::new("used", page.trend("used", heap.used as f64)).caption(units::bytes(heap.used)));
        }
        if args.regions {
            let rows = heap.regions.iter().map(|region| {
                Row::new([
                    region.start.into(),
                    Cell::text(region.kind),
                    Cell::bytes(region.used),
                    Cell::bytes(region.capacity),
                ])
                .key(region.start)
                .link(Command::new("whatis").arg(region.start))
            });
            let table = Table::new(["start", "kind", "used", "capacity"]).when_empty("This collector has no regions.");
            return doc.with(table.rows(rows));
        }
        let rows = heap.spaces.iter().map(|space| {
            let fill = Cell::bar(units::ratio(space.used, space.capacity));
            Row::new([Cell::text(&space.name), Cell::bytes(space.used), Cell::bytes(space.capacity), fill])
                .link(Command::new("histo"))
        });
        doc.push(Table::new(["space", "used", "capacity", "full"]).rows(rows));
        heap.openj9.iter().for_each(|memory| append_areas(&mut doc, memory));
        if !heap.regions.is_empty() {
            doc.relate("regions", Command::new("heap --regions"));
            doc.heading(units::counted(heap.regions.len() as u64, "region", "regions")).push(map(&heap.regions));
        }
        doc
    }
}

fn map(regions: &[report::HeapRegion]) -> CellMap {
    let mut map = CellMap::new();
    for region in regions {
        let (letter, tone) = match region.kind {
            "eden" => ('E', Tone::Kind(0)),
            "survivor" => ('S', Tone::Kind(1)),
            "old" => ('O', Tone::Kind(2)),
            "humongous" => ('H', Tone::Kind(3)),
            "archive" => ('A', Tone::Kind(4)),
            "regular" => ('R', Tone::Kind(0)),
            "collection set" => ('C', Tone::Kind(5)),
            "small" | "young small" => ('s', Tone::Kind(0)),
            "medium" | "young medium" => ('m', Tone::Kind(1)),
            "large" | "young large" => ('l', Tone::Kind(5)),
            "old small" => ('S', Tone::Kind(2)),
            "old medium" => ('M', Tone::Kind(4)),
            "old large" => ('L', Tone::Kind(3)),
            "uncommitted" => ('_', Tone::Dim),
            _ => ('.', Tone::Dim),
        };
        let kind = map.kind(region.kind, letter, tone);
        let (used, capacity) = (units::bytes(region.used), units::bytes(region.capacity));
        let label = format!("{} {}: {used} of {capacity}", region.start, region.kind);
        let link = (region.used > 0).then(|| Command::new("whatis").arg(region.start));
        map.push(kind, units::ratio(region.used, region.capacity), label, link);
    }
    map
}
