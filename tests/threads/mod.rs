//! Stacks, locks and crashes.
