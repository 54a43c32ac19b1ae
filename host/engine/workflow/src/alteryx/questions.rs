//! The questions that an app or a macro asks, and their answers.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sluicebox_contract::Constant;

use super::canvas::{Canvas, Item};
use super::constants;
use super::saved::{Ledger, Saved};
use super::xml::{escaped, is_true};
use crate::calls::value_of;
use crate::{Choice, Invocation, Pairs, Widget};

/// What Designer saves between the name of a list's entry and its value.
const NAME_END: &str = "5419541n5148905f1n0941f5809";
/// Parts of an interface that take no answer.
const LAYOUT: [&str; 8] =
    ["Tab", "Label", "LabelGroup", "Link", "MacroInput", "MacroOutput", "LockInMacroInput", "LockInMacroOutput"];

pub(super) struct Questions(pub Vec<Question>);

pub(super) struct Question {
    pub name: String,
    pub tool_id: String,
    label: String,
    kind: Kind,
    is_password: bool,
    /// `None` where Designer's default depends on the day, the data or the machine.
    default: Option<String>,
}

enum Kind {
    Text(Widget),
    Number {
        least: f64,
        most: f64,
    },
    CheckBox,
    /// Those in one group exclude each other.
    RadioButton {
        group: Option<roxmltree::NodeId>,
    },
    DropDown {
        entries: Pairs,
    },
    /// With a start, a separator and an end, its answer is the chosen values put together with them.
    ListBox {
        entries: Pairs,
        joined: Option<[String; 3]>,
    },
    ControlParameter,
}

