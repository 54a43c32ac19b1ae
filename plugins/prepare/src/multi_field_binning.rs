//! Multi-Field Binning.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_aggregate::groups::{InOrder, WholeGroups, with_positions};
use sluicebox_aggregate::{Action, Measure, aggregate, doubles, integers, stack_columns};
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::{
    Batch, Column, Field, FieldType, OrderUse, Packet, Planner, Result, Rows, Shape, Sink, SortKey, Stream, Tool,
    Values, bail,
};

/// Adds a field `NAME_Tile_Num` for each chosen field: the bin that its value is in. Null is in no bin. Rows keep their
/// order.
///
/// ```yaml
/// banded: {tool: multi-field-binning, from: customers, fields: [age, spend], bins: 5, method: equal-intervals}
/// ```
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MultiFieldBinning {
    /// The fields of numbers.
    #[schemars(extend("format" = "field"))]
    fields: Vec<String>,
    /// How many bins, up to 65,535.
    bins: NonZeroU16,
    /// Where the bins' limits lie.
    #[serde(default)]
    method: Method,
}

#[derive(Serialize, Deserialize, JsonSchema, Default, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Method {
    /// Each bin gets the same number of rows. Bin 1 has the highest values; of equal values, the earlier rows.
    #[default]
    EqualRecords,
    /// Each bin covers the same span, and includes its upper limit. Bin 1 has the lowest values.
    EqualIntervals,
}

impl Tool for MultiFieldBinning {
    const NAME: &str = "multi-field-binning";
    const ALTERYX_NAMES: &[&str] = &["MultiFieldBinning_v2.yxmc", "MultiFieldBinning.yxmc"];

    fn saved_form(own: Option<Self>, form: Form) -> Result<Self> {
        let own = own.unwrap_or(Self { fields: Vec::new(), bins: NonZeroU16::MIN, method: Method::default() });
        let answers = form.answers();
        let buttons = [("Radio Button (299)", Method::EqualRecords), ("Radio Button (301)", Method::EqualIntervals)];
        let method = answers.buttons(own.method, &buttons);
        let records =
            answers.when(method == Method::EqualRecords).required_number("Numeric Up Down (298)", Some(own.bins));
        let intervals =
            answers.when(method == Method::EqualIntervals).required_number("Numeric Up Down (300)", Some(own.bins));
        let bins = records.or(intervals).unwrap_or(own.bins);
        Ok(Self { fields: answers.ticked("List Box (297)", own.fields), bins, method })
    }

    fn plan(self, plan: &mut Planner) -> Result {
        let input = plan.input("Input")?;
        let columns = input.find_all(&self.fields)?;
        let (method, bins) = (self.method, i64::from(self.bins.get()));
        let mut shape = Shape::passing(&input);
        if columns.is_empty() {
            bail!("there is no field to bin");
        }
        for &column in &columns {
            let field = &input.fields()[column];
            if !field.kind.is_number() {
                bail!("bins need numbers, but the type of \"{}\" is {}", field.name, field.kind.name());
            }
            shape = shape.compute(Field::new(format!("{}_Tile_Num", field.name), FieldType::Int64));
        }
        let as_double = |&column: &usize| (column, Field::new(&input.fields()[column].name, FieldType::Double));
        let values = plan.select(&input, columns.iter().map(as_double))?;
        let limits = match method {
            Method::EqualRecords => bin_starts(plan, &values, bins),
            Method::EqualIntervals => {
                let stacked = stack_columns(plan, &values, &[], values.columns().collect());
                aggregate(plan, &stacked, &[0], &[Action::Min, Action::Max].map(|action| Measure::new(1, action, "")))?
            }
        };
        let work = plan.work(&input).reads(columns.clone()).order(OrderUse::Observed);
        let [output] = work.whole(&limits, 0..3).stateless([shape], move |opening| {
            let binners = Binner::each(method, bins, &opening.whole[0], columns.len());
            Ok(InOrder(move |batch: &Batch, sink: &Sink| {
                let bin = |(binner, &column): (&Binner, _)| binner.bins(batch.read(column), batch.first_row as i64);
                sink.emit(0, Rows::All(batch), &binners.iter().zip(&columns).map(bin).collect::<Vec<_>>());
                Ok(())
            }))
        });
        plan.output("Output", &output);
        Ok(())
    }
}

