//! The queues between steps: ordering, back-pressure, and why nothing deadlocks.
//!
//! Each task of a step holds a ticket, and its packets and messages are released in ticket order, so threads never
//! change what comes out. A step starts no task while a queue that it feeds is full.
//!
//! That alone would deadlock where a stream splits and rejoins. So when every task is waiting, the limit is lifted from
//! a full queue whose producer is also starving another consumer. Queued packets spill, so this costs no memory.
//!
//! One lock covers it all: a task takes about a millisecond, and touches the lock a few times.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use sluicebox_contract::Severity;
use sluicebox_packets::{Batch, Packet, Pool};
use sluicebox_sandbox::Message;

use crate::messages::{Reporter, message_bytes};
use crate::steps::{Kind, Step, Steps};
use crate::{Engine, Label, Sizes, Watch, WatchedAnchor, chain};

pub(super) struct Network {
    pool: Pool,
    reporter: Arc<Reporter>,
    watch: Arc<Watch>,
    shape: Vec<Shape>,
    state: Mutex<State>,
}

/// What never changes about a step.
struct Shape {
    node: Arc<Label>,
    cast_node: Arc<Label>,
    /// A queue that it feeds is full when it holds this much.
    capacity: usize,
    /// For each output: the queues that it feeds, with the columns that each takes.
    outputs: Vec<Vec<(usize, Vec<Option<usize>>)>>,
    inputs: Vec<usize>,
    writes: bool,
    is_silent: bool,
    stage: Stage,
    counted: Vec<(usize, Arc<WatchedAnchor>)>,
}

/// A step's part in the run's progress.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Source,
    /// It reads again what another has read.
    CopyOfSource,
    Sort,
    Other,
}

