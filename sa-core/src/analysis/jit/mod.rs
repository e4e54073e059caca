//! Analyses of compiled code, profiles and compilers.

pub mod loops;
