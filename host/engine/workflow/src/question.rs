//! What a workflow asks of the person who runs it, as a form would show it.

use serde::Serialize;

/// One question of an app or a macro, or a parameter of a YAML workflow.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Question {
    /// What its answer is given under.
    pub name: String,
    /// What a person is asked.
    pub label: String,
    /// How it is answered.
    pub kind: Widget,
    /// The answer that holds if none is given.
    pub default: Option<String>,
    /// Its answer is a secret.
    #[serde(skip)]
    pub is_password: bool,
    /// Radio buttons with the same group exclude each other.
    pub group: Option<String>,
    /// The lowest number that it takes.
    pub least: Option<f64>,
    /// The highest.
    pub most: Option<f64>,
    /// A list's entries. One that comes from data has none.
    pub choices: Vec<Choice>,
}

/// One entry of a list.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Choice {
    /// What is shown.
    pub name: String,
    /// What the workflow gets.
    pub value: String,
}

/// How a question is answered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Widget {
    #[default]
    Text,
    Number,
    Date,
    File,
    CheckBox,
    Radio,
    DropDown,
    List,
}