/// Reads the values file of an analytic app.
pub fn read_answers(path: &Path) -> Result<Pairs> {
    let read = || {
        let bytes = crate::document::read_file(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let document = super::xml::parse(&text)?;
        ensure!(document.root_element().has_tag_name("WizardValues"), "a values file holds a WizardValues element");
        Ok(saved_values(Ledger::default().open(document.root_element())))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The `Value` children of an element.
pub(super) fn saved_values(parent: Saved) -> Pairs {
    let pair = |saved: Saved| Some((saved.value("@name")?.to_owned(), saved.text("").to_owned()));
    parent.elements("Value").into_iter().filter_map(pair).collect()
}

impl Questions {
    pub fn read(root: Saved) -> Self {
        let (mut questions, mut pending) =
            (Vec::new(), root.elements("Properties/RuntimeProperties/Questions/Question"));
        pending.reverse();
        while let Some(saved) = pending.pop() {
            pending.extend(saved.elements("Questions/Question").into_iter().rev());
            if LAYOUT.contains(&saved.text("Type")) {
                saved.no_effect(&["Description", "Name", "ToolId", "LinkDest"], "it takes no answer");
            } else {
                questions.push(Question::read(saved));
            }
        }
        Self(questions)
    }

    /// Puts the answers among the constants. Gives each question's, or `None` if the workflow runs as it was saved.
    pub fn answer(
        &self,
        invocation: &Invocation,
        constants: &mut Vec<Constant>,
    ) -> Result<Option<Vec<Option<String>>>> {
        let mut replies = vec![None; self.0.len()];
        for (name, text) in &invocation.answers.values {
            match self.find(name) {
                Some(at) if invocation.answers.saved => replies[at] = Some(text.clone()),
                Some(at) => {
                    replies[at] = Some(self.0[at].accept(text).with_context(|| format!("the answer to \"{name}\""))?)
                }
                None if invocation.answers.saved || constants::set(constants, name, text)? => {}
                None => bail!("it has no question or constant \"{name}\"{}", self.listed(constants)),
            }
        }
        if replies.iter().all(Option::is_none) && !invocation.answered && invocation.caller.is_none() {
            return Ok(None);
        }
        let group = |question: &Question| if let Kind::RadioButton { group } = question.kind { group } else { None };
        let chosen = self.0.iter().zip(&replies).filter(|(_, reply)| is_true(reply.as_deref()));
        let settled_groups: Vec<_> = chosen.filter_map(|(question, _)| group(question)).collect();
        for (question, reply) in self.0.iter().zip(&mut replies) {
            let default = match question.kind {
                Kind::ControlParameter => {
                    *reply = value_of(&invocation.control, &question.name).map(str::to_owned).or(reply.take());
                    None
                }
                _ if group(question).is_some_and(|group| settled_groups.contains(&group)) => Some("False".to_owned()),
                _ => question.default.clone(),
            };
            *reply = reply.take().or(default);
            if let Some(reply) = reply {
                constants::put(constants, question.constant(question.constant_name(), reply));
            }
        }
        if let Some((name, _)) = invocation.control.iter().find(|(name, _)| self.find(name).is_none()) {
            ensure!(invocation.answers.saved, "it has no control parameter \"{name}\"{}", self.listed(&[]));
        }
        Ok(Some(replies))
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let is_named = |question: &Question| {
            question.name.eq_ignore_ascii_case(name) || question.constant_name().eq_ignore_ascii_case(name)
        };
        self.0.iter().position(is_named)
    }

    /// The questions that are connected to an item, each with the name of its connection.
    pub fn connected_to<'a>(&'a self, canvas: &'a Canvas, item: usize) -> impl Iterator<Item = (&'a str, usize)> {
        let arriving =
            canvas.wires.iter().filter(move |wire| wire.to.0 == item && wire.from.1.as_deref() == Some("Question"));
        arriving.filter_map(|wire| {
            let question = self.0.iter().position(|question| question.tool_id == canvas.items[wire.from.0].id)?;
            Some((wire.name.as_str(), question))
        })
    }

    /// A tool's expressions call a question that is connected to it by the connection's name, usually `[#1]`.
    pub fn wire_to_tools(&self, canvas: &Canvas, items: &mut [Item], constants: &mut Vec<Constant>) {
        for (position, item) in
            items.iter_mut().enumerate().filter(|(_, item)| !self.0.is_empty() && !item.is_drawing())
        {
            for (connection, question) in self.connected_to(canvas, position) {
                let (question, name) = (&self.0[question], self.0[question].constant_name());
                let known = constants.iter().find(|constant| constant.name.eq_ignore_ascii_case(&name));
                let value = known.map(|constant| constant.value.clone()).unwrap_or_default();
                if connection.starts_with('#') {
                    item.rewrite(item.xml.replace(&format!("[{connection}]"), &format!("[{}]", escaped(&name))));
                    constants::put(constants, question.constant(name, &value));
                } else {
                    constants::put(constants, question.constant(format!("Question.{connection}"), &value));
                }
            }
        }
    }

    fn listed(&self, constants: &[Constant]) -> String {
        let own = constants.iter().filter_map(|constant| constant.name.strip_prefix("User."));
        let names: Vec<String> =
            self.0.iter().map(|question| question.name.as_str()).chain(own).map(|name| format!("\"{name}\"")).collect();
        if names.is_empty() { String::new() } else { format!("; it has {}", names.join(", ")) }
    }
}

impl Question {
    fn read(saved: Saved) -> Self {
        pass_over(saved);
        let saved_default = saved.text("Default");
        let manual = Some(saved.text("Manual_Values")).filter(|_| saved.text("Mode") == "Manual");
        let entries = entries(manual.unwrap_or_default());
        let flag = || Some(truth(saved.is_set("Default")));
        let (kind, default) = match saved.text("Type") {
            "TextBox" => (Kind::Text(Widget::Text), Some(saved_default.to_owned())),
            "NumericUpDown" => {
                let (least, most) = (saved.number("Minimum"), saved.number("Maximum"));
                (
                    Kind::Number { least: least.unwrap_or(f64::MIN), most: most.unwrap_or(f64::MAX) },
                    Some(saved_default.to_owned()),
                )
            }
            "BooleanGroup" => (Kind::CheckBox, flag()),
            "RadioGroup" => (Kind::RadioButton { group: saved.node.parent().map(|list| list.id()) }, flag()),
            "ControlParam" => (Kind::ControlParameter, None),
            "ListBox" if saved.is_set("Multiple") => {
                let parts =
                    ["Multiple_Start", "Multiple_Separator", "Multiple_End"].map(|part| saved.text(part).to_owned());
                let joined = saved.is_set("Multiple_Custom").then_some(parts);
                let all = saved.is_set("Multiple_Default");
                let chosen: Vec<String> = entries.iter().filter(|_| all).map(|(_, value)| value.clone()).collect();
                let default = (!entries.is_empty() || !all).then(|| list_answer(&entries, joined.as_ref(), &chosen));
                (Kind::ListBox { entries, joined }, default)
            }
            "ListBox" => {
                let named = Some(saved_default)
                    .filter(|name| !name.is_empty())
                    .map(|name| value_of(&entries, name).unwrap_or(name));
                let default = named.or(entries.first().map(|(_, value)| value.as_str())).map(str::to_owned);
                (Kind::DropDown { entries }, default)
            }
            _ => {
                let widgets = [
                    ("FolderBrowse", Widget::Text),
                    ("Map", Widget::Text),
                    ("Date", Widget::Date),
                    ("FileBrowse", Widget::File),
                ];
                (
                    Kind::Text(saved.choice("Type", &widgets)),
                    Some(saved_default.to_owned()).filter(|default| !default.is_empty()),
                )
            }
        };
        let [name, tool_id, label] = ["Name", "ToolId", "Description"].map(|path| saved.text(path).to_owned());
        let is_password = super::xml::is_true(super::xml::value(saved.node, "Password"));
        Self { name, tool_id, label, kind, is_password, default }
    }

    pub fn as_asked(&self) -> crate::Question {
        let (name, label, default) = (self.name.clone(), self.label.clone(), self.default.clone());
        let is_password = self.is_password;
        let plain = |kind| crate::Question { name, label, default, kind, is_password, ..crate::Question::default() };
        let choices = |entries: &Pairs| entries.iter().cloned().map(|(name, value)| Choice { name, value }).collect();
        match &self.kind {
            Kind::Text(widget) => plain(*widget),
            Kind::ControlParameter => plain(Widget::Text),
            Kind::CheckBox => plain(Widget::CheckBox),
            Kind::Number { least, most } => {
                let [least, most] = [*least, *most].map(|limit| (limit.abs() < f64::MAX).then_some(limit));
                crate::Question { least, most, ..plain(Widget::Number) }
            }
            Kind::RadioButton { group } => {
                crate::Question { group: group.map(|group| group.get().to_string()), ..plain(Widget::Radio) }
            }
            Kind::DropDown { entries } => crate::Question { choices: choices(entries), ..plain(Widget::DropDown) },
            Kind::ListBox { entries, .. } => crate::Question { choices: choices(entries), ..plain(Widget::List) },
        }
    }

    /// What a list box puts before, between and after its chosen values, if its author has said.
    pub fn joined(&self) -> Option<&[String; 3]> {
        if let Kind::ListBox { joined, .. } = &self.kind { joined.as_ref() } else { None }
    }

    fn constant_name(&self) -> String {
        let prefix = if matches!(self.kind, Kind::ControlParameter) { "ControlParam." } else { "" };
        format!("Question.{prefix}{}", self.name)
    }

    pub fn constant(&self, name: String, value: &str) -> Constant {
        Constant { name, value: value.to_owned(), numeric: matches!(self.kind, Kind::Number { .. }) }
    }

    /// What Designer would have saved for an answer that a person typed.
    fn accept(&self, text: &str) -> Result<String> {
        Ok(match &self.kind {
            Kind::Number { least, most } => {
                let fits = text.trim().parse().is_ok_and(|number: f64| (*least..=*most).contains(&number));
                ensure!(fits, "it must be a number from {least} to {most}, not \"{text}\"");
                text.trim().to_owned()
            }
            Kind::CheckBox | Kind::RadioButton { .. } => match text.trim().to_lowercase().as_str() {
                word @ ("true" | "false") => truth(word == "true"),
                _ => bail!("it must be True or False, not \"{text}\""),
            },
            Kind::DropDown { entries } => entry_value(entries, text)?,
            Kind::ListBox { entries, joined } => match serde_json::from_str::<Vec<serde_json::Value>>(text) {
                Ok(chosen) => {
                    let value = |name: &serde_json::Value| {
                        entry_value(entries, &name.as_str().map_or_else(|| name.to_string(), str::to_owned))
                    };
                    list_answer(entries, joined.as_ref(), &chosen.iter().map(value).collect::<Result<Vec<_>>>()?)
                }
                Err(_) => text.to_owned(),
            },
            Kind::Text(_) | Kind::ControlParameter => text.to_owned(),
        })
    }
}

#[rustfmt::skip]
fn pass_over(question: Saved) {
    let shown = [
        "Collapsable", "Increment", "Decimals", "Password", "Multiline", "Hidden", "SaveAs", "FileSpec", "BaseMap", "ReferenceLayer",
        "ReferenceId", "FileBrowse_ReferenceFile", "LabelField", "LabelFeatures", "SelectDrawSingleFeature", "DrawPoints", "DrawLines",
        "DrawPolygons", "CustomBoundingRectangle", "ZoomToReferenceFile", "MinX", "MaxX", "MinY", "MaxY",
    ];
    question.no_effect(&shown, "they choose how Designer asks, not what an answer does");
    let sources = [
        "MacroField_InputTool", "MacroField_FilterTypes", "Field_IncludeNone", "Field_ToolId", "Field_Connection", "Field_ConnectionName",
        "Field_IsOutput", "Field_FilterTypes", "FileBrowse_Question", "FileBrowse_FilterTypes", "DW2_Path", "DW2_Password",
        "DW2_CachedCosmeticName", "DW2_SpatialOnly", "DW2_FieldMap", "InputToolId",
    ];
    question.no_effect(&sources, "they fill a list from data, and such a list takes any answer");
}

/// The names and values in a list's lines. Older versions have a colon between them.
fn entries(lines: &str) -> Pairs {
    let between = if lines.contains(NAME_END) { NAME_END } else { ":" };
    let entry = |line: &str| {
        let (name, value) = line.split_once(between).unwrap_or((line, line));
        (name.trim().to_owned(), value.trim().to_owned())
    };
    lines.lines().filter(|line| !line.trim().is_empty()).map(entry).collect()
}

fn truth(value: bool) -> String {
    if value { "True" } else { "False" }.to_owned()
}

/// The value of the entry with this value or name. A list that comes from data has no entries, and takes anything.
fn entry_value(entries: &Pairs, text: &str) -> Result<String> {
    if entries.is_empty() || entries.iter().any(|(_, value)| value == text.trim()) {
        return Ok(text.to_owned());
    }
    let names = || entries.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    value_of(entries, text).map(str::to_owned).with_context(|| format!("\"{text}\" is not one of {}", names()))
}

fn list_answer(entries: &Pairs, joined: Option<&[String; 3]>, chosen: &[String]) -> String {
    if let Some([start, separator, end]) = joined {
        return format!("{start}{}{end}", chosen.join(separator));
    }
    let all = entries.iter().map(|(_, value)| value).chain(chosen.iter().filter(|_| entries.is_empty()));
    all.map(|value| format!("{value}={}", truth(chosen.contains(value)))).collect::<Vec<_>>().join(",")
}
