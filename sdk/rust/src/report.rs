//! Messages for the person who runs the workflow. The host adds the tool's name.

use std::cell::Cell;
use std::fmt::Display;

pub use crate::bindings::data::Severity;
use crate::bindings::packets;
use crate::{Column, Field, Result};

/// Reports something worth knowing.
pub fn info(text: impl Display) {
    send(Severity::Info, text, None, false);
}

/// Reports something that may be a mistake.
pub fn warning(text: impl Display) {
    send(Severity::Warning, text, None, false);
}

/// Reports an error and goes on, so that further errors are found too. The run fails and publishes nothing.
pub fn error(text: impl Display) {
    send(Severity::Error, text, None, false);
}

/// Reports something about one row, counted from 0.
pub fn at_row(severity: Severity, row: u64, text: impl Display) {
    send(severity, text, Some(row), false);
}

pub(crate) fn send(severity: Severity, text: impl Display, row: Option<u64>, for_cast: bool) {
    if IS_QUIET.get() { withhold() } else { packets::report(severity, &text.to_string(), row, for_cast) }
}

/// Counts failed conversions that were past the run's limit, and so were not worded.
pub fn unworded_conversions(count: u64) {
    count_unworded(count, false);
}

pub(crate) fn count_unworded(count: u64, for_cast: bool) {
    if count > 0 {
        if IS_QUIET.get() { withhold() } else { packets::count_conversions(count, for_cast) }
    }
}

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    static HAS_WITHHELD: Cell<bool> = const { Cell::new(false) };
}

/// Says that a problem is not reported, because its column is [only for the host](crate::Opening::only_for_host). The
/// cache then does not keep that column.
pub fn withhold() {
    if !HAS_WITHHELD.replace(true) {
        packets::withhold();
    }
}

/// Does some work, and [withholds](withhold) its messages if `is_quiet`.
pub fn quietly<T>(is_quiet: bool, work: impl FnOnce() -> T) -> T {
    let was_quiet = IS_QUIET.replace(is_quiet || IS_QUIET.get());
    let result = work();
    IS_QUIET.set(was_quiet);
    result
}

/// As [`quietly`], for work that makes a column. An error is withheld too, and gives so many nulls.
pub fn quiet_column(
    is_quiet: bool,
    field: &Field,
    rows: usize,
    work: impl FnOnce() -> Result<Column>,
) -> Result<Column> {
    match quietly(is_quiet, work) {
        Err(_) if is_quiet => {
            withhold();
            Ok(Column::nulls(field, rows))
        }
        outcome => outcome,
    }
}
