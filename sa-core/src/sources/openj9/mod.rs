//! OpenJ9, as far as the files that it writes and its libraries show it. Nothing here reads its memory.

mod arguments;
mod javacore;
mod phd;
mod process;

pub use self::javacore::Javacore;
pub use self::phd::Phd;
pub use self::process::Process;
