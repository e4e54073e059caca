//! Opens files that the target names, and checks that they are the ones it loaded.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use goblin::elf::program_header::{PF_W, PT_LOAD, PT_NOTE};
use goblin::elf64::header::Header;
use goblin::elf64::program_header::ProgramHeader;
use memmap2::Mmap;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};

use super::{BLOCK, Memory};
use crate::Addr;
use crate::base::cursor::Cursor;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const NT_GNU_BUILD_ID: u32 = 3;

/// Maps a regular file for reading.
pub fn map(path: &Path) -> io::Result<Mmap> {
    map_open(&open(path)?)
}

fn open(path: &Path) -> io::Result<File> {
    // Opening a FIFO would otherwise wait for a writer.
    File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)
}

/// Maps `path` as if `root` were `/`: neither `..` nor a link leads outside it.
pub fn map_within(root: &Path, path: &Path) -> io::Result<Mmap> {
    map_open(&open_within(root, path)?)
}

/// The same for a short text that cannot be mapped, as the kernel's are.
pub fn read_within(root: &Path, path: &Path) -> io::Result<String> {
    read_text(&open_within(root, path)?)
}

pub fn read_text(file: &File) -> io::Result<String> {
    const LONGEST: u64 = 1 << 16;
    io::read_to_string(io::Read::take(file, LONGEST))
}

pub fn open_within(root: &Path, path: &Path) -> io::Result<File> {
    // With O_PATH no device is opened before we know that this is a plain file.
    let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_IN_ROOT);
    match openat2(File::open(root)?, path, how) {
        Ok(found) => {
            let found = File::from(found);
            require_regular(&found)?;
            open(Path::new(&format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&found))))
        }
        // Before Linux 5.6, and under old seccomp profiles.
        Err(nix::Error::ENOSYS | nix::Error::EPERM) => open(&join_without_links(root, path)?),
        Err(errno) => Err(errno.into()),
    }
}

fn join_without_links(root: &Path, path: &Path) -> io::Result<std::path::PathBuf> {
    let mut joined = root.to_owned();
    for part in path.strip_prefix("/").unwrap_or(path) {
        joined.push(part);
        if part == ".." || joined.is_symlink() {
            return Err(io::Error::other("the path could lead outside the target's root"));
        }
    }
    Ok(joined)
}

fn require_regular(file: &File) -> io::Result<()> {
    if file.metadata()?.is_file() { Ok(()) } else { Err(io::Error::other("not a regular file")) }
}

pub fn map_open(file: &File) -> io::Result<Mmap> {
    require_regular(file)?;
    // SAFETY: the bytes are only ever parsed as untrusted data, so a change to them cannot break an invariant.
    unsafe { Mmap::map(file) }
}

pub fn map_range(file: &File, range: &std::ops::Range<u64>) -> io::Result<Mmap> {
    // SAFETY: as in `map_open`.
    unsafe { memmap2::MmapOptions::new().offset(range.start).len((range.end - range.start) as usize).map(file) }
}

/// The header of a little-endian 64-bit ELF image.
pub fn elf_header(image: &[u8]) -> Option<Header> {
    image.starts_with(b"\x7fELF\x02\x01").then(|| Header::parse(image).ok())?
}

/// The program headers of an image, or of its first page. `count` overrides the header's.
pub fn program_headers(image: &[u8], count: Option<usize>) -> Option<Vec<ProgramHeader>> {
    const SIZE: usize = goblin::elf64::program_header::SIZEOF_PHDR;
    let header = elf_header(image)?;
    let count = count.unwrap_or(header.e_phnum.into());
    let table = image.get(usize::try_from(header.e_phoff).ok()?..)?.get(..count.checked_mul(SIZE)?)?;
    ProgramHeader::parse(table, 0, count, goblin::container::Endian::Little).ok()
}

/// As much of a segment as the image holds.
pub fn segment_bytes<'a>(image: &'a [u8], segment: &ProgramHeader) -> &'a [u8] {
    let rest = image.get(segment.p_offset as usize..).unwrap_or_default();
    rest.get(..segment.p_filesz as usize).unwrap_or(rest)
}

