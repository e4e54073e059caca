//! Choosing how a fixture is started.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use super::process::clean_command;
use super::{Jdk, Jvm, debian_jars, skip, words};

const ONLY_PROFILED: &str = "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Profiled*::*";

/// A Java program that is about to be started.
#[must_use]
pub struct Launch {
    jdk: &'static Jdk,
    launcher: Vec<OsString>,
    flags: Vec<String>,
    class_path: Vec<PathBuf>,
    main_class: String,
    arguments: Vec<OsString>,
    environment: Vec<(String, OsString)>,
}

impl Jdk {
    /// `fixtures/java/<name>.java`, with a heap of 256 MB unless a flag says otherwise.
    pub fn fixture(&self, name: &str) -> Launch {
        self.main_class(name).class_path(self.compile(name))
    }

    /// A running JVM whose code cache has filled up.
    pub fn with_full_code_cache(&self) -> Jvm {
        // A JVM dies if it is left no room for an adapter. The first round makes all of those, and the rest are alike.
        let flags = "-Xbatch -XX:TieredStopAtLevel=3 -XX:ReservedCodeCacheSize=2500k -XX:-UseCodeCacheFlushing";
        let jvm = self.fixture("Profiled").flags(flags).flags(ONLY_PROFILED).start();
        let is_full = |_| jvm.ask("crowd 20") == "done" && jvm.output().contains("CodeCache is full");
        assert!((0..100).any(is_full), "{}", jvm.output());
        jvm.settle();
        jvm
    }

    /// `fixtures/java/Backlog.java`, with one thread for each compiler, and no task but those that it is told to queue.
    pub fn backlog(&self) -> Jvm {
        let hooks = self.compile("WhiteBox");
        let launch = self.main_class("Backlog").class_path(self.compile_with("Backlog", std::slice::from_ref(&hooks)));
        let launch = launch.flag(&format!("-Xbootclasspath/a:{}", hooks.display()));
        let flags = "-XX:+UnlockDiagnosticVMOptions -XX:+WhiteBoxAPI -XX:CICompilerCount=2";
        // To JDK 8, a method that has never run has been idle since 1970.
        let never_stale = "-XX:TieredCompileTaskTimeout=1000000000000000";
        launch.flags(flags).flags(never_stale).flags(ONLY_PROFILED).small().start_and_settle()
    }

    /// The flag that chooses Shenandoah, on JDK 17 or later. `None`, after a `skip`, if this build leaves it out.
    pub fn shenandoah(&self) -> Option<&'static str> {
        let flag = Some("-XX:+UseShenandoahGC").filter(|flag| self.accepts(flag));
        if flag.is_none() {
            skip(&format!("the tests of Shenandoah on {self}, which was built without it"));
        }
        flag
    }

    /// A program that is already compiled, and found through [`Launch::class_path`].
    pub fn main_class(&self, name: &str) -> Launch {
        Launch {
            jdk: Box::leak(Box::new(self.clone())),
            launcher: vec![self.home.join("bin/java").into()],
            flags: vec!["-Xmx256m".into()],
            class_path: Vec::new(),
            main_class: name.to_owned(),
            arguments: Vec::new(),
            environment: Vec::new(),
        }
    }

    /// A real application under load, with the commands of `fixtures/java/Workload.java`: the H2 database, or on
    /// JDK 8, which is too old for H2, the JDK's compiler. `None`, after a `skip`, without H2.
    pub fn application(&self) -> Option<Launch> {
        let jar = self.application_jar()?;
        Some(self.fixture(if self.release == 8 { "BuildServer" } else { "Bank" }).class_path(jar))
    }

    /// Where the application's own classes come from. For H2 that is `RSA_H2_JAR`, else Debian's jar.
    pub fn application_jar(&self) -> Option<PathBuf> {
        if self.release == 8 {
            return Some(self.home.join("lib/tools.jar"));
        }
        let jar = std::env::var_os("RSA_H2_JAR").map_or("/usr/share/java/h2.jar".into(), PathBuf::from);
        if !jar.exists() {
            skip("the tests on a real application, for want of H2 (install libh2-java, or set RSA_H2_JAR)");
            return None;
        }
        Some(jar)
    }

    /// `fixtures/java/Storefront.java`: Tomcat, which needs JDK 11.
    pub fn tomcat(&self) -> Option<Launch> {
        self.fixture_with("Storefront", &["tomcat10-embed-core", "tomcat10-annotations-api"])
    }

    /// `fixtures/java/Checkout.java`: Tomcat, H2 and a pool of connections between them.
    pub fn checkout(&self, pool: &str) -> Option<Launch> {
        let tomcat = ["tomcat10-embed-core", "tomcat10-annotations-api", "tomcat10-jdbc"];
        let jars = [&tomcat[..], &["HikariCP", "slf4j-api", "slf4j-nop", "h2"]].concat();
        Some(self.fixture_with("Checkout", &jars)?.arg(pool))
    }

    /// A fixture that uses some of Debian's libraries. `None`, after a `skip`, if one is not installed.
    pub fn fixture_with(&self, name: &str, libraries: &[&str]) -> Option<Launch> {
        let jars = debian_jars(libraries)?;
        let launch = self.main_class(name).class_path(self.compile_with(name, &jars));
        Some(jars.into_iter().fold(launch, Launch::class_path))
    }

    /// What the names of the application's own classes start with.
    pub fn application_package(&self) -> &'static str {
        if self.release == 8 { "com.sun.tools.javac." } else { "org.h2." }
    }
}

impl Launch {
    /// Adds JVM flags, as they are typed in a shell. Later ones win.
    pub fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(words(flags));
        self
    }

    /// Adds one JVM flag, which may hold spaces and quotes.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    /// Adds an argument of `main`.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().into());
        self
    }

    /// Adds a jar or a folder.
    pub fn class_path(mut self, entry: impl Into<PathBuf>) -> Self {
        self.class_path.push(entry.into());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.to_owned(), value.as_ref().into()));
        self
    }

    /// Replaces `java` by another program and its first arguments: a copy of the JDK, or a wrapper that execs it.
    pub fn launcher(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { launcher: words.into_iter().map(|word| word.as_ref().into()).collect(), ..self }
    }

    /// Reserves little address space. gcore writes all that is reserved, which is otherwise over a gigabyte.
    pub fn small(self) -> Self {
        self.flags("-Xmx64m -XX:CompressedClassSpaceSize=32m -XX:ReservedCodeCacheSize=32m")
            .env("MALLOC_ARENA_MAX", "1")
    }

    /// Starts the program and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Jvm {
        let jvm = self.start_without_waiting();
        jvm.wait_for("fixture ready");
        jvm
    }

    /// Starts the program and lets it [`settle`](Jvm::settle). One that is only ready may still load and compile code.
    #[track_caller]
    pub fn start_and_settle(self) -> Jvm {
        let jvm = self.start();
        jvm.settle();
        jvm
    }

    pub fn start_without_waiting(self) -> Jvm {
        Jvm::start(self.jdk, self.command())
    }

    fn command(&self) -> Command {
        let mut class_path = OsString::from("-Djava.class.path=");
        class_path.push(std::env::join_paths(&self.class_path).unwrap());
        let mut command = clean_command(&self.launcher[0]);
        command.args(&self.launcher[1..]).args(&self.flags).arg(class_path).arg(&self.main_class);
        command.args(&self.arguments).envs(self.environment.iter().cloned());
        command
    }
}
