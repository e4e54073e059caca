//! Class files, rebuilt from what the VM keeps. The pool keeps its numbering, so bytecode and attributes stay valid.

mod encode;
mod frames;
pub mod jar;
mod paths;
mod pool;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use self::paths::Placement;
use crate::base::workers::{Jobs, in_order};
use crate::report::{ClassFile, ClassFiles, LoadedClass};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::Definition;
use crate::sources::hotspot::meta::Klass;
use crate::{Error, Result};

/// Classes differ much in size, so workers take a few at a time.
const BATCH: usize = 32;

fn placements(probe: &Probe<'_>, mut classes: Vec<LoadedClass>) -> Result<Vec<Placement>> {
    classes.retain(|class| class.state.is_some());
    if classes.is_empty() {
        return Err(Error::NoMatch("only array types match, and they have no class files".to_owned()));
    }
    let mut named = Vec::new();
    for class in classes {
        let name = probe
            .class_row(&class.name, Klass(class.address), || Klass(class.address).name_symbol(probe)?.text(probe))?;
        named.extend(name.map(|name| (class, name)));
    }
    probe.budget.begin("Writing class files", named.len() as u64);
    Ok(paths::place(named))
}

/// `None`, after a warning, for a class that cannot be read.
fn contents(probe: &Probe<'_>, Placement { class, suffix, .. }: &Placement) -> Result<Option<Vec<u8>>> {
    probe.budget.advance(1)?;
    probe.class_row(&class.name, Klass(class.address), || {
        encode::class(probe, Definition::read(probe, Klass(class.address))?, suffix)
    })
}

pub fn write_all(probe: &Probe<'_>, classes: Vec<LoadedClass>, directory: &Path) -> Result<ClassFiles> {
    let placements = placements(probe, classes)?;
    fs::create_dir_all(directory).map_err(|error| Error::io(directory.display(), &error))?;
    let jobs = Jobs::new(placements.chunks(BATCH));
    let files = probe.on_workers(placements.len().div_ceil(BATCH), |probe| {
        let write =
            |placement| contents(probe, placement)?.map_or(Ok(None), |bytes| save(probe, placement, directory, &bytes));
        jobs.work_off(|batch| batch.iter().map(write).collect::<Result<Vec<_>>>())
    })?;
    Ok(ClassFiles { files: in_order(files).flatten().flatten().collect() })
}

/// A name that the file system refuses costs one class; any other failure ends the writing.
fn save(probe: &Probe<'_>, placement: &Placement, directory: &Path, bytes: &[u8]) -> Result<Option<ClassFile>> {
    let (class, path) = (&placement.class, directory.join(&placement.path));
    let create = || File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
    let file = create().or_else(|error| match (error.kind(), path.parent()) {
        (ErrorKind::NotFound, Some(folder)) => fs::create_dir_all(folder).and_then(|()| create()),
        _ => Err(error),
    });
    match file.and_then(|mut file| file.write_all(bytes)) {
        Ok(()) => Ok(Some(ClassFile {
            class: class.name.clone(),
            loader: class.loader.clone(),
            path,
            size: bytes.len() as u64,
        })),
        Err(error) if error.kind() == ErrorKind::InvalidFilename => {
            probe.warn("class", format_args!("class {}: {error}", class.name));
            Ok(None)
        }
        Err(error) => Err(Error::io(path.display(), &error)),
    }
}
