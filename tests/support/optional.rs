//! Tools that a user's machine may lack, and CI may not.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use super::{Jvm, Target};

/// Says what is left out and why. Under `CI=true` that is a failure.
#[track_caller]
pub fn skip(what_and_why: &str) {
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI may not skip {what_and_why}");
    note(what_and_why);
}

/// Finds an optional program on `PATH`, or calls [`skip`].
#[track_caller]
pub fn program(name: &str) -> Option<PathBuf> {
    let found = on_path(name);
    if found.is_none() {
        skip(&format!("the checks that need {name}, which is not installed"));
    }
    found
}

pub(super) fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// Says what is left out, where CI may leave it out too.
pub fn note(skipped: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap().insert(skipped.to_owned()) {
        // Unlike `eprintln!`, this is not swallowed when the test passes.
        io::stderr().write_all(format!("skipped: {skipped}\n").as_bytes()).unwrap();
    }
}

/// Calls [`skip`] if not.
pub fn is_root() -> bool {
    let is_root = nix::unistd::geteuid().is_root();
    if !is_root {
        skip("the tests that change user or namespace, which need root");
    }
    is_root
}

/// Java libraries as Debian installs them. `None`, after a `skip`, if one is missing.
pub fn debian_jars(names: &[&str]) -> Option<Vec<PathBuf>> {
    let jars: Vec<_> = names.iter().map(|name| PathBuf::from(format!("/usr/share/java/{name}.jar"))).collect();
    let missing =
        jars.iter().find(|jar| !jar.exists()).inspect(|jar| skip(&format!("the tests that need {}", jar.display())));
    missing.is_none().then_some(jars)
}

/// Whether rsa can sample this JVM without stopping it. If not, that is a `skip`.
pub fn has_perf_events(jvm: &Jvm) -> bool {
    let has_them = jvm.json_maybe_partial("profile --duration 1ms")["sampler"] == "perf";
    if !has_them {
        skip("the tests of perf events, which this machine does not allow");
    }
    has_them
}
