//! The scripts and styles of the designer and the report, bundled from `page`. The two share a canvas and a grid.

/// The designer's script.
pub const DESIGNER_SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/designer.js"));
/// Its style sheet.
pub const DESIGNER_STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/designer.css"));
/// The report's script, gzipped and in Base64, since every report holds a copy.
pub const PACKED_REPORT_SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/report.packed"));
/// Runs that, from the element with the id `packed`.
pub const REPORT_LOADER: &str = include_str!(concat!(env!("OUT_DIR"), "/loader.js"));
/// The report's style sheet.
pub const REPORT_STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/report.css"));
