//! Following what a request is made of, back to the settings that spell it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use sluicebox_contract::{Capability, Field};
use sluicebox_dataflow::WatchedNode;
use sluicebox_workflow::Schemas;

use super::{HIDDEN, Secrets};

/// A shorter text is hidden where it is written, but is too likely to mean something else elsewhere.
const SHORTEST_SOUGHT: usize = 8;

#[derive(Default)]
pub struct Found {
    pub settings: HashMap<String, Value>,
    pub fields: HashSet<String>,
    pub texts: HashSet<String>,
}

/// The fields of a node's outputs that end up in requests.
#[derive(Clone, Default)]
struct Sent {
    names: HashSet<String>,
    /// It is not known which.
    is_any: bool,
}

impl Sent {
    fn has(&self, name: &str) -> bool {
        self.is_any || self.names.contains(&name.to_lowercase())
    }
}

/// Hides one node's secrets. `sent` is of its outputs at first, and of its inputs at the end.
struct Hider<'a> {
    sent: Sent,
    sends: bool,
    /// The names of the fields that come in, in small letters.
    incoming: HashSet<String>,
    found: &'a mut Found,
    has_secrets: bool,
    /// It has a formula or a table, so it is known where its new fields come from.
    is_followed: bool,
}

pub fn trace(nodes: &[WatchedNode]) -> Found {
    let sources = |node: usize| nodes[node].feeders.iter().copied();
    let (mut found, mut sent, mut readers) =
        (Found::default(), vec![Sent::default(); nodes.len()], vec![0; nodes.len()]);
    (0..nodes.len()).flat_map(sources).for_each(|source| readers[source] += 1);
    let mut ready: Vec<usize> = (0..nodes.len()).filter(|&node| readers[node] == 0).collect();
    while let Some(node) = ready.pop() {
        let needed = hide(&nodes[node], std::mem::take(&mut sent[node]), &mut found);
        for source in sources(node) {
            sent[source].names.extend(needed.names.iter().cloned());
            sent[source].is_any |= needed.is_any;
            readers[source] -= 1;
            ready.extend((readers[source] == 0).then_some(source));
        }
    }
    // Those on a loop, or before one, were not reached.
    for (node, _) in nodes.iter().zip(readers).filter(|(_, readers)| *readers > 0) {
        hide(node, Sent { is_any: nodes.iter().any(|own| own.may_send), ..Sent::default() }, &mut found);
    }
    found
}

fn hide(node: &WatchedNode, sent: Sent, found: &mut Found) -> Sent {
    let names = |anchors: &[Arc<sluicebox_dataflow::WatchedAnchor>]| -> HashSet<String> {
        let fields = anchors.iter().filter_map(|anchor| anchor.fields()).flatten();
        fields.map(|Field { name, .. }| name.to_lowercase()).collect()
    };
    let is_known = node.passed.iter().any(|anchor| anchor.fields().is_some());
    let makes_one = !sent.names.is_empty()
        && (!is_known || names(&node.passed).difference(&names(&node.sources)).any(|name| sent.names.contains(name)));
    // What is made inside a macro may leave it too.
    for (tool, own) in &node.inside {
        let (sent, sends) = (Sent { is_any: true, ..Sent::default() }, tool.description.wants(Capability::Network));
        let schema = tool.description.settings_schema.parse().unwrap_or_default();
        Hider { sent, sends, incoming: names(&node.passed), found, has_secrets: true, is_followed: false }
            .within(&mut own.parse().unwrap_or_default(), &Schemas::of(&schema));
    }
    let (sends, incoming) = (node.may_send, names(&node.sources));
    let mut hider = Hider { sent, sends, incoming, found, has_secrets: sends, is_followed: false };
    let mut settings = Value::Null;
    let mut names_fields = false;
    if let Some((tool, own)) = &node.found {
        let schema = tool.description.settings_schema.parse().unwrap_or_default();
        names_fields = tool.description.settings_schema.contains("\"field");
        settings = own.parse().unwrap_or_default();
        hider.within(&mut settings, &Schemas::of(&schema));
    }
    hider.sent.is_any |= (node.may_send && !names_fields) || (makes_one && !hider.is_followed);
    if hider.has_secrets {
        hider.found.settings.insert(node.id.clone(), settings);
    }
    hider.sent
}

fn has_format(schemas: &Schemas, wanted: &str) -> bool {
    schemas.say("format").filter_map(Value::as_str).any(|format| format.split(':').next() == Some(wanted))
}

