//! JSON Parse.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::convert::Problems;
use sluicebox_sdk::{Dialect, Field, FieldType, Planner, Result, Shape, Stream, Tool, Value, bail, error};

use super::columns::{ITEM, columns};
use super::table::Records;
use super::walk::{Leaf, Walker};
use crate::fan_out::{FanOut, passing};
use crate::spread::{Documents, fill, take_census};

/// Reads the JSON in a field. By default each value in it becomes a row, with its path in `JSON_Name` (`lines.0.sku`)
/// and its text in `JSON_ValueString`.
///
/// A row whose field is null or blank is kept, with nulls. An empty array or object gives a row with a null value,
/// except in an Alteryx workflow, where it gives none and where true and false are written 1 and 0.
///
/// ```yaml
/// values: {tool: json-parse, from: responses, field: body}
/// ```
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JsonParse {
    /// The field that holds the JSON.
    #[schemars(extend("format" = "field"))]
    field: String,
    /// What to make of it. The default is `text-values`.
    #[serde(skip_serializing_if = "Option::is_none")]
    into: Option<Layout>,
    /// For `into: columns`: the keys to make columns of. By default they are those that the JSON has, so with no rows
    /// there are no columns, and the tools that follow are switched off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<String>,
    /// For `into: table`: where each document has its records, such as `data.orders`. By default it is all of it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    records: String,
    /// Keep the field that holds the JSON.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keep_field: bool,
    /// Give nulls and a message for faulty JSON, in place of an error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignore_errors: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Layout {
    /// A row for each value, as text in `JSON_ValueString`.
    TextValues,
    /// A row for each value, in `JSON_ValueString`, `JSON_ValueInt`, `JSON_ValueFloat` or `JSON_ValueBool`.
    TypedValues,
    /// A column, `field.key`, for each key of an object. An array of objects gives a row for each, and so none if it
    /// is empty. What is nested deeper stays JSON.
    Columns,
    /// A row for each item of an array, in `field_flatten`, with its position from 1 in `field_idx`. What is nested
    /// deeper stays JSON.
    Rows,
    /// A row for each record, and a field for each value in its objects, such as `customer.address.city`. A field is
    /// Bool, Int64 or Double if all its values are, and otherwise text. Arrays inside a record stay JSON.
    Table,
}

impl Tool for JsonParse {
    const NAME: &str = "json-parse";
    const ALTERYX_NAMES: &[&str] = &["JSONParse"];

    fn saved_form(own: Option<Self>, form: Form) -> Result<Self> {
        let own = own.unwrap_or_default();
        let is_text = form.flag_or("SingleField@value", !matches!(own.into, Some(Layout::TypedValues)), true);
        Ok(Self {
            field: form.required("JSON_Field", own.field),
            into: (!is_text).then_some(Layout::TypedValues),
            keys: Vec::new(),
            records: String::new(),
            keep_field: form.flag("IncludeInOutput@value", own.keep_field),
            ignore_errors: false,
        })
    }

    fn plan(self, plan: &mut Planner) -> Result {
        let input = plan.input("Input")?;
        let documents =
            Documents { column: input.find(&self.field)?, keep: self.keep_field, ignore_errors: self.ignore_errors };
        if !self.keys.is_empty() && !matches!(self.into, Some(Layout::Columns)) {
            bail!("`keys` is for `into: columns`");
        }
        if !self.records.is_empty() && !matches!(self.into, Some(Layout::Table)) {
            bail!("`records` is for `into: table`");
        }
        let output = match self.into.unwrap_or(Layout::TextValues) {
            Layout::TextValues => values(plan, &input, documents, false),
            Layout::TypedValues => values(plan, &input, documents, true),
            Layout::Columns => match columns(plan, &input, documents, &self.field, &self.keys)? {
                Some(output) => output,
                None => return Ok(()),
            },
            Layout::Rows => items(plan, &input, documents, &self.field),
            Layout::Table => {
                let records = Records { path: self.records };
                let mut census = take_census(plan, &input, documents.column, records.clone())?;
                if census.found.is_empty() && census.with_rows == 0 {
                    let field = &self.field;
                    plan.warn(format_args!(
                        "{field} holds no records, so the tools that follow are switched off and write nothing"
                    ));
                    return Ok(());
                }
                census.drop_absent_objects();
                fill(plan, &input, documents, &census.found, records)
            }
        };
        plan.output("Output", &output);
        Ok(())
    }
}

