//! File formats: a module for each, with its settings and their translation from Alteryx.

pub mod avro;
pub mod binary;
pub mod csv;
mod decoded;
pub mod excel;
pub mod flat;
mod format;
pub mod json;
mod margins;
pub mod parts;
pub mod pieces;
pub mod saved;
pub mod scan;
pub mod survey;
#[cfg(test)]
mod testing;
mod xml;
pub mod yxdb;

pub use format::{Format, PIPE};
use sluicebox_sdk::files::Compression;
use sluicebox_sdk::{Dialect, Field};

/// The days since 1970 that a date can be: the years 0 to 9999.
pub const DAYS: std::ops::RangeInclusive<i64> = -719_528..=2_932_896;

/// A text field with no limit: natively, or as Alteryx sizes one.
pub fn long_text(name: &str, dialect: Dialect) -> Field {
    Field::text(name).sized(if dialect == Dialect::Native { 0 } else { i32::MAX as u32 / 2 })
}

fn without_compression(path: &str) -> &str {
    path.rsplit_once('.').filter(|_| Compression::of(path) != Compression::None).map_or(path, |(plain, _)| plain)
}

/// A path's folder with its closing slash, its bare name, and its extensions with their dots: `.csv`, `.csv.gz`.
pub fn split_path(path: &str) -> (&str, &str, &str) {
    let (folder, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |slash| slash + 1));
    let plain = without_compression(name);
    let (stem, extensions) = name.split_at(plain.rfind('.').unwrap_or(plain.len()));
    (folder, stem, extensions)
}

/// A path's extension in lower case, not counting `.gz` or `.zst`.
pub fn extension(path: &str) -> String {
    without_compression(split_path(path).2).trim_start_matches('.').to_ascii_lowercase()
}
