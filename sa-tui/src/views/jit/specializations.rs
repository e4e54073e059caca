//! `specializations`: the states of a Truffle interpreter's nodes, and Truffle's own histogram.

use sa_core::report::{self, Executions, NodeClass, NodeState, NodeStatistics, TypeCombination};

use crate::views::prelude::*;

pub struct Specializations;

#[derive(clap::Args)]
pub struct Args {
    /// Only the node classes with this name, in which * matches anything
    #[arg(value_name = "CLASS")]
    class: Option<String>,
    /// Only reachable nodes. This stops the JVM while the heap is traced
    #[arg(long)]
    live: bool,
}

impl View for Specializations {
    const NAME: &str = "specializations";
    const ABOUT: &str = "A Truffle interpreter's nodes by specialization and inline-cache length";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Truffle", order: 360, command: "specializations" }];
    const TERMINAL_ROWS: Option<usize> = Some(50);
    type Args = Args;
    type Report = report::Specializations;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.specializations(args.class.as_deref(), args.live, cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if !report.truffle {
            doc.note(Tone::Plain, "This JVM runs no Truffle interpreter.");
            return doc;
        }
        let sum = |of: fn(&NodeClass) -> u64| report.nodes.iter().map(of).sum();
        let summary = format!(
            "{} of {}, {} of them polymorphic",
            units::counted(sum(|class| class.instances), "node", "nodes"),
            units::counted(report.nodes.len() as u64, "class", "classes"),
            units::count(sum(|class| class.polymorphic)),
        );
        doc.note(Tone::Dim, summary).push(states(report, simple_name));
        let whole = |of: fn(&Executions) -> f64| report.statistics.iter().map(|node| of(&node.counts)).sum();
        let all = (whole(|counts| counts.instances as f64), whole(|counts| counts.executions as f64));
        for node in &report.statistics {
            doc.heading(format!("Executions of {}", node.class)).push(histogram(node, all));
        }
        doc
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        Some(states(report, str::to_owned))
    }

    fn cost(_: &Args) -> Option<&'static str> {
        Some("This walks the whole heap, if the JVM runs a Truffle interpreter.")
    }
}

fn simple_name(class: &str) -> String {
    class.rsplit('.').next().unwrap_or(class).to_owned()
}

/// The polymorphic states come first.
fn states(report: &report::Specializations, name: fn(&str) -> String) -> Table {
    let mut states: Vec<_> =
        report.nodes.iter().flat_map(|it| it.states.iter().map(move |state| (it, state))).collect();
    states.sort_by_key(|(_, state)| state.morphism != "polymorphic");
    Table::new(["node", "instances", "morphism", "specializations", "caches", "bits", "in"])
        .optional(["morphism", "bits"])
        .when_empty("The heap holds no node that Truffle's DSL generated.")
        .rows(states.into_iter().map(|(class, state)| state_row(class, state, name)))
}

fn state_row(class: &NodeClass, state: &NodeState, name: fn(&str) -> String) -> Row {
    let tone = match state.morphism {
        "polymorphic" => Tone::Warn,
        "monomorphic" => Tone::Plain,
        _ => Tone::Dim,
    };
    let caches = state.caches.iter().map(|(name, length)| format!("{name} ×{length}")).collect::<Vec<_>>().join(", ");
    let bits = state.bits.iter().map(|word| format!("{word:#x}")).collect::<Vec<_>>().join(" ");
    let key = format!("{} {bits} {caches}", class.class);
    let cells = [
        Cell::class(name(&class.class)),
        Cell::count(state.instances),
        Cell::text(state.morphism).tone(tone),
        Cell::text(state.specializations.join(", ")).tone(tone),
        Cell::text(caches),
        Cell::dim(bits),
        Cell::text(state.guests.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
    ];
    Row::new(cells)
        .key(key)
        .link_as("an instance", Command::new("inspect").arg(format!("{}@{}", class.class, state.example)))
        .link(Command::new("class").arg(&class.class))
}

/// Instances and executions of the row above in the tree.
type Parent = (f64, f64);

/// In the shape of Truffle's own: each share is of the row's parent.
fn histogram(node: &NodeStatistics, all: Parent) -> Table {
    let mut rows = Vec::new();
    let mut add = |depth: usize, label: &str, counts: &Executions, (instances, executions): Parent| {
        rows.push(Row::new([
            Cell::text(format!("{}{label}", "  ".repeat(depth))),
            Cell::count(counts.instances),
            Cell::share(counts.instances as f64 / instances.max(1.0)).tone(Tone::Dim),
            Cell::count(counts.executions),
            Cell::share(counts.executions as f64 / executions.max(1.0)).tone(Tone::Dim),
            Cell::count(counts.min),
            Cell::number(counts.average),
            Cell::count(counts.max),
        ]));
        (counts.instances as f64, counts.executions as f64)
    };
    let whole = add(0, &simple_name(&node.class), &node.counts, all);
    for specialization in &node.specializations {
        let (name, counts) = (&specialization.name, &specialization.counts);
        if let [only] = specialization.types.as_slice() {
            add(1, &format!("{name} {}", types(only)), counts, whole);
            continue;
        }
        let parent = add(1, name, counts, whole);
        for combination in &specialization.types {
            add(2, &types(combination), &combination.counts, parent);
        }
    }
    for combination in &node.combinations {
        let names: Vec<_> = combination.specializations.iter().map(|it| it.name.as_str()).collect();
        let parent = add(1, &format!("[{}]", names.join(", ")), &combination.counts, whole);
        for member in combination.specializations.iter().filter(|_| names.len() > 1) {
            add(2, &member.name, &member.counts, parent);
        }
    }
    Table::new(["name", "instances", "of parent", "executions", "of parent", "min", "avg", "max"])
        .optional(["of parent"])
        .rows(rows)
}

fn types(combination: &TypeCombination) -> String {
    let names: Vec<_> = combination.types.iter().map(|name| simple_name(name)).collect();
    if names.is_empty() { "<no-args>".to_owned() } else { format!("<{}>", names.join(" ")) }
}
