//! Gives each class a file of its own, inside the output directory whatever the class is called.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::report::LoadedClass;

pub struct Placement {
    pub class: LoadedClass,
    /// Relative to the output directory.
    pub path: PathBuf,
    /// What the file adds to the VM's name for the class. Up to JDK 14, anonymous classes of a loader can share a name.
    pub suffix: String,
}

/// Each class comes with the name that its class file has.
pub fn place(classes: Vec<(LoadedClass, String)>) -> Vec<Placement> {
    let mut uses = FxHashMap::<_, u32>::default();
    for (_, name) in &classes {
        *uses.entry(path_of(name)).or_default() += 1;
    }
    let place = |(class, name): (LoadedClass, String)| {
        let stem = path_of(&name);
        let collides = uses.get(&stem) != Some(&1);
        let suffix = if collides && class.hidden { format!("+{}", class.address) } else { String::new() };
        let mut path = PathBuf::new();
        if collides && !class.hidden {
            path.push(format!("{}@{}", component(&class.loader.chars().take(60).collect::<String>()), class.loader_id));
        }
        path.push(format!("{stem}{suffix}.class"));
        Placement { class, path, suffix }
    };
    classes.into_iter().map(place).collect()
}

/// The path that a class loader would look for.
fn path_of(name: &str) -> String {
    name.split(['/', '.']).map(component).collect::<Vec<_>>().join("/")
}

fn component(name: &str) -> String {
    let mut safe = String::from(if name.is_empty() { "%" } else { "" });
    for c in name.chars() {
        if c.is_control() || matches!(c, '/' | '%') { safe += &format!("%{:02X}", c as u32) } else { safe.push(c) }
    }
    safe
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_is_unsafe_is_escaped() {
        assert_eq!(path_of("a/é$$Lambda+0x10\n"), "a/é$$Lambda+0x10%0A");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_name_leads_outside_the_directory(name in "[./a%\\\\\0\n]{0,10}") {
            let path = path_of(&name);
            prop_assert!(Path::new(&path).components().all(|part| matches!(part, Component::Normal(_))), "{path}");
            prop_assert!(!path.is_empty() && !path.contains(char::is_control));
        }
    }
}
