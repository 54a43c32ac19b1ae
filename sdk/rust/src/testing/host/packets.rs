//! Packets, key indexes and output.

use std::cell::RefCell;
use std::collections::HashMap;

use bytemuck::{cast_slice, pod_collect_to_vec};

use super::HOST;
use crate::bindings::data::{ColumnParam, ColumnResult, Severity};
pub use crate::bindings::generated::packets::Selection;
use crate::testing::{Table, kernels};
use crate::{Column, Field, FieldType, NO_ROW, Value};

pub struct Packet {
    table: Table,
    /// `None` if all can be read.
    reads: Option<Vec<u32>>,
}

impl Packet {
    pub(crate) fn of(table: Table, reads: Option<&[u32]>) -> Self {
        Self { table, reads: reads.map(<[u32]>::to_vec) }
    }

    fn readable(&self, column: u32) -> &Column {
        let is_listed = self.reads.as_ref().is_none_or(|reads| reads.contains(&column));
        assert!(
            is_listed,
            "the tool asked for column {column}, which its plan does not list among those that it reads"
        );
        &self.table.columns[column as usize]
    }

    pub fn rows(&self) -> u32 {
        self.table.rows as u32
    }

    pub fn bytes(&self) -> u64 {
        self.table.columns.iter().map(Column::bytes).sum::<usize>() as u64
    }

    pub fn read(&self, column: u32) -> ColumnResult {
        self.readable(column).to_wire().owned()
    }

    /// As the host does, it gives codes for some packets and not for others.
    pub fn read_coded(&self, column: u32) -> Option<(u32, ColumnResult, Vec<u8>)> {
        let index = KeyIndex::new();
        let codes = index.intern(self, &[column]);
        (2 * index.count() <= self.rows()).then(|| (index.count(), index.keys().read(column), codes))
    }

    pub fn read_range(&self, column: u32, row: u32, offset: u64, length: u32) -> (Vec<u8>, u64) {
        let bytes = match self.readable(column).get(row as usize) {
            Value::Text(text) => text.as_bytes(),
            Value::Blob(bytes) => bytes,
            Value::Null => &[],
            _ => panic!("the tool asked for part of a value that is neither text nor bytes"),
        };
        (super::files::part(bytes, offset, length), bytes.len() as u64)
    }

    pub fn slice(&self, first_row: u32, rows: u32) -> Self {
        assert!(first_row + rows <= self.rows(), "the tool sliced beyond the packet's end");
        Self::of(self.table.take(&Vec::from_iter(first_row..first_row + rows)), self.reads.as_deref())
    }

    pub fn concat(packets: &[&Self]) -> Self {
        let mut table = Table::empty(packets[0].table.fields.clone());
        packets.iter().for_each(|packet| table.append(packet.table.rows, &packet.table.columns));
        Self::of(table, packets[0].reads.as_deref())
    }

    pub fn stash(rows: u32, kinds: &[FieldType], columns: &[ColumnParam]) -> Self {
        let mut table = Table::empty(kinds.iter().map(|&kind| Field::new("", kind)).collect());
        let columns: Vec<_> =
            columns.iter().zip(&table.fields).map(|(wire, field)| checked(wire, field, rows)).collect();
        table.append(rows as usize, &columns);
        Self::of(table, None)
    }
}

fn owned(wire: &ColumnParam) -> ColumnResult {
    ColumnResult { validity: wire.validity.to_vec(), offsets: wire.offsets.to_vec(), values: wire.values.to_vec() }
}

fn checked(wire: &ColumnParam, field: &Field, rows: u32) -> Column {
    let fault = format!("the column \"{}\" is not {rows} values of {}", field.name, field.kind.name());
    let is_variable = field.kind.is_text() || field.kind.is_bytes();
    let is_text_if_needed = !field.kind.is_text() || str::from_utf8(wire.values).is_ok();
    assert!(is_variable != wire.offsets.is_empty() && is_text_if_needed, "{fault}");
    let column = Column::from_wire(owned(wire), field, rows as usize);
    assert!(column.len() == rows as usize && column.bytes() == wire.values.len() + wire.offsets.len(), "{fault}");
    column
}

#[derive(Default)]
pub struct KeyIndex {
    numbers: RefCell<HashMap<String, u32>>,
    /// The first row of each key.
    first_rows: RefCell<Option<Packet>>,
}

