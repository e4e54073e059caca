//! Every view against a real application on each collector, while rsa is disturbed at seeded moments.
//!
//! By default each collector gets a short round on one JDK. `scripts/soak` sets `RSA_SOAK_EVENTS`, and that many
//! disturbances are then shared among the collectors, and among all the JDKs that have each.

use std::collections::BTreeMap;

use super::catalogue::commands_for_any_program;
use super::disturbance::{Disturbance, Found, Moment};
use super::signal_storm::SignalStorm;
use crate::support::*;

const COLLECTORS: usize = 6;
const ATTEMPTS: usize = 200;
const SHORT_ROUND: usize = 2 * Disturbance::ALL.len();

#[test]
fn serial() {
    soak("Serial");
}

#[test]
fn parallel() {
    soak("Parallel");
}

#[test]
fn cms() {
    soak("ConcMarkSweep");
}

#[test]
fn g1() {
    soak("G1");
}

#[test]
fn shenandoah() {
    soak("Shenandoah");
}

#[test]
fn z() {
    soak("Z");
}

fn soak(collector: &str) {
    let flags = format!("-XX:+UnlockExperimentalVMOptions -XX:+Use{collector}GC");
    let mut random = Seeded(Seeded::from_env().word() ^ collector.bytes().map(u64::from).sum::<u64>());
    let jdks: Vec<&Jdk> = Jdk::all().iter().filter(|jdk| jdk.accepts(&flags)).collect();
    if jdks.is_empty() {
        return skip(&format!("the soak on {collector}, which no JDK here has"));
    }
    match std::env::var("RSA_SOAK_EVENTS") {
        Ok(events) => {
            let events = events.parse::<usize>().expect("RSA_SOAK_EVENTS is a number");
            jdks.iter().for_each(|jdk| round(jdk, &flags, events.div_ceil(COLLECTORS * jdks.len()), &mut random));
        }
        Err(_) => round(random.pick::<&Jdk>(&jdks), &flags, SHORT_ROUND, &mut random),
    }
}

fn round(jdk: &Jdk, flags: &str, events: usize, random: &mut Seeded) {
    let Some(application) = jdk.application() else { return };
    let Some(mut storm) = SignalStorm::start(jdk, application.flags(flags).flags("-Xmx128m").arg("5")) else { return };
    let jvm = &storm.jvm;
    let mut tally = BTreeMap::<Disturbance, usize>::new();
    let mut in_a_pause = 0;
    for &disturbance in Disturbance::ALL.iter().cycle().take(events) {
        let attempt = || {
            let command = format!("{} {}", random.pick(commands_for_any_program()), random.pick(&["", "--freeze"]));
            let moment = Moment::seeded(random);
            let _on_failure = Context(format!("{disturbance:?} of `{command}` at {moment:?}, on {jdk} with {flags}"));
            disturbance.inflict(jvm, &command, moment)
        };
        // One that comes after rsa has ended is no event.
        let found = std::iter::repeat_with(attempt).take(ATTEMPTS).find(|found| *found != Found::Ended);
        in_a_pause += usize::from(found.expect("rsa runs long enough to be disturbed") == Found::Holding);
        *tally.entry(disturbance).or_default() += 1;
    }
    let jobs = jvm.ask("jobs");
    wait_until("the application to go on with its work", || jvm.ask("jobs") != jobs);
    assert_eq!(jvm.ask("audit"), "true");
    let signals = storm.assert_none_lost();
    println!("{jdk} {flags}: {events} events, {in_a_pause} in a pause, {signals} signals kept; {tally:?}");
}

/// Says what was under way when a check fails.
struct Context(String);

impl Drop for Context {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("during {}", self.0);
        }
    }
}
