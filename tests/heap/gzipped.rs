//! A gzipped dump has the form of the JVM's own, in which MAT can seek.

use std::{fs, io};

use flate2::bufread::GzDecoder;

use crate::support::*;

on_each_jdk!(only [17]: each_member_is_within_the_size_that_the_first_names);

fn each_member_is_within_the_size_that_the_first_names(jdk: &Jdk) {
    let jvm = jdk.fixture("Hoard").arg("list").arg("200000").start();
    jvm.jcmd("GC.heap_dump -gz=1 theirs.gz");
    jvm.rsa("hprof --gzip -o ours.gz").current_dir(jvm.dir()).run().exits(0);
    let [theirs, ours] = ["theirs.gz", "ours.gz"].map(|name| fs::read(jvm.dir().join(name)).unwrap());
    let comment = |file: &[u8]| String::from_utf8(GzDecoder::new(file).header()?.comment()?.to_vec()).ok();
    assert_eq!(comment(&ours), comment(&theirs));

    let limit: u64 = comment(&ours).unwrap().strip_prefix("HPROF BLOCKSIZE=").unwrap().parse().unwrap();
    let (mut rest, mut sizes) = (ours.as_slice(), Vec::new());
    while !rest.is_empty() {
        sizes.push(io::copy(&mut GzDecoder::new(&mut rest), &mut io::sink()).unwrap());
    }
    // MAT takes an empty member for the end.
    assert!(sizes.iter().all(|size| (1..=limit).contains(size)) && sizes.contains(&limit), "{sizes:?}");
}
