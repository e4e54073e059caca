//! `memory`, against the kernel, Native Memory Tracking, `malloc_info` and what the program has taken.

use std::fs;

use regex::Regex;

use super::{MIB, assert_near, collectors, resident};
use crate::support::*;

on_key_jdks!(the_parts_add_up_under_each_collector, planted_memory_is_found, tracking_agrees);
on_key_jdks!(only [17, 27]: a_server_is_explained);
on_one_jdk!(nettys_pools_have_owners, another_allocator_is_one_sum, reading_makes_no_page_resident);

fn part(report: &Value, kind: &str) -> u64 {
    report["parts"].row("kind", kind)["resident"].number()
}

fn kernel_figure(jvm: &Jvm, file: &str, key: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", jvm.pid)).unwrap();
    text.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB")?.parse::<u64>().ok()).unwrap() << 10
}

#[track_caller]
fn assert_explained(jvm: &Jvm) {
    jvm.settle();
    jvm.stop();
    let report = jvm.json("memory");
    let (sum, kernel) = (report["resident"].number(), |key| kernel_figure(jvm, "smaps_rollup", key));
    assert_eq!(report["parts"].items().iter().map(|part| part["resident"].number()).sum::<u64>(), sum);
    // ZGC's heap is all the shared memory there is, and may be mapped three times.
    let shared = kernel_figure(jvm, "status", "RssShmem:");
    let once = if shared > 0 { kernel("Rss:") - shared + kernel("Pss_Shmem:") } else { kernel("Rss:") };
    assert_near(sum, once, 2, "resident");
    assert!(part(&report, "unknown") * 100 <= sum * 3, "{}", report["parts"]);
}

fn the_parts_add_up_under_each_collector(jdk: &Jdk) {
    for collector in collectors(jdk) {
        let jvm = jdk.fixture("Producer").flags(collector).start();
        jvm.ask("litter 300");
        jvm.ask("gc");
        assert_explained(&jvm);
    }
}

fn a_server_is_explained(jdk: &Jdk) {
    let Some(jvm) = jdk.tomcat().map(Launch::start) else { return };
    jvm.ask("redeploy 2");
    jvm.ask("visit 300");
    assert_explained(&jvm);
}

