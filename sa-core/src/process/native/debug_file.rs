//! Finds a module's separate debug information, by build id or by `.gnu_debuglink`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::elf::ElfFile;
use crate::base::cursor::c_text;
use crate::process::{Target, files};

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Looks in the target's root, then in ours. `file` is the module at `path`.
pub fn find(target: &Target, path: &Path, file: &ElfFile) -> Option<ElfFile> {
    let build_id = files::build_id(file.bytes());
    let link = file.section(".gnu_debuglink");
    let checksum = link.as_deref().and_then(|link| link.last_chunk().copied().map(u32::from_le_bytes));
    let belongs = |bytes: &[u8]| match build_id {
        Some(id) => files::build_id(bytes) == Some(id),
        None => checksum == Some(crc32fast::hash(bytes)),
    };

    let linked = link.as_deref().and_then(|link| by_link(path, &c_text(link))).into_iter().flatten();
    let candidates = build_id.and_then(by_build_id).into_iter().chain(linked);
    // A live target's paths mean nothing here, and must not make us open our own files.
    let is_ours = |path: &Path| path.starts_with(DEBUG_FOLDER) && !path.iter().any(|part| part == "..");
    let here =
        |path: &Path| (target.live().is_none() || is_ours(path)).then(|| files::map_within(Path::new("/"), path));
    candidates
        .flat_map(|candidate| [target.map_file(&candidate)].into_iter().chain(here(&candidate)))
        .flatten()
        .find(|bytes| belongs(bytes))
        .and_then(|bytes| ElfFile::parse(Arc::new(bytes)))
}

fn by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

fn by_link(module: &Path, link: &str) -> Option<[PathBuf; 3]> {
    let (folder, name) = (module.parent()?, Path::new(link).file_name()?);
    let mirrored = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
    Some([folder.join(name), folder.join(".debug").join(name), mirrored.join(name)])
}
