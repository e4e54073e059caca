//! OpenJ9's processes and javacores.

mod javacores;
mod old_formats;
mod processes;
