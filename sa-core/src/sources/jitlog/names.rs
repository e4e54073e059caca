//! The names of methods and levels, made readable and comparable.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::class_name;

pub const NATIVE: &str = "native";
pub const UNTIERED: &str = "untiered";
pub const UNKNOWN: &str = "unknown";
pub const TIERS: [&str; 5] = ["tier 0", "tier 1", "tier 2", "tier 3", "tier 4"];

#[rustfmt::skip]
const LEVELS: &[&str] = &[
    UNKNOWN, NATIVE, "tier 0", "tier 1", "tier 2", "tier 3", "tier 4", UNTIERED,
    "AOT load", "AOT no-opt", "no-opt", "AOT cold", "cold", "AOT warm", "profiled warm", "warm", "AOT hot",
    "profiled hot", "hot", "profiled very-hot", "very-hot", "profiled scorching", "scorching",
];

/// Where a level stands in a table. Those that we do not know come last.
pub fn place(level: &str) -> usize {
    LEVELS.iter().position(|known| *known == level).unwrap_or(LEVELS.len())
}

/// Higher for a level that replaces another. Tier 1 is final, so it is above the profiling tiers.
pub fn rank(level: &str) -> usize {
    if level == "tier 1" { 2 * place("tier 3") + 1 } else { 2 * place(level) }
}

/// `pkg.Class::name` and the descriptor, from HotSpot's `pkg.Class::name` or OpenJ9's `pkg/Class.name(I)V`.
pub fn readable(method: &str) -> (String, Option<&str>) {
    let (path, descriptor) = method.split_at(method.find('(').unwrap_or(method.len()));
    let name = match path.rsplit_once('.') {
        Some((class, name)) if !path.contains("::") => format!("{}::{name}", class_name(class)),
        _ => path.to_owned(),
    };
    (name, Some(descriptor).filter(|descriptor| !descriptor.is_empty()))
}

/// As [`readable`], without what changes from one run or build to the next in a generated name.
pub fn normalised(method: &str) -> (String, Option<String>) {
    let (name, descriptor) = readable(method);
    // OpenJ9 makes a thunk for each signature that a handle is called with.
    let descriptor = descriptor.filter(|_| !name.contains("_thunkArchetype_"));
    (without_serials(&name).into_owned(), descriptor.map(|descriptor| without_serials(descriptor).into_owned()))
}

fn without_serials(name: &str) -> Cow<'_, str> {
    // Each alternative keeps its one group.
    const GENERATED: [&str; 8] = [
        r"(\$\$Lambda)(?:\$[0-9]+)?(?:[/.][0-9][0-9a-fA-Fx]*)?",
        r"(::lambda\$.*)\$[0-9]+$",
        r"(\$Proxy|jdk[./]proxy|::access\$|Generated[A-Za-z]*Accessor|LambdaForm\$[A-Z]+)[0-9]+",
        r"(\$\$[A-Za-z]*(?:CGLIB|Guice))\$\$[0-9a-f]+",
        r"(\$(?:ByteBuddy|HibernateProxy|MockitoMock|auxiliary))\$[0-9A-Za-z]+",
        r"(_\$\$_jvst)[0-9a-f]+_[0-9a-f]+",
        r"(_thunkArchetype)_[A-Z]$",
        r"()/[0-9][0-9a-fA-Fx]*",
    ];
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&GENERATED.join("|")).ok());
    PATTERN.as_ref().map_or(name.into(), |pattern| pattern.replace_all(name, "$1$2$3$4$5$6$7$8"))
}

/// The package of a normalised name.
pub fn package(method: &str) -> &str {
    let class = method.split_once("::").map_or(method, |(class, _)| class);
    class.rsplit_once('.').map_or("", |(package, _)| package)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_lose_their_serial_numbers() {
        for (logged, expected) in [
            ("a/B$$Lambda$5/0x0000000000000000.is(I)Z", "a.B$$Lambda::is"),
            ("a/B$$Lambda$14/000000000000000000.is(I)Z", "a.B$$Lambda::is"),
            ("a/B$$Lambda$14.00000000F0A1B2C0.is(I)Z", "a.B$$Lambda::is"),
            ("a.B$$Lambda$3/1406718218::is", "a.B$$Lambda::is"),
            ("a.B$$Lambda/0x800000029::is", "a.B$$Lambda::is"),
            ("a.B::lambda$main$12", "a.B::lambda$main"),
            ("java.lang.invoke.LambdaForm$MH/0x00007f8000000400::invoke", "java.lang.invoke.LambdaForm$MH::invoke"),
            ("jdk.proxy2.$Proxy17::get", "jdk.proxy.$Proxy::get"),
            ("sun/reflect/GeneratedMethodAccessor9.invoke()V", "sun.reflect.GeneratedMethodAccessor::invoke"),
            ("a.B$$EnhancerBySpringCGLIB$$9f3a01::get", "a.B$$EnhancerBySpringCGLIB::get"),
            ("a.B$1::sha256", "a.B$1::sha256"),
        ] {
            assert_eq!(normalised(logged).0, expected);
        }
        assert_eq!(
            normalised("a/H.invokeExact_thunkArchetype_L(I)I"),
            ("a.H::invokeExact_thunkArchetype".into(), None)
        );
        assert_eq!(normalised("a/B.c(La/$Proxy3;)V").1.as_deref(), Some("(La/$Proxy;)V"));
    }

    #[test]
    fn a_final_tier_outranks_a_profiling_one() {
        assert!(rank("tier 3") < rank("tier 1") && rank("tier 1") < rank("tier 4"));
    }
}
