//! Dumps that are compressed, cut off, damaged, huge, or written on an `OutOfMemoryError`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use nix::sys::resource::Resource;

use super::dump_by_jcmd;
use crate::heap::zoo;
use crate::support::*;

const VIEWS: &str = "info\nhisto\nhisto --live\nobjects String --top 3\nstrings Zo\nduplicates\nretained --top 3\n\
                     inspect Zoo.MAP\npath Zoo.chain\nclasses\nloaders\nprops\nthreads --locals\ndoctor\n";

fn out_of_memory(jdk: &Jdk, command: &str) -> (Jvm, PathBuf) {
    let jvm =
        jdk.fixture("Glutton").flags("-Xmx40m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=oom.hprof").start();
    jvm.ask(command);
    let dump = jvm.dir().join("oom.hprof");
    (jvm, dump)
}

fn the_thread_that_failed_leads(jdk: &Jdk) {
    let (_jvm, dump) = out_of_memory(jdk, "gorge");
    let report = dump.json("threads --locals");
    assert_eq!([&report["out_of_memory"]["name"], &report["threads"][0]["name"]], ["glutton"; 2]);
    let locals = &report["threads"][0]["frames"].row("method", "Glutton::gorge")["locals"];
    assert!(locals.row("class", "java.util.ArrayList")["value"].string().starts_with("ArrayList of "));
    assert!(dump.text("threads").starts_with("OutOfMemoryError: in \"glutton\""));
    assert_eq!(dump.json("info")["trigger"], "an OutOfMemoryError");

    let finding = &dump.json("doctor")["findings"][0];
    assert_eq!([&finding["kind"], &finding["next"]], ["out-of-memory", "suspects"]);
    assert!(finding["evidence"][0].string().starts_with("thrown in Glutton::gorge (Glutton.java:"), "{finding}");
    let top = &dump.json("retained --top 1")["tree"][0];
    assert_eq!([&top["object"]["class"], &top["root"]["thread"]], ["java.util.ArrayList", "glutton"]);
}

fn a_field_is_blamed_before_the_stack_that_adds_to_it(jdk: &Jdk) {
    let (_jvm, dump) = out_of_memory(jdk, "hoard");
    assert_eq!(dump.json("suspects")["suspects"][0]["field"], "Glutton.PANTRY");
}
on_one_jdk!(a_field_is_blamed_before_the_stack_that_adds_to_it);

fn a_dump_that_is_cut_off_gives_what_it_holds(jdk: &Jdk) {
    let (_jvm, dump) = out_of_memory(jdk, "gorge");
    let (whole, file) = (zoo::counts(&dump.json("histo"))["[J"].0, File::options().write(true).open(&dump).unwrap());
    let length = file.metadata().unwrap().len();
    // Without only its last record, it still does not say that it is whole.
    for cut in [length - 9, length - (10 << 20)] {
        file.set_len(cut).unwrap();
        let histogram = dump.rsa("histo --format json").run().exits(3).complains("cut off").json();
        assert!((whole / 2..=whole).contains(&zoo::counts(&histogram)["[J"].0));
        let retained = dump.rsa("retained --top 1 --format json").run().exits(3).complains("counts as a root").json();
        assert_eq!(retained["reachable_bytes"].number() >> 20, histogram["bytes"].number() >> 20);
        assert!(
            dump.json_maybe_partial("threads")["threads"][0]["frames"].column("method").contains(&"Glutton::gorge")
        );
    }
    file.set_len(1000).unwrap();
    dump.rsa("histo").run().exits(1).complains("cut off or damaged before its heap");
}
on_key_jdks!(the_thread_that_failed_leads, a_dump_that_is_cut_off_gives_what_it_holds);

fn each_compression_gives_the_same(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseG1GC");
    let (packed, plain) = (dump_by_jcmd(&jvm, "-gz=1"), jvm.dir().join("plain"));
    Run::new("gzip").arg("-dc").stdin(fs::read(&packed).unwrap()).stdout(File::create(&plain).unwrap()).run().exits(0);
    let expected = plain.json("histo");
    assert_eq!((zoo::kept(&expected)["Zoo$KeptNode"].0, &packed.json("histo")), (20_000, &expected));
    for tool in ["zstd", "lz4", "xz"].into_iter().filter_map(program) {
        Run::new(tool).line("-1 -c").arg(&plain).stdout(File::create(&packed).unwrap()).run().exits(0);
        assert_eq!(packed.json("histo"), expected);
    }
    File::options().write(true).open(&packed).and_then(|file| file.set_len(file.metadata()?.len() * 9 / 10)).unwrap();
    packed.rsa("histo").run().exits(3).complains("cut off");
}
on_key_jdks!(only [17]: each_compression_gives_the_same);

fn no_damage_makes_a_view_panic_or_hang(jdk: &Jdk) {
    let jvm = zoo::start(jdk, "-XX:+UseSerialGC");
    let (dump, mut random) = (dump_by_jcmd(&jvm, ""), Seeded::from_env());
    let (intact, file) = (fs::read(&dump).unwrap(), File::options().write(true).open(&dump).unwrap());
    for _ in 0..12 {
        // The records of classes and the first objects follow the texts.
        let places: Vec<_> = (0..40).map(|_| 31 + random.below(intact.len() as u64 / 3)).collect();
        places.iter().for_each(|at| file.write_all_at(&[random.word() as u8], *at).unwrap());
        let run = dump.rsa("batch --keep-going").stdin(VIEWS).limit(Resource::RLIMIT_DATA, 1 << 30).run();
        run.exits_with_one_of(&[0, 1, 3]);
        places.iter().for_each(|at| file.write_all_at(&intact[*at as usize..][..1], *at).unwrap());
    }
}

/// Arrays of zeros are added to a real dump as holes, which take no disk.
fn a_dump_past_four_gibibytes_and_larger_than_memory_opens(jdk: &Jdk) {
    const LONGS: u32 = 250_000_000;
    let jvm = zoo::start(jdk, "-XX:+UseSerialGC");
    let dump = dump_by_jcmd(&jvm, "");
    let (before, bytes) = (zoo::counts(&dump.json("histo"))["[J"], fs::read(&dump).unwrap());
    let (file, mut at) = (File::create(&dump).unwrap(), 31);
    file.write_all_at(&bytes[..31], 0).unwrap();
    for address in (1..=20u64).map(|number| number << 40) {
        let array = [&[0x23][..], &address.to_be_bytes(), &[0; 4], &LONGS.to_be_bytes(), &[11]].concat();
        let segment = [&[0x1c, 0, 0, 0, 0][..], &(array.len() as u32 + 8 * LONGS).to_be_bytes(), &array].concat();
        file.write_all_at(&segment, at).unwrap();
        at += segment.len() as u64 + 8 * u64::from(LONGS);
    }
    file.write_all_at(&bytes[31..], at).unwrap();
    let report = |command: &str| {
        dump.rsa(command).line("--format json").limit(Resource::RLIMIT_DATA, 100 << 20).run().exits(0).json()
    };
    assert_eq!(zoo::counts(&report("histo"))["[J"], (before.0 + 20, before.1 + 20 * (16 + 8 * u64::from(LONGS))));
    assert_eq!(report("inspect Zoo.ANIMAL.name")["value"], "Zoë \"the\" 猫");
    assert_eq!(report("inspect 0x140000000000 --top 1")["length"], LONGS);
    assert_eq!(report("retained Zoo.chain --top 1")["subject"]["class"], "Zoo$KeptNode");
}
on_one_jdk!(no_damage_makes_a_view_panic_or_hang, a_dump_past_four_gibibytes_and_larger_than_memory_opens);
