//! What a run may read and write.
//!
//! Every file that a tool touches is opened here: its path is resolved, checked against the run's [`Grants`], and opened
//! so that no link can lead out of them. Outputs are staged, and appear together when the run succeeds.

mod access;
mod archive;
mod checking;
mod codecs;
mod databases;
mod drafts;
mod finding;
mod fingerprints;
mod grants;
mod matches;
mod overwriting;
mod package;
mod panics;
mod paths;
mod pipes;
mod publishing;
mod reader;
mod sharing;
mod staging;
pub mod tables;
mod turns;
mod unpacking;
mod versions;

use std::fmt::Display;
use std::path::Path;

pub use access::{Files, Hooks, NodeFiles};
pub use databases::{DatabaseFile, DatabasePath, DatabaseStamp};
pub use finding::Entry;
pub use grants::{Access, Grants};
pub use overwriting::Moment;
pub use paths::Spelling;
pub use pipes::{PIPE, Pipes};
pub use publishing::{CHANGED, Commit, Publication, Unpublished, WholeFile, Witness};
pub use reader::Reader;
pub use staging::{Compression, StepOutputs, Writer};
pub use turns::PATIENCE;
pub use unpacking::{UNPACKS_TOO_FAR, most_unpacked};

/// A message that names the file and the cause.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A result whose error is [`Error`].
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A cause, before the file is named.
type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    fn cannot(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot {verb} {}: {cause}", path.display()))
    }
}

impl From<sluicebox_packets::Error> for Error {
    fn from(error: sluicebox_packets::Error) -> Self {
        Self(error.to_string())
    }
}
