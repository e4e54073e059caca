//! `threads`: stacks, locks, and why the JVM hangs or died.

use sa_core::report::{JavaThread, StackFrame, ThreadDump, ThreadOptions};

use super::{activity, diagnosis, families, jstack, locks};
use crate::views::prelude::*;

pub struct Threads;

#[derive(Clone, clap::Args)]
pub struct Args {
    /// Only threads of this name, which may hold `*`
    name: Option<String>,
    /// Only the thread with this Java id, or else this kernel thread id
    #[arg(long, value_name = "N")]
    pub id: Option<i64>,
    /// Show C and C++ frames too; this stops each thread for a moment
    #[arg(long)]
    pub native: bool,
    /// Show each frame's arguments and variables
    #[arg(long)]
    pub locals: bool,
    /// Add virtual threads; this searches the heap
    #[arg(long = "virtual")]
    pub virtual_threads: bool,
    /// List every owned java.util.concurrent lock, as `jstack -l` does; this searches the heap
    #[arg(long, short = 'l')]
    pub synchronizers: bool,
    /// Count equal stacks, the commonest first
    #[arg(long, conflicts_with_all = ["cpu", "locks", "locals"])]
    pub group: bool,
    /// Show only the tree of who blocks whom; this stops no thread
    #[arg(long, conflicts_with_all = ["cpu", "native", "locals"])]
    locks: bool,
    /// Show one line for each thread, the busiest first; this stops no thread
    #[arg(long, conflicts_with_all = ["native", "locals"])]
    cpu: bool,
}

impl Args {
    pub fn is_of_all(&self) -> bool {
        self.name.is_none() && self.id.is_none()
    }

    fn options(&self) -> ThreadOptions {
        let mut options = ThreadOptions::default();
        (options.name, options.id) = (self.name.clone(), self.id);
        (options.native, options.locals, options.group) = (self.native, self.locals, self.group);
        (options.virtual_threads, options.synchronizers) = (self.virtual_threads, self.synchronizers);
        options.never_stop = self.cpu || self.locks;
        options.waits = self.locks;
        options
    }
}

/// The page of one thread.
pub fn thread_page(id: i64, is_virtual: bool) -> Command {
    Command::new(if is_virtual { "threads --virtual" } else { "threads" }).option("id", id)
}

impl View for Threads {
    const NAME: &str = "threads";
    const ABOUT: &str = "Stacks, locks and deadlocks, and why the JVM hangs or died";
    const TABS: &[Tab] = &[
        Tab { group: "Threads", title: "Activity", order: 100, command: "threads --cpu" },
        Tab { group: "Threads", title: "Stacks", order: 110, command: "threads" },
        Tab { group: "Threads", title: "Groups", order: 120, command: "threads --group" },
        Tab { group: "Threads", title: "Locks", order: 130, command: "threads --locks" },
        Tab { group: "Threads", title: "Virtual", order: 140, command: "threads --virtual --group" },
    ];
    type Args = Args;
    type Report = ThreadDump;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<ThreadDump>> {
        if args.cpu {
            activity::collect(cx, &args.options())
        } else {
            Ok(cx.jvm()?.threads(&args.options(), cx.budget)?)
        }
    }

    fn present(dump: &Arc<ThreadDump>, args: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if args.is_of_all() {
            diagnosis::present(dump, &mut doc, page.is_tui());
        }
        if args.cpu && page.is_tui() {
            doc.push(families::list(dump, args.is_of_all()));
        } else if args.cpu {
            activity::present(dump, &mut doc);
        } else if args.locks {
            locks::present(dump, &mut doc);
        } else {
            jstack::present(dump, args, page, &mut doc);
        }
        doc
    }

    fn table(dump: &Arc<ThreadDump>, args: &Args) -> Option<Table> {
        match args {
            Args { cpu: true, .. } => None,
            Args { locks: true, .. } => Some(locks::table(dump)),
            Args { group: true, .. } => Some(group_table(dump)),
            _ => Some(frame_table(dump)),
        }
    }

    fn refresh(args: &Args) -> Option<Duration> {
        EVERY_SECOND.filter(|_| (args.cpu || args.locks) && !args.virtual_threads && !args.synchronizers)
    }

    fn cost(args: &Args) -> Option<&'static str> {
        let searches = args.virtual_threads && args.is_of_all();
        searches.then_some("This searches the whole heap. Under ZGC and Shenandoah it stops the JVM meanwhile.")
    }
}

const FRAME_COLUMNS: [&str; 4] = ["depth", "method", "line", "kind"];

/// A stack without frames still gets one row.
fn frame_rows(key: &str, head: &[Cell], frames: &[Arc<StackFrame>]) -> Vec<Row> {
    let row = |depth: usize| {
        let frame = frames.get(depth).map(|frame| {
            [Cell::id(depth), Cell::method(&frame.method), frame.line.map(Cell::id).into(), frame.kind.name().into()]
        });
        Row::new(head.iter().cloned().chain(frame.unwrap_or_default())).key(format!("{key} {depth}"))
    };
    (0..frames.len().max(1)).map(row).collect()
}

fn frame_table(dump: &ThreadDump) -> Table {
    let rows = |thread: &JavaThread| {
        let head = [Cell::text(&thread.name), thread.id.map(Cell::id).into(), thread.state.name().into()];
        frame_rows(&thread.reference().name, &head, &thread.frames)
    };
    Table::new(["thread", "id", "state"].into_iter().chain(FRAME_COLUMNS)).rows(dump.threads.iter().flat_map(rows))
}

fn group_table(dump: &ThreadDump) -> Table {
    let rows = dump.groups.iter().enumerate().flat_map(|(index, group)| {
        let head = [Cell::id(index + 1), Cell::count(group.count), group.state.name().into()];
        frame_rows(&index.to_string(), &head, &group.frames)
    });
    Table::new(["group", "count", "state"].into_iter().chain(FRAME_COLUMNS)).rows(rows)
}
