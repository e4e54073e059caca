//! Profiles, compiled code and the compilers.
