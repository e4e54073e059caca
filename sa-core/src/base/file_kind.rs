//! Names a file that was given in place of a core, and says what to do with it.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::text::{self, after};

/// How far into a file its kind must show. A compressed core is expanded at least this far.
const OPENING: u64 = 1 << 16;
const LONGEST_PATH: usize = 4096;
/// `0SECTION`, with which every javacore starts.
const EBCDIC_SECTION: &[u8] = b"\xf0\xe2\xc5\xc3\xe3\xc9\xd6\xd5";

const CRASH_HEADLINES: [&str; 2] =
    ["error has been detected by the Java Runtime", "insufficient memory for the Java Runtime"];
pub const JIT_LOG: &str = "it is a JIT log; use `rsa jitlog`";

const BY_FIRST_BYTES: &[(&[&[u8]], &str)] = &[
    (&[b"\x7fELF\x01"], "it is a 32-bit ELF file, and rsa reads only 64-bit JVMs"),
    (&[b"\x7fELF\x02\x02"], "it is a big-endian ELF file, and rsa reads only x86-64 and AArch64"),
    (&[b"JAVA PROFILE", b"\0\x12portable heap dump"], "it is a heap dump; `rsa open` reads it"),
    (&[b"FLR\0"], "it is a JFR recording; read it with the JDK's `jfr print`, or in JDK Mission Control"),
    (&[b"\xca\xfe\xc0\xc0"], "it holds a JVM's counters (hsperfdata); its name is the pid to give to `rsa counters`"),
    (&[b"\xca\xfe\xba\xbe"], "it is a class file; read it with `javap`"),
    (&[b"MDMP"], "it is a Windows minidump, and rsa reads only Linux JVMs; open it with `jhsdb` or WinDbg on Windows"),
    (&[b"\xcf\xfa\xed\xfe"], "it is a file of macOS (Mach-O), and rsa reads only Linux JVMs; try `jhsdb` on macOS"),
    (&[b"PK\x03\x04"], "it is a zip archive or a jar; unpack it, and open the dump if it holds one"),
    (&[b"BZh", b"7z\xbc\xaf"], "it is packed with bzip2 or 7-Zip; unpack it first"),
];

/// By a phrase near the start. The first that matches wins, since a file of one kind may quote another.
const BY_PHRASE: &[(&[&str], &str)] = &[
    (&["0SECTION"], "it is a javacore; `rsa open` reads it once it is uncompressed"),
    (&["Full thread dump"], "it is a thread dump; `rsa open` reads one of HotSpot's, if it has a Java thread"),
    (&["<hotspot_log", " bytes)\n", " bytes)\r", "+ (warm) ", "+ (cold) ", "+ (AOT load) "], JIT_LOG),
    (
        &["][gc", "[GC (", "[GC pause", "[GC [", "[Full GC", "<verbosegc"],
        "it is a GC log; read it with a tool such as GCViewer, or use `rsa heap` and `rsa doctor` on the JVM or its core",
    ),
];

/// A clause for an error, such as "it is a GC log; …". `None` if the kind is unknown.
pub fn describe(path: &Path, bytes: &[u8]) -> Option<String> {
    if let Some((_, kind)) = BY_FIRST_BYTES.iter().find(|(starts, _)| starts.iter().any(|it| bytes.starts_with(it))) {
        return Some((*kind).to_owned());
    }
    let raw = bytes.get(..OPENING as usize).unwrap_or(bytes);
    if raw.get(257..).is_some_and(|header| header.starts_with(b"ustar")) {
        return Some("it is a tar archive; unpack it, and open the dump if it holds one".to_owned());
    }
    if memchr::memmem::find(raw, EBCDIC_SECTION).is_some() {
        let convert = format!("iconv -f IBM-1047 -t ISO-8859-1 {} | tr '\\205' '\\n' > converted.txt", quoted(path));
        return Some(format!("it is a javacore in EBCDIC, as z/OS writes it; convert it with `{convert}`"));
    }
    let mut opening = Vec::new();
    text::decoded(raw).read_to_end(&mut opening).ok().filter(|_| !opening.iter().take(128).any(|byte| *byte == 0))?;
    let opening = String::from_utf8_lossy(&opening);
    if opening.trim_start().starts_with("ProblemType:") {
        let unpack = format!("apport-unpack {} DIR", quoted(path));
        return Some(format!("it is a crash report of apport; run `{unpack}`, then `rsa open DIR/CoreDump`"));
    }
    if CRASH_HEADLINES.iter().any(|headline| opening.contains(headline)) {
        return Some(format!("it is HotSpot's log of a crash (hs_err); {}", way_to_the_core(path, &opening)));
    }
    let known = BY_PHRASE.iter().find(|(phrases, _)| phrases.iter().any(|phrase| opening.contains(phrase)));
    known.map(|(_, kind)| (*kind).to_owned())
}

