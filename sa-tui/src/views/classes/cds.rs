//! `cds`: the archives of class data sharing, and what came from them.

use sa_core::report::{self, CdsArchive};

use crate::views::memory::openj9;
use crate::views::prelude::*;

pub struct Cds;

impl View for Cds {
    const NAME: &str = "cds";
    const ABOUT: &str = "Class data sharing: each archive's regions, and the classes that came from it";
    const TABS: &[Tab] = &[Tab { group: "Classes", title: "Sharing", order: 520, command: "cds" }];
    type Args = ();
    type Report = report::Cds;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.cds(cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        if let Some(cache) = &report.shared_cache {
            return openj9::present_cache(cache);
        }
        let mut doc = Doc::new();
        if report.archives.is_empty() {
            doc.note(Tone::Plain, "This JVM maps no archive of shared classes.");
            return doc;
        }
        let sources = (0..).zip(&report.archives).fold(Gauge::ratio("loaded classes"), |gauge, (kind, archive)| {
            gauge.part(format!("{} archive", archive.kind), archive.loaded_classes, Tone::Kind(kind))
        });
        doc.push(sources.part("not shared", report.unshared_classes, Tone::Dim));
        report.archives.iter().for_each(|archive| describe(archive, &mut doc));
        doc.heading("Shared classes").push(classes(report));
        doc
    }

    fn table(report: &Arc<Self::Report>, _: &()) -> Option<Table> {
        Some(report.shared_cache.as_ref().map_or_else(|| classes(report), openj9::cache_table))
    }
}

fn describe(archive: &CdsArchive, doc: &mut Doc) {
    let held = archive.archived_classes.map_or_else(|| "?".to_owned(), units::count);
    let facts = Fields::new()
        .field("file", archive.path.as_ref().map_or_else(Cell::unknown, |path| Cell::text(path.display())))
        .field("size", Cell::bytes(archive.size))
        .field("classes", format!("{} loaded of {held}", units::count(archive.loaded_classes)));
    let regions = archive.regions.iter().map(|region| {
        Row::new([Cell::text(region.name), Cell::bytes(region.size), region.address.into(), Cell::dim(region.contents)])
    });
    doc.heading(format!("The {} archive", archive.kind)).push(facts);
    doc.push(Table::new(["region", "size", "address", "contents"]).rows(regions));
}

fn classes(report: &report::Cds) -> Table {
    let rows = report.classes.iter().map(|class| {
        Row::new([Cell::class(&class.name), Cell::text(&class.loader), Cell::dim(class.archive)])
            .link(Command::new("class").arg(&class.name))
    });
    Table::new(["class", "loader", "archive"]).rows(rows)
}
