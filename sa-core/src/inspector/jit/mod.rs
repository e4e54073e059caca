//! Readings of the compilers, their profiles and their code.

mod compilation;
mod machine_code;
