//! The tools, containers and connections that a file holds, and the graph that they make once actions have changed them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use sluicebox_contract::Constant;

use super::meaning::{Kind, Meaning};
use super::saved::Saved;
use super::xml::{configuration, element};
use super::{constants, macros};
use crate::{Account, Body, Connection, Endpoint, Graph, Invocation, Scope};

const BROWSE: &str = "BrowseV2";
/// The anchors that wire an app's interface, and carry no rows.
const INTERFACE_ANCHORS: [&str; 4] = ["Action", "Question", "Condition", "Question Input"];

pub(super) struct Canvas {
    /// Each container comes before what is in it.
    pub items: Vec<Item>,
    pub wires: Vec<Wire>,
    positions: HashMap<String, usize>,
    record_limit: Option<u64>,
    has_events: bool,
}

/// A `Node` element.
#[derive(Clone)]
pub(super) struct Item {
    pub id: String,
    /// Its XML, without the nodes that it contains.
    pub xml: Arc<str>,
    /// What that XML means, until something changes it.
    meaning: Option<Arc<Meaning>>,
    pub deleted: bool,
    pub restores_names: bool,
    pub container: Option<usize>,
}

/// A `Connection` element. Each end is a position among the items, and an anchor.
pub(super) struct Wire {
    pub from: (usize, Option<String>),
    pub to: (usize, Option<String>),
    pub name: String,
}

impl Canvas {
    /// What is only drawn gets no node in a graph, so it is accounted for in `account`.
    pub fn read(root: Saved, account: &mut Account) -> Result<Self> {
        let disables_browse = root.is_set("Properties/DisableBrowse");
        let (mut items, mut positions, outputs) = (Vec::new(), HashMap::new(), macros::listed_outputs(root));
        let mut pending: Vec<_> = root.elements("Nodes/Node").into_iter().rev().map(|saved| (saved, None)).collect();
        while let Some((saved, container)) = pending.pop() {
            pending.extend(saved.elements("ChildNodes/Node").into_iter().rev().map(|child| (child, Some(items.len()))));
            let (id, node) = (saved.text("@ToolID").to_owned(), saved.node);
            let meaning = match outputs.iter().find(|(listed, _)| *listed == id) {
                Some((_, stand_in)) => Meaning::read(roxmltree::Document::parse(stand_in)?.root_element()),
                None => Meaning::read(node),
            };
            let is_drawing = matches!(meaning.kind, Kind::Drawing);
            if positions.insert(id.clone(), items.len()).is_some() && !is_drawing {
                bail!("two tools have the ToolID {id}");
            } else if is_drawing {
                account.merge(&meaning.account);
            }
            let (text, whole) = (node.document().input_text(), node.range());
            let inner = element(node, "ChildNodes").map_or(whole.end..whole.end, |inner| inner.range());
            let mut xml = [&text[whole.start..inner.start], &text[inner.end..whole.end]].concat();
            // A tool that has never been opened in Designer may be saved with no settings at all.
            if configuration(node).is_none() {
                xml = xml.replacen("<Properties>", "<Properties><Configuration/>", 1);
            }
            let (deleted, meaning) = (disables_browse && meaning.tool == BROWSE, Some(Arc::new(meaning)));
            items.push(Item { id, xml: xml.into(), meaning, deleted, restores_names: false, container });
        }
        let wire = |saved: Saved| {
            let end = |name| {
                let end = saved.element(name).with_context(|| format!("a connection has no {name}"))?;
                let id = end.text("@ToolID");
                let item =
                    positions.get(id).with_context(|| format!("a connection names tool {id}, and there is none"))?;
                anyhow::Ok((*item, end.value("@Connection").map(str::to_owned)))
            };
            saved.no_effect(&["@Wireless"], "it only hides the wire");
            let name = saved.text("@name").to_owned();
            Ok(Wire { from: end("Origin")?, to: end("Destination")?, name })
        };
        let mut wires: Vec<Wire> =
            root.elements("Connections/Connection").into_iter().map(wire).collect::<Result<_>>()?;
        // Alteryx takes the connections into one anchor in the order of their names. Only Join Multiple takes the file's.
        let number =
            |wire: &Wire| wire.name.strip_prefix('#').and_then(|number| number.parse().ok()).unwrap_or(u32::MAX);
        let is_sorted = |item: &Item| item.meaning.as_ref().is_none_or(|meaning| meaning.tool != "JoinMultiple");
        wires.sort_by_cached_key(|wire| is_sorted(&items[wire.to.0]).then(|| (number(wire), wire.name.to_lowercase())));
        let has_events = root.is_set("Properties/Events/Enabled") && root.element("Properties/Events/Event").is_some();
        let record_limit = root.number("Properties/GlobalRecordLimit").filter(|&limit| limit > 0);
        Ok(Self { items, wires, positions, record_limit, has_events })
    }