impl KeyIndex {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn intern(&self, packet: &Packet, columns: &[u32]) -> Vec<u8> {
        let (mut numbers, mut first_rows) = (self.numbers.borrow_mut(), self.first_rows.borrow_mut());
        let first_rows = first_rows.get_or_insert_with(|| Packet::of(packet.table.take(&[]), Some(columns)));
        let number = |(row, key)| {
            *numbers.entry(key).or_insert_with(|| {
                first_rows.table.append(1, &packet.table.take(&[row]).columns);
                first_rows.rows() - 1
            })
        };
        cast_slice(&(0..).zip(keys(packet, columns)).map(number).collect::<Vec<u32>>()).to_vec()
    }

    pub fn find(&self, packet: &Packet, columns: &[u32]) -> Vec<u8> {
        let number = |key| self.numbers.borrow().get(&key).copied().unwrap_or(NO_ROW);
        cast_slice(&keys(packet, columns).map(number).collect::<Vec<u32>>()).to_vec()
    }

    pub fn count(&self) -> u32 {
        self.numbers.borrow().len() as u32
    }

    pub fn bytes(&self) -> u64 {
        self.first_rows.borrow().as_ref().map_or(0, Packet::bytes)
    }

    pub fn keys(&self) -> Packet {
        self.first_rows.borrow().as_ref().expect("the key index has been used").slice(0, self.count())
    }
}

fn keys(packet: &Packet, columns: &[u32]) -> impl Iterator<Item = String> {
    columns.iter().for_each(|&column| _ = packet.readable(column));
    (0..packet.table.rows).map(|row| kernels::key(&packet.table, columns, row))
}

pub struct PickedRows<'a> {
    pub packet: &'a Packet,
    pub rows: Selection<'a>,
}

impl PickedRows<'_> {
    fn indices(&self) -> Vec<u32> {
        let all = 0..self.packet.rows();
        let indices: Vec<u32> = match self.rows {
            Selection::All => all.clone().collect(),
            Selection::Mask(mask) => {
                assert_eq!(mask.len(), all.len(), "the mask needs a byte for each row");
                all.clone().filter(|&row| mask[row as usize] != 0).collect()
            }
            Selection::Indices(indices) => pod_collect_to_vec(indices),
        };
        assert!(indices.iter().all(|row| *row == NO_ROW || all.contains(row)), "a picked row is beyond the packet");
        indices
    }
}

pub fn emit(output: u32, rows: u32, picks: &[Option<PickedRows>], computed: &[Option<ColumnParam>]) {
    emit_coded(output, rows, picks, computed, &vec![None; computed.len()]);
}

pub fn emit_coded(
    output: u32,
    rows: u32,
    picks: &[Option<PickedRows>],
    computed: &[Option<ColumnParam>],
    codes: &[Option<(u32, &[u8])>],
) {
    HOST.with_borrow_mut(|host| {
        let output = host.outputs.get_mut(output as usize).expect("the tool emitted to an output that its plan lacks");
        let planned = output.passed.iter().filter(|passed| passed.is_none()).count();
        assert_eq!(computed.len(), planned, "the tool must emit each computed column of its plan");
        let (mut computed, mut columns) = (computed.iter().zip(codes), Vec::new());
        for (passed, field) in output.passed.iter().zip(&output.table.fields) {
            let missing = || format!("the tool emitted no rows for the column \"{}\"", field.name);
            columns.push(match passed {
                None => match computed.next() {
                    Some((Some(wire), None)) => checked(wire, field, rows),
                    Some((Some(wire), Some((count, codes)))) => {
                        assert_eq!(codes.len(), 4 * rows as usize, "the tool must give a code for each row");
                        checked(wire, field, *count).take(&pod_collect_to_vec(codes))
                    }
                    _ => panic!("{}", missing()),
                },
                Some(passed) => {
                    let pick = picks.get(passed.pick as usize).and_then(Option::as_ref);
                    let pick = pick.unwrap_or_else(|| panic!("{}", missing()));
                    let column = pick.packet.table.columns[passed.column as usize].take(&pick.indices());
                    assert_eq!(column.len(), rows as usize, "the tool must pick as many rows as it emits");
                    column
                }
            });
        }
        output.table.append(rows as usize, &columns);
    });
}

pub fn take_baton() -> Vec<u8> {
    HOST.with_borrow(|host| host.baton.clone())
}

pub fn pass_baton(baton: &[u8]) {
    HOST.with_borrow_mut(|host| host.baton = baton.to_vec());
}

/// A test has no cache to tell.
pub fn withhold() {}

pub fn count_conversions(_count: u64, _for_cast: bool) {}

pub fn report(severity: Severity, text: &str, row: Option<u64>, _for_cast: bool) {
    let text = row.map_or_else(|| text.to_owned(), |row| format!("row {}: {text}", row + 1));
    std::eprintln!("{text}");
    HOST.with_borrow_mut(|host| host.messages.push((severity, text)));
}
