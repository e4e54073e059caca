//! The guest's stacks: at rest against jcmd, and in motion against the program's own calls.

use super::guest::Guest;
use crate::support::*;
use crate::threads::dump_text;

/// What each method of the spinning thread calls.
const CALLS: [(&str, &[&str]); 3] =
    [("spin", &["hot"]), ("hot", &["apply", "mix", "slow"]), ("slow", &["slower", "mix"])];

pub fn equal_jcmds(guest: &Guest) {
    let jcmd = guest.text("jcmd.txt");
    for text in [guest.text("threads.txt"), guest.snapshot().text("threads"), guest.core().text("threads")] {
        // The guest's locale is ASCII, and so is jcmd's output.
        let text = text.replace(|it: char| !it.is_ascii(), "?");
        let (mut ours, mut theirs) = (dump_text::java_threads(&text), dump_text::java_threads(&jcmd));
        assert!(ours.keys().eq(theirs.keys()), "{:?}\n{:?}", ours.keys(), theirs.keys());
        theirs
            .retain(|name, _| name.starts_with("t-") || ["main", "showcase", "Guest", "Finalizer"].contains(&&**name));
        assert!(theirs.len() > 20);
        for (name, thread) in theirs {
            let mut own = ours.remove(&name).unwrap();
            own.lines.retain(|line| !line.contains("is initializing"));
            assert_eq!((own.identity, own.lines), (thread.identity, thread.lines), "in {name}");
        }
        assert_eq!(dump_text::deadlocks(&text), dump_text::deadlocks(&jcmd));
    }
}

/// From JDK 21 on, the return addresses of the guest's C library and of its JVM are signed.
pub fn cross_native_code(guest: &Guest) {
    let report = guest.core().json("threads --native --virtual");
    let methods = |thread: &Value| thread["frames"].column("method").join(" ");
    let initialiser = methods(report["threads"].row("name", "t-initialiser"));
    let order = "pthread_cond_wait.*Unsafe::park.*Slow::<clinit>.*JavaCalls::call_helper.*Fixture\\$1::run.*thread_native_entry";
    assert!(regex::Regex::new(order).unwrap().is_match(&initialiser), "{initialiser}");
    if guest.release >= 21 {
        assert!(methods(report["threads"].row("virtual", true)).contains("LockSupport::park AArch64Scene::doze"));
        assert_eq!(guest.core().json("flags")["flags"].row("name", "UseBranchProtection")["value"], "pac-ret");
    }
}

pub fn are_whole_when_sampled(guest: &Guest) {
    let (mut whole, mut all) = (0, 0);
    for sampler in ["perf", "ptrace"] {
        let report = guest.json(&format!("{sampler}.json"));
        assert_eq!(report["sampler"], sampler);
        let before = whole;
        for stack in report["stacks"].items().iter().filter(|stack| stack["thread"] == "spinner") {
            let methods = stack["frames"].column("method");
            let own = methods.iter().filter(|method| method.starts_with("AArch64Scene"));
            let own: Vec<_> = own.filter_map(|it| it.rsplit("::").next()).skip_while(|it| *it != "spin").collect();
            let is_call = |pair: &[&str]| CALLS.iter().any(|(from, to)| *from == pair[0] && to.contains(&pair[1]));
            assert!(own.windows(2).all(is_call), "{methods:?}");
            all += stack["samples"].number();
            whole += if methods[0] == "Fixture$1::run" && !own.is_empty() { stack["samples"].number() } else { 0 };
        }
        assert!(whole > before, "{sampler} took no whole stack");
    }
    assert!(whole * 10 >= all * 9, "only {whole} of {all} stacks are whole");
}
