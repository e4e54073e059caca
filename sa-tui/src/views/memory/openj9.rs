//! What `heap` and `cds` show of OpenJ9.

use sa_core::report::{OpenJ9Memory, SharedCache};

use crate::views::prelude::*;

pub fn append_areas(doc: &mut Doc, memory: &OpenJ9Memory) {
    let bytes = |bytes: Option<u64>| bytes.map_or_else(Cell::unknown, Cell::bytes);
    let areas = memory.areas.iter();
    let areas =
        areas.map(|area| Row::new([Cell::text(&area.name), Cell::bytes(area.capacity), bytes(area.used_after_gc)]));
    if !memory.areas.is_empty() {
        doc.heading("Areas").push(Table::new(["area", "capacity", "used after the last collection"]).rows(areas));
    }
    let segments = memory.segments.iter().map(|it| {
        let fill = it.used.zip(it.limit).map(|(used, limit)| Cell::bar(units::ratio(used, limit)));
        Row::new([
            Cell::text(&it.name),
            bytes(it.used),
            bytes(it.capacity),
            it.limit.map(Cell::bytes).into(),
            fill.into(),
        ])
    });
    doc.heading("Outside the heap").push(Table::new(["segments", "used", "capacity", "limit", "full"]).rows(segments));
}

pub fn present_cache(cache: &SharedCache) -> Doc {
    let facts = Fields::new()
        .field("shared class cache", cache.name.as_ref().map(|name| Cell::text(name).tone(Tone::Strong)))
        .field("classes", cache.rom_classes.map(Cell::count))
        .field("AOT methods", cache.aot_methods.map(Cell::count));
    let mut doc = Doc::new().with(facts);
    if let Some(percent) = cache.percent_full {
        let size = cache.size.map(|size| format!(" of {}", units::bytes(size))).unwrap_or_default();
        doc.push(Gauge::new("full", percent, 100).caption(format!("{percent}%{size}")));
    }
    if cache.layered {
        doc.note(Tone::Dim, "Size and free space are those of the top layer; the contents are those of all layers.");
    }
    doc.with(cache_table(cache))
}

pub fn cache_table(cache: &SharedCache) -> Table {
    let fill = cache.percent_full.map(|percent| ("% full", Cell::share(percent as f64 / 100.0)));
    let figures = cache.figures.iter().map(|figure| {
        let value = match (figure.value, figure.unit) {
            (None, _) => Cell::dim("not set"),
            (Some(bytes), "bytes") => Cell::bytes(bytes),
            (Some(percent), "percent") => Cell::share(percent as f64 / 100.0),
            (Some(count), _) => Cell::count(count),
        };
        (figure.name.as_str(), value)
    });
    let settings = cache.settings.iter().map(|setting| (setting.name.as_str(), Cell::text(&setting.value)));
    let rows = fill.into_iter().chain(figures).chain(settings).map(|(name, value)| Row::new([Cell::text(name), value]));
    Table::new(["figure", "value"]).rows(rows)
}
