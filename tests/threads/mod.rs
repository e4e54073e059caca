//! The view `threads`.

mod dump_text;
mod stacks;
