//! clhsdb's commands, in rsa's words.

use crate::command::Command;
use crate::error::Result;

/// The command that does the same; `None` if there is nothing to do. rsa's own commands pass through.
pub fn translate(command: &Command) -> Result<Option<Command>> {
    Ok(Some(command.clone()))
}
