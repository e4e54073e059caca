//! The JDK's own tools, whose answers the tests compare with rsa's.

use std::ffi::OsStr;
use std::fs;

use super::{Jdk, Jvm, PATIENCE, Run, Shared, Target};

impl Jvm {
    /// What jcmd prints after its line with the pid. The first call adds a thread and some objects to the JVM.
    #[track_caller]
    pub fn jcmd(&self, command: &str) -> String {
        let output = self.attaching_tool("jcmd").arg(self.argument()).line(command).text();
        output.split_once('\n').map_or("", |(_, answer)| answer).to_owned()
    }

    /// What `jstack -l` prints.
    #[track_caller]
    pub fn jstack(&self) -> String {
        self.attaching_tool("jstack").arg("-l").arg(self.argument()).text()
    }

    /// What `jhsdb <arguments> --pid` prints; see [`Jdk::has_working_jhsdb`].
    #[track_caller]
    pub fn jhsdb(&self, arguments: &str) -> String {
        self.jdk.quick_tool("jhsdb").line(arguments).arg("--pid").arg(self.argument()).text()
    }

    /// What clhsdb prints for a script of commands, one to a line.
    #[track_caller]
    pub fn clhsdb(&self, script: &str) -> String {
        let clhsdb = self.jdk.quick_tool("jhsdb").line("clhsdb --pid").arg(self.argument());
        clhsdb.current_dir(self.dir()).stdin(format!("{script}\nquit\n")).text()
    }

    fn attaching_tool(&self, name: &str) -> Run {
        self.jdk.quick_tool(name).arg(format!("-J-Dsun.tools.attach.attachTimeout={}", PATIENCE.as_millis()))
    }
}

impl Jdk {
    #[track_caller]
    pub fn javap(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        self.quick_tool("javap").args(arguments).text()
    }

    /// JDK 8 has no jhsdb, and it fails on builds whose libjvm.so lacks vtable symbols.
    pub fn has_working_jhsdb(&self) -> bool {
        static WORKS: Shared<bool> = Shared::new();
        *WORKS.get(self, || {
            let vtable = regex::bytes::Regex::new("_ZTV8Metadata\0").unwrap();
            self.home.join("bin/jhsdb").exists() && vtable.is_match(&fs::read(&self.libjvm).unwrap())
        })
    }
}
