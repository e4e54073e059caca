//! Every view against a real application on each collector, while rsa is disturbed at seeded moments.
//!
//! By default each collector gets a short round on one JDK. `scripts/soak` sets `RSA_SOAK_EVENTS`, and that many
//! disturbances are then shared among the collectors, and among all the JDKs that have each.

use std::collections::BTreeMap;

use super::catalogue::{commands, showcase};
use super::disturbance::{Disturbance, Moment};
use super::signal_storm::SignalStorm;
use crate::support::*;

const COLLECTORS: usize = 6;
const SHORT_ROUND: usize = 3 * Disturbance::ALL.len();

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
        let command = format!("{} {}", random.pick(commands_for_application()), random.pick(&["", "--freeze"]));
        let moment = Moment::seeded(random);
        let _on_failure = Context(format!("{disturbance:?} of `{command}` at {moment:?}, on {jdk} with {flags}"));
        in_a_pause += usize::from(disturbance.inflict(jvm, &command, moment));
        *tally.entry(disturbance).or_default() += 1;
    }
    let jobs = jvm.ask("jobs");
    wait_until("the application to go on with its work", || jvm.ask("jobs") != jobs);
    assert_eq!(jvm.ask("audit"), "true");
    let signals = storm.assert_none_lost();
    println!("{jdk} {flags}: {events} events, {in_a_pause} in a pause, {signals} signals kept; {tally:?}");
}

/// The catalogue's commands, about classes and methods that every application has. Its addresses are wild here.
fn commands_for_application() -> &'static [String] {
    static COMMANDS: Shared<Vec<String>> = Shared::new();
    let adapt = |command: &String| {
        let command = command.replace("Showcase::total", "java.lang.String::hashCode");
        let command = command.replace("Showcase.INDEX", "java.lang.System.props");
        command.replace("Showcase$Book", "java.lang.Thread").replace("Showcase", "java.util.HashMap")
    };
    COMMANDS.get(Jdk::any(), || commands(&showcase(Jdk::any()).start()).iter().map(adapt).collect())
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
