//! What a node is: a tool, a macro, or a part of the graph's own structure.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow, bail, ensure};
use sluicebox_contract::Anchor;
use sluicebox_contract::spelling::suggestion;
use sluicebox_workflow::{Body, Call, Node};

use super::Frame;
use super::macros::Macro;
use super::node::Resolved;
use crate::{Engine, Label, Tool};

#[derive(Clone)]
pub(super) enum Role {
    Tool(Rc<Resolved>),
    Macro(Rc<Macro>),
    Input(Rc<str>),
    Output(Rc<str>),
    Gate,
    Log,
}

pub(super) fn anchor(name: &str, optional: bool, many: bool) -> Anchor {
    Anchor { name: name.to_owned(), aliases: Vec::new(), optional, many }
}

impl Role {
    pub fn find(frame: &Frame, node: &Node, label: &Arc<Label>) -> Result<Self> {
        let session = frame.session;
        let is_same = |known: &Node| {
            (&known.body, &known.provenance) == (&node.body, &node.provenance)
                && known.tool == node.tool
                && known.scope.folder == node.scope.folder
        };
        if let Some((_, role)) = session.roles.borrow().get(&label.id).filter(|(known, _)| is_same(known)) {
            return Ok(role.clone());
        }
        session.settle(&node.account)?;
        let role = match (find_tool(session.engine, node)?, &node.body) {
            (Some(_), Body::Call(call)) if !call.taps.is_empty() => {
                bail!("a tool stands in for it, so it has no inside")
            }
            (Some(tool), _) => Self::Tool(Rc::new(Resolved::new(frame, node, label, tool)?)),
            (_, Body::Call(_)) if node.sees.is_some() => anyhow::bail!("`sees` is for a tool, not for a macro"),
            (_, Body::Call(call)) => {
                let name = call.path.rsplit(['\\', '/']).next().unwrap_or_default();
                let found = Macro::find(session.engine, node, label, call);
                let found = found.inspect_err(|_| session.unsupported.borrow_mut().push(name.to_owned()))?;
                session.settle(&call.account)?;
                Self::Macro(Rc::new(found))
            }
            (_, Body::Input { name, .. }) => Self::Input(name.as_str().into()),
            (_, Body::Output { name }) => Self::Output(name.as_str().into()),
            (_, Body::Gate) => Self::Gate,
            (_, Body::Log) => Self::Log,
            (_, Body::Settings(_) | Body::AlteryxXml(_)) => {
                session.unsupported.borrow_mut().push(node.tool.clone());
                bail!(missing_tool(session.engine, node));
            }
        };
        session.roles.borrow_mut().insert(label.id.clone(), (node.clone(), role.clone()));
        Ok(role)
    }

    /// For a tool: its name, and its settings as JSON.
    pub fn tool_and_settings(&self) -> Option<(String, String)> {
        let Self::Tool(resolved) = self else { return None };
        Some((resolved.tool.description.name.clone(), resolved.settings.clone()))
    }

    pub fn tool(&self) -> Option<&Arc<Tool>> {
        if let Self::Tool(resolved) = self { Some(&resolved.tool) } else { None }
    }

    pub fn inputs(&self) -> &[Anchor] {
        static FIXED: LazyLock<[Anchor; 3]> = LazyLock::new(|| {
            [anchor("Input", true, false), anchor("Input", false, false), anchor(Call::CONTROL, true, true)]
        });
        match self {
            Self::Tool(resolved) => &resolved.tool.description.inputs,
            Self::Macro(called) => &called.inputs,
            Self::Input(_) => &FIXED[0..1],
            Self::Output(_) => &FIXED[1..2],
            Self::Gate => &FIXED[2..3],
            Self::Log => &[],
        }
    }

    pub fn outputs(&self) -> &[Anchor] {
        static FIXED: LazyLock<[Anchor; 2]> =
            LazyLock::new(|| [anchor("Output", false, false), anchor("Log", false, false)]);
        match self {
            Self::Tool(resolved) => &resolved.tool.description.outputs,
            Self::Macro(called) => &called.outputs,
            Self::Input(_) | Self::Output(_) => &FIXED[0..1],
            Self::Gate => &[],
            Self::Log => &FIXED[1..2],
        }
    }
}

fn needs_tool(node: &Node) -> bool {
    matches!(node.body, Body::Settings(_) | Body::AlteryxXml(_))
}

/// The tool that a node names, or that stands in for its macro, if there is one.
pub(super) fn find_tool(engine: &Engine, node: &Node) -> Result<Option<Arc<Tool>>> {
    if !needs_tool(node) && !matches!(&node.body, Body::Call(call) if call.saved_xml.is_some()) {
        return Ok(None);
    }
    engine.search(&node.scope.pins)?.tool(|tool| match node.body {
        Body::Settings(_) => tool.name == node.tool,
        _ => tool.alteryx_names.iter().any(|name| name.eq_ignore_ascii_case(&node.tool)),
    })
}

fn missing_tool(engine: &Engine, node: &Node) -> String {
    if matches!(node.body, Body::AlteryxXml(_)) {
        return format!("{} is not supported; a plugin can stand in for it", node.tool);
    }
    let mut names = Vec::new();
    let _ = engine.search(&[]).and_then(|search| {
        search.tool(|tool| {
            names.push(tool.name.clone());
            false
        })
    });
    format!("there is no tool \"{}\"{}", node.tool, suggestion(&node.tool, names.iter().map(String::as_str)))
}

/// The position of a named anchor. Saved macros number their anchors freely, so with `lenient` a tool's only anchor
/// answers to any name.
pub fn find_anchor(anchors: &[Anchor], name: Option<&str>, lenient: bool, side: &str) -> Result<usize> {
    ensure!(!anchors.is_empty(), "it has no {side}");
    let Some(name) = name.filter(|name| anchors.len() > 1 || !(lenient || name.eq_ignore_ascii_case(side))) else {
        return Ok(0);
    };
    let answers =
        |anchor: &Anchor| anchor.aliases.iter().chain([&anchor.name]).any(|own| own.eq_ignore_ascii_case(name));
    let names = || anchors.iter().map(|anchor| anchor.name.as_str()).collect::<Vec<_>>().join(", ");
    anchors.iter().position(answers).ok_or_else(|| anyhow!("it has no {side} \"{name}\"; it has {}", names()))
}
