//! JSON Parse and JSON Build.

mod build;
mod columns;
mod document;
mod parse;
mod table;
mod walk;

pub use build::JsonBuild;
pub use parse::JsonParse;
use sluicebox_sdk::{Context, Dialect, Field};

/// Text of any length, which in Alteryx has the largest size.
fn long_text(name: &str, context: &Context) -> Field {
    Field::text(name).sized(if context.dialect == Dialect::Native { 0 } else { i32::MAX as u32 / 2 })
}
