//! The commands of the JDK's `jhsdb clhsdb`, in rsa's words.

use sa_core::Addr;

use crate::command::Command;
use crate::error::{Error, Result};
use crate::render::json;
use crate::request::{Options, Request};
use crate::target::Targets;

/// The commands that do the same, if there is anything to do. rsa's own commands pass through.
pub fn translate(command: &Command) -> Result<Vec<Command>> {
    let name = command.view().to_lowercase();
    let words: Vec<&str> = command.words().iter().skip(1).map(String::as_str).collect();
    // rsa's options may follow clhsdb's arguments.
    let (arguments, options) =
        words.split_at(words.iter().position(|word| word.starts_with("--")).unwrap_or(words.len()));
    let (to, with_options) = (Command::new, |command| options.iter().fold(command, Command::arg));
    let translated = match (name.as_str(), arguments) {
        ("assert" | "verbose" | "versioncheck" | "echo" | "detach" | "reattach", _) => return Ok(Vec::new()),
        ("buildreplayjars", arguments) => return Ok(replay_jars(arguments)?.map(with_options).collect()),
        ("jstack", [] | ["-v"]) | ("where" | "thread", ["-a"]) => to("threads"),
        ("where" | "thread", [id]) => to("threads").option("id", id),
        ("pstack", [] | ["-v"]) => to("threads --native"),
        ("jhisto", []) => to("histo"),
        ("universe", []) => to("heap"),
        ("g1regiondetails", []) => to("heap --regions"),
        ("dumpheap", arguments) if arguments.len() <= 2 => dump_heap(arguments),
        ("revptrs", [address]) | ("search", ["heap", address]) => to("referrers").arg(address),
        ("scanoops", [start, end, class @ ..]) if class.len() <= 1 => {
            to("objects").arg(class.first().unwrap_or(&"*").replace('/', ".")).option("from", start).option("to", end)
        }
        ("livenmethods", []) => to("nmethods --on-stack"),
        ("pmap", []) => to("libs"),
        ("findsym", [name]) => to("libs").option("symbol", name),
        ("symbol", [address]) => to("inspect").arg(address).option("as", "Symbol"),
        ("findpc", [address]) => to("whatis").arg(address),
        ("print", [address]) => to("inspect").arg(address),
        ("printas", [kind, address]) => to("inspect").arg(address).option("as", kind),
        ("mem" | "examine", [range] | ["-v", range]) => read_words(range)?,
        ("flags", ["-nd"]) => to("flags --changed"),
        ("sysprops", []) => to("props"),
        ("type", []) => to("types"),
        ("field" | "printstatics" | "vmstructsdump" | "intconstant" | "longconstant", []) => to("types *"),
        ("type" | "field" | "printstatics" | "intconstant" | "longconstant", [name]) => to("types").arg(name),
        ("printmdo", ["-a"]) => to("mdo *"),
        ("printmdo", [method]) => to("mdo").arg(method),
        ("printall", []) => to("method *"),
        ("jdis", [method]) => to("method").arg(method),
        ("dumpclass", [class]) => to("class").arg(class).option("output", "."),
        ("dumpclass", [class, directory]) => to("class").arg(class).option("output", directory),
        ("dis", [address] | [address, _]) | ("disassemble", [address]) => to("disasm").arg(address),
        ("dumpcodecache", []) => to("codecache --blobs"),
        _ => match nearest(&name) {
            Some(advice) => return Err(Error::Usage(format!("rsa does not run clhsdb's `{command}`: {advice}"))),
            None => arguments.iter().fold(to("").arg(name), Command::arg),
        },
    };
    Ok(vec![with_options(translated)])
}

/// clhsdb names a method or a class by its address, where rsa's views take a name.
pub fn name_address(command: Command, targets: &Targets) -> Result<Command> {
    let [view, address, rest @ ..] = command.words() else { return Ok(command) };
    if !["mdo", "method", "class"].contains(&view.as_str()) || !address.starts_with("0x") {
        return Ok(command);
    }
    let whatis = Request::parse(&Command::new("whatis").arg(address), &Options::default())?;
    let answer = whatis.run(targets, &whatis.options.budget(), &mut Default::default())?.answer;
    let found = json::gather(answer.as_ref())?;
    let (key, more) = if view == "class" { ("class", None) } else { ("method", found["descriptor"].as_str()) };
    let name = found[key].as_str().ok_or_else(|| Error::Failed(format!("there is no {key} at {address}")))?;
    Ok(rest.iter().fold(Command::new(view).arg(format!("{name}{}", more.unwrap_or_default())), Command::arg))
}

