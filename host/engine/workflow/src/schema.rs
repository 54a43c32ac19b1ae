//! What a tool's JSON Schema says of each part of its settings.

use serde_json::{Map, Value};

pub(crate) const SQL: &str = "application/sql";
/// A schema may refer to itself.
const MOST_REFERENCES: usize = 8;

/// The schemas that one part of some settings may follow.
#[derive(Clone)]
pub struct Schemas<'a> {
    root: &'a Value,
    all: Vec<&'a Value>,
}

impl<'a> Schemas<'a> {
    /// Those of the whole.
    pub fn of(root: &'a Value) -> Self {
        Self { root, all: alternatives(&[root], root) }
    }

    /// Those of one entry of a map.
    pub fn entry(&self, key: &str) -> Self {
        self.inner(|own| [&own["properties"][key], &own["additionalProperties"]])
    }

    /// Those of one item of a list.
    pub fn item(&self, position: usize) -> Self {
        self.inner(|own| [&own["prefixItems"][position], &own["items"]])
    }

    /// The values that they give a keyword.
    pub fn say(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.all.iter().filter_map(move |own| own.get(keyword))
    }

    fn inner(&self, pick: impl Fn(&'a Value) -> [&'a Value; 2]) -> Self {
        let picked = self.all.iter().filter_map(|own| pick(own).into_iter().find(|inner| inner.is_object()));
        Self { root: self.root, all: alternatives(&picked.collect::<Vec<_>>(), self.root) }
    }
}

/// As little of a schema as gives its settings' formats, and says which hold SQL. It is read for each run of a batch macro.
pub fn schema_outline(schema: &str) -> String {
    schema.parse().ok().and_then(pruned).map(|outline| outline.to_string()).unwrap_or_default()
}

fn pruned(schema: Value) -> Option<Value> {
    match schema {
        Value::Object(entries) => {
            let keep = |(key, value): (String, Value)| {
                let is_kept = matches!(&*key, "$ref" | "format") && value.is_string();
                Some((key, if is_kept { value } else { pruned(value)? }))
            };
            Some(entries.into_iter().filter_map(keep).collect::<Map<_, _>>())
                .filter(|kept| !kept.is_empty())
                .map(Value::Object)
        }
        Value::Array(items) => {
            let kept: Vec<Value> = items.into_iter().map(|item| pruned(item).unwrap_or_default()).collect();
            kept.iter().any(|item| !item.is_null()).then(|| kept.into())
        }
        other => (other == SQL).then_some(other),
    }
}

/// Some schemas, and all that they refer to or offer as choices.
fn alternatives<'a>(schemas: &[&'a Value], root: &'a Value) -> Vec<&'a Value> {
    let (mut all, mut start) = (schemas.to_vec(), 0);
    for _ in 0..MOST_REFERENCES {
        for at in std::mem::replace(&mut start, all.len())..start {
            let schema = all[at];
            let target = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
            let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
            for other in choices.chain(target) {
                if !all.iter().any(|known| std::ptr::eq(*known, other)) {
                    all.push(other);
                }
            }
        }
    }
    all
}
