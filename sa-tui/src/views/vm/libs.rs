//! `libs`: the native libraries, or the symbols in them.

use sa_core::report::{NativeLibraries, NativeSymbols};

use crate::views::prelude::*;

pub struct Libs;

#[derive(clap::Args)]
pub struct Args {
    /// List the functions and variables of this name, mangled or not, in which * matches anything
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
}

/// The libraries or, with `--symbol`, what was found in them.
#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum Report {
    Libraries(NativeLibraries),
    Symbols(NativeSymbols),
}

impl View for Libs {
    const NAME: &str = "libs";
    const ABOUT: &str = "Native libraries, and where a symbol of theirs is";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Libraries", order: 725, command: "libs" }];
    type Args = Args;
    type Report = Report;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Report>> {
        Ok(match &args.symbol {
            Some(name) => cx.jvm()?.native_symbols(name, cx.budget)?.map(Report::Symbols),
            None => cx.jvm()?.native_libraries(cx.budget)?.map(Report::Libraries),
        })
    }

    fn present(report: &Arc<Report>, _: &Args, _: &mut Page) -> Doc {
        Doc::new().with(match &**report {
            Report::Libraries(NativeLibraries { libraries, .. }) => {
                let rows = libraries.iter().map(|it| {
                    let id = it.build_id.as_ref().map(Cell::dim);
                    Row::new([it.address.into(), Cell::text(it.symbols), id.into(), Cell::text(&it.path)]).key(&it.path)
                });
                Table::new(["address", "symbols", "build id", "path"]).optional(["build id"]).rows(rows)
            }
            Report::Symbols(NativeSymbols { symbols, .. }) => {
                let rows = symbols.iter().map(|it| {
                    Row::new([it.address.into(), Cell::bytes(it.size), Cell::text(&it.library), Cell::text(&it.name)])
                        .key(format!("{} {}", it.library, it.name))
                        .link(Command::new("inspect").arg(it.address).option("words", it.size.div_ceil(8).clamp(1, 64)))
                });
                Table::new(["address", "size", "library", "name"]).rows(rows)
            }
        })
    }
}
