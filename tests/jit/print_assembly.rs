//! `disasm` against what the JVM printed of the same nmethods.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;

use crate::support::*;

/// What is said of some bytes of code, in a form that both sides can give.
#[derive(Debug, Default, PartialEq)]
struct Annotations {
    /// By the address of the instruction, as are the others.
    relocations: BTreeMap<u64, String>,
    scopes: BTreeMap<u64, Vec<(String, i64, Option<u64>)>>,
    reexecuted: BTreeSet<u64>,
    oop_maps: BTreeMap<u64, BTreeSet<String>>,
    implicit_exceptions: BTreeMap<u64, u64>,
}

/// Hidden classes have a suffix that each release prints in its own way.
fn plain_name(method: &str) -> String {
    Regex::new(r"/(0x)?[0-9a-f]+").unwrap().replace(method, "").into_owned()
}

fn slots(map: &str) -> BTreeSet<String> {
    map.split(' ').filter(|item| item.contains('=') && !item.starts_with("off=")).map(str::to_owned).collect()
}

fn relocation_kind(text: &str) -> String {
    text.split([' ', '(', '}']).next().unwrap().to_owned()
}

fn ours(code: &Value) -> Annotations {
    let mut found = Annotations::default();
    for instruction in code["instructions"].items() {
        let address = instruction["address"].address();
        for note in instruction["notes"].items().iter().map(Value::string) {
            if let Some(map) = note.strip_prefix("OopMap {") {
                found.oop_maps.insert(address, slots(map.trim_end_matches('}')));
            } else if let Some(handler) = note.strip_prefix("implicit exception: dispatches to ") {
                found.implicit_exceptions.insert(address, hex(handler));
            } else if !note.contains("exception ") || note.starts_with("runtime_call") {
                found.relocations.entry(address).or_insert(relocation_kind(note));
            }
        }
        let scope = |it: &Value| (plain_name(it["method"].string()), it["bci"].as_i64().unwrap(), it["line"].as_u64());
        found.scopes.insert(address, instruction["scopes"].items().iter().map(scope).collect());
        if instruction["flags"].as_array().is_some_and(|flags| flags.contains(&"reexecute".into())) {
            found.reexecuted.insert(address);
        }
    }
    found
}

/// The JVM describes the end of a call and the start of a poll, so its notes on a byte are about the next address.
fn printed(listing: &str, code: &Value, ours: &Annotations) -> Annotations {
    let starts: Vec<_> = code["instructions"].column("address").into_iter().map(hex).collect();
    let holder = |byte: u64| starts[starts.partition_point(|start| *start <= byte) - 1];
    let is_poll = |address| ours.relocations.get(&address).is_some_and(|kind| kind == "poll");
    let byte = Regex::new(r"(?m)^ *(0x[0-9a-f]+): +byte").unwrap();
    let scope = Regex::new(r"; - (\S+)@(-?\d+)(?: \(line (\d+)\))?").unwrap();
    let relocation = Regex::new(r";   \{(.*)").unwrap();
    let oop_map = Regex::new(r"OopMap ?\{([^}]*)\}").unwrap();
    let implicit = Regex::new(r"implicit exception: dispatches to (0x\w+)").unwrap();
    let mut found = Annotations::default();
    for (head, text) in byte.captures_iter(listing).zip(byte.split(listing).skip(1)) {
        let address = hex(&head[1]);
        let described = if is_poll(address + 1) { address + 1 } else { holder(address) };
        let scopes = scope.captures_iter(text);
        let scopes = scopes
            .map(|it| (plain_name(&it[1]), it[2].parse().unwrap(), it.get(3).map(|it| it.as_str().parse().unwrap())));
        if let scopes @ [_, ..] = scopes.collect::<Vec<_>>().as_slice() {
            found.scopes.entry(described).or_insert(scopes.to_vec());
        }
        found.reexecuted.extend(text.contains("reexecute=1").then_some(described));
        // The last byte is followed by the JVM's tables.
        found.oop_maps.extend(
            oop_map
                .captures(text)
                .filter(|_| holder(address) != starts[starts.len() - 1])
                .map(|it| (described, slots(&it[1]))),
        );
        found.implicit_exceptions.extend(implicit.captures(text).map(|it| (address, hex(&it[1]))));
        found.relocations.extend(relocation.captures(text).map(|it| (address, relocation_kind(&it[1]))));
    }
    found
}

