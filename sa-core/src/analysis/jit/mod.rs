//! Analyses of compiled code, profiles and compilers.
