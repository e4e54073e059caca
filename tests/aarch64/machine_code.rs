//! `disasm` of the guest's core, against objdump.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::guest::{Guest, fetch};
use crate::support::*;

/// The code of every nmethod that jcmd listed and that is still there, by one opening of the core.
fn all_code(guest: &Guest) -> Vec<Value> {
    let (jcmd, nmethods) = (guest.text("jcmd.txt"), guest.core().json("nmethods"));
    let ids = nmethods["nmethods"].items().iter().map(|it| (it["compile_id"].number(), it["address"].string()));
    let listed = ids.filter(|(_, address)| jcmd.contains(&format!("[{:#018x},", hex(address))));
    let script: String = listed.map(|(id, _)| format!("disasm {id}\n")).collect();
    let reports = json_lines(&guest.core().rsa("batch --format json").stdin(script).text());
    assert!(reports.len() > 50, "only {} nmethods", reports.len());
    reports
}

/// One spelling for both: numbers in decimal, the same aliases, and no comment.
fn canonical(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#?(-?)\b(0x[0-9a-f]+|[0-9]+)\b").unwrap());
    static FLOAT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#(-?\d+\.\d+(e[+-]\d+)?)").unwrap());
    static ALIASES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        let register_list = (r"\{(v[\w.]+)[^}]*(v[\w.]+)\}", "{$1 to $2}");
        [(r"^orr (\w+), [wx]zr, #", "mov $1, #"), (r"\bcs\b", "hs"), (r"\bcc\b", "lo"), register_list]
            .map(|(from, to)| (Regex::new(from).unwrap(), to))
    });
    let text = text.split("//").next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    let text = FLOAT.replace(&text, |found: &Captures<'_>| format!("{}f", found[1].parse::<f64>().unwrap()));
    let text = ALIASES.iter().fold(text.into_owned(), |text, (from, to)| from.replace(&text, *to).into_owned());
    let is_narrow = text.split(' ').nth(1).is_some_and(|first| first.starts_with('w'));
    let decimal = |found: &Captures<'_>| {
        let magnitude = if found[2].starts_with("0x") { hex(&found[2]) } else { found[2].parse().unwrap() };
        let value = if found[1].is_empty() { magnitude } else { magnitude.wrapping_neg() };
        (if is_narrow { value & 0xffff_ffff } else { value }).to_string()
    };
    NUMBER.replace_all(&text, decimal).into_owned()
}

pub fn equals_objdumps(guest: &Guest) {
    let code = all_code(guest);
    let instructions = code.iter().flat_map(|it| it["instructions"].items());
    let ours: BTreeMap<_, _> = instructions.map(|it| (it["address"].address(), it)).collect();
    let (objdump, folder) = (fetch("tools").join("run/aarch64-linux-gnu-objdump"), scratch_dir());
    let (mut compared, mut differences) = (0, BTreeMap::new());
    for nmethod in &code {
        let instructions = nmethod["instructions"].items();
        let words = instructions.iter().map(|it| (hex(it["bytes"].string()) as u32).to_be_bytes());
        fs::write(folder.path().join("code"), words.flatten().collect::<Vec<_>>()).unwrap();
        let options = format!("-Dz -b binary -m aarch64 --adjust-vma={} code", instructions[0]["address"].string());
        for line in Run::new(&objdump).line(&options).current_dir(&folder).text().lines() {
            let [address, _, theirs] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
            let own = ours[&hex(address.trim().trim_end_matches(':'))]["text"].string();
            if !own.starts_with(".word") {
                compared += 1;
                if canonical(own) != canonical(theirs) {
                    differences.insert(own.split(' ').next(), format!("{own} against {theirs}"));
                }
            }
        }
    }
    println!("{compared} of {} words were compared", ours.len());
    assert!(differences.is_empty(), "{differences:#?}");
    assert!(compared * 100 > ours.len() * 90, "only {compared} of {} words are instructions", ours.len());
}

pub fn names_what_it_refers_to(guest: &Guest) {
    let notes = |method: &str| {
        let code = guest.core().json(&format!("disasm AArch64Scene::{method}"));
        let instructions = code["instructions"].items().iter();
        instructions.flat_map(|it| it["notes"].items()).map(|note| format!("{}\n", note.string())).collect::<String>()
    };
    let (hot, mix) = (notes("hot"), notes("mix"));
    for note in
        ["static_call AArch64Scene::mix", "oop a java.lang.StringBuilder", "oop AArch64Scene$Rotate.class", "OopMap"]
    {
        assert!(hot.contains(note), "no {note} in:\n{hot}");
    }
    for note in ["= 0x123456789abcdef0", "metadata java.lang.StringBuilder", "poll_return"] {
        assert!(mix.contains(note), "no {note} in:\n{mix}");
    }

    let mut through_trampolines = 0;
    for nmethod in all_code(guest) {
        for instruction in nmethod["instructions"].items() {
            let (text, notes) = (instruction["text"].string(), instruction["notes"].to_string());
            let has = |word: &str| notes.contains(&format!("\"{word}"));
            let is_java_call = has("static_call") || has("virtual_call") || has("optimized virtual_call");
            assert!(!is_java_call || text.starts_with("bl "), "{instruction}");
            assert!(!(has("oop ?") || has("metadata ?") || has("other")), "{instruction}");
            assert!(instruction["trap"]["reason"] != "unknown", "{instruction}");
            assert!(!text.starts_with("b.") || instruction["target"].is_string(), "{instruction}");
            through_trampolines += usize::from(has("through a trampoline"));
        }
    }
    assert!(through_trampolines > 0 || guest.release != 17);
}

pub fn compares_without_addresses(guest: &Guest) {
    let code = guest.core().json("disasm AArch64Scene::hot");
    let varying = Regex::new(r"0x[0-9a-f]{9}|\bx(1?[0-9]|2[0-7])\b").unwrap();
    assert_eq!(code["instructions"].column("normalized").into_iter().find(|form| varying.is_match(form)), None);
    let files = [guest.snapshot().argument(), guest.core().argument()];
    assert!(rsa("diff disasm").args(files).arg("AArch64Scene::hot").text().contains("bl "));
}
