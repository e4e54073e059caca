//! Reports on threads and locks.
