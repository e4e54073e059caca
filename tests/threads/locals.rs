//! The values in interpreted and compiled frames, against what the fixture put there.

use crate::support::*;

const VALUES: [&str; 6] = ["0", "1099511627776", "\"text\"", "0.5", "true", "2.25"];

fn frame(target: &dyn Target) -> Value {
    target.json("threads variables --locals")["threads"][0]["frames"].row("method", "Variables::hold").clone()
}

fn locals_have_their_names_and_values(jdk: &Jdk) {
    let compiled = "-Xbatch -XX:CompileCommand=exclude,Variables::rest -XX:CompileCommand=dontinline,Variables::hold";
    for (rounds, flags, kind) in
        [("0", "", "interpreted"), ("30000", "", "compiled"), ("30000", "-XX:TieredStopAtLevel=1", "compiled")]
    {
        let is_c2 = kind == "compiled" && flags.is_empty();
        jdk.fixture("Variables").flags(compiled).flags(flags).arg(rounds).start_and_settle().live_then_core(|target| {
            let frame = frame(target);
            let (locals, point) = (&frame["locals"], &frame["locals"][6]);
            assert_eq!(frame["kind"], kind);
            assert_eq!(locals.column("name"), ["round", "big", "text", "half", "even", "ratio", "point"]);
            assert_eq!(locals.column("value")[..6], VALUES, "{locals:#}");
            assert_eq!((point["class"].string(), &point["scalar_replaced"]), ("Variables$Point", &is_c2.into()));
            if is_c2 {
                let fields = point["value"].string().strip_prefix("Variables$Point {").unwrap().trim_end_matches('}');
                let mut fields: Vec<_> = fields.split(", ").collect();
                fields.sort();
                assert_eq!(fields, ["x=7", "y=1099511627777", "z=3"]);
            } else {
                assert!(point["object"].is_string());
            }
        });
    }
}
on_key_jdks!(locals_have_their_names_and_values);

fn without_names_the_bytecode_gives_the_types(jdk: &Jdk) {
    let (classes, sources) = (scratch_dir(), fixtures_dir().join("java"));
    let javac = jdk.quick_tool("javac").line("-g:none -d").arg(classes.path());
    javac.args(["Variables.java", "Fixture.java"].map(|name| sources.join(name))).run().exits(0);
    let locals = &frame(&jdk.main_class("Variables").class_path(classes.path()).arg("0").start_and_settle())["locals"];
    assert_eq!(locals.column("name"), ["arg0", "arg1", "arg2", "arg3", "arg4", "slot6", "slot8"]);
    assert_eq!((&locals.column("value")[..6], locals[6]["class"].string()), (&VALUES[..], "Variables$Point"));
}
on_one_jdk!(without_names_the_bytecode_gives_the_types);
