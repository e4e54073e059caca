//! `suspects`: the few things that hold the heap, in sentences.

use sa_core::report::{self, RootKind, Suspect};

use super::{GRAPH_COST, GraphArgs, note_layout, object_links, object_name, steps};
use crate::views::prelude::*;

pub struct Suspects;

impl View for Suspects {
    const NAME: &str = "suspects";
    const ABOUT: &str = "The likely leaks: the few things that hold the heap, and the way to each";
    const TABS: &[Tab] = &[Tab { group: "Heap", title: "Suspects", order: 225, command: "suspects" }];
    type Args = GraphArgs;
    type Report = report::Suspects;

    fn collect(cx: &mut Context, args: &GraphArgs) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.suspects(&args.options(cx.page), cx.budget)?)
    }

    fn cost(args: &GraphArgs) -> Option<&'static str> {
        (!args.reuse).then_some(GRAPH_COST)
    }

    fn table(report: &Arc<Self::Report>, _: &GraphArgs) -> Option<Table> {
        let rows = report.suspects.iter().map(|it| {
            // The shortest way can change, but not how it ends.
            let (way, class) = (steps::stable_name(&it.path[it.path.len().saturating_sub(3)..]), &it.object.class);
            let holder = if way.is_empty() { it.object.mirror_of.as_ref().unwrap_or(class).clone() } else { way };
            let cells = [
                Cell::text(holder),
                Cell::bytes(it.retained),
                Cell::share(it.share),
                Cell::count(it.accumulates.instances),
                Cell::class(&it.accumulates.class),
            ];
            Row::new(cells).link(Command::new("objects").arg(&it.accumulates.class))
        });
        Some(Table::new(["holder", "retained", "share", "instances", "of"]).rows(rows))
    }

    fn present(report: &Arc<Self::Report>, _: &GraphArgs, page: &mut Page) -> Doc {
        let (mut doc, shown) = (Doc::new(), page.top().unwrap_or(usize::MAX));
        let heap = format!("{} of reachable objects", units::bytes(report.reachable_bytes));
        let share = units::percent(report.suspects.iter().map(|it| it.share).sum());
        doc.note(
            Tone::Plain,
            match report.suspects.len() {
                0 => format!("Nothing holds a twentieth of the {heap}."),
                1 => format!("One suspect holds {share} of the {heap}."),
                count => format!("{count} suspects hold {share} of the {heap}."),
            },
        );
        note_layout(&mut doc, report.inferred_layout.as_ref());
        doc.relate("retained", Command::new("retained --reuse"));
        for (number, suspect) in (1..).zip(&report.suspects).take(shown) {
            doc.note(Tone::Strong, format!("{number}. {}", sentences(suspect).join(" ")));
            let way = steps::lines(suspect.root.as_ref(), &suspect.path, 0);
            doc.push(Listing::verbatim().lines(way.chain(next_steps(suspect, report.inferred_layout.is_some()))));
        }
        doc
    }
}

fn sentences(it: &Suspect) -> Vec<String> {
    let amount = format!("{} ({})", units::bytes(it.retained), units::percent(it.share));
    let own = it.object.mirror_of.as_ref().map_or_else(|| format!("A {}", it.object.class), |it| format!("Class {it}"));
    let contents = format!("{} {}", units::count(it.accumulates.instances), it.accumulates.class);
    let mut sentences = vec![match (&it.field, &it.collection) {
        _ if it.holders > 1 => format!("{} instances of {} hold {amount}.", units::count(it.holders), it.object.class),
        (Some(field), Some(collection)) => format!("{field} holds {amount}: a {collection} of {contents}."),
        (None, Some(collection)) => format!("A {collection} of {contents} holds {amount}."),
        (Some(field), None) => format!("{own}, reached through {field}, holds {amount}, most of it in {contents}."),
        (None, None) => format!("{own} holds {amount}, most of it in {contents}."),
    }];
    if let Some(field) = it.field.as_ref().filter(|_| it.holders > 1) {
        let place = it.collection.as_ref().map_or("is reached through".to_owned(), |it| format!("is in the {it} of"));
        sentences.push(format!("The largest {place} {field}."));
    }
    if !it.sample_keys.is_empty() {
        sentences.push(format!("Keys: {}.", it.sample_keys.join(", ")));
    }
    if let Some(root) = it.root.as_ref().filter(|root| root.kind == RootKind::Stack) {
        let method = root.method.as_ref().map(|method| format!(", in {method}")).unwrap_or_default();
        sentences.extend(root.thread.as_ref().map(|thread| format!("Thread {thread:?} has it on its stack{method}.")));
    }
    sentences
}

fn next_steps(it: &Suspect, is_dump: bool) -> impl Iterator<Item = Line> {
    let [.., inside] = object_links(&object_name(&it.object.class, it.object.address, &it.object.handle), true);
    let is_spread = it.holders > 1 || it.collection.is_none();
    let holders = is_spread.then(|| ("what holds them", Command::new("holders --reuse").arg(&it.accumulates.class)));
    let adding = if is_dump { "what adds to it, in a running JVM or a core" } else { "what adds to it" };
    let adding = it.field.as_ref().map(|field| (adding, Command::new("uses --adding").arg(field)));
    [("what is in it", inside)].into_iter().chain(holders).chain(adding).map(|(label, command)| {
        let shown = command.to_string().replace(" --reuse", "");
        Line::new(0).dim(format!("  {label}: ")).plain(shown).link(command)
    })
}
