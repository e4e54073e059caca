//! `sites`: calls and type checks, by how many classes they meet.

use sa_core::report::{self, Site};

use super::links::{self, morphism_tone};
use crate::views::prelude::*;

pub struct Sites;

#[derive(clap::Args)]
pub struct Args {
    /// Only the sites in these methods, such as 'com.shop.*::*'
    #[arg(value_name = "METHOD")]
    method: Option<String>,
}

impl View for Sites {
    const NAME: &str = "sites";
    const ABOUT: &str = "Calls and type checks with their receivers, the busiest megamorphic ones first";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Sites", order: 315, command: "sites" }];
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = report::Sites;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.sites(args.method.as_deref(), cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let gauge = |label, amount: fn(&report::MorphismCount) -> u64| {
            let add = |gauge: Gauge, it: &report::MorphismCount| {
                gauge.part(it.morphism.to_string(), amount(it), morphism_tone(it.morphism))
            };
            report.histogram.iter().fold(Gauge::ratio(label), add)
        };
        let methods = units::counted(report.profiled_methods, "profiled method", "profiled methods");
        let doc = Doc::new().with(gauge("sites", |it| it.sites).caption(format!("in {methods}")));
        let (doc, report) = (doc.with(gauge("executions", |it| it.count)), report.clone());
        let table = Table::new(["count", "morphism", "method", "bci", "line", "bytecode", "receivers"])
            .optional(["line", "bytecode", "receivers"])
            .when_empty("No site has met a receiver.");
        doc.with(table.lazy_rows(report.sites.len(), move |index| row(&report.sites[index])))
    }

    fn refresh(_: &Args) -> Option<Duration> {
        Some(Duration::from_secs(5))
    }
}

fn row(site: &Site) -> Row {
    let share = |name: &str, count| format!("{name} {:.0}%", 100.0 * units::ratio(count, site.count));
    let receivers = site.receivers.iter().map(|it| share(links::without_package(&it.class), it.count));
    let receivers: Vec<_> = receivers.chain((site.others > 0).then(|| share("others", site.others))).collect();
    let mut row = Row::new([
        Cell::count(site.count),
        Cell::text(site.morphism).tone(morphism_tone(site.morphism)),
        Cell::method(&site.method),
        Cell::id(site.bci),
        site.line.map(Cell::id).into(),
        links::brief_bytecode(&site.bytecode).into(),
        receivers.join(", ").into(),
    ]);
    row.links = links::to_method("mdo", &site.method, &site.descriptor, Some(site.bci));
    row.key(format!("{}{}@{}", site.method, site.descriptor, site.bci))
}