    /// The nodes of its structure as a macro, as they were saved.
    pub fn structure(&self) -> impl Iterator<Item = &Body> {
        self.items.iter().filter_map(|item| match &item.meaning.as_ref()?.kind {
            Kind::Structure(body, _) => Some(body),
            _ => None,
        })
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Whether an item was saved inside a disabled container.
    pub fn is_disabled(&self, item: usize) -> bool {
        let mut containers = std::iter::successors(self.items[item].container, |&inner| self.items[inner].container);
        containers.any(|container| self.items[container].meaning.as_ref().is_some_and(|meaning| meaning.disabled))
    }

    /// `items` are this canvas's, as actions have left them.
    pub fn graph(&self, items: &[Item], scope: &Arc<Scope>, invocation: &Invocation) -> Result<Graph> {
        // Disabled nodes are added too, so that what depends only on them can be found.
        let (mut graph, mut enabled, mut closed) = (Graph::default(), Vec::new(), Vec::new());
        // For each item: the nodes that its connections arrive at and leave from; and what holds for the items in it.
        let (mut ends, mut inside) = (Vec::new(), Vec::<(bool, Option<usize>)>::new());
        for item in items {
            let (xml, meaning) = item.settled(scope, invocation.symbolic)?;
            let (is_enabled, gate) = item.container.map_or((true, None), |container| inside[container]);
            // A macro's Browse tools are for its author, and do not run when it is called.
            let is_dropped = item.deleted
                || (invocation.caller.is_some() && meaning.tool == BROWSE)
                || (scope.disables_output && matches!(&*meaning.tool, "DbFileOutput" | "BlobOutput"));
            let (is_enabled, first) = (is_enabled && !is_dropped, graph.nodes.len());
            let (id, tool, mut inner_gate) = (item.id.clone(), meaning.tool.as_str(), gate);
            match &meaning.kind {
                Kind::Drawing => {}
                Kind::ControlContainer => inner_gate = Some(graph.add_container(&id, tool, scope)),
                Kind::Tool => drop(graph.add(id, tool, Body::AlteryxXml(xml), scope)),
                Kind::Structure(body, sample) => {
                    graph.add(id, tool, body.clone(), scope);
                    let is_fed = matches!(body, Body::Input { name, .. } if invocation.connected.contains(name));
                    if let Some((tool, xml)) = sample.as_ref().filter(|_| !is_fed) {
                        let sample =
                            graph.add(format!("{}/sample", item.id), tool, Body::AlteryxXml(xml.clone()), scope);
                        graph.connect(Endpoint::first(sample), first);
                    }
                }
            }
            graph.nodes[first..].iter_mut().for_each(|node| node.gate = node.gate.or(gate));
            if let Some(node) = graph.nodes.get_mut(first) {
                (node.account, node.restores_names) = (meaning.account.clone(), item.restores_names);
                closed.extend(meaning.closed_output.map(|anchor| (first, anchor)));
            }
            let is_container = inner_gate != gate;
            enabled.resize(graph.nodes.len(), is_enabled && !(is_container && meaning.disabled));
            ends.push((first < graph.nodes.len()).then_some((first, first + usize::from(is_container))));
            inside.push((is_enabled && !meaning.disabled, inner_gate));
        }
        for Wire { from, to, name, .. } in self.wires.iter().filter(|wire| wire.carries_rows()) {
            if let Some(((_, source), (target, _))) = ends[from.0].zip(ends[to.0]) {
                let (from, to) = (
                    Endpoint { node: source, anchor: from.1.clone() },
                    Endpoint { node: target, anchor: to.1.clone() },
                );
                graph.connections.push(Connection { from, to, name: name.clone() });
            }
        }
        disable_starved(&graph, &mut enabled);
        mark_bypassed(&mut graph, &closed);
        graph.retain(&enabled);
        // Events send mail and run programs. As a node that no tool stands in for, they are named like any other gap.
        if self.has_events && invocation.caller.is_none() {
            graph.add("events".to_owned(), "WorkflowEvents", Body::AlteryxXml("".into()), scope);
        }
        if let Some(limit) = self.record_limit {
            let readers: Vec<usize> =
                (0..graph.nodes.len()).filter(|&node| graph.nodes[node].tool == "DbFileInput").collect();
            readers.into_iter().for_each(|node| graph.limit_rows(node, limit));
        }
        Ok(graph)
    }
}

impl Wire {
    fn carries_rows(&self) -> bool {
        [&self.from.1, &self.to.1].into_iter().flatten().all(|anchor| !INTERFACE_ANCHORS.contains(&anchor.as_str()))
    }
}

impl Item {
    pub fn rewrite(&mut self, xml: String) {
        (self.xml, self.meaning) = (xml.into(), None);
    }