impl Stage {
    fn of(step: &Step) -> Self {
        match &step.kind {
            Kind::Work(work) if !work.only_for.is_empty() => Self::CopyOfSource,
            Kind::Sort { .. } => Self::Sort,
            _ if step.inputs.is_empty() => Self::Source,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
struct State {
    queues: Vec<Queue>,
    steps: Vec<Outbox>,
    finished: usize,
}

#[derive(Default)]
struct Queue {
    producer: usize,
    /// Less than this is joined with what follows before it is handed on, which keeps packets full.
    least: usize,
    packets: VecDeque<Sent>,
    weight: usize,
    rows_taken: u64,
    /// The producer's [`chain`], once it has ended.
    closed: Option<Duration>,
    lifted: bool,
    consumer: Option<Waker>,
}

#[derive(Default)]
struct Outbox {
    /// The tickets from `first` on. Only the first one's packets flow on at once.
    slots: VecDeque<Slot>,
    first: u64,
    held_weight: usize,
    unordered: bool,
    baton: Vec<u8>,
    baton_holder: u64,
    /// The chains that end in the baton, and in the last of the tickets before `first`.
    baton_chain: Duration,
    turn_chain: Duration,
    waiting: Vec<Waker>,
    finished: bool,
}

struct Sent {
    packet: Packet,
    chain: Duration,
}

#[derive(Default)]
struct Slot {
    packets: Vec<(usize, Sent)>,
    emitted: usize,
    messages: Vec<Message>,
    message_bytes: usize,
    /// Set once the task has let go of the baton: with what, if it changed it.
    passed: Option<(Option<Vec<u8>>, Duration)>,
    /// Its task's chain, once that has ended.
    done: Option<Duration>,
}

/// Consecutive packets that together make one task's input.
pub(super) struct Taken {
    pub packets: Vec<Packet>,
    pub first_row: u64,
    /// The consumer was waiting for them, so they are still in cache.
    pub fresh: bool,
}

fn weight(Sent { packet, .. }: &Sent) -> usize {
    packet.bytes() + packet.large_bytes() + 8 * packet.rows()
}

impl Network {
    pub fn new(steps: &Steps, engine: &Engine, sizes: &Sizes) -> Self {
        let Engine { pool, reporter, watch, .. } = engine;
        let (mut shape, mut queues) = (Vec::<Shape>::new(), Vec::new());
        for step in &steps.0 {
            let inputs = (queues.len()..).take(step.inputs.len()).collect();
            for input in &step.inputs {
                shape[input.port.step].outputs[input.port.output].push((queues.len(), input.columns.clone()));
                let least = sizes.for_width(input.columns.len()).least_taken().min(shape[input.port.step].capacity);
                queues.push(Queue { producer: input.port.step, least, ..Queue::default() });
            }
            let (caster, writes) = match &step.kind {
                Kind::Work(work) => (work.taken_casts.as_ref().map(|(_, node)| node), work.effects),
                kind => (None, matches!(kind, Kind::WriteTable { .. })),
            };
            let (node, cast_node) = (step.node.clone(), caster.unwrap_or(&step.node).clone());
            let (outputs, counted) = (vec![Vec::new(); step.outputs.len()], step.counted.clone());
            shape.push(Shape {
                node,
                cast_node,
                capacity: sizes.threads * sizes.for_width(step.width()).packet,
                outputs,
                inputs,
                writes,
                is_silent: step.only_for_host,
                stage: Stage::of(step),
                counted,
            });
        }
        for Shape { outputs, counted, .. } in &mut shape {
            // A step need not make the rows that nothing reads.
            counted.retain(|(output, _)| !outputs[*output].is_empty());
            counted.iter().for_each(|(_, anchor)| anchor.count(0));
        }
        let state = Mutex::new(State { queues, steps: shape.iter().map(|_| Outbox::default()).collect(), finished: 0 });
        Self { pool: pool.clone(), reporter: reporter.clone(), watch: watch.clone(), shape, state }
    }

    /// Whether any step reads an output.
    pub fn is_read(&self, step: usize, output: usize) -> bool {
        !self.shape[step].outputs[output].is_empty()
    }

    /// The next packets of an input; `None` at its end.
    pub async fn take(&self, step: usize, input: usize) -> Option<Taken> {
        let mut fresh = false;
        poll_fn(|context| {
            let State { queues, steps, .. } = &mut *self.state.lock();
            let queue = &mut queues[self.shape[step].inputs[input]];
            if queue.weight < queue.least && queue.closed.is_none() {
                (queue.consumer, fresh) = (Some(context.waker().clone()), true);
                return Poll::Pending;
            }
            let (mut packets, mut taken, least) = (Vec::new(), 0, queue.least);
            while let Some(sent) =
                queue.packets.pop_front_if(|next| taken == 0 || (taken < least && weight(next) < least))
            {
                taken += weight(&sent);
                chain::follow(sent.chain);
                packets.push(sent.packet);
            }
            queue.closed.filter(|_| packets.is_empty()).into_iter().for_each(chain::follow);
            let first_row = queue.rows_taken;
            queue.rows_taken += packets.iter().map(|packet| packet.rows() as u64).sum::<u64>();
            if self.shape[step].stage == Stage::Sort {
                self.watch.gauges.rows_to_sort.fetch_add(queue.rows_taken - first_row, Relaxed);
            }
            (queue.weight, queue.lifted) = (queue.weight - taken, false);
            if !self.is_full(queue) {
                steps[queue.producer].wake();
            }
            Poll::Ready((!packets.is_empty()).then_some(Taken { packets, first_row, fresh }))
        })
        .await
    }

    /// The step's next place in its output's order.
    pub fn issue(&self, step: usize) -> u64 {
        let outbox = &mut self.state.lock().steps[step];
        outbox.slots.push_back(Slot::default());
        outbox.first + outbox.slots.len() as u64 - 1
    }

    /// From now on the step's packets flow on as they come.
    pub fn give_up_order(&self, step: usize) {
        self.state.lock().steps[step].unordered = true;
    }

    /// Waits until the step may start another task or, given its ticket, until a running one may go on.
    pub async fn room(&self, step: usize, ticket: Option<u64>) {
        self.wait(step, |state| {
            let outbox = &state.steps[step];
            let may_hold = ticket == Some(outbox.first) || outbox.held_weight < self.shape[step].capacity;
            (may_hold && !self.queues_of(step).any(|queue| self.is_full(&state.queues[queue]))).then_some(())
        })
        .await;
    }

    pub async fn emit(&self, step: usize, ticket: u64, output: usize, batch: &Batch) {
        if batch.rows() == 0 {
            return;
        }
        self.count(step, output, batch.rows() as u64);
        let feeds = self.shape[step].outputs[output].iter();
        let packets: Vec<_> = feeds
            .map(|(queue, columns)| {
                (*queue, Sent { packet: Packet::new(&self.pool, batch.project(columns)), chain: chain::length() })
            })
            .collect();
        let emitted = {
            let state = &mut *self.state.lock();
            let outbox = &mut state.steps[step];
            let (flows, added) = (
                outbox.unordered || ticket == outbox.first,
                packets.iter().map(|(_, packet)| weight(packet)).sum::<usize>(),
            );
            let slot = &mut outbox.slots[(ticket - outbox.first) as usize];
            slot.emitted += added;
            let emitted = slot.emitted;
            if flows {
                self.deliver(&mut state.queues, packets);
            } else {
                slot.packets.extend(packets);
                outbox.held_weight += added;
            }
            emitted
        };
        // A task of ordinary size runs to its end, which frees its instance.
        if emitted > 2 * self.shape[step].capacity {
            self.room(step, Some(ticket)).await;
        }
    }

    pub fn count_at_anchors(&self, step: usize, output: usize, rows: u64) {
        self.shape[step].counted.iter().filter(|(own, _)| *own == output).for_each(|(_, anchor)| anchor.count(rows));
    }

    fn count(&self, step: usize, output: usize, rows: u64) {
        self.count_at_anchors(step, output, rows);
        let gauges = &self.watch.gauges;
        match self.shape[step].stage {
            Stage::Source => gauges.rows_read.fetch_add(rows, Relaxed),
            Stage::Sort => gauges.rows_sorted.fetch_add(rows, Relaxed),
            Stage::CopyOfSource | Stage::Other => 0,
        };
    }

    /// The node whose messages a step's are.
    fn speaker(&self, step: usize, for_cast: bool) -> &Arc<Label> {
        if for_cast { &self.shape[step].cast_node } else { &self.shape[step].node }
    }

    pub fn count_conversions(&self, step: usize, count: u64, for_cast: bool) {
        if self.shape[step].is_silent {
            return self.reporter.withhold(&self.shape[step].node);
        }
        self.reporter.count_unworded(self.speaker(step, for_cast), count);
    }

    pub fn report(&self, step: usize, ticket: u64, message: Message) {
        if self.shape[step].is_silent {
            return self.reporter.withhold(&self.shape[step].node);
        }
        message.row.inspect(|&row| self.watch.name_row(self.speaker(step, message.for_cast), row));
        let outbox = &mut self.state.lock().steps[step];
        let is_first = ticket == outbox.first;
        let slot = &mut outbox.slots[(ticket - outbox.first) as usize];
        if is_first && message.severity != Severity::Conversion && slot.messages.is_empty() {
            return self.relay(step, vec![message]);
        }
        // Past the limit only the reporter's count is still wanted, so that an error is never lost.
        if slot.message_bytes > self.reporter.message_limit(&self.shape[step].node) {
            return self.relay(step, std::mem::take(&mut slot.messages).into_iter().chain([message]).collect());
        }
        slot.message_bytes += message_bytes(&message.text);
        slot.messages.push(message);
    }

    pub async fn take_baton(&self, step: usize, ticket: u64) -> Vec<u8> {
        self.wait(step, |state| {
            let outbox = Some(&state.steps[step]).filter(|outbox| outbox.baton_holder >= ticket)?;
            chain::follow(outbox.baton_chain);
            Some(outbox.baton.clone())
        })
        .await
    }

    pub fn pass_baton(&self, step: usize, ticket: u64, baton: Vec<u8>) {
        let outbox = &mut self.state.lock().steps[step];
        outbox.pass_baton(ticket, Some(baton));
        outbox.wake();
    }

    /// Ends a ticket, and releases what waited behind it.
    pub fn complete(&self, step: usize, ticket: u64) {
        let State { queues, steps, .. } = &mut *self.state.lock();
        let outbox = &mut steps[step];
        outbox.pass_baton(ticket, None);
        outbox.slots[(ticket - outbox.first) as usize].done = Some(chain::length());
        outbox.wake();
        while let Some(slot) = outbox.slots.pop_front_if(|slot| slot.done.is_some()) {
            outbox.turn_chain = outbox.turn_chain.max(slot.done.unwrap_or_default());
            self.relay(step, slot.messages);
            outbox.first += 1;
            let packets = outbox.slots.front_mut().map(|next| std::mem::take(&mut next.packets)).unwrap_or_default();
            outbox.held_weight -= packets.iter().map(|(_, packet)| weight(packet)).sum::<usize>();
            self.deliver(queues, packets);
        }
    }

    /// Passes on what the step's first ticket has said, because it is about to fail.
    pub fn flush_messages(&self, step: usize) {
        let messages = self.state.lock().steps[step].slots.front_mut().map(|slot| std::mem::take(&mut slot.messages));
        self.relay(step, messages.unwrap_or_default());
    }

    /// Waits until every earlier ticket of the step has ended.
    pub async fn turn(&self, step: usize, ticket: u64) {
        chain::follow(
            self.wait(step, |state| {
                Some(&state.steps[step]).filter(|own| own.first == ticket).map(|own| own.turn_chain)
            })
            .await,
        );
    }

    /// Ends a step's outputs. Gives whether it was the last step running.
    pub fn finish(&self, step: usize) -> bool {
        let state = &mut *self.state.lock();
        for queue in self.queues_of(step) {
            state.queues[queue].closed = Some(chain::length());
            state.queues[queue].consumer.take().into_iter().for_each(Waker::wake);
        }
        state.steps[step].finished = true;
        state.steps[step].wake();
        state.finished += 1;
        state.finished == state.steps.len()
    }

    /// Waits until the steps before this one that write files have finished.
    pub async fn earlier_writers(&self, step: usize) {
        for earlier in (0..step).filter(|&earlier| self.shape[earlier].writes) {
            chain::follow(
                self.wait(earlier, |state| {
                    Some(&state.steps[earlier]).filter(|own| own.finished).map(|own| own.turn_chain)
                })
                .await,
            );
        }
    }

    /// For when every task waits. Gives whether there was a limit to lift.
    pub fn relieve(&self) -> bool {
        let State { queues, steps, .. } = &mut *self.state.lock();
        let is_blocked = |&step: &usize| {
            !steps[step].waiting.is_empty() && self.queues_of(step).any(|queue| self.is_full(&queues[queue]))
        };
        let blocked: Vec<usize> = (0..steps.len()).filter(is_blocked).collect();
        let starves_another = |&step: &usize| self.queues_of(step).any(|queue| queues[queue].consumer.is_some());
        // If none does, a step is waiting for an earlier one's file, and every full queue gives way.
        let chosen = blocked.iter().copied().rfind(starves_another).map_or(blocked, |step| vec![step]);
        for &step in &chosen {
            for queue in self.queues_of(step) {
                queues[queue].lifted |= self.is_full(&queues[queue]);
            }
            steps[step].wake();
        }
        !chosen.is_empty()
    }

    /// For each step: whether one of the round's results is waiting for its next packet.
    pub fn awaited(&self) -> Vec<bool> {
        let (queues, mut awaited) = (&self.state.lock().queues, vec![false; self.shape.len()]);
        for (step, shape) in self.shape.iter().enumerate().rev() {
            if awaited[step] || (!shape.is_silent && self.queues_of(step).next().is_none()) {
                let starved = shape.inputs.iter().map(|&queue| &queues[queue]).filter(|queue| queue.consumer.is_some());
                starved.for_each(|queue| awaited[queue.producer] = true);
            }
        }
        awaited
    }

    fn queues_of(&self, step: usize) -> impl Iterator<Item = usize> {
        self.shape[step].outputs.iter().flatten().map(|(queue, _)| *queue)
    }

    fn is_full(&self, queue: &Queue) -> bool {
        queue.weight >= self.shape[queue.producer].capacity && !queue.lifted
    }

    fn deliver(&self, queues: &mut [Queue], packets: Vec<(usize, Sent)>) {
        for (queue, packet) in packets {
            let queue = &mut queues[queue];
            queue.weight += weight(&packet);
            queue.packets.push_back(packet);
            queue.consumer.take_if(|_| queue.weight >= queue.least).into_iter().for_each(Waker::wake);
        }
    }

    /// Tools work a column at a time, so their messages are put back in row order.
    fn relay(&self, step: usize, mut messages: Vec<Message>) {
        messages.sort_by_key(|message| message.row.unwrap_or(u64::MAX));
        messages.into_iter().for_each(|message| self.reporter.relay(self.speaker(step, message.for_cast), message));
    }

    /// Waits for a change to a step's outbox or queues after which `ready` gives something.
    async fn wait<T>(&self, step: usize, ready: impl Fn(&State) -> Option<T>) -> T {
        poll_fn(|context| {
            let state = &mut *self.state.lock();
            ready(state).map_or_else(
                || {
                    state.steps[step].waiting.push(context.waker().clone());
                    Poll::Pending
                },
                Poll::Ready,
            )
        })
        .await
    }

    /// What a failed round left in a step's first input.
    pub fn leftovers(&self, step: usize) -> Vec<Packet> {
        let left = std::mem::take(&mut self.state.lock().queues[self.shape[step].inputs[0]].packets);
        left.into_iter().map(|sent| sent.packet).collect()
    }

    /// Drops what a failed round left behind.
    pub fn clear(&self) {
        let left = std::mem::take(&mut *self.state.lock());
        drop(left);
    }
}

impl Outbox {
    fn wake(&mut self) {
        self.waiting.drain(..).for_each(Waker::wake);
    }

    fn pass_baton(&mut self, ticket: u64, baton: Option<Vec<u8>>) {
        self.slots[(ticket - self.first) as usize].passed.get_or_insert((baton, chain::length()));
        while let Some((passed, chain)) =
            self.slots.get_mut((self.baton_holder - self.first) as usize).and_then(|slot| slot.passed.as_mut())
        {
            self.baton = passed.take().unwrap_or_else(|| std::mem::take(&mut self.baton));
            (self.baton_holder, self.baton_chain) = (self.baton_holder + 1, self.baton_chain.max(*chain));
        }
    }
}
