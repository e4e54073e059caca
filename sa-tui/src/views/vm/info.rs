//! `info`: which VM this is, and how it was started.

use sa_core::report;

use crate::views::prelude::*;

pub struct Info;

impl View for Info {
    const NAME: &str = "info";
    const ABOUT: &str = "The VM at a glance";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Info", order: 700, command: "info" }];
    type Args = ();
    type Report = report::Info;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.info(cx.budget)?)
    }

    fn present(info: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        let yes_or_no = |is_on| if is_on { "yes" } else { "no" };
        let signal = info.signal.as_ref().map(|signal| format!("{} in thread {}", signal.name, signal.tid));
        let untested = info.vm.untested.as_ref().map(|untested| Cell::text(untested).tone(Tone::Warn));
        let fields = Fields::new()
            .field("pid", info.pid.map(Cell::id))
            .field("file", info.file.as_ref())
            .field("signal", signal.map(|signal| Cell::text(signal).tone(Tone::Bad)))
            .field("written on", info.trigger.as_ref())
            .field("command", info.command.as_ref().map(|command| Cell::text(command).tone(Tone::Strong)))
            .field("VM arguments", Some(info.jvm_args.join(" ")).filter(|arguments| !arguments.is_empty()))
            .field("VM", &info.vm.name)
            .field("version", &info.vm.version)
            .linked("untested", untested, Command::new("types").arg("--check"))
            .field("architecture", &info.vm.arch)
            .field("uptime", info.uptime_seconds.map(Cell::seconds))
            .linked("Java threads", info.threads.map(Cell::count), Command::new("threads"))
            .linked("collector", &info.vm.gc, Command::new("heap"))
            .field("collections", info.collections.map(Cell::count))
            .linked("maximum heap", info.max_heap.map(Cell::bytes), Command::new("heap"))
            .field("compressed oops", info.compressed_oops.map(yes_or_no))
            .field("compact headers", info.compressed_oops.map(|_| yes_or_no(info.compact_headers)))
            .field("inferred layout", info.inferred_layout.as_ref())
            .field("library", Some(&info.vm.library).filter(|library| !library.is_empty()))
            .field("build", Some(&info.vm.description).filter(|build| !build.is_empty()));
        Doc::new().with(fields)
    }

    fn refresh(_: &()) -> Option<Duration> {
        EVERY_SECOND
    }
}
