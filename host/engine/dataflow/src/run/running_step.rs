//! What an operator uses to take packets, start tasks and emit.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use anyhow::Result;
use sluicebox_packets::{Batch, Packet, Picked, Pool, Slices, Spool, rows_that_fit};
use sluicebox_sandbox::{Call, Message, Wait};

use super::Round;
use super::executor::{Start, Task};
use super::network::Taken;
use crate::{Account, Label, Sizes, chain};

/// One running step.
#[derive(Clone)]
pub(super) struct RunningStep {
    pub round: Arc<Round>,
    pub step: usize,
    pub node: Arc<Label>,
    pub account: Arc<Account>,
    /// The round's, fitted to the width of its rows.
    pub sizes: Sizes,
}

impl RunningStep {
    pub fn pool(&self) -> &Pool {
        &self.round.pool
    }

    pub fn sizes(&self) -> &Sizes {
        &self.sizes
    }

    /// For a source: it has this many parts to read.
    pub fn expect_parts(&self, parts: usize) {
        self.round.watch.gauges.parts.fetch_add(parts as u64, Relaxed);
    }

    pub fn count_part(&self) {
        self.round.watch.gauges.parts_read.fetch_add(1, Relaxed);
    }

    /// Counts rows that a source has left out as if it had emitted them.
    pub fn count_left_out(&self, rows: u64) {
        self.round.network.count_at_anchors(self.step, 0, rows);
    }

    pub fn is_read(&self, output: usize) -> bool {
        self.round.network.is_read(self.step, output)
    }

    /// The next packets of an input, once the step's consumers have room for what will come of them.
    pub async fn take(&self, input: usize) -> Option<Taken> {
        self.room().await;
        self.round.network.take(self.step, input).await
    }

    /// The rest of an input.
    pub async fn take_all(&self, input: usize) -> Result<Vec<Packet>> {
        let mut all = Spool::default();
        while let Some(taken) = self.take(input).await {
            self.hold(&mut all, self.joined(taken.packets)?)?;
        }
        Ok(all.finish())
    }

    /// Adds a packet to those that the step holds.
    pub fn hold(&self, held: &mut Spool, packet: Packet) -> Result<()> {
        Ok(held.push(self.pool(), packet, self.sizes.largest_held())?)
    }

    /// One packet with the rows of one or more.
    pub fn joined(&self, mut packets: Vec<Packet>) -> Result<Packet> {
        Ok(if packets.len() == 1 { packets.remove(0) } else { Packet::new(self.pool(), self.load(packets)?) })
    }

    /// One batch with the rows of one or more packets.
    pub fn load(&self, packets: Vec<Packet>) -> Result<Batch> {
        Ok(Batch::load(self.pool(), packets)?)
    }

    pub async fn room(&self) {
        self.round.network.room(self.step, None).await;
    }

    pub fn ticket(&self) -> Arc<Ticket> {
        Arc::new(Ticket { running: self.clone(), number: self.round.network.issue(self.step) })
    }

    /// Room for as many tasks as keep every thread busy, even while one waits for its turn.
    pub fn task_set<T>(&self) -> TaskSet<T> {
        let threads = self.sizes().threads;
        self.task_set_of(threads + usize::from(threads > 1))
    }

    pub fn task_set_of<T>(&self, size: usize) -> TaskSet<T> {
        let (tasks, results, longest_chain) = Default::default();
        TaskSet { running: self.clone(), size, started: 0, tasks, results, longest_chain }
    }
}

impl Taken {
    pub fn start(&self) -> Start {
        if self.fresh { Start::Here } else { Start::Later }
    }
}

/// A place in a step's output. What is emitted through it follows all that earlier tickets emit.
pub(super) struct Ticket {
    running: RunningStep,
    pub number: u64,
}

impl Ticket {
    /// A row with a large value goes alone, since a tool that reads a column gets all of it.
    pub async fn send(&self, output: usize, batch: &Batch) {
        let (network, step) = (&self.running.round.network, self.running.step);
        if batch.large_bytes() == 0 {
            return network.emit(step, self.number, output, batch).await;
        }
        let columns: Vec<_> = batch.columns().iter().flatten().map(|column| Picked { column, rows: None }).collect();
        let mut start = 0;
        while start < batch.rows() {
            let end = start + rows_that_fit(&columns, start..batch.rows(), self.running.sizes().packet);
            network.emit(step, self.number, output, &batch.slice(start..end)).await;
            start = end;
        }
    }

