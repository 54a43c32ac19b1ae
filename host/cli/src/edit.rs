//! `sluicebox edit`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use sluicebox_designer::{Designer, Server, Setting};
use sluicebox_web::commands::publish_from_designer;
use tempfile::NamedTempFile;

use crate::arguments::Edit;
use crate::messages::say;
use crate::setup;
use crate::status::Status;

pub fn edit(Edit { path, port, no_browser, served, common }: &Edit) -> Result<Status> {
    let next_signal = sluicebox_platform::process::catch_stop_signals()?;
    let local = Setting::Local { server: std::env::var("SLUICEBOX_SERVER").ok(), publish: publish_from_designer };
    let setting = if *served { Setting::Served } else { local };
    let designer = Arc::new(Designer::new(setup::session(common)?, common.options.clone(), path, setting)?);
    let server = Server::listen(designer.clone(), *port)?;
    let address = server.address()?;
    writeln!(std::io::stdout(), "{address}")?;
    say("the designer is at that address until you press Ctrl-C");
    let _redirection = (!no_browser).then(|| open_browser(&address));
    std::thread::spawn(|| server.serve().inspect_err(|error| say(format_args!("error: {error:#}"))));
    next_signal();
    designer.close();
    Ok(Status::Success)
}

/// Every user of the machine can read a command line, so the address goes by way of a private file.
fn open_browser(address: &str) -> Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("sluicebox-").suffix(".html").tempfile()?;
    write!(file, "<!doctype html><title>Sluicebox</title><meta http-equiv=refresh content=\"0; url={address}\">")?;
    Command::new("xdg-open").arg(file.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(file)
}
