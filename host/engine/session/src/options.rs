//! What holds for one workflow.

use std::path::PathBuf;

use clap::Args;
use sluicebox_dataflow::CacheOptions;
use sluicebox_files::Pipes;
use sluicebox_platform::memory::available_memory;
use sluicebox_units::size;

use crate::Limit;

// Its fields' comments are also the command's help.
/// How one workflow is checked or run.
#[derive(Args, Default, Clone)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Give a parameter or constant a value, or answer an app's question
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// Refuse to run without this exact build of a plugin, and look for tools in it first
    #[arg(long, value_name = "PLUGIN=SHA256", value_parser = pair)]
    pub pin: Vec<(String, String)>,
    /// Look for macros in and below this folder too, and let the workflow read it
    #[arg(long, value_name = "DIR")]
    pub macro_path: Vec<PathBuf>,
    /// The file name of the workflow to use, in a package that holds several
    #[arg(long, value_name = "NAME")]
    pub workflow: Option<String>,
    /// Run without a saved Alteryx setting that nothing reads
    #[arg(long, value_name = "NAME")]
    pub accept_setting: Vec<String>,

    /// The memory budget, such as 256MB [default: a quarter of what is available]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Resources")]
    pub memory: Option<u64>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Resources")]
    pub threads: Option<u16>,
    /// Where the run makes its temporary folder [default: the system's]
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub temp_dir: Option<PathBuf>,
    /// The size of a packet [default: up to 2MB, as the budget allows]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Resources")]
    pub packet_size: Option<u64>,
    /// Change a limit for the run or, with ID, for one tool
    #[arg(long, value_name = "[ID:]NAME=VALUE", help_heading = "Resources")]
    pub limit: Vec<Limit>,
    /// Make random values repeatable
    #[arg(long, value_name = "N", help_heading = "Resources")]
    pub seed: Option<u64>,

    /// Let the workflow read under this folder, as well as its own
    #[arg(long, value_name = "DIR", help_heading = "Grants")]
    pub allow_read: Vec<PathBuf>,
    /// Let the workflow read and write under this folder, as well as its own
    #[arg(long, value_name = "DIR", help_heading = "Grants")]
    pub allow_write: Vec<PathBuf>,
    /// Let the workflow send HTTP requests to this host, on any port unless one is given
    #[arg(long, value_name = "HOST[:PORT]", help_heading = "Grants")]
    pub allow_net: Vec<sluicebox_remote::HostGrant>,
    /// Let one tool read only these columns; the rest pass around it
    #[arg(long, value_name = "ID=COLUMN,...", value_parser = pair, help_heading = "Grants")]
    pub sees: Vec<(String, String)>,
    /// Read paths that start with FROM, such as a drive or a share, as starting with the folder TO, and grant it
    #[arg(long, value_name = "FROM=TO", value_parser = pair, help_heading = "Grants")]
    pub map_path: Vec<(String, String)>,
    /// As --map-path, but grant only reading
    #[arg(long, value_name = "FROM=TO", value_parser = pair, help_heading = "Grants")]
    pub map_read: Vec<(String, String)>,

    /// A file of answers to an app's questions
    #[arg(skip)]
    pub values: Option<PathBuf>,
    /// Output anchors, as `ID:ANCHOR`, each with the file that its rows are written to
    #[arg(skip)]
    pub taps: Vec<(String, PathBuf)>,
    /// Run only what the taps depend on, and write no other output
    #[arg(skip)]
    pub only_taps: bool,
    /// Keep nodes' results, and use those that earlier runs kept
    #[arg(skip)]
    pub cache: Option<CacheOptions>,
    /// What the path `-` leads to
    #[arg(skip)]
    pub pipes: Pipes,
}

impl Options {
    /// The memory budget. One that is more than the machine has is lowered.
    pub fn budget(&self) -> usize {
        const UNKNOWN_MACHINE: u64 = 4 << 30;
        match (self.memory, available_memory()) {
            // The process needs a little beside its budget.
            (Some(requested), Some(available)) if requested > available => (available / 5 * 4) as usize,
            (Some(requested), _) => requested as usize,
            (None, available) => (available.unwrap_or(UNKNOWN_MACHINE) / 4) as usize,
        }
    }

    /// The most threads that compute at once.
    pub fn thread_count(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }

    /// Where a run makes its temporary folder.
    pub fn temp_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }
}

/// Reads `NAME=VALUE`.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("it needs an = between its two parts")
}
