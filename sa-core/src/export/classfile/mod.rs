//! Class files, rebuilt from what the VM keeps. The pool keeps its numbering, so bytecode and attributes stay valid.

mod encode;
mod paths;
mod pool;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rayon::prelude::*;

use crate::hotspot::Probe;
use crate::hotspot::classes::definition::Definition;
use crate::hotspot::meta::Klass;
use crate::report::{ClassFile, ClassFiles, LoadedClass};
use crate::{Error, Result};
use paths::Placement;

/// Enough for a worker's cache of names to pay off.
const MIN_CLASSES_PER_WORKER: usize = 128;

pub fn write_all(probe: &Probe<'_>, mut classes: Vec<LoadedClass>, directory: &Path) -> Result<ClassFiles> {
    classes.retain(|class| class.state.is_some());
    if classes.is_empty() {
        return Err(Error::NoMatch("only array types match, and they have no class files".to_owned()));
    }
    fs::create_dir_all(directory).map_err(|error| Error::io(directory.display(), &error))?;
    let mut named = Vec::new();
    for class in classes {
        let name = probe.row("class", &class.name, || Klass(class.address).name_symbol(probe)?.text(probe))?;
        named.extend(name.map(|name| (class, name)));
    }
    let placements = paths::place(named);
    probe.budget.begin("Writing class files", placements.len() as u64);
    let (vm, budget) = (probe.vm, probe.budget);
    let write = |probe: &mut Probe<'_>, placement: &Placement| {
        budget.advance(1)?;
        match write_one(probe, placement, directory) {
            Err(error) if error.is_fatal() || matches!(error, Error::Access(_)) => Err(error),
            outcome => Ok(outcome),
        }
    };
    let work = placements.par_iter().with_min_len(MIN_CLASSES_PER_WORKER.max(placements.len() / 16));
    let outcomes: Vec<_> = work.map_init(|| Probe::new(vm, budget), write).collect::<Result<_>>()?;
    let mut files = Vec::new();
    for (outcome, placement) in outcomes.into_iter().zip(&placements) {
        match outcome {
            Ok(file) => files.push(file),
            Err(error) => probe.warn("class", format_args!("class {}: {error}", placement.class.name)),
        }
    }
    Ok(ClassFiles { files })
}

fn write_one(probe: &Probe<'_>, placement: &Placement, directory: &Path) -> Result<ClassFile> {
    let Placement { class, path, suffix } = placement;
    let bytes = probe.reread(|| encode::class(probe, &Definition::read(probe, Klass(class.address))?, suffix))?;
    let path = directory.join(path);
    let create = || File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
    let file = create().or_else(|error| match (error.kind(), path.parent()) {
        (ErrorKind::NotFound, Some(folder)) => fs::create_dir_all(folder).and_then(|()| create()),
        _ => Err(error),
    });
    file.and_then(|mut file| file.write_all(&bytes)).map_err(|error| match error.kind() {
        // The name of this one class is at fault, and not the disk.
        ErrorKind::InvalidFilename => Error::Unsupported("its name is too long for a file".to_owned()),
        _ => Error::io(path.display(), &error),
    })?;
    Ok(ClassFile { class: class.name.clone(), loader: class.loader.clone(), path, size: bytes.len() as u64 })
}