/// The owner, type and contents of each whole note in a `PT_NOTE` segment.
pub fn notes(segment: &[u8]) -> impl Iterator<Item = (&[u8], u32, &[u8])> {
    let mut cursor = Cursor::new(segment, "a note", Addr::NULL);
    std::iter::from_fn(move || next_note(&mut cursor))
}

/// Whether the last note ends where the segment does.
pub fn notes_fill(segment: &[u8]) -> bool {
    let mut cursor = Cursor::new(segment, "a note", Addr::NULL);
    while !cursor.rest().is_empty() {
        if next_note(&mut cursor).is_none() {
            return false;
        }
    }
    true
}

fn next_note<'a>(cursor: &mut Cursor<'a>) -> Option<(&'a [u8], u32, &'a [u8])> {
    let (owner_size, size, kind) = (cursor.u32().ok()? as usize, cursor.u32().ok()? as usize, cursor.u32().ok()?);
    let owner = cursor.take(owner_size.next_multiple_of(4)).ok()?.get(..owner_size.saturating_sub(1))?;
    Some((owner, kind, cursor.take(size.next_multiple_of(4)).ok()?.get(..size)?))
}

pub fn build_id(image: &[u8]) -> Option<&[u8]> {
    let segments = program_headers(image, None)?.into_iter().filter(|segment| segment.p_type == PT_NOTE);
    let mut all = segments.flat_map(|segment| notes(segment_bytes(image, &segment)));
    all.find(|(owner, kind, _)| *owner == b"GNU" && *kind == NT_GNU_BUILD_ID).map(|(.., id)| id)
}

/// Whether `file` is the ELF image at `base`: by build id, else by the read-only bytes that `memory` holds.
///
/// A file that is not ELF in memory, or of which memory holds nothing, cannot be told from another and passes.
pub fn is_same_build(file: &[u8], memory: &dyn Memory, base: Addr) -> bool {
    const SAMPLES_PER_SEGMENT: u64 = 16;
    let mut page = [0; BLOCK as usize];
    if memory.read(base, &mut page).is_err() || !page.starts_with(ELF_MAGIC) {
        return true;
    }
    // Else a JVM could have a file that only root may read taken for its library, and so put into a snapshot.
    let Some(segments) = program_headers(&page, None).filter(|_| file.starts_with(ELF_MAGIC)) else {
        // With its table moved away, the first page still has the build id and the start of the symbols.
        return file.get(..page.len()) == Some(&page);
    };
    if let Some(id) = build_id(&page) {
        return build_id(file) == Some(id);
    }
    let mut read_only = segments.iter().filter(|segment| segment.p_type == PT_LOAD && segment.p_flags & PF_W == 0);
    read_only.all(|segment| {
        (0..SAMPLES_PER_SEGMENT).all(|sample| {
            // Stripping rewrites the ELF header, and nothing else that is loaded.
            let skipped = if segment.p_offset == 0 { size_of::<Header>() as u64 } else { 0 };
            let within = (segment.p_filesz / SAMPLES_PER_SEGMENT * sample).max(skipped);
            let length = segment.p_filesz.saturating_sub(within).min(BLOCK - skipped) as usize;
            let loaded = page.get_mut(..length).unwrap_or_default();
            let stored = file.get(segment.p_offset.wrapping_add(within) as usize..).and_then(|rest| rest.get(..length));
            memory.read(base.plus(segment.p_vaddr).plus(within), loaded).is_err() || stored == Some(loaded)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_the_root() {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("root");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(outer.path().join("file"), "outside").unwrap();
        std::fs::write(root.join("file"), "inside").unwrap();
        std::os::unix::fs::symlink(outer.path().join("file"), root.join("link")).unwrap();

        assert_eq!(&map_within(&root, Path::new("/file")).unwrap()[..], b"inside");
        for path in ["/../file", "/link"].map(Path::new) {
            assert!(!map_within(&root, path).is_ok_and(|bytes| &bytes[..] == b"outside"));
            assert!(join_without_links(&root, path).is_err());
        }
    }
}
