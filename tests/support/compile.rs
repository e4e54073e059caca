//! Building the fixture programs, once for each version of their sources.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::{Jdk, Run, program};

pub fn fixtures_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("fixtures")
}

impl Jdk {
    /// The folder with the classes of `fixtures/java/<name>.java` and of the files there that it uses.
    pub fn compile(&self, name: &str) -> PathBuf {
        self.compile_with(name, &[])
    }

    /// The same, with jars on the class path.
    pub fn compile_with(&self, name: &str, jars: &[PathBuf]) -> PathBuf {
        let folder = fixtures_dir().join("java");
        cached(name, (self.identity(), sources_used_by(&folder, name), jars), |classes| {
            let class_path = std::env::join_paths(jars.iter().map(PathBuf::as_path).chain([classes])).unwrap();
            let javac = self.quick_tool("javac").line("-g -encoding UTF-8 -proc:none -d").arg(classes);
            let javac = javac.arg("-cp").arg(class_path).arg("-sourcepath").arg(&folder);
            javac.arg(folder.join(format!("{name}.java"))).run().exits(0);
        })
    }

    fn identity(&self) -> impl Hash {
        (&self.home, self.libjvm.metadata().and_then(|file| file.modified()).unwrap())
    }
}

/// Builds `fixtures/c/<name>.c` with the JDK's JNI headers. `None`, after a `skip`, without a C compiler.
pub fn c_program(jdk: &Jdk, name: &str) -> Option<PathBuf> {
    compile_c(jdk, name, name, "")
}

/// Builds `fixtures/c/<name>.c` as `lib<name>.so`, for `System.load`.
pub fn c_library(jdk: &Jdk, name: &str) -> Option<PathBuf> {
    compile_c(jdk, name, &format!("lib{name}.so"), "-shared -fPIC")
}

fn compile_c(jdk: &Jdk, name: &str, product: &str, options: &str) -> Option<PathBuf> {
    let compiler = program("cc")?;
    let source = fixtures_dir().join(format!("c/{name}.c"));
    let folder = cached(product, (jdk.identity(), fs::read(&source).unwrap()), |folder| {
        let cc = Run::new(compiler).line("-g -O1 -Wall -Wextra -Werror -pthread").line(options);
        let cc = cc.arg("-I").arg(jdk.home.join("include")).arg("-I").arg(jdk.home.join("include/linux"));
        // A JDK that is newer than the system has its own C library, which a program that loads it must use too.
        let system = fs::read_dir(jdk.home.join("lib/system")).into_iter().flatten().map(|file| file.unwrap().path());
        let loader = system.filter(|file| file.file_name().unwrap().to_string_lossy().starts_with("ld-linux"));
        let cc = cc.args(loader.map(|loader| {
            format!(
                "-Wl,--disable-new-dtags,--dynamic-linker={},-rpath={}",
                loader.display(),
                loader.parent().unwrap().display()
            )
        }));
        cc.arg("-o").arg(folder.join(product)).arg(&source).arg("-ldl").run().exits(0);
    });
    Some(folder.join(product))
}

/// The text of a source file, and of each one beside it that it mentions.
fn sources_used_by(folder: &Path, name: &str) -> BTreeMap<String, String> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let known: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".java")?.to_owned())).collect();
    let mut sources = BTreeMap::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        let path = folder.join(format!("{name}.java"));
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mentioned = known.iter().filter(|other| text.contains(*other));
        pending.extend(mentioned.filter(|other| *other != name && !sources.contains_key(*other)).map(String::as_str));
        sources.insert(name.to_owned(), text);
    }
    sources
}

/// The folder that `build` fills for these inputs. Threads and processes that ask at once build it once.
fn cached(name: &str, inputs: impl Hash, build: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures");
    let key = format!("{name}-{:016x}", hasher.finish());
    let folder = cache.join(&key);
    if !folder.exists() {
        fs::create_dir_all(&cache).unwrap();
        let lock = File::create(cache.join(format!("{key}.lock"))).unwrap();
        lock.lock().unwrap();
        if !folder.exists() {
            let unfinished = tempfile::tempdir_in(&cache).unwrap();
            build(unfinished.path());
            fs::rename(unfinished.keep(), &folder).unwrap();
        }
    }
    folder
}
