//! `holders`: the ways to all the instances of a class, as one tree.

use std::cmp::Reverse;

use sa_core::report::{self, Holder, MergedPath};

use super::{GRAPH_COST, GraphArgs, LoaderArgs, describe_root, steps};
use crate::views::prelude::*;

pub struct Holders;

#[derive(clap::Args)]
pub struct Args {
    /// The class; `*` matches anything. An abstract class or an interface stands for its subtypes
    class: String,
    /// Take the instances of subclasses too
    #[arg(long, visible_alias = "subclasses")]
    subtypes: bool,
    #[command(flatten)]
    loader: LoaderArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

impl View for Holders {
    const NAME: &str = "holders";
    const ABOUT: &str = "What holds the instances of a class: their ways from the roots, merged";
    const TERMINAL_ROWS: Option<usize> = Some(12);
    type Args = Args;
    type Report = report::Holders;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let class = args.loader.bind(cx, &args.class)?;
        Ok(cx.jvm()?.holders(&class, args.subtypes, &args.graph.options(cx.page), cx.budget)?)
    }

    fn cost(args: &Args) -> Option<&'static str> {
        (!args.graph.reuse).then_some(GRAPH_COST)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        let row = |it: &MergedPath| {
            let way = Some(steps::stable_name(&it.path)).filter(|way| !way.is_empty());
            let way = way.or(it.root.as_ref().map(describe_root));
            Row::new([way.into(), Cell::count(it.instances), Cell::bytes(it.bytes)])
        };
        Some(Table::new(["holder", "instances", "bytes"]).rows(report.holders.iter().map(row)))
    }

    fn present(report: &Arc<Self::Report>, _: &Args, _: &mut Page) -> Doc {
        let mut summary = units::counted(report.instances, "reachable instance", "reachable instances");
        let shown: u64 = report.holders.iter().map(|it| it.instances).sum();
        if shown < report.instances {
            summary += &format!(", of which the ways shown lead to {}", units::count(shown));
        }
        if report.unreachable > 0 {
            summary += &format!("; {} more are garbage", units::count(report.unreachable));
        }
        let mut doc = Doc::new();
        doc.note(Tone::Plain, summary).push(Listing::tree().lines(tree(&report.holders)));
        doc
    }
}

/// The ways that are the same so far, and how many of their steps that is.
struct Branch<'a> {
    ways: Vec<Way<'a>>,
    passed: usize,
    depth: usize,
}

struct Way<'a> {
    instances: u64,
    /// What each line says, with its object. The first is the root, and has none.
    steps: Vec<(Vec<Span>, Option<&'a Holder>)>,
}

/// Only a fork adds a level, so that a long way does not leave the screen.
fn tree<'a>(paths: &'a [MergedPath]) -> Vec<Line> {
    let way = |it: &'a MergedPath| {
        let MergedPath { instances, root, path, .. } = it;
        let (start, end) = (steps::start(path), path.len().saturating_sub(1).max(1).min(path.len()));
        let root = root.as_ref().filter(|_| !path.get(start).is_some_and(|first| first.is_static));
        let root = root.map(|root| (vec![Span::dim(describe_root(root))], None));
        let steps = path[start..end].iter().map(|step| (steps::spans(step, &short_name(step)), Some(step)));
        Way { instances: *instances, steps: root.into_iter().chain(steps).collect() }
    };
    let (mut lines, mut pending) =
        (Vec::new(), forks(Branch { ways: paths.iter().map(way).collect(), passed: 0, depth: 0 }));
    while let Some(mut branch) = pending.pop() {
        let count = units::count(branch.ways.iter().map(|way| way.instances).sum());
        let mut line = Line::new(branch.depth).span(Tone::Strong, count).plain("  ");
        let (first, mut last) = (branch.passed, None);
        while let Some((spans, step)) = branch.ways[0].steps.get(branch.passed)
            && branch.ways.iter().all(|way| way.steps.get(branch.passed).is_some_and(|it| it.0 == *spans))
        {
            line = if branch.passed == first { line } else { line.dim(" → ") }.spans(spans.clone());
            (branch.passed, last) = (branch.passed + 1, step.or(last));
        }
        lines.push(last.into_iter().fold(line, steps::linked));
        pending.extend(forks(Branch { depth: branch.depth + 1, ..branch }));
    }
    lines
}

/// A line has many steps, so only the class of a static field keeps its package.
fn short_name(step: &Holder) -> String {
    match step.class.rsplit_once('.').filter(|_| !step.is_static) {
        Some((_, name)) if step.class.starts_with('[') => name.replace(';', "[]"),
        Some((_, name)) => name.to_owned(),
        None => step.class.clone(),
    }
}

/// Divides the ways by their next step, the most used last.
fn forks(Branch { ways, passed, depth }: Branch<'_>) -> Vec<Branch<'_>> {
    let mut forks: Vec<Branch<'_>> = Vec::new();
    for way in ways.into_iter().filter(|way| way.steps.len() > passed) {
        match forks.iter_mut().find(|fork| fork.ways[0].steps[passed].0 == way.steps[passed].0) {
            Some(fork) => fork.ways.push(way),
            None => forks.push(Branch { ways: vec![way], passed, depth }),
        }
    }
    forks.sort_by_key(|fork| Reverse(fork.ways.iter().map(|way| way.instances).sum::<u64>()));
    forks.reverse();
    forks
}
