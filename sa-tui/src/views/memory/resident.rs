//! `memory`: where the process's resident memory is.

use sa_core::report::{MemoryKind, MemoryPart, NativeOwner, ResidentMemory};

use crate::views::heap::{object_links, object_name};
use crate::views::prelude::*;

/// Of arenas and of files, only the largest are shown, unless `--top` says otherwise.
const USUAL_ROWS: usize = 5;

pub struct Memory;

#[derive(clap::Args)]
pub struct Args {
    /// Find the fields that hold direct buffers, Netty's pools, Inflaters and Deflaters; this stops the JVM to copy its heap
    #[arg(long)]
    owners: bool,
}

impl View for Memory {
    const NAME: &str = "memory";
    const ABOUT: &str = "Where the process's resident memory is, beside its limit";
    const TABS: &[Tab] = &[Tab { group: "Memory", title: "Process", order: 190, command: "memory" }];
    type Args = Args;
    type Report = ResidentMemory;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<ResidentMemory>> {
        Ok(cx.jvm()?.memory(args.owners, cx.budget)?)
    }

    fn table(report: &Arc<ResidentMemory>, _: &Args) -> Option<Table> {
        let row = |it: &MemoryPart| {
            Row::new([
                Cell::text(it.kind),
                Cell::bytes(it.resident),
                Cell::bytes(it.committed),
                Cell::bytes(it.swapped),
            ])
        };
        let parts = || Table::new(["part", "resident", "committed", "swapped"]).rows(report.parts.iter().map(row));
        Some(report.owners.as_deref().map_or_else(parts, owners))
    }

    fn refresh(args: &Args) -> Option<Duration> {
        (!args.owners).then_some(Duration::from_secs(2))
    }

    fn present(report: &Arc<ResidentMemory>, _: &Args, page: &mut Page) -> Doc {
        let (mut doc, shown) = (Doc::new(), page.top().unwrap_or(USUAL_ROWS));
        doc.note(Tone::Plain, summary(report));
        let whole = report.limit.unwrap_or(0).max(report.resident);
        let mut gauge = Gauge::bytes("Resident", report.resident, whole);
        gauge.parts.clear();
        let large = report.parts.iter().zip(0..).filter(|(part, _)| part.resident >= report.resident / 50);
        let gauge =
            large.fold(gauge, |gauge, (part, kind)| gauge.part(part.kind.to_string(), part.resident, Tone::Kind(kind)));
        let rest = report.resident - gauge.parts.iter().map(|part| part.amount).sum::<u64>();
        doc.push(gauge.part("the rest", rest, Tone::Dim));
        let group = report.limits.as_ref().and_then(|limits| limits.memory.as_ref());
        if let Some((group, limit)) = group.zip(report.limit) {
            doc.push(Gauge::bytes("Its cgroup", group.used.saturating_sub(group.cache), limit));
        }
        doc.push(parts(report, whole, page));
        if let Some(found) = &report.owners {
            doc.heading("Owners").push(owners(found));
        } else {
            doc.relate("owners", Command::new("memory --owners"));
        }
        if !report.arenas.is_empty() {
            let rows = report.arenas.iter().take(shown).map(|it| {
                Row::new([it.address.into(), Cell::bytes(it.size), Cell::bytes(it.free), Cell::bytes(it.free_resident)])
            });
            doc.heading("Arenas with the most free memory")
                .push(Table::new(["arena", "size", "free", "free and resident"]).rows(rows));
        }
        let files = report
            .files
            .iter()
            .take(shown)
            .map(|it| Row::new([Cell::bytes(it.resident), Cell::bytes(it.mapped), Cell::text(&it.path)]));
        doc.heading("Largest files").push(Table::new(["resident", "mapped", "file"]).rows(files));
        doc
    }
}

fn summary(report: &ResidentMemory) -> String {
    let mut text = format!("{} are resident", units::bytes(report.resident));
    if report.swapped > 0 {
        text += &format!(", and {} in swap", units::bytes(report.swapped));
    }
    text += &match (report.limit, report.limits.as_ref().and_then(|limits| limits.memory.as_ref())) {
        (Some(limit), Some(group)) => {
            let (used, cache) = (units::bytes(group.used), units::bytes(group.cache));
            format!(". Its cgroup uses {used} of {}, of which {cache} are cached files.", units::bytes(limit))
        }
        _ if report.limits.is_some() => ". No cgroup limits it.".to_owned(),
        _ => ".".to_owned(),
    };
    if let Some(kernel) = report.kernel_resident.filter(|kernel| *kernel > report.resident + report.resident / 10) {
        text +=
            &format!(" The kernel shows {}, as it counts a page once for each of its mappings.", units::bytes(kernel));
    }
    if report.is_estimate {
        text += " This file does not record that, so its writable pages that are not all zeros stand for it.";
    }
    text
}

