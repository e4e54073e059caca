//! Flame graphs, collapsed stacks and pprof.
