//! The code cache, profiles and compilers.