    pub fn is_drawing(&self) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| matches!(meaning.kind, Kind::Drawing))
    }

    /// Its XML with the constants put in, and what that means.
    fn settled(&self, scope: &Scope, symbolic: bool) -> Result<(Arc<str>, Arc<Meaning>)> {
        let spell = |constant: &Constant| constants::in_xml(constant, symbolic);
        let substituted = constants::substitute(&self.xml, &scope.constants, spell);
        if let (Some(meaning), None) = (&self.meaning, &substituted) {
            return Ok((self.xml.clone(), meaning.clone()));
        }
        let xml = substituted.map_or_else(|| self.xml.clone(), Arc::from);
        let broken = || format!("its actions leave tool {} with XML that is not valid", self.id);
        let meaning = Meaning::read(roxmltree::Document::parse(&xml).with_context(broken)?.root_element());
        Ok((xml, Arc::new(meaning)))
    }
}

/// Alteryx does not run a tool with an input anchor whose every connection comes from a disabled tool, nor what is in a
/// control container that such an anchor starts.
fn disable_starved(graph: &Graph, enabled: &mut [bool]) {
    let mut live: HashMap<(usize, Option<&str>), usize> = HashMap::new();
    let mut outgoing = vec![Vec::new(); enabled.len()];
    let rows = graph.connections.iter().map(|wire| (wire.from.node, (wire.to.node, wire.to.anchor.as_deref())));
    let gates = graph.nodes.iter().enumerate().filter_map(|(member, node)| Some((node.gate?, (member, Some("")))));
    for (source, anchor) in rows.chain(gates) {
        *live.entry(anchor).or_default() += 1;
        outgoing[source].push(anchor);
    }
    let mut disabled: Vec<usize> = (0..enabled.len()).filter(|&node| !enabled[node]).collect();
    while let Some(node) = disabled.pop() {
        for anchor in &outgoing[node] {
            let left = live.entry(*anchor).or_default();
            *left -= 1;
            if *left == 0 && std::mem::replace(&mut enabled[anchor.0], false) {
                disabled.push(anchor.0);
            }
        }
    }
}

/// Marks the nodes that the closed outputs of Detours leave without an input that they need.
fn mark_bypassed(graph: &mut Graph, closed: &[(usize, &str)]) {
    if closed.is_empty() {
        return;
    }
    let mut arriving = vec![Vec::new(); graph.nodes.len()];
    graph.connections.iter().for_each(|wire| arriving[wire.to.node].push(wire));
    for node in graph.in_flow_order() {
        let is_off = |wire: &&Connection| {
            graph.nodes[wire.from.node].is_bypassed
                || closed.contains(&(wire.from.node, wire.from.anchor.as_deref().unwrap_or("Left")))
        };
        let (wires, own) = (&arriving[node], &graph.nodes[node]);
        // These are the nodes whose inputs may be optional.
        let needs_each = !matches!(own.body, Body::Call(_)) && own.tool != "DetourEnd";
        let starves = |wire: &&Connection| {
            wires.iter().all(|other| is_off(other) || (needs_each && other.to.anchor != wire.to.anchor))
        };
        graph.nodes[node].is_bypassed = wires.iter().any(starves);
    }
}
