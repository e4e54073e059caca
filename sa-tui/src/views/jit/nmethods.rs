//! `nmethods`: the compiled methods.

use std::collections::HashSet;

use sa_core::report::{self, CodeState, CompiledMethod, ThreadOptions};

use super::links;
use crate::views::prelude::*;

pub struct NMethods;

#[derive(clap::Args)]
pub struct Args {
    /// Only the compilations of these methods, such as 'Shop::*'
    #[arg(value_name = "METHOD")]
    method: Option<String>,
    /// Only those that a thread has a frame in. As for `threads`, running threads are stopped briefly
    #[arg(long)]
    on_stack: bool,
}

impl View for NMethods {
    const NAME: &str = "nmethods";
    const ABOUT: &str = "Compiled methods, with their id, tier, state and size";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Methods", order: 310, command: "nmethods" }];
    type Args = Args;
    type Report = report::NMethods;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let jvm = cx.jvm()?;
        // The stacks come first, so that all their code is in the list.
        let stacks = args.on_stack.then(|| jvm.threads(&ThreadOptions::default(), cx.budget)).transpose()?;
        let mut code = jvm.nmethods(args.method.as_deref(), cx.budget)?;
        if let Some(stacks) = stacks {
            let frames = stacks.report.threads.iter().flat_map(|thread| &thread.frames);
            let ids: HashSet<_> = frames.filter_map(|frame| frame.compile_id).collect();
            code.report.nmethods.retain(|nmethod| ids.contains(&nmethod.compile_id));
            code.warnings.extend(stacks.warnings);
            code.pause_ms = code.pause_ms.zip(stacks.pause_ms).map(|(own, theirs)| own + theirs);
        }
        Ok(code)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let (report, newest_first) = (report.clone(), page.is_tui());
        let count = report.nmethods.len();
        let table = Table::new(["id", "tier", "compiler", "osr", "state", "size", "address", "method"])
            .optional(["compiler", "address"])
            .when_empty("There is no such compiled code.")
            .lazy_rows(count, move |index| row(&report.nmethods[if newest_first { count - 1 - index } else { index }]));
        Doc::new().with(table)
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        // Ids mean nothing in another JVM.
        let rows = report.nmethods.iter().map(|code| {
            let mut row = row(code).key(format!("{:?}", (code.name(), &code.descriptor, code.level, code.osr_bci)));
            row.cells.push(code.descriptor.as_deref().into());
            row
        });
        Some(
            Table::new(["id", "tier", "compiler", "osr", "state", "size", "address", "method", "descriptor"])
                .rows(rows),
        )
    }

    fn refresh(args: &Args) -> Option<Duration> {
        (!args.on_stack).then(|| Duration::from_secs(2))
    }
}

fn row(code: &CompiledMethod) -> Row {
    let state = Cell::text(code.state).tone(if code.state == CodeState::InUse { Tone::Plain } else { Tone::Warn });
    let mut row = Row::new([
        Cell::id(code.compile_id),
        links::tier(code.level),
        code.compiler.into(),
        code.osr_bci.map(Cell::id).into(),
        state,
        Cell::bytes(code.size),
        code.address.into(),
        code.name().map_or_else(Cell::unknown, Cell::method),
    ]);
    row.links = links::to_code(code);
    row.key(code.compile_id)
}
