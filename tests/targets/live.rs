//! Live JVMs in containers, as other users, and on JDKs that are cut down, stripped or gone.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::assert_readable;
use super::jdk_copy::{JdkCopy, other_library};
use crate::support::*;

on_each_jdk!(a_deleted_or_upgraded_jdk, a_stripped_library);
on_each_jdk!(only [8, 17, 25]: in_a_container);
on_each_jdk!(only [17]: a_jlink_image, as_its_own_user);
on_each_jdk!(only [8]: a_jre);

/// A process that the test did not start itself, perhaps seen from inside some namespaces.
struct Seen {
    pid: u32,
    through: Vec<OsString>,
}

impl Target for Seen {
    fn argument(&self) -> OsString {
        self.pid.to_string().into()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn rsa(&self, command: &str) -> Run {
        let (view, arguments) = command.split_once(' ').unwrap_or((command, ""));
        Run::new(&self.through[0]).args(&self.through[1..]).arg(view).arg(self.argument()).line(arguments)
    }
}

fn through(words: &str) -> Vec<OsString> {
    words.split(' ').map(OsString::from).collect()
}

fn a_deleted_or_upgraded_jdk(jdk: &Jdk) {
    let copy = JdkCopy::of(jdk);
    let jvm = copy.launch(jdk.fixture("Idle")).start();
    assert_eq!(jvm.json("info")["vm"]["library"], copy.libjvm.to_str().unwrap());
    copy.replace_libjvm(&other_library(jdk));
    assert_readable(&jvm, jdk);
    copy.remove();
    assert_readable(&jvm, jdk);
}

fn a_stripped_library(jdk: &Jdk) {
    let Some(objcopy) = program("objcopy") else { return };
    let copy = JdkCopy::of(jdk);
    Run::new(objcopy).line("--strip-all -R .gnu_debuglink").arg(&copy.libjvm).text();
    // Under its own build id, debug symbols that are installed would stand in for the library's.
    let (mut library, note) = (fs::read(&copy.libjvm).unwrap(), b"\x03\0\0\0GNU\0");
    if let Some(at) = library[..4096].windows(note.len()).position(|bytes| bytes == note) {
        library[at + note.len()] ^= 1;
        fs::write(&copy.libjvm, library).unwrap();
    }
    let jvm = copy.launch(jdk.fixture("Idle").flags("-XX:NativeMemoryTracking=summary")).start_and_settle();
    assert_readable(&jvm, jdk);
    jvm.json("queue");
    jvm.rsa("nmt").run().exits(1).complains("libjvm.so is stripped");
}

fn in_a_container(jdk: &Jdk) {
    let (true, Some(unshare), Some(_)) = (is_root(), program("unshare"), program("nsenter")) else { return };
    let (copy, mount_point) = (JdkCopy::of(jdk), scratch_dir());
    // Only inside is there a JDK at the path that the JVM knows.
    let script = r#"mount --bind "$0" "$1" && java="$1/bin/java" && shift && exec "$java" "$@""#;
    let mut launcher = vec![unshare.into()];
    launcher.extend(through("--user --map-root-user --pid --mount-proc --kill-child sh -c"));
    launcher.extend([script.into(), copy.home.clone().into(), mount_point.path().into()]);
    let outer = jdk.fixture("Idle").launcher(launcher).start();
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", outer.pid)).unwrap();
    let pid: u32 = children.trim().parse().unwrap();

    let from_host = Seen { pid, through: vec![RSA.into()] };
    assert_readable(&from_host, jdk);
    assert!(!std::path::Path::new(from_host.json("info")["vm"]["library"].as_str().unwrap()).exists());

    let mut sidecar = through(&format!("nsenter --target {pid} --pid unshare --mount-proc"));
    sidecar.push(RSA.into());
    assert_readable(&Seen { pid: 1, through: sidecar }, jdk);
    assert_eq!(outer.ask("echo alive"), "alive");
}

fn a_jlink_image(jdk: &Jdk) {
    let folder = scratch_dir();
    let image = folder.path().join("image");
    jdk.quick_tool("jlink").line("--add-modules java.base --strip-debug --output").arg(&image).text();
    assert_readable(&jdk.fixture("Idle").launcher([image.join("bin/java")]).start(), jdk);
}

fn a_jre(jdk: &Jdk) {
    assert_readable(&jdk.fixture("Idle").launcher([jdk.home.join("jre/bin/java")]).start(), jdk);
}

fn as_its_own_user(jdk: &Jdk) {
    let (true, Some(_)) = (is_root(), program("setpriv")) else { return };
    let open = tempfile::tempdir().unwrap();
    fs::set_permissions(&open, fs::Permissions::from_mode(0o755)).unwrap();
    Run::new("cp").arg("-r").arg(RSA).arg(jdk.compile("Idle").join(".")).arg(open.path()).text();
    Run::new("chmod").line("-R a+rX").arg(open.path()).text();
    let as_nobody = |program: std::path::PathBuf| {
        [through("setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL"), vec![program.into()]].concat()
    };
    let jvm = jdk.main_class("Idle").class_path(open.path()).launcher(as_nobody(jdk.home.join("bin/java"))).start();
    assert_readable(&Seen { pid: jvm.pid, through: as_nobody(open.path().join("rsa")) }, jdk);
}

fn a_threads_name_is_shortened(jdk: &Jdk) {
    let jvm = jdk.fixture("Showcase").arg("n".repeat(5000)).start();
    let report = jvm.json("threads 'nnn*'");
    assert_eq!(report["threads"][0]["name"].string().matches('n').count(), 4096);
}
on_one_jdk!(a_threads_name_is_shortened);