/// The slot of a column, and the value and row number that start each bin of equal records, from the highest value down.
fn bin_starts(plan: &mut Planner, values: &Stream, bins: i64) -> Stream {
    let numbered = with_positions(plan, values, &[]);
    let stacked = stack_columns(plan, &numbered, &[values.fields().len()], values.columns().collect());
    let stacked = plan.keep(&stacked, [1, 2, 0]);
    let sorted = plan.sort(&stacked, [SortKey::ascending(0), SortKey::descending(1)]);
    let find = move |run: &[Batch], sink: &Sink| {
        // For each column: the row at which it starts, and how many values it has. Its nulls come after those.
        let mut spans: Vec<(i64, i64)> = Vec::new();
        for batch in run {
            let (validity, mut starts) = (batch.read(1).validity, batch.group_starts.iter().peekable());
            for row in 0..batch.rows() {
                spans.extend(starts.next_if_eq(&&(row as u32)).map(|_| (batch.first_row as i64 + row as i64, 0)));
                spans.last_mut().expect("a run starts with a group").1 += i64::from(validity.is_valid(row));
            }
        }
        let starts = spans.into_iter().flat_map(|(first, count)| {
            let starts = (0..bins.min(count)).map(move |bin| (bin * count + bins.min(count) - 1) / bins.min(count));
            starts.map(move |start| first + start)
        });
        let mut starts = starts.peekable();
        for batch in run {
            let (first, end) = (batch.first_row as i64, batch.first_row as i64 + batch.rows() as i64);
            let rows = std::iter::from_fn(|| starts.next_if(|&start| start < end)).map(|start| (start - first) as u32);
            sink.emit(0, Rows::At(batch, &rows.collect::<Vec<_>>()), &[]);
        }
        Ok(())
    };
    let [starts] =
        plan.work(&sorted).reads([1]).grouped(&[0], [Shape::passing(&sorted)], move |_| Ok(WholeGroups::new(find)));
    starts
}

enum Binner {
    Starts(Vec<(f64, i64)>),
    Intervals { lowest: f64, span: f64, bins: i64 },
}

impl Binner {
    /// One for each slot, from rows that start with the slot.
    fn each(method: Method, bins: i64, limits: &[Packet], slots: usize) -> Vec<Self> {
        let mut binners: Vec<_> = (0..slots).map(|_| Self::Starts(Vec::new())).collect();
        for packet in limits {
            let [slots, firsts, seconds] = [0, 1, 2].map(|column| packet.read(column));
            // A row's number is exact as a Double.
            for ((&slot, &first), &second) in integers(&slots).iter().zip(&*doubles(&firsts)).zip(&*doubles(&seconds)) {
                match (method, &mut binners[slot as usize]) {
                    (Method::EqualRecords, Self::Starts(starts)) => starts.push((first, second as i64)),
                    (_, binner) => *binner = Self::Intervals { lowest: first, span: second - first, bins },
                }
            }
        }
        binners
    }

    fn bins(&self, column: Column, first_row: i64) -> Column {
        let values = doubles(&column);
        let bins = match *self {
            Self::Starts(ref starts) => {
                let bin = |(&value, row): (&f64, i64)| {
                    starts.partition_point(|&(start, start_row)| start > value || (start == value && start_row <= row))
                };
                values.iter().zip(first_row..).map(|place| bin(place).max(1) as i64).collect()
            }
            Self::Intervals { lowest, span, bins } => values
                .iter()
                .map(|value| (((value - lowest) * bins as f64 / span).ceil() as i64).clamp(1, bins))
                .collect(),
        };
        Column { values: Values::Int64(bins), validity: column.validity }
    }
}
