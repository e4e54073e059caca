//! Releases that have no tests of their own. Their layouts are mixtures that no other has.

use crate::guarantees::catalogue::{commands, showcase};
use crate::support::*;

/// CI has JDK 23: its nmethods keep some tables inside, as on 21, and some outside, as on 25.
#[test]
fn every_view_is_complete() {
    let others: Vec<_> = Jdk::all().iter().filter(|jdk| !RELEASES.contains(&jdk.release)).collect();
    if others.is_empty() {
        return note("the test of a release in between, since there is none (scripts/fetch-jdk 23)");
    }
    for jdk in others {
        println!("on {jdk}");
        let jvm = showcase(jdk).flags("-XX:NativeMemoryTracking=summary").start_and_settle();
        let objects = jvm.jcmd("GC.class_histogram");
        let books = objects.lines().find(|line| line.ends_with(" Showcase$Book")).unwrap().split_whitespace().nth(1);
        let ours = jvm.json("histo --live")["classes"].row("name", "Showcase$Book")["instances"].to_string();
        assert_eq!(Some(ours.as_str()), books);
        let code = jvm.json("disasm Showcase::total");
        assert!(jvm.jcmd("Compiler.codelist").contains(&code["nmethod"]["address"].string()[2..]));
        assert!(code["instructions"].items().iter().any(|it| it["scopes"][0]["method"] == "Showcase::total"));
        jvm.settle();
        for command in commands(&jvm) {
            jvm.rsa(&command).current_dir(jvm.dir()).run().exits(0);
        }
    }
}
