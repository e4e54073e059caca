//! The collectors and their roots.
