//! Finding the JDKs on this machine.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fmt, fs};

use super::Run;
use super::optional::on_path;

/// The releases that have tests of their own.
pub const RELEASES: [u32; 8] = [8, 11, 17, 21, 25, 26, 27, 28];

/// An installed HotSpot JDK.
#[derive(Clone, Debug, PartialEq)]
pub struct Jdk {
    pub home: PathBuf,
    /// The feature release: 8, 11, 17, …
    pub release: u32,
    pub libjvm: PathBuf,
}

impl Jdk {
    /// The homes in `RSA_JDKS`; else those in `JAVA_HOME`, `PATH`, the cache of `scripts/fetch-jdk` and `/usr/lib/jvm`.
    pub fn all() -> &'static [Jdk] {
        static ALL: LazyLock<Vec<Jdk>> = LazyLock::new(discover);
        &ALL
    }

    pub fn of_release(release: u32) -> Option<&'static Jdk> {
        Self::all().iter().find(|jdk| jdk.release == release)
    }

    /// The build of this release that `scripts/fetch-jdk --debug` has fetched, else this one.
    pub fn preferring_debug_info(&self) -> Jdk {
        let fetched = cache().and_then(|cache| Self::at(&cache.join(format!("jdks-with-debug-info/{}", self.release))));
        fetched.unwrap_or_else(|| self.clone())
    }

    /// JDK 17 where there is one, else the first found.
    pub fn any() -> &'static Jdk {
        Self::of_release(17).unwrap_or(&Self::all()[0])
    }

    /// One of the JDK's programs, with its default settings.
    pub fn tool(&self, name: &str) -> Run {
        Run::new(self.home.join("bin").join(name))
    }

    /// A tool set up for a short run, where the start of its own JVM is most of the cost.
    pub fn quick_tool(&self, name: &str) -> Run {
        self.tool(name).args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData"])
    }

    /// Whether this build accepts the flags: not every one has Shenandoah, say.
    pub fn accepts(&self, flags: &str) -> bool {
        self.tool("java").line(flags).arg("-version").run().code == Some(0)
    }

    /// The JDK in a folder, if it holds a HotSpot JDK.
    pub fn at(prefix: &Path) -> Option<Jdk> {
        // A conda environment keeps the JDK in lib/jvm.
        [prefix.join("lib/jvm"), prefix.to_owned()].iter().find_map(|home| {
            let home = home.canonicalize().ok()?;
            let has_tools = home.join("bin/javac").exists() && home.join("bin/jcmd").exists();
            let is_openj9 = home.join("lib/j9vm").exists();
            let libjvm = ["lib", "jre/lib/amd64", "jre/lib/aarch64"]
                .iter()
                .map(|libraries| home.join(libraries).join("server/libjvm.so"))
                .find(|libjvm| libjvm.exists())?;
            let release = (has_tools && !is_openj9).then(|| release_of(&home))??;
            (release >= RELEASES[0]).then_some(Jdk { home, release, libjvm })
        })
    }
}

impl fmt::Display for Jdk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "JDK {} at {}", self.release, self.home.display())
    }
}

fn release_of(home: &Path) -> Option<u32> {
    // Not every build has a `release` file, and this option answers without starting a JVM.
    let description = Run::new(home.join("bin/java")).arg("-fullversion").run().stderr;
    let (_, version) = description.split_once('"')?;
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn discover() -> Vec<Jdk> {
    let found: Vec<Jdk> = match env::var_os("RSA_JDKS").filter(|homes| !homes.is_empty()) {
        Some(homes) => env::split_paths(&homes)
            .map(|home| Jdk::at(&home).unwrap_or_else(|| panic!("RSA_JDKS: {} is no HotSpot JDK", home.display())))
            .collect(),
        None => usual_places().iter().filter_map(|home| Jdk::at(home)).collect(),
    };
    let mut distinct = Vec::new();
    for jdk in found {
        if !distinct.contains(&jdk) {
            distinct.push(jdk);
        }
    }
    assert!(!distinct.is_empty(), "no JDK was found: run scripts/test, which fetches one, or set RSA_JDKS");
    distinct
}

fn cache() -> Option<PathBuf> {
    let all = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(all?.join("rsa"))
}

fn usual_places() -> Vec<PathBuf> {
    let mut places = Vec::from_iter(env::var_os("JAVA_HOME").map(PathBuf::from));
    places.extend(on_path("javac").and_then(|javac| Some(javac.canonicalize().ok()?.ancestors().nth(2)?.to_owned())));
    for folder in cache().map(|cache| cache.join("jdks")).into_iter().chain(["/usr/lib/jvm".into()]) {
        let mut homes: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|home| home.path()).collect();
        homes.sort();
        places.extend(homes);
    }
    places
}
