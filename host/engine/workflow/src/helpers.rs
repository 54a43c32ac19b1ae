//! The small graphs that macros, apps and the designer need run. This is the one place in the host that spells out tools' settings.
//!
//! Each has the output [`RESULT`]. Its nodes are named after the node that it serves, so that messages point there.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::{Body, Endpoint, Graph, Scope, Stacking};

/// The output of every helper graph.
pub const RESULT: &str = "result";
/// The input of those that take rows.
pub const ROWS: &str = "rows";
/// The input of [`conform`] that has the wanted fields.
pub const MODEL: &str = "model";

/// One row, whose one field is the value of an expression as text.
pub(crate) fn evaluation(id: &str, expression: &str, scope: Scope) -> Graph {
    let mut chain = Chain::new(id, Arc::new(scope));
    let row = chain.tool("row", "text-input", json!({ "fields": ["*"], "rows": [[0]] }), &[]);
    let set = json!({ "set": [{ "field": "**", "expression": expression }] });
    let value = chain.tool("expression", "formula", set, &[row]);
    let text = chain.texts(value, &["**"]);
    chain.finish(text)
}

/// Some fields of [`ROWS`], none named twice, as text.
pub fn texts(id: &str, scope: &Arc<Scope>, fields: &[&str]) -> Graph {
    let mut chain = Chain::new(id, scope.clone());
    let rows = chain.input(ROWS);
    let texts = chain.texts(rows, fields);
    chain.finish(texts)
}

/// The rows of [`MODEL`] and then [`ROWS`], under fields that hold both.
pub fn conform(id: &str, scope: &Arc<Scope>, stacking: Stacking) -> Graph {
    let mut chain = Chain::new(id, scope.clone());
    let inputs = [chain.input(MODEL), chain.input(ROWS)];
    let by = if stacking == Stacking::ByPosition { "position" } else { "name" };
    let both = chain.tool("stack", "union", json!({ "by": by, "on_mismatch": "ignore" }), &inputs);
    chain.finish(both)
}

/// [`ROWS`] as someone has chosen to look at them: numbered in a new first field called `number`, those that meet the
/// condition if there is one, and sorted by each field that is given, descending or not.
pub fn view(scope: Scope, number: &str, condition: &str, order: &[(String, bool)]) -> Graph {
    let mut chain = Chain::new("view", Arc::new(scope));
    let rows = chain.input(ROWS);
    let mut last = chain.tool("number", "record-id", json!({ "name": number, "type": "Int64" }), &[rows]);
    if !condition.is_empty() {
        last = chain.tool("filter", "filter", json!({ "expression": condition }), &[last]);
    }
    if !order.is_empty() {
        let key = |(field, descends): &(String, bool)| json!({ "field": field, "order": if *descends { "descending" } else { "ascending" } });
        last = chain.tool("sort", "sort", json!({ "by": Vec::from_iter(order.iter().map(key)) }), &[last]);
    }
    chain.finish(last)
}

impl Graph {
    /// Adds a node that writes an anchor's rows to a file, in the format of its extension. Gives its position.
    pub fn add_tap(&mut self, from: Endpoint, path: &Path) -> usize {
        let source = &self.nodes[from.node];
        let anchor = from.anchor.as_ref().map(|name| format!(":{name}")).unwrap_or_default();
        let (mut id, scope) = (format!("tap of {}{anchor}", source.id), Arc::new(Scope::native(&source.scope.folder)));
        while self.position(&id).is_some() {
            id.push('\'');
        }
        let node = self.add(id, "output", settings(json!({ "path": path.to_string_lossy() })), &scope);
        self.connect(from, node);
        node
    }

    /// Passes on only the first rows of a node that has one output.
    pub(crate) fn limit_rows(&mut self, node: usize, rows: u64) {
        let (source, id) = (self.nodes[node].clone(), format!("{}/all", self.nodes[node].id));
        self.nodes.push(crate::Node { id, ..source });
        (self.nodes[node].tool, self.nodes[node].body) = ("sample".to_owned(), settings(json!({ "n": rows })));
        self.connect(Endpoint::first(self.nodes.len() - 1), node);
    }
}

fn settings(settings: Value) -> Body {
    Body::Settings(settings.to_string().into())
}

struct Chain<'a> {
    id: &'a str,
    scope: Arc<Scope>,
    graph: Graph,
}

impl<'a> Chain<'a> {
    fn new(id: &'a str, scope: Arc<Scope>) -> Self {
        Self { id, scope, graph: Graph::default() }
    }

    fn add(&mut self, part: &str, tool: &str, body: Body, sources: &[usize]) -> usize {
        let node = self.graph.add(format!("{}/{part}", self.id), tool, body, &self.scope);
        sources.iter().for_each(|&source| self.graph.connect(Endpoint::first(source), node));
        node
    }

    fn tool(&mut self, part: &str, tool: &str, json: Value, sources: &[usize]) -> usize {
        self.add(part, tool, settings(json), sources)
    }

    fn input(&mut self, name: &str) -> usize {
        self.add(name, "macro-input", Body::Input { name: name.to_owned(), optional: false }, &[])
    }

    fn texts(&mut self, source: usize, fields: &[&str]) -> usize {
        let types: Map<String, Value> = fields.iter().map(|&field| (field.to_owned(), "V_WString".into())).collect();
        self.tool("text", "select", json!({ "keep": fields, "types": types }), &[source])
    }

    fn finish(mut self, source: usize) -> Graph {
        self.add(RESULT, "macro-output", Body::Output { name: RESULT.to_owned() }, &[source]);
        self.graph
    }
}