/// An application's output, a JIT log too, may end with the same words.
pub fn starts_as_crash_log(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(bytes.get(..100).unwrap_or(bytes));
    CRASH_HEADLINES.iter().any(|headline| start.contains(headline))
}

/// The log's summary says where the core was to go, in words that differ by release.
fn way_to_the_core(log: &Path, summary: &str) -> String {
    let line = summary.lines().find_map(|line| after(line, "Default location: "));
    let Some(place) = line.map(str::trim).filter(|place| place.len() <= LONGEST_PATH) else {
        return "it names no core, so for the next crash start the JVM under `ulimit -c unlimited`".to_owned();
    };
    let pid = after(summary, "pid=").and_then(text::leading_number).map_or("PID".to_owned(), |pid| pid.to_string());
    if let Some(handler) = after(place, "processed with \"").and_then(|rest| rest.split(['"', ' ']).next()) {
        return match handler {
            _ if handler.contains("systemd-coredump") => {
                format!("its core went to systemd: run `coredumpctl dump {pid} -o core`, then `rsa open core`")
            }
            _ if handler.contains("apport") => {
                "its core went to apport: look in /var/lib/apport/coredump and /var/crash".to_owned()
            }
            _ => format!("its core went to the program {handler}"),
        };
    }
    // "/work/core or core.42 (max size 1 kB). To ensure…"
    let place = place.split(" (max size").next().unwrap_or(place);
    let (first, other) = place.rsplit_once(" or core.").map_or((place, None), |(first, pid)| (first, Some(pid)));
    let first = PathBuf::from(first.trim_end_matches(" (may not exist)"));
    let named: Vec<_> =
        other.map(|pid| first.with_file_name(format!("core.{pid}"))).into_iter().chain([first]).collect();
    let beside_the_log = named.iter().filter_map(|core| Some(log.with_file_name(core.file_name()?)));
    match named.iter().cloned().chain(beside_the_log).find(|core| core.is_file()) {
        Some(core) => format!("open the core that it names: `rsa open {}`", quoted(&core)),
        None => format!("it names the core {place}, which is not here: fetch that, and give it to `rsa open`"),
    }
}

/// As a shell takes it.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wording_of_a_crash_log_leads_to_its_core() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("core.42"), "").unwrap();
        let moved = format!("`rsa open {}/core.42`", folder.path().display());
        for (line, expected) in [
            ("Core dump will be written. Default location: /gone/core.42", moved.as_str()),
            ("Core dump written. Default location: /gone/core or core.42 (max size 1 kB). To ensure", &moved),
            ("Core dump will be written. Default location: /gone/core.7", "core /gone/core.7, which is not here"),
            ("Default location: Core dumps may be processed with \"/lib/systemd-coredump %P\"", "coredumpctl dump 42"),
            (
                "Default location: Core dumps may be processed with \"/share/apport -p%p\" (or dumping to /a)",
                "/var/crash",
            ),
            ("No core dump will be written. Core dumps have been disabled.", "ulimit -c unlimited"),
        ] {
            let log = format!(
                "#\r\n# A fatal error has been detected by the Java Runtime Environment:\r\n\
                 #  SIGSEGV (0xb) at pc=0x1, pid=42, tid=43\r\n# {line}\r\n[GC (quoted)"
            );
            let kind = describe(&folder.path().join("hs_err.log"), log.as_bytes()).unwrap();
            assert!(kind.contains("(hs_err)") && kind.contains(expected), "{kind}");
        }
    }
}
