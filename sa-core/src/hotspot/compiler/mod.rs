//! Compile queues and compiler threads.
