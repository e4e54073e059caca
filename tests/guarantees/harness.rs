//! The other tests mean something only if the fixtures and oracles are what they claim to be.

use crate::support::*;

fn the_application_works_on_the_release_that_is_named(jdk: &Jdk) {
    let Some(application) = jdk.application() else { return };
    let jvm = application.arg("2").start();
    let version = if jdk.release == 8 { "JDK 8.".into() } else { format!("JDK {}", jdk.release) };
    assert!(jvm.jcmd("VM.version").contains(&version));
    assert_eq!(jvm.ask("audit"), "true");
    assert!(jvm.jcmd("GC.class_histogram").contains(jdk.application_package()));
}
on_each_jdk!(the_application_works_on_the_release_that_is_named);

fn a_stopped_fixture_is_told_from_a_running_one_and_sees_its_stall(jdk: &Jdk) {
    let jvm = jdk.fixture("Idle").small().start();
    jvm.ask("stall");
    jvm.stop();
    let stopped = std::time::Instant::now();
    assert!(!jvm.is_free());
    std::thread::sleep(std::time::Duration::from_millis(50));
    let least = stopped.elapsed().as_nanos() - 1_000_000;
    jvm.resume();
    assert!(!jvm.is_stopped());
    assert!(jvm.ask("stall").parse::<u128>().unwrap() >= least);
}
on_one_jdk!(a_stopped_fixture_is_told_from_a_running_one_and_sees_its_stall);
