//! End-to-end tests: the `rsa` binary against real JVMs and their cores. `support` says how to write one.

#[macro_use]
mod support;

mod aarch64;
mod classes;
mod doctor;
mod guarantees;
mod heap;
mod heap_dumps;
mod jit;
mod jitlog;
mod memory;
mod openj9;
mod profile;
mod recording;
mod targets;
mod threads;
mod ui;
mod vm;
mod waiting;
