//! End-to-end tests: the `rsa` binary against real JVMs.
