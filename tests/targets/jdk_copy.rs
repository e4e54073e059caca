//! A JDK that a test may damage or remove.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::*;

pub struct JdkCopy {
    pub home: PathBuf,
    pub libjvm: PathBuf,
    _folder: TempDir,
}

impl JdkCopy {
    /// Links to every file, but for those from whose real place the JVM works out its home.
    pub fn of(jdk: &Jdk) -> Self {
        let folder = scratch_dir();
        let (original, home) = (jdk.home.canonicalize().unwrap(), folder.path().join("jdk"));
        Run::new("cp").arg("-rs").arg(&original).arg(&home).text();
        let find =
            Run::new("find").arg(&home).line("( -name java -o -name libjli.so -o -name libjvm.so ) -xtype f").text();
        for link in find.lines().map(Path::new) {
            let real = link.canonicalize().unwrap();
            fs::remove_file(link).unwrap();
            fs::copy(real, link).unwrap();
        }
        let libjvm = find.lines().find(|path| path.ends_with("server/libjvm.so")).unwrap().into();
        Self { home, libjvm, _folder: folder }
    }

    pub fn launch(&self, launch: Launch) -> Launch {
        launch.launcher([self.home.join("bin/java")])
    }

    pub fn remove(&self) {
        fs::remove_dir_all(&self.home).unwrap();
    }

    /// As a package manager does: a new file under the old name.
    pub fn replace_libjvm(&self, with: &Path) {
        fs::remove_file(&self.libjvm).unwrap();
        fs::copy(with, &self.libjvm).unwrap();
    }
}

/// Another JDK's VM where there is one, else any other library.
pub fn other_library(jdk: &Jdk) -> PathBuf {
    Jdk::all().iter().find(|other| other.release != jdk.release).map_or(RSA.into(), |other| other.libjvm.clone())
}
