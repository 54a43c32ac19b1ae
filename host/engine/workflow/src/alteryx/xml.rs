//! Small helpers for saved Alteryx XML.

use anyhow::{Result, bail, ensure};
use roxmltree::{Document, Node};
use xmlparser::{ElementEnd, Token, Tokenizer};

const DEEPEST: usize = 256;
const MOST_ELEMENTS: usize = 5_000_000;

/// Parses a file's text. The limits are checked first, by a pass that needs no memory.
pub fn parse(text: &str) -> Result<Document<'_>> {
    let (mut depth, mut elements) = (0usize, 0);
    for token in Tokenizer::from(text).map_while(Result::ok) {
        match token {
            Token::ElementStart { .. } => (depth, elements) = (depth + 1, elements + 1),
            Token::ElementEnd { end: ElementEnd::Close(..) | ElementEnd::Empty, .. } => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(depth <= DEEPEST, "its XML nests deeper than the limit of {DEEPEST} levels");
        ensure!(elements <= MOST_ELEMENTS, "its XML has more than the limit of {MOST_ELEMENTS} elements");
    }
    let document = Document::parse(text)?;
    // A setting is its element's first text, so what follows a comment would be lost.
    let is_words = |next: Node| next.is_text() && !next.text().unwrap_or_default().trim().is_empty();
    let splits = |node: &Node| (node.is_comment() || node.is_pi()) && node.next_sibling().is_some_and(is_words);
    if let Some(comment) = document.descendants().find(splits) {
        let line = document.text_pos_at(comment.range().start).row;
        bail!("line {line}: an XML comment stands inside a setting's text; move it out");
    }
    Ok(document)
}

/// As [`parse`], for a file that must be a workflow.
pub fn parse_workflow(text: &str) -> Result<Document<'_>> {
    let document = parse(text)?;
    ensure!(document.root_element().has_tag_name("AlteryxDocument"), "it is not an Alteryx workflow");
    ensure!(
        !document.descendants().any(|element| element.has_tag_name("EncryptedData")),
        "it is encrypted, and only Alteryx can decrypt it; ask its author for the plain file"
    );
    Ok(document)
}

/// The first element at a path of names joined by `/`.
pub fn element<'a, 'i>(parent: Node<'a, 'i>, path: &str) -> Option<Node<'a, 'i>> {
    path.split('/')
        .filter(|name| !name.is_empty())
        .try_fold(parent, |parent, name| parent.children().find(|child| child.has_tag_name(name)))
}

/// An element's `value` attribute, or else its text. For what is only shown; settings are read through `Saved`.
pub fn value<'a>(parent: Node<'a, '_>, path: &str) -> Option<&'a str> {
    element(parent, path).and_then(|element| element.attribute("value").or(element.text()))
}

/// Whether a saved flag is set.
pub fn is_true(text: Option<&str>) -> bool {
    text.is_some_and(|text| text.trim().starts_with(['T', 't']))
}

/// Text as it may stand in an attribute or an element.
pub fn escaped(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&apos;"),
        ('\n', "&#xA;"),
        ('\r', "&#xD;"),
        ('\t', "&#x9;"),
    ];
    entities.iter().fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}

/// As [`value`], but empty if there is none. Designer saves an empty element as a line break and indentation.
pub fn text<'a>(parent: Node<'a, '_>, path: &str) -> &'a str {
    value(parent, path).map(unless_blank).unwrap_or_default()
}

pub(super) fn unless_blank(text: &str) -> &str {
    if text.len() > 1 && text.starts_with('\n') && text.trim().is_empty() { "" } else { text }
}

/// A `Node` element's settings.
pub fn configuration<'a, 'i>(node: Node<'a, 'i>) -> Option<Node<'a, 'i>> {
    element(node, "Properties/Configuration")
}

/// The element's own XML.
pub fn source<'i>(element: Node<'_, 'i>) -> &'i str {
    &element.document().input_text()[element.range()]
}
