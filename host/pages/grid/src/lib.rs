//! Rows as people see them, in the report and in the designer.

mod cells;
mod profile;

pub use cells::{Printer, describe};
pub use profile::Profile;
