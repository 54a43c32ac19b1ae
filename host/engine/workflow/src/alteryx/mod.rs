//! Alteryx's workflow files.

mod actions;
mod canvas;
mod constants;
mod drawing;
mod edit;
mod expression;
mod macros;
mod marking;
mod meaning;
mod properties;
mod questions;
mod saved;
mod tracing;
pub mod xml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use actions::{Action, Firing};
use anyhow::Result;
use canvas::Canvas;
pub use drawing::figure;
use marking::Marking;
pub use meaning::{macro_path, tool_name};
use questions::Questions;
pub use questions::read_answers;
use saved::Ledger;
use sluicebox_contract::Dialect;
pub(crate) use xml::configuration;

use crate::document::engine_constants;
use crate::{Account, Body, Evaluate, Graph, Interface, Invocation, Node, Scope};

pub(crate) struct Workflow {
    path: PathBuf,
    /// With only the saved constants.
    scope: Scope,
    canvas: Canvas,
    questions: Questions,
    actions: Vec<Action>,
    /// Of all but its nodes.
    account: Arc<Account>,
}

pub(crate) fn parse(text: &str, path: &Path) -> Result<(Workflow, Interface)> {
    let document = xml::parse_workflow(text)?;
    let root = document.root_element();
    let (ledger, mut account) = (Ledger::default(), Account::default());
    let root = ledger.open(root);
    let (scope, canvas, questions) =
        (properties::scope(root, path), Canvas::read(root, &mut account)?, Questions::read(root));
    let actions = root.element("Properties/RuntimeProperties/Actions").map(actions::read).unwrap_or_default();
    let interface = Interface {
        questions: questions.0.iter().map(questions::Question::as_asked).collect(),
        description: xml::text(root.node, "Properties/MetaInfo/Description").to_owned(),
        has_actions: !actions.is_empty(),
        ..macros::interface(root, &canvas)
    };
    root.account("Workflow", &["Node"], &mut account);
    let workflow = Workflow { path: path.to_owned(), scope, canvas, questions, actions, account: account.into() };
    Ok((workflow, interface))
}

impl Workflow {
    pub fn graph(&self, invocation: &Invocation, evaluate: Evaluate) -> Result<Graph> {
        let mut scope = Scope { pins: invocation.inherited_pins(), ..self.scope.clone() }.within(invocation.caller);
        // One engine runs a workflow and all its macros.
        if let Some(caller) = invocation.caller.filter(|caller| caller.dialect != Dialect::Native) {
            (scope.dialect, scope.key_order) = (caller.dialect, caller.key_order);
        }
        let replies = self.questions.answer(invocation, &mut scope.constants)?;
        scope.constants.extend(engine_constants(&self.path, invocation.iteration));
        let mut items = self.canvas.items.clone();
        let mut marking =
            Marking::new(&self.questions, replies.as_deref().unwrap_or_default(), &self.scope.constants, invocation);
        if let Some(replies) = &replies {
            let (canvas, questions, caller) = (&self.canvas, &self.questions, invocation.caller);
            Firing {
                canvas,
                questions,
                replies,
                scope: &scope,
                caller,
                items: &mut items,
                marking: &mut marking,
                evaluate,
            }
            .fire(&self.actions)?;
        }
        self.questions.wire_to_tools(&self.canvas, &mut items, &mut scope.constants);
        let scope = Arc::new(scope);
        let mut graph = self.canvas.graph(&items, &scope, invocation)?;
        marking.finish(&mut graph, &self.canvas, &items, &scope.constants);
        Ok(Graph { account: self.account.clone(), ..graph })
    }
}

/// The name and the annotation that a node's author gave it. Either may be empty.
pub(crate) fn captions(node: &Node) -> (String, String) {
    let xml = match &node.body {
        Body::AlteryxXml(xml) => xml,
        Body::Call(call) => call.saved_xml.as_deref().unwrap_or_default(),
        _ => "",
    };
    let read = |document: roxmltree::Document| {
        let caption = |path| xml::text(document.root_element(), path).to_owned();
        (caption("Properties/Annotation/Name"), caption("Properties/Annotation/AnnotationText"))
    };
    roxmltree::Document::parse(xml).map(read).unwrap_or_default()
}
