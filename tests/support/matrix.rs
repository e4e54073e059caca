//! One test per JDK, and values that the tests of a JDK share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use super::Jdk;
use super::jdk::RELEASES;
use super::optional::note;

/// Makes a module of tests, one per release, from each `fn(&Jdk)` named.
///
/// - `on_each_jdk!(a, b)`: 8, 11, 17, 21, 25, 26, 27, and every other JDK found.
/// - `on_each_jdk!(since 21: a, b)`: the same, from that release on.
/// - `on_each_jdk!(only [8, 17]: a, b)`: those releases alone.
///
/// JDK 28 is an early-access build that changes under us, so its tests run only with `--include-ignored`.
macro_rules! on_each_jdk {
    ($($arguments:tt)+) => { jdk_matrix!(always $($arguments)+); };
}

/// As [`on_each_jdk!`] for a costly test: on all but JDK 8, 17, 25 and 27 it runs only with `--include-ignored`.
macro_rules! on_key_jdks {
    ($($arguments:tt)+) => { jdk_matrix!(if_asked $($arguments)+); };
}

macro_rules! jdk_matrix {
    (@module $when:ident $test:ident [$($release:tt),+] $(others $oldest:literal)?) => {
        mod $test {
            $(jdk_matrix!(@release $when $test $release);)+
            $(jdk_matrix!(@test $when other_jdks $crate::support::run_on_other_jdks($oldest, super::$test));)?
        }
    };
    (@release $when:ident $test:ident 8) => { jdk_matrix!(@on always $test jdk8 8); };
    (@release $when:ident $test:ident 11) => { jdk_matrix!(@on $when $test jdk11 11); };
    (@release $when:ident $test:ident 17) => { jdk_matrix!(@on always $test jdk17 17); };
    (@release $when:ident $test:ident 21) => { jdk_matrix!(@on $when $test jdk21 21); };
    (@release $when:ident $test:ident 25) => { jdk_matrix!(@on always $test jdk25 25); };
    (@release $when:ident $test:ident 26) => { jdk_matrix!(@on $when $test jdk26 26); };
    (@release $when:ident $test:ident 27) => { jdk_matrix!(@on always $test jdk27 27); };
    (@release $when:ident $test:ident 28) => { jdk_matrix!(@on if_asked $test jdk28 28); };
    (@on $when:ident $test:ident $name:ident $release:literal) => {
        jdk_matrix!(@test $when $name $crate::support::run_on_release($release, super::$test));
    };
    (@test always $name:ident $run:expr) => {
        #[test]
        fn $name() {
            $run;
        }
    };
    (@test if_asked $name:ident $run:expr) => {
        #[test]
        #[ignore = "by default it runs on fewer JDKs"]
        fn $name() {
            $run;
        }
    };

    ($when:ident since 11: $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test [11, 17, 21, 25, 26, 27, 28] others 11);)+ };
    ($when:ident since 17: $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test [17, 21, 25, 26, 27, 28] others 17);)+ };
    ($when:ident since 21: $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test [21, 25, 26, 27, 28] others 21);)+ };
    ($when:ident since 25: $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test [25, 26, 27, 28] others 25);)+ };
    ($when:ident only $releases:tt: $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test $releases);)+ };
    ($when:ident $($test:ident),+ $(,)?) => { $(jdk_matrix!(@module $when $test [8, 11, 17, 21, 25, 26, 27, 28] others 8);)+ };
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
