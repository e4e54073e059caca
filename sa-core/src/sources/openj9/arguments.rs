//! What the VM's arguments say. The last of a kind wins.

/// The value of the last argument that starts with `prefix`.
pub fn value<'a>(arguments: &'a [String], prefix: &str) -> Option<&'a str> {
    arguments.iter().rev().find_map(|argument| argument.strip_prefix(prefix))
}

pub fn policy(arguments: &[String]) -> Option<&str> {
    value(arguments, "-Xgcpolicy:")
}

pub fn max_heap(arguments: &[String]) -> Option<u64> {
    let sizes = arguments.iter().rev();
    sizes.filter_map(|it| it.strip_prefix("-Xmx").or(it.strip_prefix("-XX:MaxHeapSize="))).find_map(size)
}

fn size(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text.get(digits.len()..)?.to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// Splits the launcher's arguments into the VM's, and the main class or jar with its own.
pub fn split(arguments: &[String]) -> (Vec<String>, Option<String>) {
    #[rustfmt::skip]
    const TAKE_A_WORD: &[&str] = &[
        "-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
        "--limit-modules", "--add-opens", "--add-exports", "--add-reads", "--patch-module", "--enable-native-access",
        "--source",
    ];
    let (mut own, mut words) = (Vec::new(), arguments.iter().cloned().peekable());
    while let Some(option) = words.next_if(|word| word.starts_with(['-', '@'])) {
        if matches!(option.as_str(), "-jar" | "-m" | "--module") {
            break;
        }
        let operand = TAKE_A_WORD.contains(&option.as_str()).then(|| words.next()).flatten();
        own.extend([option].into_iter().chain(operand));
    }
    (own, Some(words.collect::<Vec<_>>().join(" ")).filter(|command| !command.is_empty()))
}

pub const UNKNOWN: &str = "unknown";
