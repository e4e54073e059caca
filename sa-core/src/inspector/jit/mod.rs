//! Readings of the compilers, their profiles and their code.

mod compilation;
mod log;
mod machine_code;
