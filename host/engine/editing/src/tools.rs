//! What the engine knows of tools, as an editor asks for it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use sluicebox_contract::{Anchor, Description, Dialect, marks};
use sluicebox_dataflow::Engine;
use sluicebox_workflow::{Body, Call, Graph, Scope, Translation};

use crate::canvas::{change_texts, entries, fit_for_browsers};
use crate::{Format, Look, Settings};

pub(crate) const MACRO: &str = "macro";

/// The tools that there are, and the saved settings that they have read so far. It serves any number of files.
#[derive(Default)]
pub struct Catalogue {
    /// Every tool that a workflow can name, but for macros and their anchors.
    pub tools: Vec<Description>,
    /// By Alteryx name and `Configuration`.
    read: Mutex<HashMap<(String, String), Result<Settings, String>>>,
}

/// The tools, as one file sees them.
pub struct Tools<'a> {
    catalogue: &'a Catalogue,
    /// With none, no settings are read or written.
    engine: Option<&'a Engine>,
    folder: &'a Path,
    macros: Mutex<HashMap<String, Look>>,
}

impl Catalogue {
    /// This compiles every built-in tool that has not been yet.
    pub fn new(engine: &Engine) -> Result<Self> {
        Ok(Self { tools: engine.tools()?, read: Mutex::default() })
    }

    /// `engine` has the grants of a workflow in `folder`.
    pub fn in_folder<'a>(&'a self, engine: &'a Engine, folder: &'a Path) -> Tools<'a> {
        Tools { catalogue: self, engine: Some(engine), folder, macros: Mutex::default() }
    }

    pub(crate) fn without_engine(&self) -> Tools<'_> {
        Tools { catalogue: self, engine: None, folder: Path::new(""), macros: Mutex::default() }
    }

    /// The tool of a name.
    pub fn named(&self, name: &str) -> Option<&Description> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// Whether a new node of a tool can be saved in an Alteryx file.
    pub fn suits_alteryx(&self, name: &str) -> bool {
        let names = self.named(name).into_iter().flat_map(|tool| &tool.alteryx_names);
        name == MACRO || names.into_iter().any(|name| crate::alteryx::Plugin::named(name).is_some())
    }
}

impl Tools<'_> {
    pub(crate) fn named(&self, name: &str) -> Option<&Description> {
        self.catalogue.named(name)
    }

    pub(crate) fn suits_alteryx(&self, name: &str) -> bool {
        self.catalogue.suits_alteryx(name)
    }

    pub(crate) fn standing_in_for(&self, saved_name: &str) -> Option<&Description> {
        let stands_in = |tool: &&Description| tool.alteryx_names.iter().any(|own| own.eq_ignore_ascii_case(saved_name));
        self.catalogue.tools.iter().find(stands_in)
    }

    /// The anchors of a tool with these settings, and what else is known of a macro.
    pub fn look(&self, tool: &str, settings: Option<&Settings>, format: Format) -> Look {
        let anchor =
            |name: &str, optional, many| vec![Anchor { name: name.into(), aliases: Vec::new(), optional, many }];
        let (inputs, outputs) = match (tool, self.named(tool)) {
            (MACRO, _) => {
                let path = settings.and_then(|settings| settings.get("path")?.as_str()).unwrap_or_default();
                return self
                    .macros
                    .lock()
                    .entry(path.into())
                    .or_insert_with(|| self.look_at_macro(path, format))
                    .clone();
            }
            ("macro-input", _) => (anchor("Input", true, false), anchor("Output", false, false)),
            ("macro-output", _) => (anchor("Input", false, false), anchor("Output", false, false)),
            ("container", _) => (anchor(Call::CONTROL, true, true), anchor("Log", false, false)),
            (_, Some(tool)) => (tool.inputs.clone(), tool.outputs.clone()),
            (_, None) => Default::default(),
        };
        Look { inputs, outputs, ..Look::default() }
    }

    fn look_at_macro(&self, path: &str, format: Format) -> Look {
        let call = Body::Call(Arc::new(Call { path: path.to_owned(), ..Call::default() }));
        let Ok(Translation { inputs, outputs, questions, file, .. }) = self.translate(MACRO, call, format) else {
            return Look::default();
        };
        Look { inputs, outputs, questions, file, ..Look::default() }
    }

    /// The settings that a `Configuration` holds for the tool of an Alteryx name.
    pub(crate) fn read(&self, saved_name: &str, configuration: &str) -> Result<Settings> {
        /// Past this many, those that are still in use are read again.
        const MOST_KEPT: usize = 20_000;
        let read = || {
            let name = sluicebox_workflow::alteryx::xml::escaped(saved_name);
            let xml =
                format!(r#"<Node><Properties>{configuration}</Properties><EngineSettings Macro="{name}"/></Node>"#);
            let found = self.translate(saved_name, Body::AlteryxXml(xml.into()), Format::Alteryx)?.tool;
            let mut settings = serde_json::from_str(&found.unwrap_or_default().1)?;
            change_texts(&mut settings, &marks::plain);
            anyhow::Ok(entries(fit_for_browsers(&settings)))
        };
        let known = &mut *self.catalogue.read.lock();
        if known.len() > MOST_KEPT {
            known.clear();
        }
        let key = (saved_name.to_owned(), configuration.to_owned());
        let found = known.entry(key).or_insert_with(|| read().map_err(|error| format!("{error:#}")));
        found.clone().map_err(|why| anyhow!(why))
    }

    /// Which of a tool's Alteryx names some settings are for, and their `Configuration`.
    pub(crate) fn write(&self, tool: &str, settings: &Settings) -> Result<(String, String)> {
        self.engine()?.saved_form(tool, &serde_json::to_string(settings)?)
    }

    fn translate(&self, tool: &str, body: Body, format: Format) -> Result<Translation> {
        let dialect = if format == Format::Yaml { Dialect::Native } else { Dialect::AlteryxOriginal };
        let mut graph = Graph::default();
        graph.add(tool.to_owned(), tool, body, &Arc::new(Scope { dialect, ..Scope::native(self.folder) }));
        self.engine()?.translate(&graph.nodes[0])
    }

    fn engine(&self) -> Result<&Engine> {
        self.engine.ok_or_else(|| anyhow!("the workflow is only being drawn"))
    }
}
