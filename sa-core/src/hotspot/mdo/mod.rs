//! Method profiles.
