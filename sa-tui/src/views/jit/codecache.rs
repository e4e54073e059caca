//! `codecache`: how full the code heaps are, and with what.

use std::collections::BTreeMap;

use sa_core::Addr;
use sa_core::report::{self, CodeBlob, CodeHeap, CodeKind};

use super::links::kind_tone;
use crate::views::prelude::*;

/// The map has about this many cells over all heaps.
const MAP_CELLS: u64 = 480;

pub struct CodeCache;

#[derive(clap::Args)]
pub struct Args {
    /// List every blob in place of the summary
    #[arg(long)]
    blobs: bool,
}

impl View for CodeCache {
    const NAME: &str = "codecache";
    const ABOUT: &str = "The code heaps: use, holes, a map, and every blob";
    const TABS: &[Tab] = &[
        Tab { group: "Code", title: "Cache", order: 300, command: "codecache" },
        Tab { group: "Code", title: "Blobs", order: 350, command: "codecache --blobs" },
    ];
    type Args = Args;
    type Report = report::CodeCache;

    fn collect(cx: &mut Context, _: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.code_cache(cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, _: &mut Page) -> Doc {
        if args.blobs {
            return Doc::new().with(blobs(report));
        }
        let mut doc = Doc::new();
        for heap in &report.heaps {
            doc.push(Gauge::bytes(short_name(heap), heap.used, heap.reserved).link(Command::new("codecache --blobs")));
        }
        for heap in report.heaps.iter().filter(|heap| heap.times_full > Some(0)) {
            let times = units::counted(heap.times_full.unwrap_or(0), "time", "times");
            doc.note(Tone::Bad, format!("{} has been full {times}. Raise -XX:ReservedCodeCacheSize.", heap.name));
        }
        doc.push(heaps(&report.heaps));
        doc.heading("Each heap up to its last blob").push(map(report));
        doc.push(kinds(&report.blobs));
        doc
    }

    fn refresh(_: &Args) -> Option<Duration> {
        Some(Duration::from_secs(2))
    }
}

fn short_name(heap: &CodeHeap) -> &str {
    heap.name.split('\'').nth(1).unwrap_or(&heap.name)
}

fn heaps(heaps: &[CodeHeap]) -> Table {
    let rows = heaps.iter().map(|heap| {
        let sizes = [heap.used, heap.free, heap.largest_free].map(Cell::bytes);
        let rest = [Cell::count(heap.holes), Cell::bytes(heap.hole_bytes), Cell::bytes(heap.committed)];
        Row::new([short_name(heap).into()].into_iter().chain(sizes).chain(rest).chain([heap.address.into()]))
            .link(Command::new("codecache --blobs"))
    });
    Table::new(["heap", "used", "free", "largest free", "holes", "in holes", "committed", "address"])
        .optional(["in holes", "committed", "address"])
        .rows(rows)
}

fn kinds(blobs: &[CodeBlob]) -> Table {
    let mut totals = BTreeMap::<CodeKind, (u64, u64)>::new();
    for blob in blobs {
        let (count, bytes) = totals.entry(blob.kind).or_default();
        (*count, *bytes) = (*count + 1, *bytes + blob.size);
    }
    let all = blobs.iter().map(|blob| blob.size).sum();
    let rows = totals.into_iter().map(|(kind, (count, bytes))| {
        let (tone, view) = (kind_tone(kind), if kind <= CodeKind::Retired { "nmethods" } else { "codecache --blobs" });
        let share = Cell::bar(units::ratio(bytes, all)).tone(tone);
        Row::new([Cell::text(kind).tone(tone), Cell::count(count), Cell::bytes(bytes), share]).link(Command::new(view))
    });
    Table::new(["kind", "blobs", "bytes", "share"]).rows(rows)
}

fn blobs(report: &Arc<report::CodeCache>) -> Table {
    let report = report.clone();
    Table::new(["address", "size", "kind", "id", "name"]).lazy_rows(report.blobs.len(), move |index| {
        let blob = &report.blobs[index];
        let (kind, id) = (Cell::text(blob.kind).tone(kind_tone(blob.kind)), blob.compile_id.map(Cell::id));
        let name = if id.is_some() { Cell::method(&blob.name) } else { Cell::text(&blob.name) };
        Row::new([blob.address.into(), Cell::bytes(blob.size), kind, id.into(), name])
            .key(blob.address)
            .link(Command::new("disasm").arg(blob.address))
    })
}

/// Each cell shows the kind that takes most of it, and leads to its largest blob.
fn map(report: &report::CodeCache) -> CellMap {
    let mut map = CellMap::new();
    let end_of = |blob: &CodeBlob| blob.address.0.saturating_add(blob.size);
    let extent = |heap: &CodeHeap| heap.used + heap.hole_bytes;
    let cell_size = report.heaps.iter().map(extent).sum::<u64>().div_ceil(MAP_CELLS).next_power_of_two();
    for heap in &report.heaps {
        for start in (heap.address.0..heap.address.0.saturating_add(extent(heap))).step_by(cell_size as usize) {
            let end = start.saturating_add(cell_size);
            let later = &report.blobs[report.blobs.partition_point(|blob| end_of(blob) <= start)..];
            let inside = &later[..later.partition_point(|blob| blob.address.0 < end)];
            let overlap = |blob: &CodeBlob| end_of(blob).min(end).saturating_sub(blob.address.0.max(start));
            let mut by_kind = BTreeMap::<CodeKind, u64>::new();
            inside.iter().for_each(|blob| *by_kind.entry(blob.kind).or_default() += overlap(blob));
            let fill = units::ratio(by_kind.values().sum(), cell_size);
            let leading = by_kind.into_iter().max_by_key(|(_, bytes)| *bytes).map(|(kind, _)| kind);
            let kind = match leading {
                Some(kind) => map.kind(&kind.to_string(), letter(kind), kind_tone(kind)),
                None => map.kind("free", '.', Tone::Dim),
            };
            let largest = inside.iter().filter(|blob| Some(blob.kind) == leading).max_by_key(|blob| overlap(blob));
            let label = format!("{} {}: {}", short_name(heap), Addr(start), largest.map_or("free", |blob| &blob.name));
            map.push(kind, fill, label, largest.map(|blob| Command::new("disasm").arg(blob.address)));
        }
    }
    map
}

fn letter(kind: CodeKind) -> char {
    match kind {
        CodeKind::Optimised => '4',
        CodeKind::Profiling => '3',
        CodeKind::Simple => '1',
        other => other.to_string().chars().next().unwrap_or('?'),
    }
}
