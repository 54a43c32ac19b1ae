//! A workflow as it is edited, whatever its format.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sluicebox_contract::Anchor;
use sluicebox_dataflow::find_anchor;
use sluicebox_workflow::Question;

/// A tool's settings, as YAML has them.
pub type Settings = Map<String, Value>;

/// All that a file holds, whether or not it runs.
#[derive(Debug, Clone, Default)]
pub struct Canvas {
    /// In the order of the file.
    pub items: Vec<Item>,
    /// Those into one anchor are in the order in which it takes them.
    pub wires: Vec<Wire>,
    /// Each with its default.
    pub parameters: Settings,
    /// A YAML workflow's other keys.
    pub properties: Settings,
}

/// One thing on the canvas.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    /// Its key, or its ToolID.
    pub id: String,
    /// The id that it has in the text that is being changed, if that is another.
    #[serde(skip_serializing)]
    pub former_id: Option<String>,
    /// What it is.
    pub kind: Kind,
    /// Its tool's name or, if no tool stands in for a saved one, Alteryx's.
    pub tool: String,
    /// `None` if they cannot be read, and so stay as they are saved.
    pub settings: Option<Settings>,
    /// A tool's note, a container's caption, or what a comment says.
    pub text: String,
    /// Its top left corner.
    pub at: Option<[f64; 2]>,
    /// The width and height of a container or a comment.
    pub size: Option<[f64; 2]>,
    /// The id of the container that it is in.
    pub inside: Option<String>,
    /// For a container: only its caption is shown.
    pub is_folded: bool,
    /// For a container: what is in it does not run.
    pub is_disabled: bool,
    /// The saved `Node` element of a tool whose settings cannot be read, from which it can be copied.
    pub xml: Option<String>,
    /// What follows from the rest. Changing it has no effect.
    #[serde(skip_deserializing)]
    pub look: Look,
}

/// What an item is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A tool or a macro, or a part of an app's interface.
    #[default]
    Tool,
    /// A box around other items.
    Container,
    /// A box of text.
    Comment,
}

/// What is known of an item, and is not edited.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Look {
    /// With any that only its wires name.
    pub inputs: Vec<Anchor>,
    /// The same.
    pub outputs: Vec<Anchor>,
    /// Why its settings cannot be read.
    pub unread: Option<String>,
    /// The name that its author gave it in Designer.
    pub name: String,
    /// What Designer wrote under it.
    pub caption: String,
    /// For a macro: its real path.
    pub file: Option<PathBuf>,
    /// For a macro: what it asks.
    pub questions: Vec<Question>,
    /// How its author styled a comment or a container, as CSS properties.
    pub style: Settings,
    /// The file does not say where it is, so its place was chosen for it.
    pub is_unplaced: bool,
}

/// A connection.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wire {
    /// The output.
    pub from: End,
    /// The input.
    pub to: End,
    /// Tells apart the connections into one anchor. It may be empty.
    #[serde(default)]
    pub name: String,
    /// Its author has hidden it.
    #[serde(default)]
    pub is_wireless: bool,
}

/// One end of a connection.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct End {
    /// The item's.
    pub id: String,
    /// The anchor's own name, never an alias.
    pub anchor: String,
}

impl Canvas {
    /// The items, by id.
    pub fn by_id(&self) -> HashMap<&str, &Item> {
        self.items.iter().map(|item| (item.id.as_str(), item)).collect()
    }

    /// The wires into each item, by its id.
    pub(crate) fn wires_into(&self) -> HashMap<&str, Vec<&Wire>> {
        let mut wires = HashMap::<_, Vec<_>>::new();
        self.wires.iter().for_each(|wire| wires.entry(wire.to.id.as_str()).or_default().push(wire));
        wires
    }

    /// The items in each container, by its id.
    pub(crate) fn members(&self) -> HashMap<Option<&str>, Vec<&Item>> {
        let mut members = HashMap::<_, Vec<_>>::new();
        self.items.iter().for_each(|item| members.entry(item.inside.as_deref()).or_default().push(item));
        members
    }

    /// Refuses what no file could hold.
    pub(crate) fn check(&self) -> Result<()> {
        /// XML may nest 256 deep, and each container takes two levels.
        const DEEPEST: usize = 100;
        let (items, mut seen) = (self.by_id(), HashSet::new());
        for item in &self.items {
            ensure!(!item.id.is_empty(), "a tool's id cannot be empty");
            ensure!(seen.insert(&item.id), "there is already something with the id \"{}\"", item.id);
            let outer = |inner: &Item| inner.inside.as_deref().map(|id| items.get(id).copied());
            let is_sound = |(depth, outer): (usize, Option<&Item>)| {
                depth < DEEPEST && outer.is_some_and(|outer| outer.kind == Kind::Container)
            };
            let mut containers = std::iter::successors(outer(item), |inner| outer((*inner)?)).enumerate();
            ensure!(containers.all(is_sound), "{} cannot be inside that", item.id);
        }
        Ok(())
    }
}

impl Item {
    /// Its id in the text that is being changed.
    pub(crate) fn old_id(&self) -> &str {
        self.former_id.as_deref().unwrap_or(&self.id)
    }
}

/// The name of the anchor that a wire means. One that is not there is added, so that the wire can be seen.
pub(crate) fn anchor_of(anchors: &mut Vec<Anchor>, spelled: Option<&str>, is_lenient: bool, side: &str) -> String {
    let position = find_anchor(anchors, spelled, is_lenient, side).unwrap_or_else(|_| {
        let name = spelled.unwrap_or(if side == "input" { "Input" } else { "Output" }).to_owned();
        anchors.push(Anchor { name, optional: true, many: true, ..Anchor::default() });
        anchors.len() - 1
    });
    anchors[position].name.clone()
}

/// Changes each text in a value.
pub(crate) fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| change_texts(entry, change)),
        _ => {}
    }
}

/// A value that a browser gives back as it is: it would round long integers, and drop the `.0` of a float.
pub(crate) fn fit_for_browsers(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.as_i128().is_some_and(|whole| whole.abs() >= 1 << 53) => {
            number.to_string().into()
        }
        Value::Number(number) => match number.as_f64().filter(|own| own.fract() == 0.0 && own.abs() < 1e15) {
            Some(whole) => (whole as i64).into(),
            None => value.clone(),
        },
        Value::Array(items) => items.iter().map(fit_for_browsers).collect(),
        Value::Object(entries) => entries.iter().map(|(key, own)| (key.clone(), fit_for_browsers(own))).collect(),
        other => other.clone(),
    }
}

/// The entries of a map, or none.
pub(crate) fn entries(value: Value) -> Settings {
    if let Value::Object(entries) = value { entries } else { Settings::new() }
}

/// A number, text or flag as text.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}
