//! A process's resident memory, explained, and the limits that it runs under.

use crate::Addr;
use crate::report::ObjectSummary;
use crate::report::words::{self, Word};

report! {
    /// Where a process's memory is.
    #[derive(serde::Deserialize)]
    pub struct ResidentMemory {
        /// The bytes in RAM, each counted once. The parts add up to this.
        pub resident: u64,
        /// The kernel's figure, which counts a page as often as it is mapped: under the older ZGC, up to three times.
        pub kernel_resident: Option<u64>,
        /// The bytes in swap.
        pub swapped: u64,
        /// The file does not record what was resident, so its writable pages that are not all zeros stand for that.
        pub is_estimate: bool,
        /// What its cgroup may use.
        pub limit: Option<u64>,
        /// All its limits, and its use of them. A core has none.
        pub limits: Option<Limits>,
        /// `glibc`, or another whose memory is shown as one sum, such as `jemalloc`.
        #[serde(deserialize_with = "words::one")]
        pub allocator: Word,
        /// One for each kind. They do not overlap.
        pub parts: Vec<MemoryPart>,
        /// glibc's arenas, the one with the most free memory in RAM first.
        pub arenas: Vec<MallocArena>,
        /// The blocks that glibc has mapped one by one, since they are large.
        pub large_blocks: u64,
        /// Their size.
        pub large_block_bytes: u64,
        /// Absent if its classes could not be read.
        pub direct: Option<DirectBuffers>,
        /// Libraries, archives and mapped buffers, the most resident first.
        pub files: Vec<MappedFile>,
        /// The fields that hold memory outside the heap, the largest first, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
        pub owners: Option<Vec<NativeOwner>>,
    }

    /// The memory of one kind.
    #[derive(serde::Deserialize)]
    pub struct MemoryPart {
        /// What it is for.
        pub kind: MemoryKind,
        /// The bytes in RAM.
        pub resident: u64,
        /// The bytes that could be, with no further call to the kernel.
        pub committed: u64,
        /// The bytes in swap.
        pub swapped: u64,
        /// What Native Memory Tracking has committed for the same, if it is on and has such a category.
        pub tracked: Option<u64>,
    }

    /// One of glibc's pools of memory. A block that is freed goes back to its own arena, and seldom to the kernel.
    #[derive(serde::Deserialize)]
    pub struct MallocArena {
        /// Its `malloc_state`.
        pub address: Addr,
        /// What it has taken from the kernel.
        pub size: u64,
        /// The free bytes in that.
        pub free: u64,
        /// Those of them that are in RAM.
        pub free_resident: u64,
    }

    /// What the JDK, and Netty, have counted of direct buffers.
    #[derive(Default, serde::Deserialize)]
    pub struct DirectBuffers {
        /// The JDK's buffers, those that await a collection too.
        pub count: u64,
        /// Their capacity.
        pub capacity: u64,
        /// `-XX:MaxDirectMemorySize`, or its default. It applies to Netty's own apart.
        pub limit: Option<u64>,
        /// What Netty has allocated past the JDK's count.
        pub netty: Option<u64>,
    }

    /// All the mappings of one file.
    #[derive(serde::Deserialize)]
    pub struct MappedFile {
        /// As the process names it.
        pub path: String,
        /// The bytes in RAM.
        pub resident: u64,
        /// The bytes mapped.
        pub mapped: u64,
    }

    /// The objects of one kind that one field holds, and their memory outside the heap.
    pub struct NativeOwner {
        /// What they are.
        pub kind: OwnerKind,
        /// As `Class.field`, with `[*]` for what lies in its collection; `<garbage>` for what awaits a collection.
        pub holder: String,
        /// A buffer's capacity, or what zlib allocates for a stream with the JDK's settings.
        pub bytes: u64,
        /// How many they are.
        pub objects: u64,
        /// One of them.
        pub example: ObjectSummary,
    }

    /// What a process may use, and does. Snapshots store this, so members can only be added.
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    pub struct Limits {
        /// Of the cgroup with the least room; if none has a limit, of its own.
        pub memory: Option<CgroupMemory>,
        /// Of the cgroup with the smallest quota, if any has one.
        pub cpu: Option<CgroupCpu>,
        /// Its open files.
        pub descriptors: Option<Descriptors>,
    }

    /// The memory of all the processes in a cgroup.
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    pub struct CgroupMemory {
        /// Past this, the kernel kills one of them.
        pub limit: Option<u64>,
        /// What is charged to them, with the kernel's cache of their files.
        pub used: u64,
        /// That cache, which the kernel drops before it kills.
        pub cache: u64,
        /// How many it has killed.
        pub oom_kills: u64,
    }

    /// The CPU quota of a cgroup.
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    pub struct CgroupCpu {
        /// In CPUs.
        pub quota: f64,
        /// The periods, usually of 100 ms, in which it has run.
        pub periods: u64,
        /// Those in which it used up the quota, and was held until the next.
        pub throttled_periods: u64,
    }

    /// A process's file descriptors.
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    pub struct Descriptors {
        /// How many are open.
        pub open: u64,
        /// How many may be.
        pub limit: u64,
        /// If over half are in use: the commonest kinds, as `socket`, `pipe` or a folder, with their counts.
        pub commonest: Vec<(String, u64)>,
    }
}

worded! {
    /// What memory is for.
    MemoryKind {
        /// The Java heap.
        Heap = "heap",
        /// The collector's card tables, bitmaps and mark stacks.
        Gc = "gc",
        /// Classes' metadata.
        Metaspace = "metaspace",
        /// The code cache.
        Code = "code",
        /// Threads' stacks.
        Stacks = "stacks",
        /// Direct buffers.
        Direct = "direct",
        /// All else that `malloc` has handed out, to the VM or to native libraries.
        Malloc = "malloc",
        /// What was freed, and has not gone back to the kernel.
        MallocFree = "malloc-free",
        /// Libraries, archives and mapped buffers.
        Files = "files",
        /// Libraries' variables, and the kernel's own pages.
        Other = "other",
        /// What nothing is known to have mapped.
        Unknown = "unknown",
    }
}

worded! {
    /// A kind of object that holds memory outside the heap.
    OwnerKind {
        /// A direct `ByteBuffer`.
        DirectBuffer = "direct-buffer",
        /// A `MappedByteBuffer` of a file.
        MappedBuffer = "mapped-buffer",
        /// A buffer that is in use, out of one of Netty's pools. It lies within a `netty-pool`.
        NettyBuffer = "netty-buffer",
        /// A chunk of one of Netty's pools.
        NettyPool = "netty-pool",
        /// A `Deflater` that was not ended.
        Deflater = "deflater",
        /// An `Inflater` that was not ended.
        Inflater = "inflater",
    }
}

impl ResidentMemory {
    pub(crate) fn part(&self, kind: MemoryKind) -> Option<&MemoryPart> {
        self.parts.iter().find(|part| part.kind == kind)
    }
}
