//! `mdo`: a method's profile, record by record.

use sa_core::report::{MethodProfile, MethodProfiles, ProfileSite};

use super::{links, record};
use crate::views::prelude::*;

pub struct Mdo;

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'Shop::price' or 'Shop::*'. Without it, the profiled methods are listed
    #[arg(value_name = "METHOD")]
    method: Option<String>,
    /// Select the record of this bytecode in the TUI
    #[arg(long, value_name = "N")]
    bci: Option<u32>,
}

impl View for Mdo {
    const NAME: &str = "mdo";
    const ABOUT: &str = "A method's profile: branches, receivers, types and traps beside the bytecode";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Profiles", order: 312, command: "mdo" }];
    type Args = Args;
    type Report = MethodProfiles;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.method_profiles(args.method.as_deref(), cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, page: &mut Page) -> Doc {
        if args.method.is_none() {
            return Doc::new().with(index(report));
        }
        let mut doc = Doc::new();
        if let [only] = report.methods.as_slice() {
            links::relate_method(&mut doc, Self::NAME, &only.method, &only.descriptor);
        }
        for profile in report.methods.iter().take(page.top().unwrap_or(usize::MAX)) {
            doc.heading(links::exact(&profile.method, &profile.descriptor)).push(counters(profile));
            if profile.address.is_none() {
                doc.note(Tone::Dim, "It has no MethodData: it is cold or trivial, or this JVM does not profile.");
            } else {
                doc.push(records(profile, args.bci, !page.is_tui()));
            }
        }
        doc
    }

    fn table(report: &Arc<Self::Report>, args: &Args) -> Option<Table> {
        args.method.as_ref()?;
        let rows =
            report.methods.iter().flat_map(|profile| profile.sites.iter().map(move |site| site_row(profile, site)));
        let columns = "method,descriptor,bci,line,kind,bytecode,total,taken,not taken,receivers,trap";
        Some(Table::new(columns.split(',')).rows(rows))
    }

    fn refresh(args: &Args) -> Option<Duration> {
        Some(Duration::from_secs(if args.method.is_some() { 1 } else { 3 }))
    }
}

fn index(report: &Arc<MethodProfiles>) -> Table {
    let report = report.clone();
    let table = Table::new(["invocations", "backedges", "tier", "traps", "decompiles", "method"]);
    let table = table.optional(["traps", "decompiles"]).when_empty("No method has a profile.");
    table.lazy_rows(report.methods.len(), move |index| {
        let profile = &report.methods[index];
        let unless_zero = |count: u64| Cell::from((count > 0).then(|| Cell::count(count).tone(Tone::Warn)));
        let cells = [
            Cell::count(profile.invocations),
            Cell::count(profile.backedges),
            profile.level.map(links::tier).into(),
            unless_zero(profile.traps.iter().map(|traps| traps.count).sum::<u64>() + profile.overflow_traps),
            unless_zero(profile.decompiles),
            Cell::method(&profile.method),
        ];
        links::method_row(cells, Mdo::NAME, &profile.method, &profile.descriptor)
    })
}

fn counters(profile: &MethodProfile) -> Fields {
    let unless_zero = |count: u64| (count > 0).then(|| Cell::text(units::count(count)).tone(Tone::Warn));
    let traps: Vec<_> = profile.traps.iter().map(|traps| format!("{} {}", traps.reason, traps.count)).collect();
    let code = profile
        .compile_id
        .zip(profile.level)
        .map(|(id, level)| format!("id {id}, tier {level}{}", if level == 4 { ", which counts nothing" } else { "" }));
    Fields::new()
        .field("invocations", units::count(profile.invocations))
        .field("backedges", units::count(profile.backedges))
        .linked("compiled", code, profile.compile_id.map(|id| Command::new("disasm").arg(id)))
        .field("throwouts", unless_zero(profile.throwouts))
        .field("traps", (!traps.is_empty()).then(|| Cell::text(traps.join(", ")).tone(Tone::Warn)))
        .field("overflow traps", unless_zero(profile.overflow_traps))
        .field("decompiles", unless_zero(profile.decompiles))
        .field("overflow recompiles", unless_zero(profile.overflow_recompiles))
        .field(
            "MethodData",
            profile.address.zip(profile.size).map(|(at, size)| format!("{at}, {}", units::bytes(size))),
        )
}

fn records(profile: &MethodProfile, focus: Option<u32>, names_kinds: bool) -> Listing {
    let mut listing = Listing::verbatim();
    listing.push(Line::new(0).dim(format!("{:>5} {:>5} {:>13}  bytecode", "bci", "line", "count")));
    let mut sites: Vec<_> = profile.sites.iter().collect();
    sites.sort_by_key(|site| (site.bytecode.is_none(), site.bci));
    for site in sites {
        let is_cold = site.total == Some(0) && site.uncounted.is_none();
        let mut line = match &site.bytecode {
            Some(bytecode) => {
                let source = site.line.map(|line| line.to_string()).unwrap_or_default();
                let total = site.total.map(units::count).unwrap_or_default();
                let mut line = Line::new(0)
                    .dim(format!("{:>5} {source:>5} ", site.bci))
                    .span(if is_cold { Tone::Dim } else { Tone::Strong }, format!("{total:>13}  "))
                    .span(if is_cold { Tone::Dim } else { Tone::Keyword }, links::brief_bytecode(bytecode))
                    .focused(focus == Some(site.bci));
                line.links = links::to_method("annotate", &profile.method, &profile.descriptor, Some(site.bci));
                line
            }
            None if site.kind == "ArgInfoData" => {
                Line::new(0).dim(format!("{:27}modified arguments {:x?}", "", site.modified))
            }
            None => Line::new(0).dim(format!("{:27}parameters", "")),
        };
        line = line.spans(record::summary(site)).spans(names_kinds.then(|| Span::dim(format!("  {}", site.kind))));
        if let (Some(displacement), true) = (site.displacement, site.not_taken.is_none() || is_cold) {
            line = line.dim(format!("  displacement {displacement}"));
        }
        listing.push(line.key(format!("{}{}+{}", profile.method, profile.descriptor, site.offset)));
        listing.lines.extend(record::details(site, 1, 12));
    }
    listing
}

fn site_row(profile: &MethodProfile, site: &ProfileSite) -> Row {
    let receivers = site.receivers.iter().flatten().map(|it| format!("{}={}", it.class, it.count));
    let count = |count: Option<u64>| Cell::from(count.map(Cell::count));
    Row::new([
        Cell::method(&profile.method),
        Cell::text(&profile.descriptor),
        Cell::id(site.bci),
        site.line.map(Cell::id).into(),
        site.kind.into(),
        site.bytecode.as_ref().into(),
        count(site.total),
        count(site.taken),
        count(site.not_taken),
        receivers.collect::<Vec<_>>().join(" ").into(),
        site.trap.as_ref().into(),
    ])
    .key(format!("{}{}@{} {}", profile.method, profile.descriptor, site.bci, site.kind))
}
