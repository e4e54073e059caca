//! OpenJ9, as far as its text files describe it.
