//! Folders for cores and dumps. They are under the build directory, as /tmp is often memory.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, process};

use tempfile::TempDir;

static OF_THIS_PROCESS: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch");
    for folder in fs::read_dir(&root).into_iter().flatten().flatten() {
        let owner_was_killed = !Path::new("/proc").join(folder.file_name()).exists();
        if owner_was_killed {
            let _ = fs::remove_dir_all(folder.path());
        }
    }
    let own = root.join(process::id().to_string());
    fs::create_dir_all(&own).unwrap();
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe { nix::libc::atexit(remove_shared_files) };
    own
});

/// Values in statics are never dropped.
extern "C" fn remove_shared_files() {
    let _ = fs::remove_dir_all(&*OF_THIS_PROCESS);
}

/// An empty folder that is removed when dropped.
pub fn scratch_dir() -> TempDir {
    tempfile::Builder::new().prefix("t").tempdir_in(&*OF_THIS_PROCESS).unwrap()
}
