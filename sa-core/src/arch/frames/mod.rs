//! Where each architecture keeps the parts of a stack frame.
