//! What is loaded, by whom and from where.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Addr;
use crate::report::SharedCache;

report! {
    /// Loaded classes, by name.
    pub struct Classes {
        /// One entry for each class; a name that several loaders define has several.
        pub classes: Vec<LoadedClass>,
    }

    /// A class or an array type that the VM has loaded.
    pub struct LoadedClass {
        /// As `jmap -histo` spells it.
        pub name: Arc<str>,
        /// `bootstrap`, else the defining loader's name, else the name of that loader's class.
        pub loader: Arc<str>,
        /// Tells loaders of the same name apart.
        pub loader_id: Addr,
        /// Whether it came from a class data sharing archive.
        pub shared: bool,
        /// `class`, `interface`, `enum`, `annotation` or `array`; from a javacore, `array` or `unknown`.
        pub kind: &'static str,
        /// Whether it is a hidden or VM-anonymous class, as those of lambdas are.
        pub hidden: bool,
        /// `loaded`, `linked`, `initializing`, `initialized` or `failed`. An array has none.
        pub state: Option<&'static str>,
        /// The jar, folder or JDK module that it came from, if the VM knows.
        pub source: Option<Arc<str>>,
        /// The size of an instance. Arrays and interfaces have none.
        pub instance_size: Option<u32>,
        /// Of the VM's `Klass`.
        pub address: Addr,
    }

    /// The class loaders.
    pub struct Loaders {
        /// Each parent comes before its children.
        pub loaders: Vec<Loader>,
        /// The names that more than one loader defines, the most often defined first.
        pub duplicates: Vec<DuplicateClass>,
    }

    /// A class loader, with the hidden classes that belong to it.
    pub struct Loader {
        /// `bootstrap`, else its own name, else that of its class.
        pub name: Arc<str>,
        /// The address of the VM's record of it, or of its object while the VM has no record.
        pub id: Addr,
        /// The `id` of its parent.
        pub parent: Option<Addr>,
        /// How many ancestors it has.
        pub depth: usize,
        /// The class of its object.
        pub class: Option<Arc<str>>,
        /// Its object, which a collection may move.
        pub object: Option<Addr>,
        /// The classes that it defined, hidden ones and arrays too.
        pub classes: u64,
        /// How many of them are hidden.
        pub hidden_classes: u64,
        /// The metaspace that it has filled. Shared classes take none.
        pub metaspace_used: Option<u64>,
        /// The metaspace that is set aside for it.
        pub metaspace_committed: Option<u64>,
        /// Whether a newer loader has loaded its classes again from the same place, or its application was stopped.
        pub replaced: bool,
        /// Where its container says.
        #[serde(skip)]
        pub(crate) is_deployed: Option<bool>,
        /// By this it can be found later, when its object has moved.
        #[serde(skip)]
        pub(crate) a_class: Option<Addr>,
    }

    /// A name that several loaders define.
    pub struct DuplicateClass {
        /// The name.
        pub name: Arc<str>,
        /// Each definition.
        pub copies: Vec<LoadedClass>,
    }

    /// Class data sharing.
    pub struct Cds {
        /// The archives that are mapped; none where sharing is off.
        pub archives: Vec<CdsArchive>,
        /// How many classes are loaded from elsewhere, arrays aside.
        pub unshared_classes: u64,
        /// The loaded classes that came from an archive.
        pub classes: Vec<SharedClass>,
        /// What OpenJ9 has in place of all these.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub shared_cache: Option<SharedCache>,
    }

    /// A mapped archive.
    pub struct CdsArchive {
        /// `static`, or `dynamic` for one on top of it.
        pub kind: &'static str,
        /// Its file.
        pub path: Option<PathBuf>,
        /// The size of its regions.
        pub size: u64,
        /// The classes that it holds, arrays aside.
        pub archived_classes: Option<u64>,
        /// How many of them are loaded.
        pub loaded_classes: u64,
        /// Those that hold anything.
        pub regions: Vec<CdsRegion>,
    }

    /// A part of an archive.
    pub struct CdsRegion {
        /// HotSpot's name for it: `rw`, `ro`, `bm` and so on.
        pub name: &'static str,
        /// What it holds, in words.
        pub contents: &'static str,
        /// Where it is mapped, if it holds metadata.
        pub address: Option<Addr>,
        /// How much it holds.
        pub size: u64,
    }

    /// A loaded class that came from an archive.
    pub struct SharedClass {
        /// As `jmap -histo` spells it.
        pub name: Arc<str>,
        /// The name of its loader.
        pub loader: Arc<str>,
        /// The `kind` of its archive.
        pub archive: &'static str,
    }

    /// Class files that were written.
    pub struct ClassFiles {
        /// One for each class.
        pub files: Vec<ClassFile>,
    }

    /// A class file that was written.
    pub struct ClassFile {
        /// The name of the class.
        pub class: Arc<str>,
        /// The name of its loader.
        pub loader: Arc<str>,
        /// Where the file is.
        pub path: PathBuf,
        /// Its size.
        pub size: u64,
    }
}
