//! Turns the model, and reports, into answers. Nothing here knows which kind of target they came from.

pub mod classes;
pub mod doctor;
pub mod heap;
pub mod library;
pub mod query;
pub mod threads;

/// By the name of a class, or of one of its members. An array counts too, since it has no code of its own.
pub fn is_of_the_jdk(name: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun.", "com.sun.", "["].iter().any(|start| name.starts_with(start))
}
