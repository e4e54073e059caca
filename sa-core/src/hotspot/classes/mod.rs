//! Whole classes, their loaders and archives.
