//! Readings of OpenJ9's dumps, and of either VM's JIT log.

mod jitlog;
