//! `demo`: a JVM to look at.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use crate::error::{Error, Result};

const SOURCE: &str = include_str!("Shop.java");
const VM_OPTIONS: [&str; 4] = ["-Xmx256m", "-XX:+UseG1GC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"];

/// The program halts when its stdin closes, so it ends however rsa does.
pub struct Demo(Child);

impl Demo {
    pub fn start() -> Result<Self> {
        let javac = find_javac()?;
        let java = javac.with_file_name("java");
        let folder = tempfile::Builder::new().prefix("rsa-demo-").tempdir().map_err(Error::file(&env::temp_dir()))?;
        let source = folder.path().join("Shop.java");
        fs::write(&source, SOURCE).map_err(Error::file(&source))?;
        let quick_start = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"];
        let compiled =
            Command::new(&javac).args(quick_start).arg("-g").arg(&source).output().map_err(Error::file(&javac))?;
        if !compiled.status.success() {
            let complaint = String::from_utf8_lossy(&compiled.stderr);
            return Err(Error::Failed(format!("{} cannot compile the demo: {}", javac.display(), complaint.trim())));
        }

        let mut command = Command::new(&java);
        command.args(VM_OPTIONS).arg("-cp").arg(folder.path()).arg("Shop");
        // Its own process group keeps the terminal's signals from it.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut demo = Self(command.spawn().map_err(Error::file(&java))?);
        let lines =
            demo.0.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).lines().map_while(Result::ok));
        let mut said = Vec::new();
        // It has loaded all its classes by then, so the folder can go.
        if lines.inspect(|line| said.push(line.clone())).any(|line| line == "ready") {
            return Ok(demo);
        }
        Err(Error::Failed(format!("{} ended before the demo started: {}", java.display(), said.join(" "))))
    }

    pub fn pid(&self) -> i32 {
        self.0.id().cast_signed()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The compiler of `JAVA_HOME`, else the one on the path, with links resolved so that its `java` lies beside it.
fn find_javac() -> Result<PathBuf> {
    let home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let found =
        home.into_iter().chain(env::split_paths(&path)).find_map(|folder| folder.join("javac").canonicalize().ok());
    found.ok_or_else(|| {
        Error::Failed("the demo needs a JDK, 8 or later: set JAVA_HOME, or put javac on the PATH".to_owned())
    })
}
