//! What a column's values are like. The range is found in one pass, and the histogram filled in a second.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use serde_json::{Value, json};
use sluicebox_contract::{Field, FieldType};
use sluicebox_packets::{Column, Layout};

const BINS: usize = 24;
/// With more distinct values than this, a text's lengths say more than its commonest values.
const MOST_NAMED: usize = 200;
const BYTES_FOR_A_VALUE: usize = 48;

/// One column's.
pub struct Profile<'a> {
    field: &'a Field,
    rows: u64,
    nulls: u64,
    /// How many are text with no characters.
    empty: u64,
    /// By the hash of its text, how often each value came. It stops growing at `most_distinct`.
    counts: HashMap<u64, u64>,
    most_distinct: usize,
    /// The first distinct values, each with its hash.
    named: Vec<(u64, String)>,
    /// The least and the greatest value.
    range: Option<[(Rank, String); 2]>,
    /// The least and the greatest finite measure.
    span: [f64; 2],
    /// The histogram of the measures.
    bins: Vec<u64>,
}

/// Orders values exactly. It is the same for all texts, which order themselves.
type Rank = i128;

impl<'a> Profile<'a> {
    /// `room` is the bytes that it may take.
    pub fn new(field: &'a Field, room: usize) -> Self {
        Self {
            field,
            rows: 0,
            nulls: 0,
            empty: 0,
            counts: HashMap::new(),
            most_distinct: (room / BYTES_FOR_A_VALUE).max(MOST_NAMED + 1),
            named: Vec::new(),
            range: None,
            span: [f64::INFINITY, f64::NEG_INFINITY],
            bins: Vec::new(),
        }
    }

    /// Bytes and shapes have only their nulls counted.
    fn is_opaque(&self) -> bool {
        matches!(self.field.kind, FieldType::Blob | FieldType::SpatialObj)
    }

    /// The first pass: takes in one row, with its value as it is printed.
    pub fn add(&mut self, column: &Column, row: usize, text: Option<&str>) {
        self.rows += 1;
        let Some(text) = text else { return self.nulls += 1 };
        if self.is_opaque() {
            return;
        }
        self.empty += u64::from(text.is_empty());
        let (hash, distinct) = (FixedState::default().hash_one(text), self.counts.len());
        if distinct <= self.most_distinct {
            *self.counts.entry(hash).or_default() += 1;
            if self.counts.len() > distinct && distinct < MOST_NAMED {
                self.named.push((hash, text.chars().take(60).collect()));
            }
        }
        let (rank, measure) = measured(column, row);
        if measure.is_finite() {
            self.span = [self.span[0].min(measure), self.span[1].max(measure)];
        }
        let [least, greatest] = self.range.get_or_insert_with(|| [0, 1].map(|_| (rank, text.to_owned())));
        for (end, beyond) in [(least, std::cmp::Ordering::Less), (greatest, std::cmp::Ordering::Greater)] {
            if rank.cmp(&end.0).then_with(|| text.cmp(&end.1)) == beyond {
                end.0 = rank;
                text.clone_into(&mut end.1);
            }
        }
    }

    /// The second pass.
    pub fn bin(&mut self, column: &Column) {
        let [least, greatest] = self.span;
        if self.is_opaque() || self.commonest().is_some() || least > greatest {
            return;
        }
        // Whole numbers are shared out evenly between the bins.
        let is_whole = !matches!(column.layout(), Layout::F32 | Layout::F64);
        let width =
            if is_whole { ((greatest - least + 1.0) / BINS as f64).ceil() } else { (greatest - least) / BINS as f64 };
        let last = (((greatest - least) / width) as usize).min(BINS - 1);
        self.bins.resize(last + 1, 0);
        let measures = (0..column.len()).filter(|&row| column.is_valid(row)).map(|row| measured(column, row).1);
        for measure in measures.filter(|measure| measure.is_finite()) {
            self.bins[(((measure - least) / width) as usize).min(last)] += 1;
        }
    }

    /// What the pages show of it.
    pub fn summary(&self) -> Value {
        json!({
            "rows": self.rows,
            "nulls": self.nulls,
            "empty": self.empty,
            "distinct": (!self.is_opaque()).then_some(self.counts.len().min(self.most_distinct)),
            "has_more_distinct": self.counts.len() > self.most_distinct,
            "range": self.range.as_ref().map(|[least, greatest]| [&least.1, &greatest.1]),
            "commonest": self.commonest().map(|values| values.into_iter().take(8).collect::<Vec<_>>()),
            "bins": self.bins,
        })
    }

    /// For text and flags with few distinct values: each with its count, the commonest first.
    fn commonest(&self) -> Option<Vec<(&str, u64)>> {
        let is_named = self.field.kind.is_text() || self.field.kind == FieldType::Bool;
        (is_named && self.counts.len() <= MOST_NAMED).then(|| {
            let mut values: Vec<_> = self.named.iter().map(|(hash, text)| (text.as_str(), self.counts[hash])).collect();
            values.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            values
        })
    }
}

/// A value's rank, and where it falls in a histogram: for text, at its length.
fn measured(column: &Column, row: usize) -> (Rank, f64) {
    let whole = |value: i128| (value, value as f64);
    let real = |value: f64| {
        let bits = value.to_bits() as i64;
        (Rank::from(bits ^ ((bits >> 63) & i64::MAX)), value)
    };
    match column.layout() {
        Layout::U8 => whole(column.values::<u8>()[row].into()),
        Layout::I16 => whole(column.values::<i16>()[row].into()),
        Layout::I32 => whole(column.values::<i32>()[row].into()),
        Layout::I64 => whole(column.values::<i64>()[row].into()),
        Layout::I128 => whole(column.values::<i128>()[row]),
        Layout::F32 => real(column.values::<f32>()[row].into()),
        Layout::F64 => real(column.values::<f64>()[row]),
        Layout::Variable => (0, column.inline_value(row).iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as f64),
    }
}
