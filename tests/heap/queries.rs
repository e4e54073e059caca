//! SQL over objects, against what the program counts itself.

use serde_json::json;

use super::leaks::{on_each_kind_of_target, start};
use crate::support::*;

on_key_jdks!(sums_equal_the_programs_own);
on_one_jdk!(mistakes_are_named_and_nothing_is_touched, an_endless_query_ends);

fn query(target: &dyn Target, sql: &str) -> Run {
    target.rsa("query --live --format json").arg(sql)
}

fn rows(target: &dyn Target, sql: &str) -> Value {
    query(target, sql).run().exits(0).json()["rows"].take()
}

fn sums_equal_the_programs_own(jdk: &Jdk) {
    let jvm = start(jdk, "");
    let expected: Value = serde_json::from_str(&jvm.ask("count")).unwrap();
    on_each_kind_of_target(jvm, |target| {
        let sums = "count(*), sum(plan = 'PAID'), sum(visits), sum(size(cart)), sum(field(address, 'zip'))";
        assert_eq!(
            rows(target, &format!("select user, {sums} from \"Leaks$Session\" group by 1 order by 1")),
            expected
        );

        let joined = "select s.user, s._retained from [java.util.concurrent.ConcurrentHashMap] m, entries(m._address) e \
            join [Leaks$Session] s on s._address = e.value where size(m._address) = 3000 and e.key = 'id12'";
        let retained = &target.json("retained Leaks.SESSIONS[id12]")["subject"]["retained"];
        assert_eq!(rows(target, joined), json!([["user5", retained]]));
    });
}

fn mistakes_are_named_and_nothing_is_touched(jdk: &Jdk) {
    let jvm = start(jdk, "");
    query(&jvm, "select * from [Leaks$Sesion]").run().exits(1).complains("nearest are Leaks$Session");
    query(&jvm, "select usr from [Leaks$Session]").run().exits(1).complains("nearest are user");
    query(&jvm, "select * from java.lang").run().exits(1);
    let file = jvm.dir().join("stolen.db");
    for sql in
        ["attach 'FILE' as other", "vacuum into 'FILE'", "select 1; attach 'FILE' as other", "pragma temp_store = file"]
    {
        let outcome = query(&jvm, &sql.replace("FILE", file.to_str().unwrap())).run().exits(1).complains("one SELECT");
        assert!(!file.exists() && !outcome.stderr.contains("stopping"), "{sql}");
    }
    query(&jvm, "select load_extension('libc.so.6')").run().exits(1);
}

fn an_endless_query_ends(jdk: &Jdk) {
    let jvm = start(jdk, "");
    let endless = "with recursive n(i) as (select 1 union all select i + 1 from n)";
    let running = jvm.rsa("query --less-memory").arg(format!("{endless} select count(*) from n")).start();
    wait_until("the query holds the JVM", || jvm.is_traced());
    running.signal(Signal::SIGINT);
    assert!(!running.finish().timed_out);
    jvm.assert_runs_on();

    let greedy = query(&jvm, &format!("{endless} select zeroblob(1000) || i from n order by 1"));
    greedy.limit(nix::sys::resource::Resource::RLIMIT_DATA, 400 << 20).run().exits(1).complains("more memory");
}
