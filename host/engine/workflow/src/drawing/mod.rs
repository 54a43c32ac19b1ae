//! A workflow as it is drawn: where its tools, containers and comments are.

mod arrange;

pub use arrange::arrange;

/// The side of the square that a tool takes up, in Designer's units.
pub const TOOL_SIZE: f64 = 60.0;

/// One thing on the canvas.
#[derive(Debug, Clone)]
pub struct Figure {
    /// Left, top, width and height.
    pub frame: [f64; 4],
    /// What it is.
    pub kind: Kind,
}

/// What a figure is.
#[derive(Debug, Clone)]
pub enum Kind {
    /// A tool or a macro, or a part of an app's interface.
    Tool {
        /// The name that its author gave it. It may be empty.
        name: String,
        /// The text under it.
        note: String,
    },
    /// A box around other figures.
    Container {
        /// Its heading.
        caption: String,
        /// Its author has closed it, so its frame is just the heading.
        is_folded: bool,
        /// Its colour.
        fill: Option<Colour>,
    },
    /// A box of text.
    Comment(Comment),
}

/// A box of text.
#[derive(Debug, Clone)]
pub struct Comment {
    /// What it says.
    pub text: String,
    /// The font's size, in points.
    pub points: f64,
    /// The font is bold.
    pub is_bold: bool,
    /// 0, 1 or 2: the text is at the left, centre or right; and at the top, middle or bottom.
    pub alignment: [usize; 2],
    /// It has no border and no fill.
    pub is_bare: bool,
    /// The text's colour, unless that is black.
    pub ink: Option<Colour>,
    /// The box's colour, unless that is white.
    pub fill: Option<Colour>,
}

/// A colour in a form that is safe in CSS: a name of letters alone, or `#` and hex digits.
#[derive(Debug, Clone)]
pub struct Colour(String);

impl Colour {
    pub(crate) fn new(text: &str) -> Option<Self> {
        let is_hex = text.strip_prefix('#').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        (!text.is_empty() && (is_hex || text.bytes().all(|byte| byte.is_ascii_alphabetic())))
            .then(|| Self(text.to_lowercase()))
    }

    /// Its text.
    pub fn css(&self) -> &str {
        &self.0
    }
}
