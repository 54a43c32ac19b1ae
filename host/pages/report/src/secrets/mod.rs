//! Keeping credentials out of a report, which is passed around more freely than its workflow.
//!
//! No name is guessed at. A text is a secret if it answers a question that asks for a password, if its tool's schema says
//! that it is one, or if it goes into a request. It is hidden where it is written, and wherever else it turns up.

mod tracing;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use serde_json::Value;
use sluicebox_contract::Field;
use sluicebox_dataflow::WatchedNode;
use sluicebox_events::Message;

const HIDDEN: &str = "(hidden)";

pub struct Secrets {
    /// By id: the settings of each node that holds some, without them.
    settings: HashMap<String, Value>,
    /// The names of the fields that go into requests, in small letters.
    fields: HashSet<String>,
    texts: Option<AhoCorasick>,
}

impl Secrets {
    pub fn find(nodes: &[WatchedNode], passwords: &[String]) -> Result<Self> {
        let tracing::Found { settings, fields, mut texts } = tracing::trace(nodes);
        texts.extend(passwords.iter().filter(|password| !password.is_empty()).cloned());
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&texts);
        Ok(Self { settings, fields, texts: (!texts.is_empty()).then(build).transpose()? })
    }

    pub fn are_in(&self, node: &WatchedNode) -> bool {
        self.settings.contains_key(&node.id)
    }

    pub fn is_sent(&self, field: &Field) -> bool {
        !self.fields.is_empty() && self.fields.contains(&field.name.to_lowercase())
    }

    /// What is shown of a value that goes into a request: of an address, its host.
    pub fn sent(text: &str) -> String {
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| matches!(*scheme, "http" | "https"))
        else {
            return HIDDEN.to_owned();
        };
        let host = rest.split(['/', '?', '#', ' ']).next().and_then(|own| own.rsplit('@').next());
        format!("{scheme}://{}/{HIDDEN}", host.unwrap_or_default())
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(texts) = self.texts.as_ref().filter(|texts| texts.is_match(text)) else { return text.into() };
        let mut hidden = String::new();
        texts.replace_all_with(text, &mut hidden, |_, found, hidden| {
            *hidden += &Self::sent(found);
            true
        });
        hidden.into()
    }

    pub fn settings(&self, node: &WatchedNode) -> Option<Value> {
        let mut settings = self.settings.get(&node.id).cloned().or_else(|| node.found.as_ref()?.1.parse().ok())?;
        tracing::for_each_text(&mut settings, &mut |text| *text = self.text(text).into_owned());
        Some(settings)
    }

    pub fn message(&self, message: &Message) -> String {
        let text = self.text(&message.text);
        // Later lines quote a formula, or the workflow's file.
        let first = text.lines().next().unwrap_or_default();
        let Some(id) = &message.node else { return first.to_owned() };
        let mut outer = [&**id].into_iter().chain(id.rmatch_indices('/').map(|(at, _)| &id[..at]));
        if !outer.any(|id| self.settings.contains_key(id)) {
            return text.into_owned();
        }
        // A piece of a formula, or an address that was put together from several.
        let quoted = first.split('"').enumerate().map(|(at, piece)| if at % 2 == 1 { HIDDEN } else { piece });
        let first = quoted.collect::<Vec<_>>().join("\"");
        let word = |word: &str| if word.contains("://") { Self::sent(word) } else { word.to_owned() };
        first.split(' ').map(word).collect::<Vec<_>>().join(" ")
    }
}
