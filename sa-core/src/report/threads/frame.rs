//! One frame of a stack.

use std::sync::Arc;

use crate::Addr;
use crate::base::text::is_of_the_jdk;

report! {
    /// A Java method, or a C or C++ function, that a thread is in.
    #[derive(Default, serde::Deserialize)]
    pub struct StackFrame {
        /// `java.lang.String::hashCode`, or a demangled function; `??` if native code has no symbol.
        pub method: Arc<str>,
        /// A Java method's descriptor.
        pub descriptor: Option<Arc<str>>,
        /// How it runs.
        pub kind: FrameKind,
        /// The name of its source file.
        pub file: Option<Arc<str>>,
        /// The line in that file.
        pub line: Option<u32>,
        /// The index of the bytecode.
        pub bci: Option<u32>,
        /// The Java module, with `@` and its version if it has one.
        pub module: Option<Arc<str>>,
        /// The compilation that a compiled or inlined frame belongs to.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub compile_id: Option<u32>,
        /// The thread was between two safepoints. The line and the inlined methods are those that it comes to next.
        #[serde(skip_serializing_if = "std::ops::Not::not", default)]
        pub approximate: bool,
        /// Present if this is not a Java method.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub code: Option<NativeCode>,
        /// What it waits for, then what it holds, the latest first.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub locks: Vec<FrameLock>,
        /// Its arguments and variables, if they were asked for.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub locals: Vec<Local>,
    }

    /// How a frame runs.
    #[derive(Copy, Default, PartialEq, Eq, Hash, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum FrameKind {
        /// In the interpreter.
        Interpreted,
        /// As a compiled method.
        Compiled,
        /// Compiled into its caller.
        Inlined,
        /// A native method, C or C++ code, or a routine that the VM generated.
        #[default]
        Native,
        /// A Java method, of which the file does not say how it runs.
        Unknown,
    }

    /// Where a frame that is not a Java method stands.
    #[derive(PartialEq, Eq, serde::Deserialize)]
    pub struct NativeCode {
        /// Its pc.
        pub address: Addr,
        /// Such as `libc.so.6`. Code that the VM generated has none.
        pub library: Option<Arc<str>>,
        /// The pc's distance from where the library is mapped.
        pub offset: Option<u64>,
        /// Whether it was compiled into the next frame's function.
        pub inlined: bool,
    }

    /// A lock that a frame holds or waits for.
    #[derive(serde::Deserialize)]
    pub struct FrameLock {
        /// What the frame has to do with it.
        pub relation: LockRelation,
        /// The lock.
        #[serde(flatten)]
        pub lock: LockedObject,
    }

    /// An object that serves as a lock.
    #[derive(PartialEq, Eq, Hash, serde::Deserialize)]
    pub struct LockedObject {
        /// Absent if the compiler has dissolved it.
        pub object: Option<Addr>,
        /// Its class.
        pub class: Arc<str>,
        /// If it is a `java.lang.Class`: the class that it stands for.
        pub mirror_of: Option<Arc<str>>,
    }

    /// What a frame has to do with a lock.
    #[derive(Copy, PartialEq, Eq, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum LockRelation {
        /// It has entered the monitor. `Object.wait` in a younger frame may have let it go.
        Locked,
        /// It would have, but the compiler saw that no other thread can.
        Eliminated,
        /// It waits to enter the monitor.
        WaitingToLock,
        /// It waits to be notified.
        WaitingOn,
        /// It was notified, and waits to enter the monitor again.
        WaitingToRelock,
        /// It is parked, with this as its blocker.
        ParkingFor,
    }

    /// An argument or a variable.
    #[derive(serde::Deserialize)]
    pub struct Local {
        /// From the class file; without that `this`, `arg0` or `slot3`.
        pub name: String,
        /// Its index among the method's locals.
        pub slot: u16,
        /// Its type's descriptor; without the class file's, `I` for any kind of int and `L` for any reference.
        pub descriptor: String,
        /// Absent if compiled code does not keep it here.
        pub value: Option<String>,
        /// The object that it refers to.
        pub object: Option<Addr>,
        /// That object's class.
        pub class: Option<Arc<str>>,
        /// The compiler has dissolved the object into its fields, so it has no address.
        pub scalar_replaced: bool,
    }
}

impl FrameKind {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interpreted => "interpreted",
            Self::Compiled => "compiled",
            Self::Inlined => "inlined",
            Self::Native => "native",
            Self::Unknown => "unknown",
        }
    }
}

impl StackFrame {
    /// Of frames from the youngest on, the one that stands for them all.
    pub(crate) fn standing_for<'a>(frames: impl Iterator<Item = &'a Arc<Self>> + Clone) -> Option<&'a Arc<Self>> {
        const WAITING: [&str; 7] = [
            "java.util.concurrent.ForkJoinPool::unmanagedBlock",
            "java.util.concurrent.ForkJoinPool::managedBlock",
            "jdk.internal.misc.Unsafe::",
            "sun.misc.Unsafe::",
            "java.util.concurrent.locks.",
            "java.lang.Object::wait",
            "java.lang.Thread::sleep",
        ];
        // A lambda's own class has no source to look at.
        let mut java = frames.filter(|frame| frame.code.is_none() && !frame.method.contains("$$Lambda"));
        let own = java.clone().find(|frame| !is_of_the_jdk(&frame.method));
        own.or_else(|| java.find(|frame| !WAITING.iter().any(|start| frame.method.starts_with(start))))
    }

    /// `Shop::price:42`, or the method alone.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.method.to_string(), |line| format!("{}:{line}", self.method))
    }
}
