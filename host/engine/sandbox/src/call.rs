//! The engine's side of a call into an instance.

use std::pin::Pin;

use sluicebox_contract::Severity;
use sluicebox_packets::Batch;

/// A future that the sandbox awaits while the instance is suspended.
pub type Wait<'a, T = ()> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The engine's side of one call into an instance.
pub trait Call: Send + Sync {
    /// Takes checked rows, and waits while the consumers are behind.
    fn emit(&self, output: usize, batch: Batch) -> Wait<'_>;
    /// Waits for the baton of the step's previous call.
    fn take_baton(&self) -> Wait<'_, Vec<u8>>;
    /// Releases the step's next call.
    fn pass_baton(&self, baton: Vec<u8>);
    /// Waits until the steps before this one have finished writing their files.
    fn earlier_writers(&self) -> Wait<'_>;
    /// Does work that waits for the world outside, without holding up a compute thread.
    fn wait_outside(&self, work: Box<dyn FnOnce() + Send>) -> Wait<'_>;
    /// Takes a message.
    fn report(&self, message: Message);
    /// Takes the number of some failed conversions that have no messages.
    fn count_conversions(&self, _count: u64, _for_cast: bool) {}
}

/// Something that a tool reports.
#[derive(Debug, Clone)]
pub struct Message {
    /// How much it matters.
    pub severity: Severity,
    /// What it says.
    pub text: String,
    /// The row that it is about, from 0.
    pub row: Option<u64>,
    /// It belongs to the tool whose casts this source took over.
    pub for_cast: bool,
}

/// A call outside any step, which hands its messages to a function. The instance has no outputs, so it cannot emit, and
/// nothing else runs while it waits.
pub struct OnlyMessages<F>(pub F);

impl<F: Fn(Message) + Send + Sync> Call for OnlyMessages<F> {
    fn emit(&self, _output: usize, _batch: Batch) -> Wait<'_> {
        Box::pin(async {})
    }

    fn take_baton(&self) -> Wait<'_, Vec<u8>> {
        Box::pin(async { Vec::new() })
    }

    fn pass_baton(&self, _baton: Vec<u8>) {}

    fn earlier_writers(&self) -> Wait<'_> {
        Box::pin(async {})
    }

    fn wait_outside(&self, work: Box<dyn FnOnce() + Send>) -> Wait<'_> {
        Box::pin(async { work() })
    }

    fn report(&self, message: Message) {
        self.0(message);
    }
}
