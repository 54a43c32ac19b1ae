//! What passed one anchor: its fields, the number of its rows, and the first of them.

use std::collections::BTreeMap;
use std::sync::atomic::{
    AtomicBool, AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sluicebox_contract::Field;
use sluicebox_kernels::{SortKey, Sorter, rows_before};
use sluicebox_packets::{Batch, Column, Packet, Pool, Result, Spool};

/// Of the rows that messages name, this many are kept beside a sample.
const MOST_NAMED: usize = 100;

/// What passed one anchor.
#[derive(Default)]
pub struct WatchedAnchor {
    pub(crate) fields: OnceLock<Vec<Field>>,
    rows: OnceLock<AtomicU64>,
    pub(crate) kept: Mutex<Option<Spool>>,
    is_whole: AtomicBool,
    /// The rows that its sampler has seen, and the nulls of each column among them.
    nulls: Mutex<(u64, Vec<u64>)>,
    /// By their numbers, from 0. Each is `None` until it passes.
    named: Mutex<BTreeMap<u64, Option<Packet>>>,
}

impl WatchedAnchor {
    /// `None` if it was switched off, or planning did not get that far.
    pub fn fields(&self) -> Option<&[Field]> {
        self.fields.get().map(Vec::as_slice)
    }

    /// The rows so far. `None` if they are not made, because nothing reads them.
    pub fn rows(&self) -> Option<u64> {
        Some(self.rows.get()?.load(Relaxed))
    }

    /// The first rows, in their order, if they are kept. A sample has none until its round has ended.
    pub fn kept(&self) -> Option<Vec<Packet>> {
        self.kept.lock().as_ref().map(|kept| kept.packets().to_vec())
    }

    /// Whether [`Self::kept`] has all the rows.
    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Acquire)
    }

    /// For a sample: how many of all the rows are null in a column, if all were seen.
    pub fn nulls(&self, column: usize) -> Option<u64> {
        let (seen, nulls) = &*self.nulls.lock();
        nulls.get(column).copied().filter(|_| Some(*seen) == self.rows())
    }

    /// For a sample: the rows that its node's messages name, each with its number from 0.
    pub fn named(&self) -> Vec<(u64, Packet)> {
        self.named.lock().iter().filter_map(|(&row, packet)| Some((row, packet.clone()?))).collect()
    }

    pub(super) fn name_row(&self, row: u64) {
        let named = &mut *self.named.lock();
        named.entry(row).or_default();
        if named.len() > MOST_NAMED {
            named.pop_last();
        }
    }

    /// Takes what is wanted of every row, in their order.
    fn look_at(&self, pool: &Pool, batch: &Batch) -> Result {
        let (seen, nulls) = &mut *self.nulls.lock();
        nulls.resize(batch.columns().len(), 0);
        for (count, column) in nulls.iter_mut().zip(batch.columns()) {
            *count += column.as_ref().and_then(Column::nulls).map_or(0, |own| own.rows().count() as u64);
        }
        let first = std::mem::replace(seen, *seen + batch.rows() as u64);
        for (row, kept) in self.named.lock().range_mut(first..*seen) {
            *kept = Some(Packet::new(pool, batch.take(pool, &[(row - first) as u32])?));
        }
        Ok(())
    }

    pub(crate) fn end(&self) {
        self.kept.lock().get_or_insert_default();
        self.is_whole.store(true, Release);
    }

    pub(crate) fn count(&self, rows: u64) {
        self.rows.get_or_init(AtomicU64::default).fetch_add(rows, Relaxed);
    }
}

/// Keeps an anchor's first rows. Where a sort upstream has been skipped, those are the lowest by its keys.
pub(crate) struct Sampler {
    anchor: Arc<WatchedAnchor>,
    limit: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    packets: Vec<Packet>,
    weight: usize,
    /// Once there are enough rows: the keys of the last.
    bar: Option<Vec<Column>>,
    is_abandoned: bool,
}

fn weight(batch: &Batch) -> usize {
    batch.bytes() + batch.large_bytes() + 8 * batch.rows()
}

/// The first rows that bring the weight up to `room`, or all.
fn first_rows(batch: &Batch, room: usize) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..batch.rows().min(room / 8 + 1) as u32).collect();
    rows.truncate(rows.partition_point(|&row| row == 0 || weight(&batch.slice(0..row as usize)) < room));
    rows
}

