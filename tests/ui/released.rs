//! What the released version took and printed still holds: its commands and options, and the keys of its JSON.

use std::collections::BTreeSet;
use std::fs;

use crate::support::*;

/// Each line is a command, a colon, and words.
fn released(file: &str) -> Vec<(String, Vec<String>)> {
    let text = fs::read_to_string(fixtures_dir().join("released").join(file)).unwrap();
    let lines = text.lines().map(|line| line.split_once(':').unwrap());
    lines.map(|(command, words)| (command.to_owned(), words.split_whitespace().map(str::to_owned).collect())).collect()
}

#[test]
fn every_command_keeps_its_options() {
    for (command, options) in released("options.txt") {
        let help = rsa(&command).arg("--help").text();
        let words: BTreeSet<_> = help.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
        let lost: Vec<_> = options.iter().filter(|option| !words.contains(option.as_str())).collect();
        assert!(lost.is_empty(), "`rsa {command}` has lost {lost:?}");
    }
}

/// Every `key:type` and `key=word` that a schema allows, where `key` is a member's name after its parent's.
fn facts(root: &Value, schema: &Value, key: &str, seen: &mut BTreeSet<String>) {
    let listed = |name: &str| schema[name].as_array().cloned().unwrap_or(vec![schema[name].clone()]);
    if let Some(reference) = schema["$ref"].as_str().filter(|it| seen.insert(format!("{key}{it}"))) {
        facts(root, root.pointer(&reference[1..]).unwrap(), key, seen);
    }
    seen.extend(listed("type").iter().filter_map(|it| Some(format!("{key}:{}", it.as_str()?))));
    seen.extend(
        [listed("enum"), listed("const")].concat().iter().filter_map(|it| Some(format!("{key}={}", it.as_str()?))),
    );
    for inner in ["items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"].map(listed).concat() {
        inner.is_object().then(|| facts(root, &inner, key, seen));
    }
    for (member, inner) in schema["properties"].as_object().into_iter().flatten() {
        facts(root, inner, &format!("{}.{member}", key.rsplit('.').next().unwrap()), seen);
    }
}

#[test]
fn every_key_keeps_its_place_its_type_and_its_words() {
    let mut lost = Vec::new();
    for (view, promised) in released("keys.txt") {
        let (schema, mut kept) = (rsa("generate schema").line(&view).run().exits(0).json(), BTreeSet::new());
        facts(&schema, &schema, "", &mut kept);
        lost.extend(promised.iter().filter(|fact| !kept.contains(*fact)).map(|fact| format!("{view}: {fact}")));
    }
    assert_eq!(lost, [""; 0]);
}
