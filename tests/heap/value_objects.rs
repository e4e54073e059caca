//! Value objects and flat arrays, a preview of JDK 28.

use super::zoo;
use crate::support::*;

fn start(jdk: &Jdk) -> Jvm {
    let (classes, harness) = (scratch_dir().keep(), jdk.compile("Fixture"));
    let javac = jdk.quick_tool("javac").line("-g -Xlint:all,-preview -Werror --enable-preview --release");
    let javac = javac.arg(jdk.release.to_string()).arg("-cp").arg(&harness).arg("-d").arg(&classes);
    javac.arg(fixtures_dir().join("preview/Values.java")).run().exits(0);
    let launch = jdk.main_class("Values").class_path(classes).class_path(harness);
    launch.flags("--enable-preview -Xbatch -XX:+UseG1GC").start_and_settle()
}

fn values_in_place_are_read_and_followed(jdk: &Jdk) {
    let jvm = start(jdk);
    let own = |counts: zoo::Counts| Vec::from_iter(counts.into_iter().filter(|(class, _)| class.contains("Values$")));
    jvm.ask("gc");
    let expected = own(zoo::counts_by_jcmd(&jvm));
    jvm.settle();
    jvm.live_then_core(|target| {
        assert_eq!(own(zoo::counts(&target.json("histo"))), expected);
        let fields = &target.json("inspect Values.HOLDER")["fields"];
        assert_eq!(fields.column("text")[..3], ["Point[x=3, y=4]", "null", "42"]);
        let elements = &target.json("inspect Values.POINTS")["elements"];
        assert_eq!(elements.column("text"), ["Point[x=1, y=2]", "null", "Point[x=5, y=6]"]);
        assert_eq!(target.json("inspect Values.BOXED")["fields"].column("text"), ["7", "8"]);
        for (class, holder) in [("OnlyInArray", "[1]"), ("OnlyInField", "label")] {
            let address = target.json(&format!("objects 'Values${class}' --live"))["objects"][0]["address"].clone();
            let path = target.json(&format!("path {}", address.string()));
            assert!(path["path"].items().iter().any(|step| step["field"] == holder), "{path}");
        }
        for command in ["mdo Values::sum", "disasm Values::sum", "class Values*", "threads --locals", "types --check"] {
            target.json(command);
        }
        target
            .rsa("hprof -o -")
            .stdout(std::fs::File::create("/dev/null").unwrap())
            .run()
            .exits(3)
            .complains("in place");
    });
}
on_each_jdk!(only [28]: values_in_place_are_read_and_followed);