impl Sampler {
    pub fn new(anchor: &Arc<WatchedAnchor>, limit: usize) -> Arc<Self> {
        Arc::new(Self { anchor: anchor.clone(), limit, state: Mutex::default() })
    }

    /// Whether it has any use for more rows.
    pub fn is_wanted(&self) -> bool {
        self.limit > 0 && !self.state.lock().is_abandoned
    }

    /// Whether later rows cannot be among the first.
    pub fn is_done(&self, keys: &[SortKey]) -> bool {
        let state = self.state.lock();
        state.is_abandoned || (keys.is_empty() && state.weight >= self.limit)
    }

    /// Rows are copied, so that they do not keep the rest of their packet in memory.
    pub fn add(&self, pool: &Pool, keys: &[SortKey], batch: &Batch) -> Result {
        let state = &mut *self.state.lock();
        self.anchor.look_at(pool, batch)?;
        let keys = present(keys, batch);
        let rows = match &state.bar {
            _ if keys.is_empty() && state.weight >= self.limit => return Ok(()),
            _ if keys.is_empty() => return state.fill(pool, batch, self.limit).map(drop),
            Some(bar) => rows_before(&key_columns(pool, &keys, batch)?, &keys, bar),
            None => (0..batch.rows() as u32).collect(),
        };
        state.push(pool, batch, &rows)?;
        if state.weight >= 2 * self.limit { self.trim(pool, keys, state) } else { Ok(()) }
    }

    /// Drops the rows, and keeps no more.
    pub fn abandon(&self) {
        *self.state.lock() = State { is_abandoned: true, ..State::default() };
    }

    /// Hands the rows to the anchor. Its packets may have more columns than it has fields.
    pub fn finish(&self, pool: &Pool, keys: &[SortKey]) -> Result {
        let mut state = std::mem::take(&mut *self.state.lock());
        if let Some(first) = state.packets.first().filter(|_| !keys.is_empty()) {
            self.trim(pool, present(keys, &first.load()?), &mut state)?;
        }
        *self.anchor.kept.lock() = (self.limit > 0 && !state.is_abandoned).then_some(state.packets.into());
        Ok(())
    }

    fn trim(&self, pool: &Pool, keys: Vec<SortKey>, state: &mut State) -> Result {
        if keys.is_empty() {
            return Ok(());
        }
        let batches = std::mem::take(state).packets.iter().map(Packet::load).collect::<Result<_>>()?;
        let sorter = Sorter { pool: pool.clone(), keys, page_bytes: self.limit };
        for piece in sorter.sorted(batches, self.limit)? {
            let rows = state.fill(pool, &piece, self.limit)?;
            if state.weight >= self.limit {
                let last = piece.take(pool, &rows[rows.len() - 1..])?;
                state.bar = Some(key_columns(pool, &sorter.keys, &last)?);
                break;
            }
        }
        Ok(())
    }
}

impl State {
    /// Adds a batch's first rows, up to a weight of `limit`, and gives them.
    fn fill(&mut self, pool: &Pool, batch: &Batch, limit: usize) -> Result<Vec<u32>> {
        let rows = first_rows(batch, limit - self.weight);
        self.push(pool, batch, &rows)?;
        // A copy of coded rows may weigh less than they did, but no later row may follow a gap.
        if rows.len() < batch.rows() {
            self.weight = self.weight.max(limit);
        }
        Ok(rows)
    }

    fn push(&mut self, pool: &Pool, batch: &Batch, rows: &[u32]) -> Result {
        if !rows.is_empty() {
            let copy = batch.take(pool, rows)?;
            self.weight += weight(&copy);
            self.packets.push(Packet::new(pool, copy));
        }
        Ok(())
    }
}

/// A join leaves out a key by which its rows already come in order.
fn present(keys: &[SortKey], batch: &Batch) -> Vec<SortKey> {
    keys.iter().copied().filter(|key| batch.columns()[key.column].is_some()).collect()
}

fn key_columns(pool: &Pool, keys: &[SortKey], batch: &Batch) -> Result<Vec<Column>> {
    batch.keys(pool, &keys.iter().map(|key| key.column).collect::<Vec<_>>())
}
