//! The javacores and JIT logs of Java 6 and 7, and a javacore that a crash cut short.

use serde_json::json;

use crate::support::*;

const JAVA_6: &str = "\
0SECTION       TITLE subcomponent dump routine
1TISIGINFO     Dump Event \"user\" (00004000) received
1TIDATETIME    Date:                 2012/11/30 at 23:59:01
0SECTION       MEMINFO subcomponent dump routine
1STHEAPFREE    Bytes of Heap Space Free: 1a0000
1STHEAPALLOC   Bytes of Heap Space Allocated: 4000000
0SECTION       THREADS subcomponent dump routine
3XMTHREADINFO      \"sleeper\" J9VMThread:0x100, j9thread_t:0x110, java/lang/Thread:0x120, state:CW, prio=5
4XESTACKTRACE          at java/lang/Thread.sleep(Native Method)
3XMTHREADINFO      \"poller\" J9VMThread:0x200, j9thread_t:0x210, java/lang/Thread:0x220, state:P, prio=5
4XESTACKTRACE          at sun/misc/Unsafe.park(Native Method)
4XESTACKTRACE          at java/util/concurrent/locks/LockSupport.parkNanos(LockSupport.java:224)
3XMTHREADINFO      \"taker\" J9VMThread:0x300, j9thread_t:0x310, java/lang/Thread:0x320, state:P, prio=5
4XESTACKTRACE          at sun/misc/Unsafe.park(Native Method)
4XESTACKTRACE          at java/util/concurrent/locks/LockSupport.park(LockSupport.java:184)
0SECTION       Javadump End section
";

#[test]
fn a_javacore_of_java_6() {
    let heap = json_of("heap", JAVA_6);
    assert_eq!([&heap["used"], &heap["capacity"]], [0x400_0000 - 0x1a_0000, 0x400_0000]);
    assert_eq!(json_of("threads", JAVA_6)["threads"].column("state"), ["TIMED_WAITING", "TIMED_WAITING", "WAITING"]);
    assert!(with_file(JAVA_6, |file| file.text("threads")).starts_with("2012-11-30 23:59:01\n"));
    let cut_in_a_number = &JAVA_6[..JAVA_6.find("0\n0SECTION       THREADS").unwrap()];
    with_file(cut_in_a_number, |file| file.rsa("heap").run().exits(1).complains("damaged"));
}

#[test]
fn a_title_is_enough_to_tell_a_crash() {
    for (event, kinds) in [("gpf", &["crash"][..]), ("abort", &["crash"]), ("user", &[])] {
        let title = format!("0SECTION       TITLE\n1TISIGINFO     Dump Event \"{event}\" (00002000) received\n");
        let report = with_file(title, |file| file.rsa("doctor --format json").run().exits(3).json());
        assert_eq!(report["findings"].column("kind"), kinds);
    }
}

#[test]
fn the_jit_logs_of_jdk_6_and_7_have_no_tiers() {
    let lines = [
        "  1       a.B::one (20 bytes)",
        "  2  !    a.B::two (31 bytes)",
        "---   n   java.lang.System::arraycopy (static)",
        "  1%      a.B::one @ 4 (20 bytes)",
        "  3 s     a.B::three (9 bytes)",
        "  3   made not entrant  (2)  a.B::three (9 bytes)",
        "  3   made zombie  (2)  a.B::three (9 bytes)",
        "  4       a.B::four (9 bytes)",
        "117       a.B::five (9 bytes)",
    ];
    for has_time in [false, true] {
        let line = |(ms, line)| if has_time { format!("{ms:7} {line}\n") } else { format!("{line}\n") };
        let log = json_of("jitlog", String::from_iter((90..).zip(lines).map(line)));
        let levels = &log["levels"];
        let counts = [levels.row("name", "untiered"), levels.row("name", "native")].map(|it| &it["count"]);
        assert_eq!(
            json!([counts, log["compiled"], log["made_not_entrant"], log["unrecognised"]]),
            json!([[6, 1], 7, 1, 0])
        );
    }
    let failed = json_of("jitlog", "  1       a.B::one (20 bytes)\n  1   COMPILE SKIPPED: too large (not retryable)\n");
    assert_eq!(failed["failures"][0]["count"], 1);
}
