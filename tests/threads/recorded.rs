//! Thread dumps in files as targets, against the JVM that wrote them.

use std::collections::BTreeMap;
use std::fs::{self, File};

use serde_json::json;

use crate::support::*;

/// What both a file and a JVM know of each thread whose name starts so.
fn comparable(report: &Value, prefix: &str) -> BTreeMap<String, Value> {
    let describe = |thread: &Value| {
        // Stack traces leave hidden frames out, and JDK 8 names their classes by a hash.
        let frames = thread["frames"].items().iter().filter(|it| {
            !["Lambda", "java.lang.", "jdk.internal."].iter().any(|part| it["method"].string().contains(part))
        });
        let frames: Vec<_> = frames.map(|frame| [&frame["method"], &frame["line"]]).collect();
        let wait = &thread["waits_for"];
        let described =
            json!([thread["id"], thread["state"], frames, wait["kind"], wait["class"], wait["owner"]["id"]]);
        (thread["name"].string().to_owned(), described)
    };
    // jstack may garble a name that is not ASCII.
    let is_wanted = |thread: &&Value| thread["name"].string().starts_with(prefix) && thread["name"].string().is_ascii();
    report["threads"].items().iter().filter(is_wanted).map(describe).collect()
}

fn deadlocks(report: &Value) -> Vec<String> {
    report["deadlocks"].items().iter().map(|deadlock| deadlock["threads"].to_string()).collect()
}

fn the_text_of_jstack_and_jcmd_agrees_with_the_jvm(jdk: &Jdk) {
    let jvm = jdk.fixture("Stacks").start_and_settle();
    let (live, text) = (jvm.json("threads --synchronizers"), jvm.jstack());
    let jcmd = format!("{}:\n{}", jvm.pid, jvm.jcmd("Thread.print -l"));
    for report in [json_of("threads", &text), json_of("threads", &jcmd), json_of("threads", jvm.text("threads -l"))] {
        let (mut ours, mut theirs) = (comparable(&report, "t-"), comparable(&live, "t-"));
        // Older releases do not print what it waits for.
        [&mut ours, &mut theirs].into_iter().filter(|_| jdk.release < 17).for_each(|it| _ = it.remove("t-class-user"));
        assert!(ours.len() >= 20);
        assert_eq!((ours, deadlocks(&report)), (theirs, deadlocks(&live)));
        let [read, own] = [&report, &live].map(|it| it["threads"].row("name", "t-sleeper"));
        for key in ["tid", "address", "priority", "daemon", "state_detail"] {
            assert_eq!(read[key], own[key], "{key}");
        }
        assert_eq!(report["vm"]["release"], jdk.release.to_string());
    }
    assert_eq!(json_of("info", &jcmd)["pid"], jvm.pid);
    assert_eq!(json_of("doctor", &text)["findings"].column("kind"), ["deadlock"; 2]);
    assert!(json_of("threads --group", &text)["groups"].items().len() > 10);
    assert!(with_file(&text, |file| file.text("threads --locks")).contains("\"t-holder\""));

    // Without `-l`, only the report of a deadlock names the owner of such a lock.
    let short = with_file(jvm.jcmd("Thread.print"), |file| file.rsa("threads --format json").run());
    assert_eq!(deadlocks(&short.exits(3).complains("jstack -l").json()), deadlocks(&live));
}
on_each_jdk!(the_text_of_jstack_and_jcmd_agrees_with_the_jvm);

