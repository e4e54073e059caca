//! A command for each view in the registry, so that a new view is tested without being named here.

use crate::support::*;

/// Further ways to run a view. One that cannot run without arguments needs a line here.
/// Each works on `fixtures/java/Showcase.java`; `OBJECT` stands for an address in its heap.
const VARIANTS: &[&str] = &[
    "allocations Showcase::total",
    "annotate Showcase::total",
    "class Showcase",
    "class Showcase* -o classes",
    "codecache --blobs",
    "disasm Showcase::total",
    "gc --duration 50ms",
    "histo --live",
    "holders Showcase$Book",
    "hprof -o heap.hprof",
    "hprof --redact -o redacted.hprof",
    "inlined java.lang.String::*",
    "inlining Showcase::total",
    "inspect OBJECT",
    "inspect Showcase.INDEX",
    "libs --symbol JVM_GC",
    "loaders --stale",
    "mdo Showcase::total",
    "memory --owners",
    "method Showcase::total",
    "objects Showcase$Book",
    "path OBJECT",
    "profile --duration 100ms",
    "profile --event alloc --duration 100ms",
    "profile --event lock --duration 100ms",
    "profile --event wall --duration 100ms",
    "query 'select *, _retained from [Showcase$Book] order by _address'",
    "record -o box.rec --duration 100ms --interval 20ms",
    "referrers OBJECT",
    "snapshot -o snapshot.rsa",
    "strings *1*",
    "threads --group",
    "threads --locks",
    "threads --native --locals --virtual --synchronizers",
    "types --check",
    "uses Showcase.INDEX",
    "whatis OBJECT",
];

/// These measure over time, so they need a JVM that runs, and take long unless told otherwise.
const OVER_TIME: &[&str] = &["profile", "record"];

pub fn showcase(jdk: &Jdk) -> Launch {
    // JDK 8 leaves counters that are in a shared file out of its core.
    let counters = if jdk.release == 8 { "-XX:+PerfDisableSharedMem" } else { "" };
    jdk.fixture("Showcase").small().flags("-Xbatch").flags(counters)
}

pub fn view_of(command: &str) -> &str {
    command.split(' ').next().unwrap()
}

pub fn measures_over_time(command: &str) -> bool {
    OVER_TIME.contains(&view_of(command))
}

/// At least one command for each view that reads one target, which runs `Showcase`.
pub fn commands(target: &dyn Target) -> Vec<String> {
    let mut object = None;
    let mut object = || -> String {
        let find = || target.json("objects Showcase$Book")["objects"][0]["address"].string().to_owned();
        object.get_or_insert_with(find).clone()
    };
    // Only a recording has a timeline.
    let is_of_a_jvm = |name: &str| !name.starts_with("diff") && name != "timeline";
    let views = sa_tui::views::all().filter(|view| view.needs_target() && is_of_a_jvm(view.name()));
    let mut commands = Vec::new();
    for view in views {
        let name = view.name();
        let runs_bare = view.describe(clap::Command::new(name)).try_get_matches_from([name]).is_ok();
        let bare = (runs_bare && !measures_over_time(name) && name != "gc").then_some(name);
        let variants = VARIANTS.iter().copied().filter(|command| view_of(command) == name);
        let of_view: Vec<_> = bare.into_iter().chain(variants).collect();
        assert!(!of_view.is_empty(), "the view `{name}` needs arguments: add a line to VARIANTS in {}", file!());
        commands.extend(of_view.iter().map(|command| match command.contains("OBJECT") {
            true => command.replace("OBJECT", &object()),
            false => command.to_string(),
        }));
    }
    commands
}

/// The same, about classes and methods that every program has. The addresses are wild there.
pub fn commands_for_any_program() -> &'static [String] {
    static COMMANDS: Shared<Vec<String>> = Shared::new();
    let adapt = |command: &String| {
        let command = command.replace("Showcase::total", "java.lang.String::hashCode");
        let command = command.replace("Showcase.INDEX", "java.lang.System.props");
        command.replace("Showcase$Book", "java.lang.Thread").replace("Showcase", "java.util.HashMap")
    };
    COMMANDS.get(Jdk::any(), || commands(&showcase(Jdk::any()).start()).iter().map(adapt).collect())
}