fn values(plan: &mut Planner, input: &Stream, documents: Documents, typed: bool) -> Stream {
    let native = plan.context().dialect == Dialect::Native;
    let mut fields = ["JSON_Name", "JSON_ValueString"].map(|name| super::long_text(name, plan.context())).to_vec();
    if typed {
        fields.push(Field::new("JSON_ValueInt", FieldType::Int64));
        fields.push(Field::new("JSON_ValueFloat", FieldType::Double));
        fields.push(Field::new("JSON_ValueBool", FieldType::Bool));
    }
    let truths = if native { ["false", "true"] } else { ["0", "1"] };
    let mut walker = Walker::default();
    add_rows(plan, input, documents, fields, move |document, origin, out| {
        if documents.ignore_errors {
            walker.walk(document, |_, _| {})?;
        }
        let mut made_rows = false;
        walker.walk(document, |path, leaf| {
            let (column, value) = match leaf {
                Leaf::Empty if !native => return,
                Leaf::Null | Leaf::Empty => (1, Value::Null),
                Leaf::Number(number) if typed => match (number.parse(), number.parse()) {
                    (Ok(integer), _) => (2, Value::Int(integer)),
                    (_, Ok(double)) if f64::is_finite(double) => (3, Value::Double(double)),
                    _ => (1, Value::Text(number)),
                },
                Leaf::Bool(value) if typed => (4, Value::Bool(value)),
                Leaf::Bool(value) => (1, Value::Text(truths[usize::from(value)])),
                Leaf::Text(text) | Leaf::Number(text) => (1, Value::Text(text)),
            };
            out.push(Value::Text(path));
            out.set(column, value);
            out.end_row(origin);
            made_rows = true;
        })?;
        Ok(made_rows)
    })
}

fn items(plan: &mut Planner, input: &Stream, documents: Documents, name: &str) -> Stream {
    let fields = vec![Field::text(format!("{name}{ITEM}")), Field::new(format!("{name}_idx"), FieldType::Int64)];
    add_rows(plan, input, documents, fields, |document, origin, out| {
        let items: Option<Vec<&RawValue>> = serde_json::from_str(document).map_err(faulty)?;
        let items = items.into_iter().flatten().map(plain).collect::<Result<Vec<_>>>()?;
        for (item, position) in items.iter().zip(1..) {
            out.push(item.as_deref().map_or(Value::Null, Value::Text));
            out.push(Value::Int(position));
            out.end_row(origin);
        }
        Ok(!items.is_empty())
    })
}

fn add_rows(
    plan: &mut Planner,
    input: &Stream,
    documents: Documents,
    fields: Vec<Field>,
    mut read: impl FnMut(&str, usize, &mut FanOut) -> Result<bool> + 'static,
) -> Stream {
    let shape = fields.iter().cloned().fold(passing(input, documents.column, documents.keep), Shape::compute);
    let context = plan.context().clone();
    let [output] = plan.work(input).reads([documents.column]).each([shape], move |batch, sink| {
        let mut out = FanOut::new(batch, sink, &fields, &context);
        documents.read_each(batch, &mut out, &mut Problems::new(&context), &mut read)
    });
    output
}

pub(super) fn faulty(cause: impl fmt::Display) -> sluicebox_sdk::Error {
    error!("the JSON is faulty: {cause}")
}

/// A string's text, and the JSON of anything else but null.
pub(super) fn plain(value: &RawValue) -> Result<Option<Cow<'_, str>>> {
    Ok(match value.get() {
        "null" => None,
        text if !text.starts_with('"') => Some(text.into()),
        text if !text.contains('\\') => Some(text[1..text.len() - 1].into()),
        text => Some(serde_json::from_str::<String>(text).map_err(faulty)?.into()),
    })
}