impl Hider<'_> {
    fn within(&mut self, value: &mut Value, schemas: &Schemas) {
        let is_choice = schemas.say("const").chain(schemas.say("enum")).next().is_some();
        match value {
            _ if has_format(schemas, "field") && self.sends => {
                let mut names = HashSet::new();
                for_each_text(value, &mut |name| names.extend([name.to_lowercase()]));
                // A map lists those that are not sent.
                if value.is_object() {
                    self.sent.is_any |= self.incoming.is_empty();
                    names = &self.incoming - &names;
                }
                self.sent.names.extend(names.iter().cloned());
                self.found.fields.extend(names);
            }
            Value::String(text) if has_format(schemas, "connection") => {
                // A name holds no secret, but a saved connection string may.
                if let Some(end) = text.find([';', '/', '{', '@']) {
                    self.has_secrets = true;
                    let start = text[..end].to_lowercase();
                    let end = if start.contains("pwd=") || start.contains("password=") { 0 } else { end };
                    text.replace_range(end.., HIDDEN);
                }
            }
            Value::String(text) if has_format(schemas, "password") || (self.sends && !is_choice) => self.conceal(text),
            // A setting that is not a number may be given one.
            Value::Number(_) if self.sends && schemas.say("type").all(|kind| !kind.to_string().contains("integer")) => {
                *value = HIDDEN.into();
            }
            // A later formula may use an earlier one's field.
            Value::Array(items) => {
                items.iter_mut().enumerate().rev().for_each(|(at, item)| self.within(item, &schemas.item(at)));
            }
            Value::Object(entries) => {
                let plain = |(key, _): &(&String, &Value)| !has_format(&schemas.entry(key), "formula");
                let beside: Vec<Value> = entries.iter().filter(plain).map(|(_, own)| own.clone()).collect();
                let headings = entries.get("fields").cloned().unwrap_or_default();
                for (key, entry) in entries {
                    let schemas = schemas.entry(key);
                    match entry {
                        Value::String(text) if has_format(&schemas, "formula") => self.formula(text, beside.clone()),
                        Value::Array(rows) if has_format(&schemas, "table") => self.table(rows, &headings),
                        _ => self.within(entry, &schemas),
                    }
                }
            }
            _ => {}
        }
    }

    /// The settings `beside` a formula name the fields that it makes.
    fn formula(&mut self, text: &mut String, beside: Vec<Value>) {
        self.is_followed = true;
        let mut made = Vec::new();
        for_each_text(&mut beside.into(), &mut |name| made.push(name.to_lowercase()));
        made.retain(|name| self.sent.has(name));
        // A formula for several fields does not say which it makes, or from which.
        let is_for_several = text.to_lowercase().contains("_currentfield");
        if is_for_several && (self.sent.is_any || !self.sent.names.is_empty()) {
            made.extend(self.sent.names.iter().cloned());
            self.sent.is_any = true;
        } else if made.is_empty() {
            return;
        }
        let bracketed = text.split('[').skip(1).filter_map(|rest| rest.split(']').next()?.rsplit(':').next());
        let code = without_constants(text);
        let bare = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        self.sent.names.extend(bracketed.chain(bare).filter(|name| !name.is_empty()).map(str::to_lowercase));
        if text.contains(['"', '\'']) {
            // A constant may be JSON, whose own texts are in the other kind of quotes.
            for quotes in [&['"'][..], &['\''], &['"', '\'']] {
                text.split(quotes).skip(1).step_by(2).for_each(|piece| self.seek(piece));
            }
            // What is between brackets is the name of a field.
            self.seek_keys(&text.split('[').map(|own| own.rsplit(']').next().unwrap_or(own)).collect::<String>());
            (*text, self.has_secrets) = (HIDDEN.to_owned(), true);
        } else {
            made.retain(|name| self.sent.names.contains(name));
        }
        self.found.fields.extend(made);
    }

    fn table(&mut self, rows: &mut [Value], headings: &Value) {
        self.is_followed = true;
        for (column, heading) in headings.as_array().into_iter().flatten().enumerate() {
            let name = heading.as_str().or(heading["name"].as_str()).unwrap_or_default();
            if !self.sent.has(name) {
                continue;
            }
            self.found.fields.insert(name.to_lowercase());
            for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)).filter(|cell| !cell.is_null()) {
                let mut text = cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
                self.conceal(&mut text);
                *cell = text.into();
            }
        }
    }

    fn conceal(&mut self, text: &mut String) {
        self.seek(text);
        self.seek_keys(text);
        (*text, self.has_secrets) = (Secrets::sent(text), true);
    }

    fn seek(&mut self, text: &str) {
        self.found.texts.extend((text.len() >= SHORTEST_SOUGHT).then(|| text.to_owned()));
    }

    /// A server may give back a key without what was around it.
    fn seek_keys(&mut self, text: &str) {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter));
        words.filter(|word| word.contains(|letter: char| letter.is_ascii_digit())).for_each(|word| self.seek(word));
    }
}

/// A formula whose words in quotes name no fields. If its quotes may not be what they seem, it is left whole.
fn without_constants(formula: &str) -> String {
    let (mut code, mut closer) = (String::new(), None);
    for letter in formula.chars() {
        match (closer, letter) {
            (None, '"' | '\'') => closer = Some(letter),
            (None, '[') => closer = Some(']'),
            (Some(wanted), _) if wanted == letter => closer = None,
            _ => {}
        }
        code.push(if closer.is_none() { letter } else { ' ' });
    }
    let has_comment = code.contains("//") || code.contains("/*");
    if closer.is_some() || has_comment { formula.to_owned() } else { code }
}

pub fn for_each_text(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, change)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| for_each_text(entry, change)),
        _ => {}
    }
}