fn annotations_equal_print_assembly(jdk: &Jdk) {
    let Some(plugin) = c_library(jdk, "hsdis") else { return };
    let folder = scratch_dir();
    fs::copy(plugin, folder.path().join("hsdis-amd64.so")).unwrap();
    let flags = "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:CompileCommand=quiet -XX:CompileCommand=print,Assorted::mixed \
        -XX:CompileCommand=dontinline,Assorted::outOfLine -XX:CompileCommand=exclude,Assorted::main -XX:-UseCodeCacheFlushing";
    let jvm = jdk.fixture("Assorted").flags(flags).env("LD_LIBRARY_PATH", folder.path()).start();
    let output = jvm.output();
    let listings: Vec<_> = output.split("Compiled method (").skip(1).collect();
    assert!(listings.len() >= 2, "{output}");
    let headers = Regex::new(r"total in heap +\[(0x\w+),").unwrap();
    let sections = Regex::new(r"(?m)^ (\w[a-z ]+?) +\[(0x\w+),\w+\] = (\d+)").unwrap();
    jvm.live_then_core(|target| {
        let mut kinds = BTreeSet::new();
        for listing in &listings {
            let header = headers.captures(listing).unwrap();
            let code = target.json(&format!("disasm {}", &header[1]));
            assert!(sections.captures_iter(listing).any(|it| &it[1] == "main code"), "{listing:.1000}");
            for section in sections
                .captures_iter(listing)
                .filter(|it| ["main code", "scopes pcs", "nul chk table"].contains(&&it[1]))
            {
                let own = code["sections"].row("name", &section[1]);
                assert_eq!(
                    (own["address"].address(), own["size"].to_string()),
                    (hex(&section[2]), section[3].to_owned())
                );
            }
            let mut found = ours(&code);
            let mut expected = printed(listing, &code, &found);
            // It prints one relocation for each address, and that may be a filler or one that it has no word for.
            for (address, _) in expected.relocations.extract_if(.., |_, kind| kind == "no_reloc" || kind == "other") {
                found.relocations.remove(&address);
            }
            // The JVM prints scopes only where it has recorded them, and JDK 8 prints no flags.
            found.scopes.retain(|address, _| expected.scopes.contains_key(address));
            found.reexecuted.retain(|_| jdk.release > 8);
            assert_same("relocations", &found.relocations, &expected.relocations);
            assert_same("scopes", &found.scopes, &expected.scopes);
            assert_same("oop maps", &found.oop_maps, &expected.oop_maps);
            assert_eq!(found, expected);
            assert!(!found.implicit_exceptions.is_empty() && found.oop_maps.values().any(|slots| !slots.is_empty()));
            kinds.extend(found.relocations.into_values());
            kinds.extend(
                found.scopes.values().flatten().filter(|it| it.0.contains("LambdaForm")).map(|_| "LambdaForm".into()),
            );
        }
        for kind in
            "oop metadata poll poll_return runtime_call static_call virtual_call section_word LambdaForm".split(' ')
        {
            assert!(kinds.contains(kind), "no {kind} among {kinds:?}");
        }
    });
}
on_key_jdks!(annotations_equal_print_assembly);

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(what: &str, ours: &BTreeMap<u64, T>, theirs: &BTreeMap<u64, T>) {
    for address in ours.keys().chain(theirs.keys()) {
        assert_eq!(ours.get(address), theirs.get(address), "{what} at {address:#x}");
    }
}