fn parts(report: &ResidentMemory, whole: u64, page: &mut Page) -> Table {
    let (has_swap, is_tracked) = (report.swapped > 0, report.parts.iter().any(|part| part.tracked.is_some()));
    let is_tui = page.is_tui();
    let row = |part: &MemoryPart| {
        let (remark, link) = remark(report, part.kind);
        let cells = [
            Some(Cell::text(part.kind)),
            Some(Cell::bytes(part.resident)),
            Some(Cell::bar(units::ratio(part.resident, whole))),
            Some(Cell::bytes(part.committed)),
            has_swap.then(|| Cell::bytes(part.swapped)),
            is_tracked.then(|| part.tracked.map(Cell::bytes).into()),
            is_tui.then(|| Cell::sparkline(page.trend(&part.kind.to_string(), part.resident as f64))),
            Some(Cell::dim(remark)),
        ];
        link.map(Command::new).into_iter().fold(Row::new(cells.into_iter().flatten()), Row::link)
    };
    let share = if report.limit.is_some() { "of the limit" } else { "share" };
    let columns = [
        (true, "part"),
        (true, "resident"),
        (true, share),
        (true, "committed"),
        (has_swap, "swapped"),
        (is_tracked, "nmt"),
        (is_tui, "trend"),
        (true, "is"),
    ];
    Table::new(columns.into_iter().filter(|it| it.0).map(|it| it.1))
        .optional(["trend", "is"])
        .rows(report.parts.iter().map(row))
}

/// What a part is, and the view that tells more.
fn remark(report: &ResidentMemory, kind: MemoryKind) -> (String, Option<&'static str>) {
    let (text, link) = match (kind, &report.direct) {
        (MemoryKind::Heap, _) => ("Java objects", Some("heap")),
        (MemoryKind::Gc, _) => ("the collector's tables", Some("gc")),
        (MemoryKind::Metaspace, _) => ("classes", Some("loaders")),
        (MemoryKind::Code, _) => ("compiled code", Some("codecache")),
        (MemoryKind::Stacks, _) => ("threads", Some("threads --group")),
        (MemoryKind::Direct, Some(direct)) => {
            let netty = direct.netty.filter(|it| *it > 0).map(|it| format!(", and {} of Netty's", units::bytes(it)));
            let text = units::counted(direct.count, "direct buffer", "direct buffers") + &netty.unwrap_or_default();
            return (text, Some("memory --owners"));
        }
        (MemoryKind::Malloc, _) if report.allocator != "glibc" => {
            return (
                format!("{}, used or free, and any other anonymous memory", report.allocator),
                Some("memory --owners"),
            );
        }
        (MemoryKind::Malloc, _) => ("in use by the VM and native libraries", Some("memory --owners")),
        (MemoryKind::MallocFree, _) if report.allocator == "glibc" => {
            return (
                format!("freed, and kept by {}", units::counted(report.arenas.len() as u64, "arena", "arenas")),
                None,
            );
        }
        (MemoryKind::Files, _) => ("libraries, archives and mapped buffers", Some("libs")),
        (MemoryKind::Other, _) => ("libraries' variables", None),
        _ => ("", None),
    };
    (text.to_owned(), link)
}

fn owners(owners: &[NativeOwner]) -> Table {
    let row = |it: &NativeOwner| {
        let [inspect, path, ..] =
            object_links(&object_name(&it.example.class, it.example.address, &it.example.handle), true);
        let row =
            Row::new([Cell::bytes(it.bytes), Cell::count(it.objects), Cell::text(it.kind), Cell::class(&it.holder)]);
        row.key(format!("{} {}", it.kind, it.holder)).link_as("the path to one", path).link_as("inspect one", inspect)
    };
    Table::new(["bytes", "objects", "kind", "holder"]).rows(owners.iter().map(row))
}