    /// Gathers rows and emits them, a packet at a time.
    pub async fn send_picked(&self, output: usize, columns: Vec<Option<Picked<'_>>>, rows: usize) -> Result<()> {
        let mut slices = Slices::new(columns, rows, self.running.sizes().packet);
        while let Some(batch) = slices.next(self.running.pool())? {
            self.send(output, &batch).await;
        }
        Ok(())
    }

    /// Waits until every earlier ticket has ended.
    pub async fn turn(&self) {
        self.running.round.network.turn(self.running.step, self.number).await;
    }

    pub fn complete(&self) {
        self.running.round.network.complete(self.running.step, self.number);
    }
}

impl Call for Ticket {
    fn emit(&self, output: usize, batch: Batch) -> Wait<'_> {
        Box::pin(async move { self.send(output, &batch).await })
    }

    fn take_baton(&self) -> Wait<'_, Vec<u8>> {
        Box::pin(self.running.round.network.take_baton(self.running.step, self.number))
    }

    fn pass_baton(&self, baton: Vec<u8>) {
        self.running.round.network.pass_baton(self.running.step, self.number, baton);
    }

    fn earlier_writers(&self) -> Wait<'_> {
        Box::pin(self.running.round.network.earlier_writers(self.running.step))
    }

    fn wait_outside(&self, work: Box<dyn FnOnce() + Send>) -> Wait<'_> {
        Box::pin(self.running.round.executor.wait_outside(work))
    }

    fn report(&self, message: Message) {
        self.running.round.network.report(self.running.step, self.number, message);
    }

    fn count_conversions(&self, count: u64, for_cast: bool) {
        self.running.round.network.count_conversions(self.running.step, count, for_cast);
    }
}

/// A step's running tasks. A task that fails ends the round at once.
pub(super) struct TaskSet<T = ()> {
    running: RunningStep,
    size: usize,
    started: usize,
    tasks: VecDeque<(usize, Task<(T, Duration)>)>,
    results: Vec<(usize, T)>,
    /// Of the tasks that have ended.
    longest_chain: Duration,
}

impl<T: Send + 'static> TaskSet<T> {
    pub fn at_most(self, size: usize) -> Self {
        Self { size: self.size.min(size), ..self }
    }

    /// Waits until another task may start.
    pub async fn vacancy(&mut self) {
        self.wait_for(self.size - 1).await;
    }

    pub fn spawn(&mut self, start: Start, work: impl Future<Output = Result<T>> + Send + 'static) {
        let (running, number) = (self.running.clone(), self.started);
        self.started += 1;
        let task = self.running.round.executor.spawn(start, running.account.clone(), async move {
            (running.round.or_fail(&running.node, work.await).await, chain::length())
        });
        self.tasks.push_back((number, task));
    }

    /// The results of the tasks that have ended, as far as the first that has not, in the order in which they were started.
    pub fn ended(&mut self) -> Vec<T> {
        self.results.sort_by_key(|(number, _)| *number);
        let first_running = self.tasks.front().map_or(usize::MAX, |(number, _)| *number);
        let count = self.results.partition_point(|(number, _)| *number < first_running);
        self.results.drain(..count).map(|(_, result)| result).collect()
    }

    /// Waits for every task, and gives their results in the order in which they were started.
    pub async fn finish(mut self) -> Vec<T> {
        self.wait_for(0).await;
        self.ended()
    }

    async fn wait_for(&mut self, most_running: usize) {
        poll_fn(|context| {
            self.tasks.retain_mut(|(number, task)| match Pin::new(task).poll(context) {
                Poll::Ready((result, chain)) => {
                    self.longest_chain = self.longest_chain.max(chain);
                    self.results.push((*number, result));
                    false
                }
                Poll::Pending => true,
            });
            if self.tasks.len() <= most_running { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        if most_running == 0 {
            chain::follow(self.longest_chain);
        }
    }
}
