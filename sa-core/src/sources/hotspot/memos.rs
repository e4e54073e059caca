//! The names of the tables in which a [`Probe`](super::Probe) remembers what it has read.

/// Whether a class extends the one with a name.
pub struct Ancestry;
/// The name of a blob, by the address of its text.
pub struct BlobNames;
pub struct Blobs;
/// A bytecode as a listing shows it, by method and index.
pub struct BytecodePlaces;
pub struct Bytecodes;
pub struct ClassNames;
pub struct DebugInfos;
pub struct DeclaredFields;
/// Where classes came from, by their protection domain or module.
pub struct DomainLocations;
pub struct FieldsByName;
/// The methods of a class that the compilers replace with code of their own.
pub struct Intrinsics;
pub struct LineTables;
/// The variables that a method has at a bytecode.
pub struct LocalSlots;
pub struct MethodNames;
pub struct MethodTables;
pub struct MethodsByName;
pub struct ModuleLocations;
pub struct NMethods;
pub struct OopMaps;
pub struct ProfileRecords;
/// Who holds a read lock, by the lock and its state.
pub struct ReadLocks;
pub struct SourceFiles;
/// Those that a Truffle node's class declares.
pub struct Specializations;
/// One text that all rows of classes share until their loaders are known.
pub struct UnknownLoader;
/// The flags whose absence has already cost a warning.
pub struct WarnedFlags;
pub struct WellKnownClasses;
