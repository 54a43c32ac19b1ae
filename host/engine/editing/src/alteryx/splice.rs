//! Small changes to the text of some XML, laid out as Designer lays them out.

use anyhow::{Context, Result};
use roxmltree::{Document, Node};
use sluicebox_workflow::alteryx::xml::{element, escaped, source};

const STEP: &str = "  ";

/// One element, after the line break and the spaces that stand before it.
pub(super) struct Xml(String);

impl Xml {
    pub fn new(margin: &str, element: &str) -> Self {
        Self([margin, element].concat())
    }

    pub fn finish(self) -> String {
        self.0.trim_start().to_owned()
    }

    pub fn set_attribute(&mut self, path: &str, name: &str, value: &str) -> Result<()> {
        self.replace(path, |found| Ok(with_attribute(found, name, Some(value))))
    }

    pub fn set_text(&mut self, path: &str, text: &str) -> Result<()> {
        self.replace(path, |found| Ok(with_content(found, &escaped_text(text))))
    }

    pub fn read<T>(&self, read: impl FnOnce(Node) -> T) -> Result<T> {
        Ok(read(Document::parse(&self.0)?.root_element()))
    }

    /// Puts what `change` makes of the element at a path in its place. One that is missing is added first.
    pub fn replace(&mut self, path: &str, change: impl FnOnce(Node) -> Result<String>) -> Result<()> {
        if element(Document::parse(&self.0)?.root_element(), path).is_none() {
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            let children = |parent: Node| [kept(parent.children()), vec![(None, format!("<{name} />"))]].concat();
            let add: &dyn Fn(Node) -> Result<String> = &|parent| Ok(with_children(parent, children(parent)));
            self.replace(parent, add)?;
        }
        let document = Document::parse(&self.0)?;
        let found = element(document.root_element(), path).context("an element could not be added")?;
        let (range, changed) = (found.range(), change(found)?);
        self.0.replace_range(range, &changed);
        Ok(())
    }
}

/// A child's new text, with what stood before it if it was there before.
pub(super) type Child = (Option<String>, String);

/// The elements among some nodes, as they are.
pub(super) fn kept<'a>(nodes: impl Iterator<Item = Node<'a, 'a>>) -> Vec<Child> {
    nodes.filter(Node::is_element).map(|child| (Some(gap_before(child)), source(child).to_owned())).collect()
}

/// The spaces and comments between an element and the one before it.
pub(super) fn gap_before(node: Node) -> String {
    let before = node.prev_siblings().skip(1).take_while(|sibling| !sibling.is_element()).last();
    node.document().input_text()[before.unwrap_or(node).range().start..node.range().start].to_owned()
}

/// The line break and the spaces before an element. It is empty if the element starts no line.
pub(super) fn margin<'i>(node: Node<'_, 'i>) -> &'i str {
    let before = &node.document().input_text()[..node.range().start];
    let line = before.trim_end_matches([' ', '\t']);
    let Some(earlier) = line.strip_suffix('\n') else { return "" };
    &before[earlier.strip_suffix('\r').unwrap_or(earlier).len()..]
}

/// The margin of an element's children.
pub(super) fn inner_margin(node: Node) -> String {
    node.first_element_child().map_or_else(|| deeper(margin(node)), |child| margin(child).to_owned())
}

pub(super) fn deeper(margin: &str) -> String {
    if margin.is_empty() { String::new() } else { [margin, STEP].concat() }
}

/// The element with other children.
pub(super) fn with_children(node: Node, children: Vec<Child>) -> String {
    let inner = inner_margin(node);
    let mut content: String =
        children.into_iter().map(|(gap, xml)| gap.unwrap_or_else(|| inner.clone()) + &xml).collect();
    if !content.is_empty() {
        let (text, end) = (node.document().input_text(), node.range().end);
        let closing =
            node.last_element_child().map(|last| &text[last.range().end..text[..end].rfind('<').unwrap_or(end)]);
        content += closing.unwrap_or(margin(node));
    }
    with_content(node, &content)
}

pub(super) fn with_content(node: Node, content: &str) -> String {
    let (name, opening) = (node.tag_name().name(), &source(node)[..attributes_end(node)]);
    if content.is_empty() { format!("{opening} />") } else { format!("{opening}>{content}</{name}>") }
}

/// With no value, the element without that attribute.
pub(super) fn with_attribute(node: Node, name: &str, value: Option<&str>) -> String {
    let (xml, start) = (source(node), node.range().start);
    let place = node.attribute_node(name).map_or(attributes_end(node)..attributes_end(node), |own| {
        xml[..own.range().start - start].trim_end().len()..own.range().end - start
    });
    let attribute = value.map(|value| format!(" {name}=\"{}\"", escaped(value).replace("&apos;", "'")));
    [&xml[..place.start], &attribute.unwrap_or_default(), &xml[place.end..]].concat()
}

fn attributes_end(node: Node) -> usize {
    let last = node.attributes().map(|attribute| attribute.range().end - node.range().start).max();
    last.unwrap_or(1 + node.tag_name().name().len())
}

pub(super) fn escaped_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#xD;")
}

/// An element that was written on one line, with each of its children on a line of its own.
pub(super) fn laid_out(node: Node, margin: &str) -> String {
    if !node.has_children() || node.children().any(|child| !child.is_element()) {
        return source(node).to_owned();
    }
    let inner = deeper(margin);
    let children: String = node.children().map(|child| inner.clone() + &laid_out(child, &inner)).collect();
    with_content(node, &(children + margin))
}

/// As [`laid_out`], from text.
pub(super) fn lay_out(xml: &str, margin: &str) -> Result<String> {
    Ok(laid_out(Document::parse(xml)?.root_element(), margin))
}
