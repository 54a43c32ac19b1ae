//! Messages about rows, held until a chunk ends so that they leave in row order.

use sluicebox_sdk::Context;
use sluicebox_sdk::report::{self, Severity};

pub(crate) struct Notes {
    /// The field being computed, which starts each conversion message.
    pub label: String,
    /// A conversion that was not worth wording has no text.
    held: Vec<(u64, Severity, String)>,
    /// One more than the conversion messages that the run shows, so that it can say that there were more.
    limit: usize,
    /// How many of those may still follow `last_row`.
    room: usize,
    last_row: u64,
}

impl Notes {
    pub fn new(context: &Context) -> Self {
        let limit = (context.conversion_limit as usize).saturating_add(1);
        Self { label: String::new(), held: Vec::new(), limit, room: limit, last_row: 0 }
    }

    /// How many conversion messages are worth wording for rows from this one on.
    #[inline]
    pub fn room(&self, first_row: u64) -> usize {
        if first_row < self.last_row { self.limit } else { self.room }
    }

    pub fn add(&mut self, row: u64, severity: Severity, text: String) {
        self.held.push((row, severity, text));
    }

    /// How many messages are held.
    #[inline]
    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// Forgets the messages after the first `count`, and says whether there were any.
    #[inline]
    pub fn discard_after(&mut self, count: usize) -> bool {
        self.held.drain(count..).len() > 0
    }

    #[inline]
    pub fn send(&mut self) {
        if !self.held.is_empty() {
            self.send_held();
        }
    }

    #[cold]
    fn send_held(&mut self) {
        self.held.sort_by_key(|(row, ..)| *row);
        self.room = self.room(self.held[0].0);
        let mut unworded = 0;
        for (row, severity, text) in self.held.drain(..) {
            if severity != Severity::Conversion {
                report::at_row(severity, row, text);
            } else if self.room == 0 || text.is_empty() {
                unworded += 1;
            } else {
                (self.room, self.last_row) = (self.room - 1, row);
                let separator = if self.label.is_empty() { "" } else { ": " };
                report::at_row(severity, row, format_args!("{}{separator}{text}", self.label));
            }
        }
        report::unworded_conversions(unworded);
    }
}
