//! The `serve`, `user` and `submit` commands.

mod serve;
mod user;

use std::io::Write;

pub use serve::Serve;
pub use user::Users;

pub use crate::submit::{Submit, publish_from_designer};

/// Writes a line on standard error, if anybody is reading.
pub(crate) fn say(line: std::fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
