//! Class files in one archive.

use std::io::{BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::paths::Placement;
use super::{contents, placements};
use crate::Result;
use crate::base::host::PrivateFile;
use crate::report::{ClassFile, ClassFiles, LoadedClass};
use crate::sources::hotspot::Probe;

pub fn write(probe: &Probe<'_>, classes: Vec<LoadedClass>, path: &Path) -> Result<ClassFiles> {
    let (placements, destination) = (placements(probe, classes)?, PrivateFile::create(path)?);
    let failure = |error: rawzip::Error| destination.failure(&std::io::Error::other(error));
    let (mut jar, mut files) = (ZipArchiveWriter::new(BufWriter::new(destination.file())), Vec::new());
    for placement in placements {
        if let Some(bytes) = contents(probe, &placement)? {
            let Placement { class, path: entry, .. } = placement;
            add(&mut jar, &entry.to_string_lossy(), &bytes).map_err(failure)?;
            files.push(ClassFile { class: class.name, loader: class.loader, path: entry, size: bytes.len() as u64 });
        }
    }
    jar.finish().and_then(|mut rest| Ok(rest.flush()?)).map_err(failure)?;
    destination.publish()?;
    Ok(ClassFiles { files })
}

fn add(jar: &mut ZipArchiveWriter<impl Write>, name: &str, bytes: &[u8]) -> Result<(), rawzip::Error> {
    let (mut entry, counter) = jar.new_file(name).compression_method(CompressionMethod::DEFLATE).start()?;
    let mut writer = counter.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
    writer.write_all(bytes)?;
    let (encoder, descriptor) = writer.finish()?;
    encoder.finish()?;
    entry.finish(descriptor).map(drop)
}
