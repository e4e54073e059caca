//! Reports on the compilers, their profiles and their code.

mod code;
mod compilers;
mod log;
mod machine_code;
mod method_data;
mod truffle;

pub use code::*;
pub use compilers::*;
pub use log::*;
pub use machine_code::*;
pub use method_data::*;
pub use truffle::*;
