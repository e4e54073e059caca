//! What holds for every view: targets of each kind, bad input, and doing the JVM no harm.

mod harness;