/// `ADDRESS`, `ADDRESS/COUNT` or `FIRST,LAST`.
fn read_words(range: &str) -> Result<Command> {
    let (first, words) = match (range.split_once('/'), range.split_once(',')) {
        (Some((first, count)), _) => (first, count.parse().ok()),
        (_, Some((first, last))) => {
            let ends = first.parse::<Addr>().ok().zip(last.parse::<Addr>().ok());
            (first, ends.and_then(|(first, last)| Some(last.0.checked_sub(first.0)? / 8 + 1)))
        }
        _ => (range, Some(1)),
    };
    let words = words.ok_or_else(|| Error::Usage(format!("{range} is not ADDRESS, ADDRESS/COUNT or FIRST,LAST")))?;
    Ok(Command::new("inspect").arg(first).option("words", words))
}

fn dump_heap(arguments: &[&str]) -> Command {
    let (levels, files): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with("gz="));
    let (command, usual_file) = if levels.is_empty() { ("hprof", "heap.bin") } else { ("hprof --gzip", "heap.bin.gz") };
    Command::new(command).option("output", files.first().unwrap_or(&usual_file))
}

/// `[all|boot|app] [PREFIX]`. Each jar's name starts with the prefix.
fn replay_jars(arguments: &[&str]) -> Result<impl Iterator<Item = Command>> {
    let (which, prefix) = match arguments {
        [] => ("all", ""),
        [which @ ("all" | "boot" | "app")] => (*which, ""),
        [which @ ("all" | "boot" | "app"), prefix] => (*which, *prefix),
        _ => return Err(Error::Usage("buildreplayjars takes all, boot or app, and then a prefix".to_owned())),
    };
    let jars = [("boot", "bootstrap"), ("app", "!bootstrap")].into_iter();
    Ok(jars.filter(move |(jar, _)| which == "all" || which == *jar).map(move |(jar, loader)| {
        Command::new("class *").option("loader", loader).option("output", format!("{prefix}{jar}.jar"))
    }))
}

/// What to do about a command of clhsdb's that has no equal.
fn nearest(name: &str) -> Option<&'static str> {
    Some(match name {
        "scanoops" => "it takes a first address, an end, and perhaps a class",
        "search" => "`referrers ADDR` finds what holds an object",
        "type" | "field" | "intconstant" | "longconstant" => {
            "types and constants are listed, but never defined by hand"
        }
        "dumpcfg" | "dumpideal" | "dumpilt" | "dumpreplaydata" => {
            "`queue` and `inlining` show what is compiled, and how"
        }
        "threadcontext" | "tokenize" | "history" => "it has no such function",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> Result<String> {
        Ok(translate(&Command::parse(line)?.unwrap())?.iter().map(Command::to_string).collect::<Vec<_>>().join("; "))
    }

    #[test]
    fn arguments_are_carried_over_and_options_kept() {
        for (clhsdb, rsa) in [
            ("where 4242", "threads --id=4242"),
            ("dumpheap gz=3 a.gz", "hprof --gzip --output=a.gz"),
            ("intConstant markWord::age_bits", "types markWord::age_bits"),
            ("mem -v 0x1000,0x1018", "inspect 0x1000 --words=4"),
            ("jhisto --top 3", "histo --top 3"),
            ("scanoops 0x10 0x20 a/B", "objects a.B --from=0x10 --to=0x20"),
            ("verbose true", ""),
            ("Flags UseG1GC", "flags UseG1GC"),
        ] {
            assert_eq!(translated(clhsdb).unwrap(), rsa);
        }
        assert!(translated("dumpideal -a").unwrap_err().to_string().contains("`inlining`"));
    }
}
