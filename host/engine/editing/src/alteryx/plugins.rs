//! How Designer names the code behind each tool, and its anchors. `plugins.tsv` has only what real workflows show.

use sluicebox_contract::Anchor;
use sluicebox_workflow::alteryx::xml::escaped;

#[derive(Clone, Copy, Default)]
pub(crate) struct Plugin<'a> {
    pub interface: &'a str,
    pub macro_path: &'a str,
    library: &'a str,
    entry_point: &'a str,
    anchors: &'a str,
}

impl<'a> Plugin<'a> {
    pub const CONTROL_CONTAINER: Self = Self {
        interface: "AlteryxGuiToolkit.ControlContainer.ControlContainer",
        macro_path: "",
        library: "AlteryxBasePluginsEngine.dll",
        entry_point: "AlteryxCtrlContainer",
        anchors: "",
    };

    /// By the last part of its plugin's name, or by its macro's file.
    pub fn named(name: &str) -> Option<Self> {
        include_str!("plugins.tsv").lines().skip(1).find_map(|line| match line.split('\t').collect::<Vec<_>>()[..] {
            [own, interface, macro_path, library, entry_point, anchors] if own.eq_ignore_ascii_case(name) => {
                Some(Self { interface, macro_path, library, entry_point, anchors })
            }
            _ => None,
        })
    }

    pub fn of_macro(macro_path: &'a str) -> Self {
        Self { macro_path, ..Self::default() }
    }

    /// What only draws, and has no code in the engine.
    pub fn of_drawing(interface: &'a str) -> Self {
        Self { interface, ..Self::default() }
    }

    /// The `EngineSettings` element, if it has one.
    pub fn engine_settings(self) -> Option<String> {
        let names =
            [("EngineDll", self.library), ("EngineDllEntryPoint", self.entry_point), ("Macro", self.macro_path)];
        let attributes = names.into_iter().filter(|(_, value)| !value.is_empty());
        let attributes: String = attributes.map(|(name, value)| format!("{name}=\"{}\" ", escaped(value))).collect();
        (!attributes.is_empty()).then(|| format!("<EngineSettings {attributes}/>"))
    }

    /// Whichever of an anchor's names Designer saves.
    pub fn spelling(self, anchor: &'a Anchor) -> &'a str {
        let saved = |name: &String| self.anchors.split(',').find(|own| own.eq_ignore_ascii_case(name));
        [&anchor.name].into_iter().chain(&anchor.aliases).find_map(saved).unwrap_or(&anchor.name)
    }
}
