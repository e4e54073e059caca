//! A script's redirection cannot catch a file that is written to stdout.

use crate::support::*;

on_one_jdk!(every_name_of_stdout_is_refused_beside_a_redirection);

fn every_name_of_stdout_is_refused_beside_a_redirection(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").start();
    for name in ["-", "/dev/stdout", "/dev/fd/1"] {
        let rsa = jvm.rsa("batch").stdin(format!("hprof -o {name} > heap.hprof")).current_dir(jvm.dir());
        let outcome = rsa.run().exits_with_one_of(&[1, 2]).complains("write `-o heap.hprof`");
        assert!(!outcome.stdout.contains("JAVA PROFILE") && !jvm.dir().join("heap.hprof").exists());
    }
}
