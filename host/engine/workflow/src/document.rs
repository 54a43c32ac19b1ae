//! A workflow file, parsed once and turned into a graph as often as it is called.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sluicebox_contract::Constant;
use sluicebox_contract::marks::Origin;

use crate::{Answers, Graph, Interface, Pairs, Pin, Provenance, Scope, alteryx, yaml};

/// Far above any real workflow, embedded data included.
pub const MOST_FILE_BYTES: u64 = 128 << 20;

/// Runs a graph from [`crate::helpers`] that gives one value.
pub type Evaluate<'a> = &'a mut dyn FnMut(Graph) -> Result<String>;

/// A parsed workflow, macro or app.
pub struct Document {
    path: PathBuf,
    interface: Interface,
    content: Content,
}

enum Content {
    Yaml(yaml::Workflow),
    Alteryx(alteryx::Workflow),
}

/// One use of a document.
#[derive(Clone, Default)]
pub struct Invocation<'a> {
    /// The answers to its questions.
    pub answers: Answers,
    /// An app's actions fire even if no question is answered.
    pub answered: bool,
    /// The values of its control parameters. Actions that need one which is not here do not fire.
    pub control: Pairs,
    /// How many times the macro has run before.
    pub iteration: u64,
    /// The workflow that calls it as a macro.
    pub caller: Option<&'a Scope>,
    /// That of the node that calls it, in whose settings the answers are.
    pub provenance: Provenance,
    /// The inputs that the caller feeds, whose sample rows are therefore left out.
    pub connected: &'a [String],
    /// Where a saved node has `%User.name%`, put `${name}` and not the value.
    pub symbolic: bool,
    /// The plugins that the person who runs it has pinned.
    pub pins: Vec<Pin>,
}

impl Invocation<'_> {
    /// The value of one of its answers, with marks around what its caller's author did not write.
    pub(crate) fn marked_answer(&self, value: &str) -> String {
        self.caller.and_then(|_| self.provenance.find(value)).unwrap_or_else(|| Origin::Answer.mark(value))
    }

    pub(crate) fn inherited_pins(&self) -> Vec<Pin> {
        self.caller.map_or(&self.pins, |caller| &caller.pins).clone()
    }
}

impl Document {
    /// Reads the file that a person named.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok((read_file(path)?, path.canonicalize()?));
        let (bytes, path) = read().with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&bytes, &path)
    }

    /// Parses the content of the file at a real path.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let parse = || {
            ensure!(bytes.len() as u64 <= MOST_FILE_BYTES, too_large());
            let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
            ensure!(!malformed, "it is not UTF-8; save it as that");
            Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
                "yaml" | "yml" => yaml::parse(&text, path).map(|(flow, face)| (Content::Yaml(flow), face))?,
                // A macro may have any name.
                _ if text.trim_start().starts_with('<') => {
                    alteryx::parse(&text, path).map(|(flow, face)| (Content::Alteryx(flow), face))?
                }
                _ => bail!("it is not an Alteryx workflow, and a YAML workflow's name ends in .yaml"),
            })
        };
        let (content, interface) = parse().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.to_owned(), interface, content })
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it looks like as a macro.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The enabled nodes, as this invocation configures them.
    pub fn graph(&self, invocation: &Invocation, evaluate: Evaluate) -> Result<Graph> {
        let graph = match &self.content {
            Content::Yaml(workflow) => workflow.graph(invocation),
            Content::Alteryx(workflow) => workflow.graph(invocation, evaluate),
        };
        let name = self.path.file_name().unwrap_or_default();
        let mut graph = graph.with_context(|| format!("cannot run {}", name.display()))?;
        graph.drop_samples(invocation.connected);
        Ok(graph)
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.len() <= MOST_FILE_BYTES, too_large());
    Ok(std::fs::read(path)?)
}

fn too_large() -> String {
    format!("it is larger than the limit of {} MB", MOST_FILE_BYTES >> 20)
}

/// The constants that every workflow has.
pub(crate) fn engine_constants(path: &Path, iteration: u64) -> Vec<Constant> {
    let engine = |name: &str, value: String, numeric| Constant { name: format!("Engine.{name}"), value, numeric };
    let folder = format!("{}/", path.parent().unwrap_or(path).display());
    vec![
        engine("WorkflowDirectory", folder.clone(), false),
        // Its name in older versions.
        engine("ModuleDirectory", folder, false),
        engine("WorkflowFileName", path.file_name().unwrap_or_default().to_string_lossy().into_owned(), false),
        engine("TempFilePath", "%temp%/".to_owned(), false),
        engine("GuiInteraction", "0".to_owned(), true),
        engine("IterationNumber", iteration.to_string(), true),
    ]
}
