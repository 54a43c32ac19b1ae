//! The `sluicebox` command.

mod arguments;
mod check;
mod compile;
mod config;
mod connection;
mod convert;
mod edit;
mod manual;
mod messages;
mod migration;
mod pipes;
mod plugin;
mod run;
mod server;
mod setup;
mod status;
mod tools;
mod watchdog;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use status::Status;

/// Freed packets are reused without going back to the kernel, whose fresh pages cost more than the work done on them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn perform(mut command: Command) -> anyhow::Result<Status> {
    let origins = command.options().map(config::settle).transpose()?.unwrap_or_default();
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(arguments) if arguments.flow.is_dir() => migration::report(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Convert(arguments) => convert::convert(&arguments),
        Command::Edit(arguments) => edit::edit(&arguments),
        Command::Tools(arguments) => tools::tools(&arguments),
        Command::Plugin(arguments) => plugin::perform(arguments),
        Command::Connection(command) => connection::perform(command),
        Command::Config(options) => config::show(&options, &origins),
        Command::Server(command) => server::perform(command),
        Command::Schema(options) => manual::schema(&options),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { output } => manual::man(output.as_deref()),
        Command::CompilePlugin => compile::compile_plugin(),
    }
}

fn main() -> ExitCode {
    let status = perform(Arguments::parse().command).unwrap_or_else(|error| {
        messages::say(format_args!("error: {error:#}"));
        Status::Errors
    });
    ExitCode::from(status.code())
}
