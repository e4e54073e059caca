//! One test per JDK, and values that the tests of a JDK share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use super::Jdk;
use super::jdk::RELEASES;
use super::optional::note;

/// Makes a module of tests, one per release, from each `fn(&Jdk)` named.
///
/// - `on_each_jdk!(a, b)`: 8, 11, 17, 21, 25, and every other JDK found.
/// - `on_each_jdk!(since 21: a, b)`: the same, from that release on.
/// - `on_each_jdk!(only [8, 17]: a, b)`: those releases alone.
macro_rules! on_each_jdk {
    (since 11: $($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test [11, 17, 21, 25] others 11);)+ };
    (since 17: $($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test [17, 21, 25] others 17);)+ };
    (since 21: $($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test [21, 25] others 21);)+ };
    (since 25: $($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test [25] others 25);)+ };
    (only $releases:tt: $($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test $releases);)+ };
    ($($test:ident),+ $(,)?) => { $(on_each_jdk!(@module $test [8, 11, 17, 21, 25] others 8);)+ };

    (@module $test:ident [$($release:tt),+] $(others $oldest:literal)?) => {
        mod $test {
            $(on_each_jdk!(@release $test $release);)+
            $(#[test]
            fn other_jdks() {
                $crate::support::run_on_other_jdks($oldest, super::$test);
            })?
        }
    };
    (@release $test:ident 8) => { on_each_jdk!(@test $test jdk8 8); };
    (@release $test:ident 11) => { on_each_jdk!(@test $test jdk11 11); };
    (@release $test:ident 17) => { on_each_jdk!(@test $test jdk17 17); };
    (@release $test:ident 21) => { on_each_jdk!(@test $test jdk21 21); };
    (@release $test:ident 25) => { on_each_jdk!(@test $test jdk25 25); };
    (@test $test:ident $name:ident $release:literal) => {
        #[test]
        fn $name() {
            $crate::support::run_on_release($release, super::$test);
        }
    };
}

/// Makes a single test from each `fn(&Jdk)` named, for behaviour that no release changes. It runs on [`Jdk::any`].
macro_rules! on_one_jdk {
    ($($test:ident),+ $(,)?) => {
        $(mod $test {
            #[test]
            fn one_jdk() {
                super::$test($crate::support::Jdk::any());
            }
        })+
    };
}

pub fn run_on_release(release: u32, test: fn(&'static Jdk)) {
    let required = std::env::var("RSA_REQUIRE_JDKS").unwrap_or_default();
    match Jdk::of_release(release) {
        Some(jdk) => test(jdk),
        None if required.split_whitespace().any(|word| word == release.to_string()) => {
            panic!("RSA_REQUIRE_JDKS names JDK {release}, which was not found")
        }
        None => note(&format!("the tests on JDK {release}, which was not found (scripts/fetch-jdk {release})")),
    }
}

/// Runs on the JDKs that have no test of their own: other releases, and further builds of the same ones.
pub fn run_on_other_jdks(oldest: u32, test: fn(&'static Jdk)) {
    let has_own_test = |jdk: &Jdk| RELEASES.contains(&jdk.release) && Jdk::of_release(jdk.release) == Some(jdk);
    for jdk in Jdk::all().iter().filter(|jdk| jdk.release >= oldest && !has_own_test(jdk)) {
        println!("on {jdk}");
        test(jdk);
    }
}

/// A costly value, such as a warm JVM or a core, made once per JDK and kept until the tests end.
///
/// ```ignore
/// static CORE: Shared<Option<Core>> = Shared::new();
/// let core = CORE.get(jdk, || jdk.fixture("Idle").start().into_core());
/// ```
pub struct Shared<T: 'static>(Mutex<BTreeMap<PathBuf, &'static OnceLock<T>>>);

impl<T> Shared<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, jdk: &Jdk, make: impl FnOnce() -> T) -> &'static T {
        let cell = *self.0.lock().unwrap().entry(jdk.home.clone()).or_insert_with(|| Box::leak(Box::default()));
        cell.get_or_init(make)
    }
}
