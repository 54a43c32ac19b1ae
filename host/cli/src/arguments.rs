//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use sluicebox_session::{COMPILE_COMMAND, Options, pair};
use sluicebox_units::size;

/// Runs data workflows, Alteryx's among them, inside a memory budget and with every tool in a sandbox.
#[derive(Parser)]
#[command(name = "sluicebox", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow
    Run(Run),
    /// List a workflow's problems and fields, without running it; or say which workflows in a folder will run
    Check(Check),
    /// Build and debug workflows in a browser
    Edit(Edit),
    /// List the tools, or explain one
    Tools(Tools),
    /// Turn an Alteryx workflow into YAML that gives the same result, or a YAML one into a .yxmd
    Convert(Convert),
    /// Write, test and install plugins
    Plugin(crate::plugin::Arguments),
    /// Add, test and list named connections
    #[command(subcommand)]
    Connection(crate::connection::Command),
    /// Print each engine setting, and where it came from
    Config(Common),
    #[command(flatten)]
    Server(crate::server::Command),
    /// Print the JSON Schema of YAML workflows, with the installed plugins' tools, for an editor
    Schema(Common),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write a page for each command in this folder instead
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    #[command(name = COMPILE_COMMAND, hide = true)]
    CompilePlugin,
}

impl Command {
    pub fn options(&mut self) -> Option<&mut Common> {
        match self {
            Self::Run(Run { common, .. })
            | Self::Check(Check { common, .. })
            | Self::Edit(Edit { common, .. })
            | Self::Tools(Tools { common, .. })
            | Self::Convert(Convert { common, .. })
            | Self::Schema(common)
            | Self::Config(common) => Some(common),
            _ => None,
        }
    }
}

#[derive(Args)]
pub struct Run {
    /// A workflow, macro, app or package: .yaml, .yxmd, .yxmc, .yxwz or .yxzp
    pub flow: PathBuf,
    /// The answers to an app's questions
    #[arg(value_name = "VALUES.xml")]
    pub values: Option<PathBuf>,
    /// Write an output anchor's rows to a file, in the format of its extension; - is standard output, as CSV
    #[arg(long, value_name = "ID:ANCHOR=FILE", value_parser = pair)]
    pub tap: Vec<(String, String)>,
    /// Run only what the taps depend on, and write no other output
    #[arg(long, requires = "tap")]
    pub only_taps: bool,
    /// Keep each tool's results in this folder, and do not run again what has not changed
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// The most that the cache holds; what was used longest ago goes first
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "10GB", requires = "cache")]
    pub cache_size: u64,
    /// Use a tool's cached results although it reads a database, the network, the clock or random numbers
    #[arg(long, value_name = "ID", requires = "cache")]
    pub cache_pin: Vec<String>,
    /// Write a page that shows the workflow, a sample of every anchor, and where time and memory went
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print the run's events on standard output, a JSON object to a line, in place of messages
    #[arg(long)]
    pub json: bool,
    /// End with every tool's rows, time, fuel and peak memory
    #[arg(long)]
    pub summary: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Check {
    /// A workflow, macro, app or package; or a folder of them, for a migration report
    pub flow: PathBuf,
    /// Print the problems, the unsupported tools and every anchor's fields as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Edit {
    /// A workflow, which is made if it does not exist, or a folder of them
    #[arg(value_name = "FLOW|FOLDER", default_value = ".")]
    pub path: PathBuf,
    /// The port on this machine [default: any that is free]
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
    pub port: u16,
    /// Only print the address
    #[arg(long)]
    pub no_browser: bool,
    /// A server has started it
    #[arg(long, hide = true)]
    pub served: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Tools {
    /// The tool to explain
    pub name: Option<String>,
    /// Explain every tool
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Convert {
    /// A .yxmd, .yxmc, .yxwz or .yaml file
    pub flow: PathBuf,
    /// The .yaml or .yxmd file to write; relative paths in it start at its folder [default: YAML on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args, Default)]
pub struct Common {
    /// Use a component's tools, ahead of the built-in ones
    #[arg(long, value_name = "FILE.wasm")]
    pub plugin: Vec<PathBuf>,
    /// Exit with status 1 if there are warnings
    #[arg(long)]
    pub strict: bool,
    /// Give way to other programs
    #[arg(long, help_heading = "Resources")]
    pub low_priority: bool,
    /// The rows that a report keeps of each anchor; 0 keeps none, and none of a Browse [default: 1MB]
    #[arg(long, value_name = "SIZE", value_parser = size_or_none, help_heading = "Resources")]
    pub sample_size: Option<u64>,
    #[command(flatten)]
    pub options: Options,
}

pub fn size_or_none(text: &str) -> Result<u64, &'static str> {
    if text.trim_end_matches(char::is_alphabetic).trim() == "0" { Ok(0) } else { size(text) }
}
