//! A YAML workflow as a canvas, and back. Positions, comments and containers are all under its last key, `canvas`.

mod patch;
mod spans;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sluicebox_workflow::yaml::{from_str, sources};

use crate::canvas::{anchor_of, as_text, entries, fit_for_browsers};
use crate::{Canvas, End, Format, Item, Kind, Settings, Tools, Wire};

const TOOLS: &str = "tools";
const PARAMETERS: &str = "parameters";
const CANVAS: &str = "canvas";

/// An entry of `canvas`. One that has only `at` is written as just that.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Drawn {
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    container: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    folded: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
}

pub(crate) fn read(text: &str, tools: &Tools) -> Result<Canvas> {
    let mut properties = entries(fit_for_browsers(&from_str(text)?));
    ensure!(properties.contains_key(TOOLS), "it is not a workflow, since it has no `tools`");
    let [nodes, parameters, drawn] =
        [TOOLS, PARAMETERS, CANVAS].map(|key| entries(properties.shift_remove(key).unwrap_or_default()));
    let (mut items, mut froms) = (Vec::new(), Vec::new());
    for (id, entry) in nodes {
        let mut settings = entries(entry);
        let tool = as_text(&settings.shift_remove("tool").unwrap_or_default());
        froms.push(settings.shift_remove("from").unwrap_or_default());
        let look = tools.look(&tool, Some(&settings), Format::Yaml);
        items.push(Item { id, tool, settings: Some(settings), look, ..Item::default() });
    }
    let positions: HashMap<String, usize> = items.iter().map(|item| item.id.clone()).zip(0..).collect();
    let mut wires = Vec::new();
    for (target, from) in froms.into_iter().enumerate() {
        for (input, name, source) in sources(from) {
            let split = source.rsplit_once(':').filter(|_| !positions.contains_key(&source));
            let (id, output) = split.map_or((&*source, None), |(id, output)| (id, Some(output)));
            let anchor = match positions.get(id) {
                Some(&found) => anchor_of(&mut items[found].look.outputs, output, false, "output"),
                None => output.unwrap_or_default().to_owned(),
            };
            let Item { id: own, look, .. } = &mut items[target];
            let to = End { id: own.clone(), anchor: anchor_of(&mut look.inputs, input.as_deref(), false, "input") };
            let name = if name == source { String::new() } else { name };
            wires.push(Wire { from: End { id: id.to_owned(), anchor }, to, name, is_wireless: false });
        }
    }
    for (id, entry) in drawn {
        let entry = if entry.is_array() { json!({ "at": entry }) } else { entry };
        let own: Drawn = serde_json::from_value(entry).with_context(|| format!("in `canvas`, {id}"))?;
        let (kind, text) = match (own.comment, own.container) {
            (Some(text), _) => (Kind::Comment, text),
            (_, Some(caption)) => (Kind::Container, caption),
            _ => (Kind::Tool, own.note),
        };
        let item = match positions.get(&id) {
            Some(&position) => &mut items[position],
            // Its tool has been removed in a text editor.
            None if kind == Kind::Tool => continue,
            None => items.push_mut(Item { id, kind, size: own.size, ..Item::default() }),
        };
        (item.text, item.at, item.inside, item.is_folded) = (text, own.at, own.inside, own.folded);
    }
    let containers: Vec<String> =
        items.iter().filter(|item| item.kind == Kind::Container).map(|item| item.id.clone()).collect();
    items.iter_mut().for_each(|item| _ = item.inside.take_if(|outer| !containers.contains(outer)));
    let canvas = Canvas { items, wires, parameters, properties };
    canvas.check().map(|()| canvas)
}

pub(crate) fn write(text: &str, old: &Canvas, new: &Canvas) -> Result<String> {
    let document: Value = from_str(text)?;
    let (old_items, new_items, old_wires, new_wires) = (old.by_id(), new.by_id(), old.wires_into(), new.wires_into());
    let mut nodes = Settings::new();
    for item in new.items.iter().filter(|item| item.kind == Kind::Tool) {
        let (saved, wires) = (&document[TOOLS][item.old_id()], new_wires.get(&*item.id));
        let mut entry = entries(json!({ "tool": item.tool }));
        let is_rewired = wires != old_wires.get(item.old_id());
        let from =
            if is_rewired { wires.map(|wires| from(item, wires, &new_items)) } else { saved.get("from").cloned() };
        entry.extend(from.map(|from| ("from".to_owned(), from)));
        entry.extend(item.settings.clone().unwrap_or_default());
        let is_same = |own: &&Item| !is_rewired && (&own.tool, &own.settings) == (&item.tool, &item.settings);
        let is_unchanged = old_items.get(item.old_id()).is_some_and(is_same);
        nodes.insert(item.id.clone(), if is_unchanged { saved.clone() } else { like(saved, entry.into()) });
    }
    // Once anything is drawn by hand every tool keeps its place, or they would all move with each new wire.
    let drawing = |item: &Item| (item.id.clone(), drawn(item));
    let is_redrawn = !old.items.iter().map(drawing).eq(new.items.iter().map(drawing))
        || (old.wires != new.wires && old.items.iter().any(|item| item.look.is_unplaced));
    let canvas = if is_redrawn { new.items.iter().map(drawing).collect() } else { document[CANVAS].clone() };

    let mut changed = new.properties.clone();
    let has = |key: &str, value: &Value| {
        value.as_object().is_some_and(|own| !own.is_empty()) || document.get(key) == Some(value)
    };
    let parts = [(PARAMETERS, new.parameters.clone().into()), (TOOLS, nodes.into()), (CANVAS, canvas)];
    let parts = parts.into_iter().filter(|(key, value)| *key == TOOLS || has(key, value));
    changed.extend(parts.map(|(key, value)| (key.to_owned(), value)));
    let renamed = new.items.iter().filter_map(|item| Some((&*item.id, item.former_id.as_deref()?))).collect();
    let changed = changed.into_iter().map(|(key, value)| {
        let value = if key == TOOLS || key == CANVAS { value } else { like(&document[&key], value) };
        (key, value)
    });
    patch::apply(text, &document, &in_order_of(&document, changed.collect()).into(), &renamed)
}

