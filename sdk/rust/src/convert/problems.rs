//! Conversion messages, gathered before their rows' numbers are known.

use crate::Context;
use crate::report::{self, Severity};

/// The first few conversion problems in one column of one packet. Later ones are only counted, because the host
/// would not show them.
#[derive(Debug, Clone)]
pub struct Problems {
    found: Vec<(usize, String)>,
    room: usize,
    unworded: u64,
    for_cast: bool,
    is_quiet: bool,
}

impl Problems {
    /// Room for as many as the run shows, and one more so that it can say that there were more.
    pub fn new(context: &Context) -> Self {
        Self::with_room(context.conversion_limit as usize + 1)
    }

    /// Room for this many.
    pub fn with_room(room: usize) -> Self {
        Self { found: Vec::new(), room, unworded: 0, for_cast: false, is_quiet: false }
    }

    /// It [withholds](report::withhold) them all.
    pub fn quiet() -> Self {
        Self { is_quiet: true, ..Self::with_room(0) }
    }

    /// Credits the problems to the tool whose casts this source took over.
    #[must_use]
    pub fn for_cast(self) -> Self {
        Self { for_cast: true, ..self }
    }

    /// Notes a problem with a row of the packet.
    pub fn add(&mut self, row: usize, word: impl FnOnce() -> String) {
        if self.found.len() < self.room {
            self.found.push((row, word()));
        } else if self.is_quiet {
            report::withhold();
        } else {
            self.unworded += 1;
        }
    }

    /// The rows and messages so far.
    pub fn found(&self) -> &[(usize, String)] {
        &self.found
    }

    /// Sends the problems to the host and forgets them. `first_row` counts the rows before the packet.
    pub fn report(&mut self, first_row: u64) {
        for (row, text) in self.found.drain(..) {
            report::send(Severity::Conversion, text, Some(first_row + row as u64), self.for_cast);
        }
        report::count_unworded(std::mem::take(&mut self.unworded), self.for_cast);
    }
}
