//! Readings of compiled code, profiles and compilers.
