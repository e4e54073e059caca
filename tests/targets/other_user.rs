//! Root reads the JVM of another user, which sees other files than root does and points its own paths at root's.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::sys::stat::Mode;
use tempfile::TempDir;

use super::assert_readable;
use crate::support::*;

on_one_jdk!(its_links_resolve_inside_its_root);
on_each_jdk!(only [25]: its_debug_link_is_not_followed_in_our_root);

/// A folder that all may read. For the JVM, `inside` is mounted over `mount`.
struct Stage(TempDir);

impl Stage {
    fn new(jdk: &Jdk) -> Option<Self> {
        let (true, Some(_), Some(_)) = (is_root(), program("unshare"), program("setpriv")) else { return None };
        let stage = Self(tempfile::tempdir().unwrap());
        Run::new("cp").arg("-rT").arg(jdk.compile("Idle")).arg(stage.path("classes")).text();
        ["inside", "mount"].iter().for_each(|folder| fs::create_dir(stage.path(folder)).unwrap());
        Some(stage)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn launch(&self, jdk: &Jdk, java: &Path) -> Launch {
        Run::new("chmod").line("-R a+rX").arg(self.0.path()).text();
        let script = r#"mount --bind "$0" "$1" && shift &&
            exec setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL "$@""#;
        let words = ["unshare", "--mount", "sh", "-c", script].map(OsString::from).into_iter();
        let paths = [self.path("inside"), self.path("mount"), java.to_owned()].map(OsString::from);
        jdk.main_class("Idle").small().class_path(self.path("classes")).launcher(words.chain(paths))
    }
}

/// Another user cannot run a JDK that lies in root's home. Links that lead nowhere make `cp` fail, and are not missed.
fn public_copy(jdk: &Jdk, stage: &Stage) -> PathBuf {
    let home = stage.path("inside/jdk");
    Run::new("cp").line("-rL --reflink=auto").arg(&jdk.home).arg(&home).run().exits_with_one_of(&[0, 1]);
    home
}

fn its_links_resolve_inside_its_root(jdk: &Jdk) {
    let (Some(stage), Some(library), Some(zstd)) = (Stage::new(jdk), c_library(jdk, "natives"), program("zstd")) else {
        return;
    };
    // Bytes after its end leave a library the same build, so either copy would be accepted.
    for (name, mark) in [("loaded.so", ""), ("inside/same.so", "THE JVM'S OWN"), ("mount/same.so", "ROOT'S OWN")] {
        fs::write(stage.path(name), [fs::read(&library).unwrap(), mark.into()].concat()).unwrap();
    }
    let loaded = stage.path("loaded.so");
    let jvm = stage.launch(jdk, &jdk.home.join("bin/java")).env("LD_PRELOAD", &loaded).start();
    assert!(jvm.thread_status("Uid")[0].starts_with("65534"));
    fs::write(stage.path("secret"), "ROOT'S OWN").unwrap();
    fs::set_permissions(stage.path("secret"), Permissions::from_mode(0o600)).unwrap();
    nix::unistd::mkfifo(&stage.path("pipe"), Mode::S_IRWXU).unwrap();

    let same = stage.path("mount/same.so");
    let upwards = Path::new(&"../".repeat(30)).join(same.strip_prefix("/").unwrap());
    for (destination, is_taken) in [(same, true), (upwards, true), ("secret".into(), false), ("pipe".into(), false)] {
        fs::remove_file(&loaded).unwrap();
        symlink(&destination, &loaded).unwrap();
        let snapshot = stage.path("snapshot.rsa");
        jvm.rsa("snapshot --max-pause 1m -o").arg(&snapshot).run().exits_with_one_of(&[0, 3]);
        // Between its header and its trailer a snapshot is zstd.
        let holds = |mark: &str| {
            let script = r#"tail -c +13 "$1" | head -c -20 | "$0" -dc | grep -qaF "$2""#;
            Run::new("sh").args(["-c", script]).arg(&zstd).arg(&snapshot).arg(mark).run().code == Some(0)
        };
        assert_eq!((holds("THE JVM'S OWN"), holds("ROOT'S OWN")), (is_taken, false), "{}", destination.display());
    }
    assert_readable(&jvm, jdk);
    jvm.assert_runs_on();
}

fn its_debug_link_is_not_followed_in_our_root(jdk: &Jdk) {
    let (Some(stage), Some(objcopy)) = (Stage::new(jdk), program("objcopy")) else { return };
    let within_home = jdk.libjvm.canonicalize().unwrap();
    let within_home = within_home.strip_prefix(jdk.home.canonicalize().unwrap()).unwrap();
    let libjvm = public_copy(jdk, &stage).join(within_home);
    let symbols = stage.path("mount/jdk").join(within_home).with_file_name("symbols");
    fs::create_dir_all(symbols.parent().unwrap()).unwrap();
    fs::copy(&libjvm, &symbols).unwrap();
    let strip = Run::new(objcopy).line("--strip-all -R .gnu_debuglink --add-gnu-debuglink");
    strip.arg(&symbols).arg(&libjvm).text();

    let jvm = stage.launch(jdk, &stage.path("mount/jdk/bin/java")).flags("-XX:NativeMemoryTracking=summary").start();
    jvm.rsa("nmt").run().exits(1).complains("libjvm.so is stripped");
    fs::rename(&symbols, libjvm.with_file_name("symbols")).unwrap();
    jvm.json("nmt");
}
