//! End-to-end tests: the `rsa` binary against real JVMs and their cores. `support` says how to write one.

#[macro_use]
mod support;

mod aarch64;
mod basics;
mod classes;
mod heap;
mod jit;
mod openj9;
mod production;
mod threads;
mod ui;
