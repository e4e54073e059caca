//! Reports on the VM as a whole, and on the JVMs of a machine.

mod counters;
mod libraries;
mod snapshot;

use std::collections::BTreeMap;
use std::fmt;

pub use self::counters::*;
pub use self::libraries::*;
pub use self::snapshot::*;
use crate::Addr;
use crate::base::text::leading_number;

report! {
    /// The VM at a glance.
    #[derive(serde::Deserialize)]
    pub struct Info {
        /// Which VM it is.
        pub vm: VmInfo,
        /// Its process id; of a file, the one that it had.
        pub pid: Option<i32>,
        /// The file that was opened, if it is not a live process.
        pub file: Option<String>,
        /// The signal that a core dump records.
        pub signal: Option<Signal>,
        /// Why the file was written, where it tells.
        pub trigger: Option<String>,
        /// The main class or jar, and its arguments.
        pub command: Option<String>,
        /// The arguments of the VM itself.
        pub jvm_args: Vec<String>,
        /// How long it has run.
        pub uptime_seconds: Option<f64>,
        /// The number of Java threads.
        pub threads: Option<u64>,
        /// The most that the heap can grow to, in bytes.
        pub max_heap: Option<u64>,
        /// The number of garbage collections so far.
        pub collections: Option<u64>,
        /// Whether references take 32 bits. Unknown for an OpenJ9 process.
        pub compressed_oops: Option<bool>,
        /// Whether object headers take 64 bits.
        pub compact_headers: bool,
        /// Of a file that records no sizes: the layout of objects that they were worked out from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub inferred_layout: Option<String>,
    }

    /// A build of a VM, and its collector.
    #[derive(serde::Deserialize)]
    pub struct VmInfo {
        /// Such as `OpenJDK 64-Bit Server VM`.
        pub name: String,
        /// The JDK's version, such as `17.0.15+6` or `1.8.0_472-b08`.
        pub version: String,
        /// The feature release, such as `17` or `8`.
        pub release: String,
        /// `Serial`, `Parallel`, `CMS`, `G1`, `Shenandoah`, `ZGC` or `Epsilon`; OpenJ9's policy, or `unknown`.
        pub gc: String,
        /// `x86_64` or `aarch64`. A file of text or a heap dump may give another, or `unknown`.
        pub arch: String,
        /// The path of the VM's library, as the target sees it.
        pub library: String,
        /// The VM's own description of its build.
        pub description: String,
        /// Says so, if the release is newer than any that rsa was tested on.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub untested: Option<String>,
    }

    /// A signal that a thread took.
    #[derive(serde::Deserialize)]
    pub struct Signal {
        /// Its number.
        pub number: i32,
        /// Such as `SIGABRT`.
        pub name: String,
        /// The kernel's id of the thread.
        pub tid: i32,
    }

    /// The VM's `-XX` flags.
    #[derive(serde::Deserialize)]
    pub struct Flags {
        /// By name.
        pub flags: Vec<Flag>,
    }

    /// One flag.
    #[derive(serde::Deserialize)]
    pub struct Flag {
        /// Without `-XX:`.
        pub name: String,
        /// Its current value.
        pub value: FlagValue,
        /// Its C++ type.
        #[serde(rename = "type")]
        pub kind: String,
        /// What set it last: `default`, `command line`, `environment`, `config file`, `management`, `ergonomic`,
        /// `attach`, `internal` or `jimage`.
        pub origin: String,
        /// Whether the command line named it, even if the VM then adjusted it.
        pub on_command_line: bool,
    }

    /// A flag's value.
    #[derive(PartialEq, serde::Deserialize)]
    #[serde(untagged)]
    pub enum FlagValue {
        /// On or off.
        Bool(bool),
        /// A signed number.
        Signed(i64),
        /// A size or a count.
        Unsigned(u64),
        /// A fraction.
        Float(f64),
        /// Text; empty if unset.
        Text(String),
    }

    /// The system properties.
    pub struct Properties {
        /// Values by key.
        pub properties: BTreeMap<String, String>,
    }

    /// The type database, or a part of it.
    pub struct Types {
        /// Whether DWARF for the VM's library was found and merged in.
        pub has_debug_info: bool,
        /// By name.
        pub types: Vec<VmType>,
        /// By name.
        pub constants: Vec<TypeConstant>,
        /// What a check of the database found. A check lists no types or constants.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub check: Option<TypeCheck>,
    }

    /// Whether the type database serves each of rsa's readers.
    pub struct TypeCheck {
        /// Says so, if the release is newer than any that rsa was tested on.
        pub untested: Option<String>,
        /// Each part of the VM that rsa reads.
        pub subsystems: Vec<SubsystemCheck>,
        /// The facts that are in none of the VM's tables, by name.
        pub inferences: Vec<Inference>,
    }

    /// A part of the VM, after a sample of it was read.
    pub struct SubsystemCheck {
        /// Such as `code cache`.
        pub name: &'static str,
        /// Whether its facts are known, and the sample made sense.
        pub ok: bool,
        /// What went wrong first.
        pub problem: Option<String>,
        /// The views that may fail, or be partial, because of that.
        pub lost_views: Vec<&'static str>,
    }

    /// An offset, a size or a constant that rsa has worked out.
    pub struct Inference {
        /// `Type::_field`, `sizeof(Type)` or the constant's name.
        pub name: String,
        /// What rsa takes it to be.
        pub inferred: i64,
        /// What debug information says, if there is any.
        pub actual: Option<i64>,
    }

    /// A C++ type of the VM.
    pub struct VmType {
        /// Its name.
        pub name: String,
        /// Its size in bytes.
        pub size: Option<u64>,
        /// The type that it extends.
        pub superclass: Option<String>,
        /// Where it was first found: `vmStructs`, `jvmci`, `dwarf` or `inferred`.
        pub source: String,
        /// Its own fields, by offset, then the static ones.
        pub fields: Vec<TypeField>,
    }

    /// A field of a C++ type.
    pub struct TypeField {
        /// Its name.
        pub name: String,
        /// Its C++ type.
        #[serde(rename = "type")]
        pub type_name: Option<String>,
        /// Its offset, unless it is static.
        pub offset: Option<u64>,
        /// Its address, if it is static.
        pub address: Option<Addr>,
        /// `vmStructs`, `jvmci`, `dwarf` or `inferred`.
        pub source: String,
    }

    /// A constant of the VM.
    pub struct TypeConstant {
        /// Its name.
        pub name: String,
        /// Its value.
        pub value: i64,
        /// `vmStructs`, `jvmci` or `dwarf`.
        pub source: String,
    }

    /// The JVMs on this machine.
    pub struct Processes {
        /// By pid.
        pub jvms: Vec<Process>,
    }

    /// A process that has a JVM loaded.
    pub struct Process {
        /// Its id.
        pub pid: i32,
        /// Its id in its own pid namespace, if that is not ours.
        pub container_pid: Option<i32>,
        /// The user that it runs as.
        pub uid: u32,
        /// The JDK's version, followed by `(OpenJ9)` for that VM.
        pub version: Option<String>,
        /// The garbage collector.
        pub gc: Option<String>,
        /// The main class or jar with its arguments, or else the process's command line.
        pub command: String,
        /// Its threads, the VM's own included.
        pub threads: u64,
        /// Its resident memory, in bytes.
        pub rss: u64,
        /// How long it has run.
        pub uptime_seconds: Option<f64>,
        /// Why it cannot be inspected, if it cannot.
        pub problem: Option<String>,
    }
}

