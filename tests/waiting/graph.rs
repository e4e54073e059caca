//! What each thread waits for, and on.

use nix::sys::stat::Mode;
use serde_json::json;

use super::{virtual_waits, waits};
use crate::support::*;

on_key_jdks!(readers_and_queues_without_an_owner, futures_lead_to_their_thread_or_queue, sockets_and_pipes);
on_each_jdk!(only [21, 25, 27]: unmounted_threads_deadlock);

fn wait_of<'a>(dump: &'a Value, thread: &str) -> &'a Value {
    &dump["threads"].row("name", thread)["waits_for"]
}

fn readers_and_queues_without_an_owner(jdk: &Jdk) {
    waits(jdk, &["readers", "ownerless", "abandon"]).live_then_core(|target| {
        let dump = target.json("threads --locks");
        let mut readers = wait_of(&dump, "writer")["readers"].column("name");
        readers.sort_unstable();
        assert_eq!(readers, ["first", "last", "middle"]);
        for (thread, kind, detail) in [
            ("writer", "read_lock", "3 read holds"),
            ("stamping", "stamped_lock", "read by 2"),
            ("acquiring-8", "semaphore", "0 free"),
            ("counting", "latch", "2 to go"),
        ] {
            let wait = wait_of(&dump, thread);
            assert_eq!((wait["kind"].string(), wait["detail"].string()), (kind, detail));
        }
        assert_eq!(dump["locks"].row("kind", "semaphore")["waiters"].items().len(), 9);
        let abandoned = wait_of(&dump, "patient");
        assert_eq!((&abandoned["owner"]["name"], &abandoned["owner_ended"]), (&json!("careless"), &json!(true)));
        assert_eq!(dump["deadlocks"], json!([]));
        let text = target.text("threads --locks");
        assert!(["also read by", "but has ended", "no known owner"].iter().all(|it| text.contains(it)), "{text}");
    });
}

fn futures_lead_to_their_thread_or_queue(jdk: &Jdk) {
    waits(jdk, &["futures"]).live_then_core(|target| {
        let dump = target.json("threads --locks");
        assert_eq!(wait_of(&dump, "wants soup")["owner"]["name"], "cook-1");
        assert_eq!(wait_of(&dump, "wants stew")["owner"]["name"], "cook-2");
        let queued = wait_of(&dump, "wants the bill");
        assert_eq!((&queued["owner"], &queued["executor"]), (&json!(null), &json!("cook")));
    });
}

fn sockets_and_pipes(jdk: &Jdk) {
    let jvm = waits(jdk, &["pools"]);
    let folder = scratch_dir();
    let pipe = folder.path().join("orders.pipe");
    nix::unistd::mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    let peer = format!("127.0.0.1:{}", jvm.ask(&format!("io {}", pipe.display())));
    jvm.settle();
    let stdin = &jvm.json("threads main")["threads"][0]["waits_on"][0];
    assert!(stdin["text"] == "descriptor 0" && stdin["opened"].string().starts_with("pipe:"), "{stdin}");
    jvm.live_then_core(|target| {
        let dump = target.json("threads");
        let thread = |name| dump["threads"].row("name", name);
        for name in ["stream", "channel"] {
            assert_eq!(thread(name)["waits_on"], json!([{"kind": "socket", "text": peer}]));
        }
        assert_eq!(thread("pipe")["waits_on"], json!([{"kind": "file", "text": pipe}]));
        let idle = ["half-1", "half-4", "clock-1", "Finalizer", "stream"].map(|name| &thread(name)["idle"]);
        assert_eq!(idle, [false, true, true, true, false]);
        let page = target.text("threads --cpu");
        assert!(page.contains(&format!("socket {peer}")) && page.contains("Waits::hang"), "{page}");
    });
}

fn unmounted_threads_deadlock(jdk: &Jdk) {
    // Up to 23, a thread in a monitor stays on its carrier.
    let scenes = if jdk.release >= 24 { &["locks", "monitors"][..] } else { &["locks"] };
    let jvm = virtual_waits(jdk, scenes);
    let cycles = |target: &dyn Target| {
        let dump = target.json("threads --locks");
        let names = dump["deadlocks"].items().iter().flat_map(|it| it["threads"].items());
        let mut names: Vec<_> = names.map(|name| name.string().to_owned()).collect();
        names.sort();
        names
    };
    let expected = &["entrant-0", "entrant-1", "locker-0", "locker-1"][4 - 2 * scenes.len()..];
    wait_until("the deadlocks", || cycles(&jvm) == expected);
    jvm.settle();
    jvm.live_then_core(|target| {
        assert_eq!(cycles(target), expected);
        crate::doctor::assert_finds(target, "deadlock", "locker-1");
    });
}
