//! Reports on the compilers, their profiles and their code.

mod code;
mod compilers;
mod log;
mod machine_code;
mod method_data;
mod truffle;

pub use code::*;
pub use compilers::*;
pub use log::*;
pub use machine_code::*;
pub use method_data::*;
pub use truffle::*;

/// Declares an enum of the reports whose values are written as words.
macro_rules! worded {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    )*};
}
pub(super) use worded;
