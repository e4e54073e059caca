//! Running one request, and printing what comes of it.

use std::sync::Arc;
use std::time::Instant;

use sa_core::Inspector;

use super::output::Output;
use super::{messages, supervise};
use crate::context::Page;
use crate::error::{Result, Status};
use crate::request::{Ran, Request};

/// Runs a request and prints its answer; again and again, if it watches.
pub fn execute(request: &Request, targets: &[Arc<Inspector>], page: &mut Page, output: &mut Output) -> Result<Status> {
    let Some(interval) = request.job.watch() else {
        return execute_once(request, targets, page, output);
    };
    output.one_line_each();
    let mut status = execute_once(request, targets, page, output)?;
    let mut due = Instant::now();
    while targets.iter().all(|target| target.is_live()) {
        due = Instant::now().max(due + interval);
        match supervise::sleep_until(due).and_then(|()| execute_once(request, targets, page, output)) {
            Ok(latest) => status = status.max(latest),
            Err(error) if error.is_cancelled() => break,
            Err(error) if error.is_exited() => {
                messages::notice("the JVM has exited");
                break;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(status)
}

fn execute_once(request: &Request, targets: &[Arc<Inspector>], page: &mut Page, output: &mut Output) -> Result<Status> {
    let budget = request.options.budget();
    let run = || request.run(targets, &budget, page);
    let Ran { answer, took_stdout } = supervise::work(&budget, request.job.ends_by_interrupt(), run)?;
    if !took_stdout {
        output.print(request, answer.as_ref(), page)?;
    }
    answer.warnings().iter().for_each(|warning| messages::warning(warning));
    messages::pause(answer.pause_ms());
    Ok(if answer.warnings().is_empty() { Status::Complete } else { Status::Partial })
}
