//! Field and method descriptors.

/// The descriptors of a method's parameters, and that of its result.
pub fn split(descriptor: &str) -> (Vec<&str>, &str) {
    let mut rest = descriptor.strip_prefix('(').unwrap_or(descriptor);
    let mut parameters = Vec::new();
    while !rest.starts_with(')') {
        let element = rest.trim_start_matches('[');
        let length = if element.starts_with('L') { element.find(';').map(|end| end + 1) } else { Some(1) };
        let parts = length.and_then(|length| rest.split_at_checked(rest.len() - element.len() + length));
        let Some((parameter, others)) = parts else { break };
        parameters.push(parameter);
        rest = others;
    }
    (parameters, rest.strip_prefix(')').unwrap_or(rest))
}

/// `[Ljava/lang/String;` is `java.lang.String[]`.
pub fn java_type(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match element {
        "Z" => "boolean",
        "B" => "byte",
        "C" => "char",
        "S" => "short",
        "I" => "int",
        "J" => "long",
        "F" => "float",
        "D" => "double",
        "V" => "void",
        _ => element.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(element),
    };
    name.replace('/', ".") + &"[]".repeat(descriptor.len() - element.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_descriptor_splits_into_what_it_was_joined_from(
            types in prop::collection::vec(r"\[{0,2}([ZIJD]|L[a-cLé/)]{1,6};)", 1..6),
        ) {
            let (result, parameters) = types.split_last().unwrap();
            let descriptor = format!("({}){result}", parameters.concat());
            prop_assert_eq!(split(&descriptor), (parameters.iter().map(String::as_str).collect(), result.as_str()));
        }

        #[test]
        fn any_text_splits_without_gain(text in r"[\[L;()Ié]{0,12}") {
            let (parameters, result) = split(&text);
            prop_assert!(parameters.concat().len() + result.len() <= text.len());
        }
    }
}
