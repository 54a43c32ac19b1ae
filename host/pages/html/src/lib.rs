//! The parts that the report and the server's pages are made of.
//!
//! `maud` escapes every value that is spliced in, so users' text stays text. No part needs a script, or a `style`
//! attribute, so a page can have a strict content security policy.

use maud::{DOCTYPE, Markup, Render, html};
use sluicebox_events::{Message, Severity};
use sluicebox_units::Count;

/// The style sheet of every part here and of plain elements, light and dark. A page links it or holds it.
pub const STYLE: &str = include_str!("style.css");

/// What a colour says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Nothing in particular.
    Plain,
    /// Under way.
    Busy,
    /// It went well.
    Good,
    /// It needs a look.
    Warning,
    /// It failed.
    Bad,
}

impl Tone {
    /// The class that gives an element this tone's `--tone` and `--tint` colours.
    pub fn class(self) -> &'static str {
        ["plain", "busy", "good", "warning", "bad"][self as usize]
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Info => Self::Plain,
            Severity::Conversion | Severity::Warning => Self::Warning,
            Severity::Error => Self::Bad,
        }
    }
}

/// A whole document. `head` brings in [`STYLE`], and whatever else the page needs.
pub fn page(title: &str, head: Markup, body: Markup) -> Markup {
    html! { (opening(title, head)) (body) }
}

/// All of a document before its content, for one that is written in pieces. HTML needs no closing tags after it.
pub fn opening(title: &str, head: Markup) -> Markup {
    html! {
        (DOCTYPE)
        (maud::PreEscaped("<html lang=\"en\">"))
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) }
            (head)
        }
        (maud::PreEscaped("<body>"))
    }
}

/// The strip across the top: the product's name, and then `content`, such as a `nav` of links.
pub fn masthead(content: Markup) -> Markup {
    html! { header.masthead { span.brand { "Sluicebox" } (content) } }
}

/// A word or two on a coloured ground.
pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (text) } }
}

/// A paragraph that stands out.
pub fn notice(tone: Tone, content: impl Render) -> Markup {
    html! { p class={ "notice " (tone.class()) } { (content) } }
}

/// A row of figures, each under its name.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// A bar that is filled to `share`, from 0 to 1.
pub fn meter(share: f64) -> Markup {
    html! { progress max="1" value=(format!("{:.3}", if share.is_nan() { 0.0 } else { share })) {} }
}

/// A table that scrolls sideways. `rows` are `tr` elements. A heading that starts with `>` is aligned to the right, as
/// are cells of the class `number`.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.table {
            table {
                thead { tr { @for heading in headings {
                    th .number[heading.starts_with('>')] scope="col" { (heading.trim_start_matches('>')) }
                } } }
                tbody { (rows) }
            }
        }
    }
}

/// A run's messages.
pub fn messages<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Markup {
    html! {
        ul.messages {
            @for message in messages {
                li {
                    (badge(message.severity.into(), message.severity.name()))
                    div {
                        @if let Some(node) = &message.node {
                            span.source { (node) " (" (message.tool.as_deref().unwrap_or_default()) ")" } " "
                        }
                        @if let Some(row) = message.row { span.muted { "row " (Count(row)) } " " }
                        // Later lines are a table, or point into a formula, so they must not wrap.
                        @let (first, rest) = message.text.split_once('\n').unwrap_or((&message.text, ""));
                        (visible(first))
                        @if !rest.is_empty() { pre { (visible(rest)) } }
                    }
                }
            }
        }
    }
}

/// Text whose control characters, which a browser would hide, are replaced by their pictures: `␛` for an escape.
pub fn visible(text: &str) -> String {
    let picture = |character| match character {
        '\n' | '\t' => character,
        '\0'..' ' => char::from_u32(0x2400 + character as u32).unwrap_or(character),
        control if control.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(picture).collect()
}
