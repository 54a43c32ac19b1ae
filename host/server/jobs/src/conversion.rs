//! Turning a stored table into another format.

use std::io::BufRead;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use crate::resources::Environment;
use crate::{Cluster, Download, Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(120);
const FLOW: &str = "convert.yaml";

impl Cluster {
    /// `from` and `to` are extensions. A user's job wrote the table, so the engine reads it, in a process of its own.
    pub async fn convert(&self, table: Download, from: &str, to: &str, has_header: bool) -> Result<Download> {
        let workspace = self.check_workspace().await?;
        let (source, target) = (format!("table.{from}"), format!("converted.{to}"));
        table.save(&workspace.files().join(&source)).await?;
        let mut read = serde_json::json!({ "tool": "input", "path": source });
        if from == "csv" {
            let path = workspace.files().join(&source);
            if !has_header {
                read["header"] = false.into();
            }
            // Alteryx writes Latin-1 unless it is told otherwise.
            if tokio::task::spawn_blocking(move || is_single_byte(&path)).await?? {
                read["encoding"] = "windows-1252".into();
            }
        }
        let flow = serde_json::json!({ "tools": {
            "read": read,
            "write": { "tool": "output", "from": "read", "path": target },
        } });
        tokio::fs::write(workspace.files().join(FLOW), flow.to_string()).await?;
        let mut command = self.engine.command("run", FLOW, &workspace, &Environment::default())?;
        let running = command.args(["--memory=512MB", "--threads=1"]).spawn().context("cannot start the engine")?;
        let refusal = |cause: &str| Error::Invalid(format!("the output cannot be converted to .{to}: {cause}"));
        let ended = tokio::time::timeout(TIME_LIMIT, running.wait_with_output()).await;
        let ended = ended.map_err(|_| refusal(&format!("that takes over {TIME_LIMIT:?}")))??;
        if !ended.status.success() {
            return Err(refusal(&self.engine.failure(&ended.stdout, &workspace)));
        }
        // The open file outlives its folder.
        let download = Download::of_file(&workspace.files().join(target)).await?;
        workspace.remove().await;
        Ok(download)
    }
}

/// Whether a text is neither UTF-8 nor UTF-16.
fn is_single_byte(path: &Path) -> std::io::Result<bool> {
    let (mut file, mut pending) =
        (std::io::BufReader::with_capacity(256 << 10, std::fs::File::open(path)?), Vec::new());
    if matches!(file.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        return Ok(false);
    }
    while let piece @ [_, ..] = file.fill_buf()? {
        let length = piece.len();
        pending.extend_from_slice(piece);
        file.consume(length);
        match std::str::from_utf8(&pending) {
            Ok(_) => pending.clear(),
            Err(fault) if fault.error_len().is_none() => drop(pending.drain(..fault.valid_up_to())),
            Err(_) => return Ok(true),
        }
    }
    Ok(!pending.is_empty())
}
