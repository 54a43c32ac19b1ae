//! Reading all that a file draws.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use roxmltree::Node;
use serde_json::{Value, json};
use sluicebox_workflow::alteryx::xml::{self, configuration, element, is_true, source, text, value};
use sluicebox_workflow::alteryx::{figure, macro_path, tool_name};
use sluicebox_workflow::drawing::{self, Colour, Comment};

use super::settings::read_call;
use crate::canvas::{anchor_of, entries};
use crate::tools::MACRO;
use crate::{Canvas, End, Format, Item, Kind, Settings, Tools, Wire};

/// These wire an app's interface, and are no tool's own.
const INTERFACE_ANCHORS: [&str; 4] = ["Action", "Question", "Condition", "Question Input"];
pub(super) const CONSTANTS: &str = "Properties/Constants";

pub(crate) fn read(content: &str, tools: &Tools) -> Result<Canvas> {
    let document = xml::parse_workflow(content)?;
    let root = document.root_element();
    let placed = |(id, inside, node)| Item { id, inside, ..item(node, tools) };
    let mut items: Vec<Item> = nodes(root).into_iter().map(placed).collect();
    // A program that writes workflows may put every tool in one place.
    if items.len() > 1 && items.iter().all(|item| item.at == items[0].at) {
        items.iter_mut().for_each(|item| item.at = None);
    }
    let mut wires: Vec<Wire> = wires(root, &mut items).into_iter().map(|(_, wire)| wire).collect();
    let number = |wire: &Wire| wire.name.strip_prefix('#').and_then(|number| number.parse::<u32>().ok());
    wires.sort_by_key(|wire| number(wire).unwrap_or(0));
    let parameters = children(root, CONSTANTS).filter_map(parameter).collect();
    Ok(Canvas { items, wires, parameters, properties: Settings::new() })
}

pub(super) fn children<'a, 'i>(parent: Node<'a, 'i>, path: &str) -> impl Iterator<Item = Node<'a, 'i>> + use<'a, 'i> {
    element(parent, path).into_iter().flat_map(|own| own.children()).filter(Node::is_element)
}

/// Every `Node` element, with its id and that of its container. Comments may share a ToolID, and then gain a mark.
pub(super) fn nodes<'a, 'i>(root: Node<'a, 'i>) -> Vec<(String, Option<String>, Node<'a, 'i>)> {
    let (mut found, mut ids) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = children(root, "Nodes").map(|node| (None, node)).collect();
    pending.reverse();
    let is_comment = |node: Node| matches!(tool_name(node), "TextBox" | "HtmlBox");
    let wired = root.descendants().filter(|&node| node.has_tag_name("Node") && !is_comment(node));
    let wired: HashSet<&str> = wired.filter_map(|node| node.attribute("ToolID")).collect();
    while let Some((inside, node)) = pending.pop() {
        let mut id = node.attribute("ToolID").unwrap_or_default().to_owned();
        while id.is_empty() || (is_comment(node) && wired.contains(&*id)) || !ids.insert(id.clone()) {
            id.push('\'');
        }
        let members: Vec<_> = children(node, "ChildNodes").map(|member| (Some(id.clone()), member)).collect();
        pending.extend(members.into_iter().rev());
        found.push((id, inside, node));
    }
    found
}

fn item(node: Node, tools: &Tools) -> Item {
    let (drawn, name) = (figure(node), tool_name(node));
    let [x, y, width, height] = drawn.frame;
    let at = element(node, "GuiSettings/Position").map(|_| [x, y]);
    let css = |colour: &Option<Colour>| colour.as_ref().map(|own| own.css().to_owned());
    let mut own = Item { at, size: Some([width, height]), tool: name.to_owned(), ..Item::default() };
    match drawn.kind {
        drawing::Kind::Container { caption, is_folded, fill } => {
            (own.kind, own.text, own.is_folded) = (Kind::Container, caption, is_folded);
            own.is_disabled = is_true(value(node, "Properties/Configuration/Disabled"));
            own.look = tools.look(if name == "ToolContainer" { "" } else { "container" }, None, Format::Alteryx);
            own.look.style = entries(json!({ "--fill": css(&fill) }));
        }
        drawing::Kind::Comment(Comment { text, points, is_bold, alignment: [across, down], is_bare, ink, fill }) => {
            (own.kind, own.text) = (Kind::Comment, text);
            own.look.style = entries(json!({
                "fontSize": format!("{points}pt"),
                "fontWeight": is_bold.then_some("bold"),
                "textAlign": (["left", "center", "right"][across]),
                "alignContent": (["start", "safe center", "safe end"][down]),
                "borderColor": is_bare.then_some("transparent"),
                "background": if is_bare { Some("none".to_owned()) } else { css(&fill) },
                "color": css(&ink).or(fill.filter(|_| !is_bare).map(|_| "black".to_owned())),
            }));
        }
        drawing::Kind::Tool { name, note } => {
            own = Item { at, text: text(node, "Properties/Annotation/AnnotationText").to_owned(), ..tool(node, tools) };
            (own.look.name, own.look.caption) = (name, note);
        }
    }
    own
}

