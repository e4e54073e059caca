//! Output files.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use tempfile::TempPath;

use crate::{Error, Result};

/// An output file that only its owner can read, and that appears only when it is whole.
///
/// It suits what [`Inspector::hprof`](crate::Inspector::hprof) writes, which holds all of the application's data.
pub struct PrivateFile {
    file: File,
    destination: PathBuf,
    /// Only on a file system that has no nameless files.
    interim_name: Option<TempPath>,
}

impl PrivateFile {
    /// Starts the file. It has no name until it is published.
    pub fn create(destination: &Path) -> Result<Self> {
        let failed = |error: &io::Error| Error::io(format_args!("cannot write {}", destination.display()), error);
        // Renaming over a device or a FIFO would replace it.
        if destination.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(failed(&io::Error::other("it exists, and is not a regular file")));
        }
        let folder = folder_of(destination);
        let nameless =
            File::options().read(true).write(true).mode(0o600).custom_flags(nix::libc::O_TMPFILE).open(folder);
        let (file, interim_name) = match nameless {
            Ok(file) => (file, None),
            Err(_) => {
                let (file, name) =
                    interim().tempfile_in(folder).map_err(|error| failed(&error.kind().into()))?.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { file, destination: destination.to_owned(), interim_name })
    }

    /// Where to write.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Names a failure to write this file.
    pub(crate) fn failure(&self, error: &io::Error) -> Error {
        Error::io(format_args!("cannot write {}", self.destination.display()), error)
    }

    /// Gives the file its name, replacing any that had it. Dropping it instead leaves nothing behind.
    pub fn publish(mut self) -> Result<()> {
        let source = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link = |name: &Path| {
            Ok(nix::unistd::linkat(AT_FDCWD, source.as_str(), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
        };
        let name = match self.interim_name.take() {
            Some(name) => Ok(name),
            None => interim().make_in(folder_of(&self.destination), link).map(|linked| linked.into_temp_path()),
        };
        name.and_then(|name| Ok(name.persist(&self.destination)?)).map_err(|error| self.failure(&error))
    }
}

fn interim() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".rsa-");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn it_appears_whole_and_private_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        std::fs::write(&path, "old").unwrap();
        for (is_published, expected) in [(false, "old"), (true, "new")] {
            let output = PrivateFile::create(&path).unwrap();
            output.file().write_all(b"new").unwrap();
            if is_published {
                output.publish().unwrap()
            } else {
                drop(output)
            }
            assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
            assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
        }
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
