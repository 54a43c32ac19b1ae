//! Changes workflow files, and leaves the rest of their text as it is.
//!
//! A file of either [`Format`] is read as a [`Canvas`]. To change it, change a copy of that: [`Format::write`] compares
//! the two, and rewrites only what differs. The engine's [`Tools`] read and write saved Alteryx settings.

mod alteryx;
mod arrange;
mod canvas;
mod convert;
mod tools;
mod yaml;

use std::path::Path;

use anyhow::{Result, ensure};
pub use canvas::{Canvas, End, Item, Kind, Look, Settings, Wire};
pub use convert::{Converted, to_alteryx};
pub use tools::{Catalogue, Tools};
pub use yaml::with_entry;

/// How a workflow is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Sluicebox's own.
    Yaml,
    /// A workflow, macro or app of Alteryx's.
    Alteryx,
}

/// A file's new text.
pub struct Written {
    /// The text.
    pub text: String,
    /// The ids of the items whose settings it does not hold in full, each with the reason.
    pub gaps: Vec<(String, String)>,
}

impl Format {
    /// By a file's extension.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "yaml" | "yml" => Some(Self::Yaml),
            "yxmd" | "yxmc" | "yxwz" => Some(Self::Alteryx),
            _ => None,
        }
    }

    /// A workflow with no tools.
    pub fn blank(self) -> String {
        match self {
            Self::Yaml => "tools: {}\n".to_owned(),
            Self::Alteryx => alteryx::blank(&alteryx::Properties::default()),
        }
    }

    /// Every item that has no place is given one.
    pub fn read(self, text: &str, tools: &Tools) -> Result<Canvas> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let mut canvas = match self {
            Self::Yaml => yaml::read(text, tools),
            Self::Alteryx => alteryx::read(text, tools),
        }?;
        canvas.place_the_rest();
        Ok(canvas)
    }

    /// As [`Self::read`], but no tool is asked, so items have only the anchors that their wires name.
    pub fn draw(self, text: &str) -> Result<Canvas> {
        self.read(text, &Catalogue::default().without_engine())
    }

    /// `old` is what [`Self::read`] gave for the text.
    pub fn write(self, text: &str, old: &Canvas, new: &Canvas, tools: &Tools) -> Result<Written> {
        new.check()?;
        let is_gate = |item: &Item| item.tool == "ControlContainer";
        ensure!(self == Self::Alteryx || !new.items.iter().any(is_gate), "a Control Container is for Alteryx's files");
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        let mark = &text[..text.len() - content.len()];
        let has_returns = content.contains("\r\n") && content.matches("\r\n").count() == content.matches('\n').count();
        let content = if has_returns { content.replace("\r\n", "\n") } else { content.to_owned() };
        let Written { text, gaps } = match self {
            Self::Yaml => Written { text: yaml::write(&content, old, new)?, gaps: Vec::new() },
            Self::Alteryx => alteryx::write(&content, old, new, tools)?,
        };
        Ok(Written { text: mark.to_owned() + &if has_returns { text.replace('\n', "\r\n") } else { text }, gaps })
    }
}

const BYTE_ORDER_MARK: char = '\u{FEFF}';
