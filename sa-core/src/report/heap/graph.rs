//! What keeps objects alive.

report! {
    /// Where a reference from outside the heap lies.
    #[derive(Copy, PartialEq, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum RootKind {
        /// A class that is never unloaded.
        Class,
        /// One of the JDK's own class loaders, or what the VM keeps for it.
        Loader,
        /// A thread's own object, or the exception that it is throwing.
        Thread,
        /// A thread's stack or registers.
        Stack,
        /// A monitor that a thread waits for, or in.
        Monitor,
        /// A constant of compiled code that is running.
        Code,
        /// A local reference of native code.
        JniLocal,
        /// A global reference of native code.
        JniGlobal,
        /// The VM's own.
        Vm,
    }
}