fn the_json_of_jcmd_agrees_with_the_jvm(jdk: &Jdk) {
    let jvm = jdk.fixture("Fibers").flags("-Djdk.virtualThreadScheduler.parallelism=8").arg("50").start();
    let file = jvm.dir().join("threads.json");
    jvm.jcmd(&format!("Thread.dump_to_file -format=json {}", file.display()));
    let (read, live) = (file.json_maybe_partial("threads --virtual"), jvm.json("threads --virtual"));
    let [ours, theirs] = [&read, &live].map(|report| comparable(report, "v-"));
    assert!(ours.keys().eq(theirs.keys()) && ours["v-deep"][2] == theirs["v-deep"][2], "{ours:?}");
    let group = &file.json_maybe_partial("threads --virtual --group")["groups"][0];
    assert_eq!((group["count"].number(), &group["virtual"]), (50, &true.into()));
    assert_eq!(file.json("info")["pid"], jvm.pid);
    if jdk.release < 25 {
        assert_eq!(ours["v-deep"][1], "UNKNOWN");
        file.rsa("doctor").run().exits(3).complains("no states and no locks");
        return;
    }
    for name in ["v-deep", "v-sleeper", "v-stuck-1", "v-stuck-2"] {
        assert_eq!(ours[name], theirs[name]);
    }
    assert!(deadlocks(&read).contains(&json!(["v-stuck-1", "v-stuck-2"]).to_string()));
    let text = fs::read_to_string(&file).unwrap();
    for bytes in respellings(&text) {
        assert_eq!(with_file(bytes, |it| it.json_maybe_partial("threads --virtual"))["threads"], read["threads"]);
    }
    with_file(&text[..text.len() / 2], |cut| cut.rsa("threads").run().exits(1).complains("cut off or damaged"));
}
on_each_jdk!(since 21: the_json_of_jcmd_agrees_with_the_jvm);

fn a_dump_is_found_however_it_was_saved_or_logged(jdk: &Jdk) {
    let text = jdk.fixture("Stacks").start_and_settle().jstack();
    let expected = json_of("threads", &text)["threads"].clone();
    let noise =
        "12:00:01 ERROR request failed\njava.lang.IllegalStateException: \"x\"\n\tat Other.frame(Other.java:1)\n";
    let with_margin = |margin: &str| text.lines().flat_map(|line| [margin, line, "\n"]).collect::<String>();
    let amid_a_log =
        format!("{}{}{noise}", noise.repeat(2000), text.replacen("\n\n\"t-", &format!("\n\n{noise}\"t-"), 5));
    let logged = [
        amid_a_log,
        text.replace('\n', "\n\n"),
        text.replace('\t', "    "),
        with_margin("Dec 29 04:00:00 host java[123]: "),
        with_margin("2026-12-29T04:00:00.123Z stdout F "),
        text[text.find("\"main\"").unwrap()..].to_owned(),
    ];
    for (index, bytes) in respellings(&text).into_iter().chain(logged.map(String::into_bytes)).enumerate() {
        assert!(json_of("threads", bytes)["threads"] == expected, "spelling {index}");
    }
    with_file(&text, |file| {
        let packed = file.with_extension("gz");
        Run::new("gzip").arg("-c").arg(file).stdout(File::create(&packed).unwrap()).run().exits(0);
        assert!(packed.json("threads")["threads"] == expected);
        file.rsa("histo").run().exits(1).complains("is a thread dump").complains("`threads`");
    });
    let cut = &text[..text.find("\"t-sleeper\"").unwrap()];
    with_file(cut, |file| file.rsa("threads").run().exits(3).complains("cut off"));
}

fn dumps_are_compared_in_two_files_or_in_one(jdk: &Jdk) {
    let jvm = jdk.fixture("Ailments").start();
    let [first, second, log] = ["first", "second", "app.log"].map(|name| jvm.dir().join(name));
    fs::write(&first, jvm.jstack()).unwrap();
    jvm.ask("deadlock");
    wait_until("the deadlock", || !jvm.json("threads --locks")["deadlocks"].items().is_empty());
    fs::write(&second, jvm.jstack()).unwrap();
    fs::write(&log, [&first, &first, &second].map(|file| fs::read(file).unwrap()).join(&b"a line of the log\n"[..]))
        .unwrap();

    let compare = |files: &[&std::path::Path]| rsa("diff threads --format csv").args(files).text();
    let expected = compare(&[&first, &second]);
    assert!(expected.contains("left") && expected.contains("BLOCKED"), "{expected}");
    assert_eq!([compare(&[&log]), compare(&[&log, &log])], [expected.clone(), expected]);
    let numbered = |number: u32| jvm.dir().join(format!("app.log#{number}"));
    assert_eq!([2, 3].map(|number| numbered(number).json("threads")["deadlocks"].items().len()), [0, 1]);
    numbered(4).rsa("threads").run().exits(1).complains("holds 3 thread dumps");
    log.rsa("threads").run().exits(0).complains("app.log#1");
}
on_one_jdk!(a_dump_is_found_however_it_was_saved_or_logged, dumps_are_compared_in_two_files_or_in_one);
