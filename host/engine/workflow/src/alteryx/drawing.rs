//! Where a saved workflow's author put things.

use roxmltree::Node;

use super::meaning::plugin;
use super::xml::{element, is_true, text, value};
use crate::drawing::{Colour, Comment, Figure, Kind, TOOL_SIZE};

/// No canvas is larger.
const FURTHEST: f64 = 1e6;

/// How a `Node` element is drawn.
pub fn figure(saved: Node) -> Figure {
    let position = element(saved, "GuiSettings/Position");
    let mut frame = ["x", "y", "width", "height"].map(|name| number(position, name).unwrap_or(0.0));
    let settings = element(saved, "Properties/Configuration").unwrap_or(saved);
    let kind = match plugin(saved).rsplit_once('.') {
        Some((_, "ToolContainer" | "ControlContainer" | "CtrlContainer")) => Kind::Container {
            caption: text(settings, "Caption").to_owned(),
            is_folded: is_true(value(settings, "Folded")),
            fill: element(settings, "Style").and_then(|style| Colour::new(style.attribute("FillColor")?)),
        },
        Some(("AlteryxGuiToolkit.TextBox", _)) => Kind::Comment(comment(settings, "Text")),
        Some(("AlteryxGuiToolkit.HtmlBox", _)) => Kind::Comment(comment(settings, "URL")),
        _ => {
            frame[2..].fill(TOOL_SIZE);
            tool(saved)
        }
    };
    Figure { frame, kind }
}

fn tool(saved: Node) -> Kind {
    const HIDDEN: &str = "2";
    let annotation =
        element(saved, "Properties/Annotation").filter(|note| note.attribute("DisplayMode") != Some(HIDDEN));
    let note = annotation.and_then(|note| element(note, "AnnotationText").or(element(note, "DefaultAnnotationText")));
    Kind::Tool {
        name: text(saved, "Properties/Annotation/Name").trim().to_owned(),
        note: note.and_then(|note| note.text()).unwrap_or_default().trim().to_owned(),
    }
}

fn comment(settings: Node, content: &str) -> Comment {
    const NO_SHAPE: f64 = 3.0;
    let (font, justification) = (element(settings, "Font"), element(settings, "Justification"));
    let place = number(justification, "Justification").unwrap_or(4.0) as usize % 9;
    Comment {
        text: text(settings, content).to_owned(),
        points: number(font, "size").unwrap_or(8.25),
        is_bold: number(font, "style").is_some_and(|style| style as u32 & 1 == 1),
        alignment: [place % 3, place / 3],
        is_bare: number(element(settings, "Shape"), "shape") == Some(NO_SHAPE),
        ink: colour(element(settings, "TextColor")).filter(|ink| !matches!(ink.css(), "black" | "#000000")),
        fill: colour(element(settings, "FillColor")).filter(|fill| !matches!(fill.css(), "white" | "#ffffff")),
    }
}

fn colour(saved: Option<Node>) -> Option<Colour> {
    let [red, green, blue] = ["r", "g", "b"].map(|part| number(saved, part).unwrap_or(0.0) as u8);
    Colour::new(saved?.attribute("name").unwrap_or(&format!("#{red:02x}{green:02x}{blue:02x}")))
}

fn number(saved: Option<Node>, name: &str) -> Option<f64> {
    saved?.attribute(name)?.parse().ok().filter(|number: &f64| number.abs() <= FURTHEST)
}