const UNKNOWN: &str = "unknown";

impl Info {
    /// Of a file that says nothing more.
    pub(crate) fn of_file(vm: VmInfo, file: &str) -> Self {
        Self {
            vm,
            pid: None,
            file: Some(file.to_owned()),
            signal: None,
            trigger: None,
            command: None,
            jvm_args: Vec::new(),
            uptime_seconds: None,
            threads: None,
            max_heap: None,
            collections: None,
            compressed_oops: None,
            compact_headers: false,
            inferred_layout: None,
        }
    }
}

impl VmInfo {
    /// Of a file that says nothing more.
    pub(crate) fn of_file(name: Option<&str>, version: Option<&str>) -> Self {
        let version = version.unwrap_or(UNKNOWN);
        Self {
            name: name.unwrap_or("JVM").to_owned(),
            version: version.to_owned(),
            release: Self::release_of(version),
            gc: UNKNOWN.to_owned(),
            arch: UNKNOWN.to_owned(),
            library: String::new(),
            description: String::new(),
            untested: None,
        }
    }

    /// `8` for `1.8.0_472`, and `17` for `17.0.15+6`.
    pub(crate) fn release_of(version: &str) -> String {
        let feature = leading_number(version.strip_prefix("1.").unwrap_or(version));
        feature.map_or(UNKNOWN.to_owned(), |feature| feature.to_string())
    }

    /// From what Java calls it.
    pub(crate) fn arch_name(java_name: Option<&str>) -> String {
        java_name.map_or(UNKNOWN, |name| if name == "amd64" { "x86_64" } else { name }).to_owned()
    }
}

impl Signal {
    pub(crate) fn new(number: i32, tid: i32) -> Self {
        let name = nix::sys::signal::Signal::try_from(number).map_or(format!("signal {number}"), |it| it.to_string());
        Self { number, name, tid }
    }
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}
