//! Reports on compiled code, profiles and compilers.
