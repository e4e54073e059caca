//! The command line.

mod messages;
mod output;
mod supervise;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use clap::FromArgMatches;
use sa_core::Inspector;

use crate::context::{Context, Page};
use crate::error::{Error, Result, Status};
use crate::grammar;
use crate::request::Request;
use crate::target::{Opening, Target};
use output::Output;

/// Runs `rsa` with the process's arguments.
pub fn run() -> ExitCode {
    let status = dispatch().unwrap_or_else(|error| {
        messages::error(&error);
        error.status()
    });
    ExitCode::from(status.exit_code())
}

fn dispatch() -> Result<Status> {
    let matches = grammar::program().try_get_matches()?;
    let opening = Opening::from_arg_matches(&matches)?;
    let (name, matches) = matches.subcommand().ok_or_else(|| Error::Usage("name a view: see rsa --help".to_owned()))?;
    let request = Request::from_matches(name, matches)?;
    let target = request.needs_target.then(|| matches.get_one::<Target>(grammar::TARGET)).flatten();
    let targets = target.iter().map(|target| target.open(&opening)).collect::<Result<Vec<_>>>()?;
    execute(&request, &targets, &mut Page::default(), &mut Output::stdout())
}

/// Runs a request and prints its answer; again and again, if it watches.
fn execute(request: &Request, targets: &[Arc<Inspector>], page: &mut Page, output: &mut Output) -> Result<Status> {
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
    let mut cx = Context::new(targets, &budget, page);
    let answer = supervise::work(&budget, || request.run(&mut cx))?;
    if !cx.took_stdout {
        output.print(request, answer.as_ref(), page)?;
    }
    answer.warnings().iter().for_each(|warning| messages::warning(warning));
    messages::pause(answer.pause_ms());
    Ok(if answer.warnings().is_empty() { Status::Complete } else { Status::Partial })
}