fn planted_memory_is_found(jdk: &Jdk) {
    let Some(jvm) = resident(jdk).map(|it| it.flags("-Xint").start_and_settle()) else { return };
    let before = jvm.json("memory");
    let [_, small, large, _, freed] =
        ["direct 40", "small 30", "large 20", "mapped 30", "freed 60"].map(|it| jvm.ask(it));
    let after = jvm.json("memory");
    // Between the blocks that were freed, slivers stay.
    for (kind, planted) in
        [("direct", 40 * MIB), ("malloc", 50 * MIB + 60 * 32 * 1500), ("malloc-free", 60 * MIB), ("files", 30 * MIB)]
    {
        assert_near(part(&after, kind) - part(&before, kind), planted, 5, kind);
    }
    assert_eq!(after["files"].items()[0]["resident"], 30 * MIB);

    let (info, report) = (jvm.ask("info"), jvm.json("memory"));
    let last = |name| {
        let sizes = Regex::new(&format!(r#"type="{name}"[^>]* size="(\d+)""#)).unwrap();
        sizes.captures_iter(&info).last().map_or(0, |found| found[1].parse::<u64>().unwrap())
    };
    let of_arenas = |key| report["arenas"].items().iter().map(|arena| arena[key].number()).sum();
    assert_eq!(report["arenas"].items().len(), info.matches("<heap nr").count());
    assert_near(of_arenas("size"), last("current"), 1, "the arenas");
    assert_near(of_arenas("free"), last("fast") + last("rest"), 1, "their free chunks");
    assert_near(report["large_block_bytes"].number(), last("mmap"), 1, "the large blocks");

    jvm.ask("deflaters 20");
    let (snapshot, live) = (jvm.dir().join("light.rsa"), jvm.json("memory"));
    jvm.rsa("snapshot -o").arg(&snapshot).run().exits(0);
    for kind in ["heap", "direct", "malloc", "malloc-free"] {
        assert_near(part(&snapshot.json("memory"), kind), part(&live, kind), 2, kind);
    }
    jvm.ask("direct 10");
    let growth = rsa("diff memory --format json").arg(&snapshot).arg(jvm.argument()).run().exits(0).json();
    assert!(growth["rows"][0]["key"] == "direct" && growth["rows"][0]["delta"]["resident"] == 10 * MIB, "{growth}");

    jvm.live_then_core(|target| {
        let report = target.json("memory --owners");
        assert_eq!((part(&report, "direct"), &report["is_estimate"]), (50 * MIB, &(!target.is_live()).into()));
        let owner =
            |holder| ["kind", "objects"].map(|key| report["owners"].row("holder", holder)[key].to_string()).join(" ");
        assert_eq!(owner("Resident.BUFFERS[*]"), r#""direct-buffer" 50"#);
        assert_eq!(owner("Resident.DEFLATERS[*]"), r#""deflater" 20"#);
        assert_eq!(owner("Resident.mapped"), r#""mapped-buffer" 1"#);

        let buffer = format!("{:#x}", target.json("inspect Resident.BUFFERS[0].address")["value"].number() + 9);
        for (address, name) in [
            (&small, "a block of 32784"),
            (&large, "a block of 105"),
            (&buffer, "a direct buffer of 1048576"),
            (&freed, "a "),
        ] {
            let found = target.json(&format!("whatis {address}"));
            assert!(
                found["name"].string().starts_with(name) && found["within"].string().starts_with("malloc"),
                "{found}"
            );
        }
    });
}

fn tracking_agrees(jdk: &Jdk) {
    let Some(launch) = resident(jdk) else { return };
    let jvm = launch.flags("-XX:NativeMemoryTracking=summary -XX:+UseG1GC -Xshare:off").start();
    jvm.ask("direct 40");
    jvm.settle();
    let report = jvm.json("memory");
    // JDK 8 tracks direct buffers among the VM's own blocks.
    for kind in
        ["heap", "gc", "metaspace", "code", "direct"].into_iter().filter(|kind| jdk.release > 8 || *kind != "direct")
    {
        let part = report["parts"].row("kind", kind);
        assert_near(part["committed"].number(), part["tracked"].number(), 5, kind);
    }
}

fn nettys_pools_have_owners(jdk: &Jdk) {
    let Some((launch, jars)) = resident(jdk).zip(debian_jars(&["netty-buffer", "netty-common"])) else { return };
    let past_the_jdk = if jdk.release > 8 {
        "--add-opens java.base/java.nio=ALL-UNNAMED -Dio.netty.tryReflectionSetAccessible=true"
    } else {
        ""
    };
    // Netty would wrap one buffer in 128, at random, in its leak detector.
    let launch = launch.flags("-Dio.netty.leakDetection.level=disabled");
    let jvm = jars.into_iter().fold(launch, Launch::class_path).flags(past_the_jdk).start();
    jvm.ask("netty 20");
    let report = jvm.json("memory --owners");
    assert_near(part(&report, "direct"), 20 * MIB, 5, "direct");
    assert_eq!(report["owners"].row("kind", "netty-pool")["bytes"], report["direct"]["netty"].number() / MIB * MIB);
    assert_eq!(report["owners"].row("holder", "Resident.OTHERS[*]")["bytes"], 20 * MIB);
}

fn another_allocator_is_one_sum(jdk: &Jdk) {
    let library = format!("/usr/lib/{}-linux-gnu/libjemalloc.so.2", std::env::consts::ARCH);
    let Some(launch) = resident(jdk).filter(|_| fs::exists(&library).unwrap()) else {
        return skip("the test of jemalloc");
    };
    let jvm = launch.env("LD_PRELOAD", library).flags("-Xint").start_and_settle();
    let before = jvm.json("memory");
    jvm.ask("large 100");
    let after = jvm.json("memory");
    assert!(after["allocator"] == "jemalloc" && after["arenas"].items().is_empty());
    assert_near(part(&after, "malloc") - part(&before, "malloc"), 100 * MIB, 5, "malloc");
}

fn reading_makes_no_page_resident(jdk: &Jdk) {
    let Some(jvm) = resident(jdk).map(Launch::start_and_settle) else { return };
    jvm.ask("freed 20");
    jvm.stop();
    // Opening any JVM reads the VM's tables, which are pages of its library.
    jvm.json("info");
    let pages = || ["RssAnon:", "RssShmem:"].map(|key| kernel_figure(&jvm, "status", key));
    let before = pages();
    assert_eq!((jvm.json("memory")["pause_ms"].as_f64(), pages()), (Some(0.0), before));
}