/// The shortest `from` that makes a tool's connections.
fn from(item: &Item, wires: &[&Wire], items: &HashMap<&str, &Item>) -> Value {
    let source = |wire: &Wire| {
        let End { id, anchor } = &wire.from;
        let is_only = |source: &&Item| matches!(&source.look.outputs[..], [only] if only.name == *anchor);
        if anchor.is_empty() || items.get(&**id).is_some_and(is_only) { id.clone() } else { format!("{id}:{anchor}") }
    };
    let mut anchors = Settings::new();
    for anchor in wires.iter().map(|wire| &wire.to.anchor) {
        let own: Vec<&Wire> = wires.iter().copied().filter(|wire| wire.to.anchor == *anchor).collect();
        let name = |wire: &Wire| if wire.name.is_empty() { source(wire) } else { wire.name.clone() };
        anchors.entry(anchor).or_insert_with(|| match &own[..] {
            all if all.iter().any(|wire| !wire.name.is_empty()) => {
                all.iter().map(|wire| (name(wire), source(wire))).collect()
            }
            [only] => source(only).into(),
            all => all.iter().map(|wire| source(wire)).collect(),
        });
    }
    let first =
        Some(&item.look.inputs[..]).filter(|inputs| inputs.len() == 1).and_then(|only| anchors.get(&only[0].name));
    first.filter(|own| anchors.len() == 1 && !own.is_object()).cloned().unwrap_or(anchors.into())
}

fn drawn(item: &Item) -> Value {
    let text = |kind| (item.kind == kind).then(|| item.text.clone());
    let own = Drawn {
        comment: text(Kind::Comment),
        container: text(Kind::Container),
        at: item.at,
        size: item.size.filter(|_| item.kind != Kind::Tool),
        inside: item.inside.clone(),
        folded: item.is_folded,
        note: text(Kind::Tool).unwrap_or_default(),
    };
    let mut entry = entries(json!(own));
    for numbers in entry.values_mut().filter_map(Value::as_array_mut) {
        numbers.iter_mut().for_each(|number| *number = (number.as_f64().unwrap_or(0.0).round() as i64).into());
    }
    entry.get("at").filter(|_| entry.len() == 1).cloned().unwrap_or(entry.into())
}

/// A new value, with the saved one's order of keys, and its numbers wherever a browser has only respelt them.
fn like(saved: &Value, new: Value) -> Value {
    match (saved, new) {
        (Value::Object(_), Value::Object(own)) => {
            in_order_of(saved, own.into_iter().map(|(key, value)| (key.clone(), like(&saved[key], value))).collect())
                .into()
        }
        (Value::Array(_), Value::Array(own)) => (0..).zip(own).map(|(at, value)| like(&saved[at], value)).collect(),
        (Value::Number(number), new) => {
            let shown = fit_for_browsers(saved);
            if shown == new || (shown.is_number() && number.as_f64() == new.as_f64()) { saved.clone() } else { new }
        }
        (_, new) => new,
    }
}

/// The keys that were saved come in their order. A new one stays after the one that it follows.
fn in_order_of(saved: &Value, new: Settings) -> Settings {
    let places: HashMap<&String, usize> = saved.as_object().into_iter().flat_map(Settings::keys).zip(1..).collect();
    let mut last = 0;
    let placed = new.into_iter().map(|entry| {
        last = places.get(&entry.0).copied().unwrap_or(last);
        (last, entry)
    });
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, entry)| entry).collect()
}

/// Any YAML document, with an entry set in one of the maps at its top. The rest of its text stays as it is.
pub fn with_entry(text: &str, map: &str, key: &str, value: Value) -> Result<String> {
    // The parser's own message quotes the text, which may hold a password.
    let read = |text: &str| from_str::<Value>(text).ok().context("it is not YAML that can be changed here");
    let is_blank = text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
    let text = if is_blank {
        format!("{}\n{map}:\n  _: 0\n", text.trim_end()).trim_start().to_owned()
    } else {
        text.to_owned()
    };
    let old = read(&text)?;
    ensure!(old.is_object() && (old[map].is_object() || old[map].is_null()), "`{map}` is not a map in it");
    let mut new = if is_blank { json!({}) } else { old.clone() };
    new[map][key] = value;
    patch::apply(&text, &old, &new, &HashMap::new())
}
