//! `flags`: the `-XX` settings in force, and what set each.

use sa_core::report;

use crate::views::prelude::*;

pub struct Flags;

#[derive(clap::Args)]
pub struct Args {
    /// Only flags whose name holds this, in any letter case
    #[arg(value_name = "TEXT")]
    text: Option<String>,
    /// Only flags that are not at their default
    #[arg(long)]
    changed: bool,
}

impl View for Flags {
    const NAME: &str = "flags";
    const ABOUT: &str = "The VM's flags, with the origin of each value";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Flags", order: 710, command: "flags" }];
    type Args = Args;
    type Report = report::Flags;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let mut reading = cx.jvm()?.flags(cx.budget)?;
        let flags = &mut reading.report.flags;
        if let Some(text) = &args.text {
            let wanted = text.to_lowercase();
            flags.retain(|flag| flag.name.to_lowercase().contains(&wanted));
            if flags.is_empty() {
                return Err(Error::Failed(format!("no flag has {text} in its name")));
            }
        }
        flags.retain(|flag| !args.changed || flag.origin != "default");
        Ok(reading)
    }

    fn present(report: &Arc<Self::Report>, _: &Args, page: &mut Page) -> Doc {
        let mut flags: Vec<_> = report.flags.iter().collect();
        if page.is_tui() {
            flags.sort_by_key(|flag| (!flag.on_command_line, flag.origin == "default"));
        }
        let rows = flags.into_iter().map(|flag| {
            let origin = match flag.origin.as_str() {
                "default" => Tone::Dim,
                "ergonomic" => Tone::Kind(0),
                _ => Tone::Good,
            };
            Row::new([Cell::text(&flag.name), Cell::text(&flag.value), Cell::text(&flag.origin).tone(origin)])
        });
        Doc::new().with(Table::new(["name", "value", "origin"]).rows(rows))
    }
}
