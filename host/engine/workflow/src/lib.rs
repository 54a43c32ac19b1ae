//! Reads workflow files into graphs.
//!
//! A [`Document`] is a parsed file. Given an [`Invocation`], which holds the answers to its questions, it makes a
//! [`Graph`], which is the same whichever format it came from. This crate knows nodes, connections, containers,
//! constants, macros and actions, but no tool's settings: a saved Alteryx node stays XML until its tool translates it.
//! The few graphs that it builds from tools are all in [`helpers`].

mod account;
pub mod alteryx;
mod calls;
mod document;
pub mod drawing;
mod graph;
pub mod helpers;
mod mentions;
mod provenance;
mod question;
mod schema;
mod taps;
pub mod yaml;

pub use account::{Account, Fate, Gap};
pub use alteryx::read_answers;
pub use calls::{Answers, AtLimit, Call, Interface, Loop, Pairs, Repetition, Stacking};
pub use document::{Document, Evaluate, Invocation, MOST_FILE_BYTES};
pub use graph::{Body, Connection, Endpoint, Graph, Node, Pin, Problem, Scope};
pub use provenance::Provenance;
pub use question::{Choice, Question, Widget};
pub use schema::{Schemas, schema_outline};
pub use yaml::layout::settings_as_yaml;
pub use yaml::{Translation, json_schema, to_yaml};