fn tool(node: Node, tools: &Tools) -> Item {
    let (name, saved) = (tool_name(node), configuration(node));
    let (tool, settings) = match (tools.standing_in_for(name), macro_path(node), name) {
        (Some(tool), ..) => {
            let read = tools.read(name, saved.map_or("<Configuration/>", source));
            let is_blank = saved.is_none_or(|saved| saved.first_element_child().is_none());
            (&*tool.name, read.or_else(|why| if is_blank { Ok(Settings::new()) } else { Err(why.to_string()) }))
        }
        (_, Some(path), _) => (MACRO, Ok(read_call(path, saved))),
        (.., "MacroInput") => ("macro-input", Err("A macro's anchors are edited in Alteryx Designer".to_owned())),
        (.., "MacroOutput") => ("macro-output", Err("A macro's anchors are edited in Alteryx Designer".to_owned())),
        _ => (name, Err(format!("Sluicebox has no settings for {name}"))),
    };
    let mut look = tools.look(tool, settings.as_ref().ok(), Format::Alteryx);
    if tool == "macro-input" {
        look.inputs.clear();
    }
    look.unread = settings.as_ref().err().cloned();
    let xml = settings.is_err().then(|| source(node).to_owned());
    Item { tool: tool.to_owned(), settings: settings.ok(), xml, look, ..Item::default() }
}

/// Each `Connection` element whose ends are there, and its wire. The items gain the anchors that only wires name.
pub(super) fn wires<'a, 'i>(root: Node<'a, 'i>, items: &mut [Item]) -> Vec<(Node<'a, 'i>, Wire)> {
    let positions: HashMap<String, usize> = items.iter().map(|item| item.id.clone()).zip(0..).collect();
    let mut is_known: HashMap<usize, [bool; 2]> = HashMap::new();
    let mut end = |connection: Node, tag: &str, side: usize| {
        let saved = element(connection, tag)?;
        let position = *positions.get(saved.attribute("ToolID")?)?;
        let (Item { id, look, .. }, spelled) = (&mut items[position], saved.attribute("Connection"));
        let known = is_known.entry(position).or_insert([!look.inputs.is_empty(), !look.outputs.is_empty()])[side];
        let (anchors, name) = if side == 0 { (&mut look.inputs, "input") } else { (&mut look.outputs, "output") };
        let is_own = |anchor: &&sluicebox_contract::Anchor| !INTERFACE_ANCHORS.contains(&&*anchor.name);
        let is_interface = spelled.is_some_and(|own| INTERFACE_ANCHORS.contains(&own));
        // A tool's only anchor answers to any name.
        let only = anchors.first().filter(|_| known && !is_interface && anchors.iter().filter(is_own).count() == 1);
        let anchor = only.map(|only| only.name.clone()).unwrap_or_else(|| anchor_of(anchors, spelled, false, name));
        Some(End { id: id.clone(), anchor })
    };
    let wire = |connection: Node<'a, 'i>| {
        let (from, to) = (end(connection, "Origin", 1)?, end(connection, "Destination", 0)?);
        let name = connection.attribute("name").unwrap_or_default().to_owned();
        Some((connection, Wire { from, to, name, is_wireless: is_true(connection.attribute("Wireless")) }))
    };
    children(root, "Connections").filter_map(wire).collect()
}

/// A constant's name and value, if it is the user's own.
pub(super) fn parameter(constant: Node) -> Option<(String, Value)> {
    let spelled = text(constant, "Value");
    let number = spelled.trim().parse::<serde_json::Number>().ok().filter(|_| is_true(value(constant, "IsNumeric")));
    let own = number.map_or(spelled.into(), |number| crate::canvas::fit_for_browsers(&number.into()));
    matches!(text(constant, "Namespace"), "" | "User").then(|| (text(constant, "Name").to_owned(), own))
}
