//! Names as users type them: with `*`, dots or slashes, and with or without the package.

use wildmatch::WildMatch;

use crate::{Error, Result};

const SUGGESTIONS: usize = 5;

#[derive(Clone, Debug)]
pub struct Pattern {
    typed: String,
    wildcard: WildMatch,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { typed: text.to_owned(), wildcard: WildMatch::new(text) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.typed == "*" || self.wildcard.matches(name)
    }

    /// The error for a pattern that matched none of `names`, with the nearest of them.
    pub fn no_match<S: AsRef<str>>(&self, kind: &str, names: impl IntoIterator<Item = S>) -> Error {
        let wanted = self.typed.replace('*', "").replace('/', ".").to_lowercase();
        let likeness = |name: &str| {
            let name = name.to_lowercase();
            let unqualified = name.rsplit('.').next().unwrap_or_default();
            strsim::normalized_levenshtein(&wanted, &name).max(strsim::normalized_levenshtein(&wanted, unqualified))
        };
        let mut ranked: Vec<_> = names.into_iter().map(|name| (likeness(name.as_ref()), name)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.as_ref().cmp(b.1.as_ref())));
        ranked.dedup_by(|a, b| a.1.as_ref() == b.1.as_ref());
        let nearest: Vec<_> = ranked.iter().take(SUGGESTIONS).map(|(_, name)| name.as_ref()).collect();
        let hint = if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) };
        Error::NoMatch(format!("no {kind} matches '{}'{hint}", self.typed))
    }
}

/// A CLASS argument.
#[derive(Clone, Debug)]
pub struct ClassPattern(Pattern);

impl ClassPattern {
    pub fn new(text: &str) -> Self {
        Self(Pattern { typed: text.to_owned(), wildcard: WildMatch::new(&dotted(text.trim())) })
    }

    /// The items whose class matches in full or, if none does, without its package.
    pub fn select<T>(&self, items: impl IntoIterator<Item = T>, name: impl Fn(&T) -> &str) -> Vec<T> {
        let (mut exact, mut unqualified) = (Vec::new(), Vec::new());
        for item in items {
            let full = dotted(name(&item));
            if self.0.matches(&full) {
                exact.push(item);
            } else if !full.starts_with('[')
                && name(&item).rsplit('.').next().is_some_and(|it| self.0.matches(&dotted(it)))
            {
                unqualified.push(item);
            }
        }
        if exact.is_empty() { unqualified } else { exact }
    }

    /// As [`select`](Self::select). To match none is an error, which lists the nearest names.
    pub fn require<'a, T>(&self, items: &'a [T], name: impl Fn(&T) -> &str) -> Result<Vec<&'a T>> {
        let found = self.select(items, |item| name(item));
        if found.is_empty() { Err(self.no_match(items.iter().map(name))) } else { Ok(found) }
    }

    pub fn no_match<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Error {
        self.0.no_match("class", names)
    }
}

/// A hidden class has a slash of its own, as in `Main$$Lambda/0x1234`, so both sides of a match lose theirs.
fn dotted(name: &str) -> std::borrow::Cow<'_, str> {
    if name.contains('/') { name.replace('/', ".").into() } else { name.into() }
}

/// A METHOD argument: `Class::name`, `Class#name` or `Class.name`, then perhaps a descriptor.
#[derive(Clone, Debug)]
pub struct MethodPattern {
    pub whole: Pattern,
    /// The ways to read it, in the order to try them: a bare word is a method's name, or else a class.
    pub readings: Vec<(ClassPattern, Pattern)>,
    pub descriptor: Option<Pattern>,
}

impl MethodPattern {
    pub fn new(text: &str) -> Self {
        let (path, descriptor) = text.find('(').map_or((text, ""), |at| text.split_at(at));
        let path = path.trim();
        let readings = match (path.rsplit_once("::").or(path.rsplit_once('#')), path.rsplit_once('.')) {
            (Some(explicit), _) => vec![explicit],
            (None, Some(dotted)) => vec![dotted, (path, "*")],
            (None, None) => vec![("*", path), (path, "*")],
        };
        Self {
            whole: Pattern::new(text),
            readings: readings
                .into_iter()
                .map(|(class, name)| (ClassPattern::new(class), Pattern::new(name)))
                .collect(),
            // Without its return type, a descriptor still names one overload.
            descriptor: (!descriptor.is_empty()).then(|| Pattern::new(&format!("{}*", descriptor.replace('.', "/")))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASSES: [&str; 5] = ["java.util.List", "java.awt.List", "Shop", "a.Shop", "Shop$$Lambda/0x10"];

    fn select(text: &str) -> Vec<&'static str> {
        ClassPattern::new(text).select(CLASSES, |name| name)
    }

    #[test]
    fn classes_match_however_they_are_spelled() {
        assert_eq!(select("java/util/List"), ["java.util.List"]);
        assert_eq!(select("List"), ["java.util.List", "java.awt.List"]);
        assert_eq!(select("Shop"), ["Shop"]);
        assert_eq!(select("Shop$$Lambda/0x10"), ["Shop$$Lambda/0x10"]);
        assert_eq!(select("*.awt.*"), ["java.awt.List"]);
    }

    #[test]
    fn every_separator_names_the_same_method() {
        for text in ["a.Shop::price", "a/Shop#price", "a.Shop.price", "a/Shop.price(I)"] {
            let (class, name) = &MethodPattern::new(text).readings[0];
            assert_eq!(class.select(CLASSES, |name| name), ["a.Shop"], "{text}");
            assert!(name.matches("price") && !name.matches("prices"), "{text}");
        }
    }

    #[test]
    fn a_miss_suggests_the_nearest_first() {
        let message = ClassPattern::new("shopp").no_match(CLASSES).to_string();
        assert!(message.starts_with("no class matches 'shopp'; the nearest are Shop, a.Shop"), "{message}");
    }
}
