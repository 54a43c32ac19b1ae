//! Uploading a workflow with its files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::client::{Account, Client};
use super::package::Contents;
use crate::api::workflows::WorkflowView;

/// What the designer's user has typed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Typed {
    server: String,
    key: String,
    secret: String,
    comments: String,
}

/// Gives the workflow's address, and the files that went with it. The environment's key goes only to its own server.
pub fn publish_from_designer(flow: &Path, typed: Value) -> Result<Value> {
    let Typed { server, key, secret, comments } = serde_json::from_value(typed)?;
    let is_usual = std::env::var("SLUICEBOX_SERVER").is_ok_and(|usual| usual == server);
    let or_variable = |own: String, name: &str| {
        let found = if own.is_empty() { std::env::var(name).ok().filter(|_| is_usual) } else { Some(own) };
        found.context("give the key and the secret that you have for this server")
    };
    let (key, secret) = (or_variable(key, "SLUICEBOX_KEY")?, or_variable(secret, "SLUICEBOX_SECRET")?);
    let account = Account { server, key, secret };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::new(&account)?;
        let (id, files) = publish(&client, flow, &[], &comments).await?;
        Ok(json!({ "address": format!("{}/workflows/{id}", client.base), "files": files }))
    })
}

/// One file is one workflow, whose changes are its versions, so the server learns what it needs. Gives its id, and the
/// files that went with it.
pub async fn publish(client: &Client<'_>, flow: &Path, with: &[PathBuf], note: &str) -> Result<(String, Vec<PathBuf>)> {
    let real = flow.canonicalize().with_context(|| format!("cannot read {}", flow.display()))?;
    ensure!(real.is_file(), "{} is not a file", flow.display());
    ensure!(with.is_empty() || !super::has_extension(&real, &["yxzp"]), "--with cannot add to a package");
    let contents = Contents::gather(&real, with)?;
    let packed = contents.packed(&std::env::temp_dir())?;
    let (path, name) = packed.as_ref().map_or((&*real, real.clone()), |own| (own.path(), real.with_extension("yxzp")));
    let mut digest = Sha256::new();
    std::io::copy(&mut File::open(path)?, &mut digest)?;
    let stamp = format!("Submitted with SHA-256 {:x}", digest.finalize());
    let source = format!("submit-{:.32x}", Sha256::digest(real.as_os_str().as_encoded_bytes()));

    let owner = client.get::<Value>("/v3/users/me").await?["id"].as_str().unwrap_or_default().to_owned();
    let earlier: Vec<WorkflowView> = client.get(&format!("/v3/workflows?ownerId={owner}&sourceAppId={source}")).await?;
    let file = Part::file(path).await?.file_name(name.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let comments = format!("{note}\n{stamp}").trim().to_owned();
    let form = Form::new().text("sourceAppId", source).text("comments", comments).part("file", file);
    let upload = |path: &str| client.request(Method::POST, path).multipart(form);
    let id = match earlier.into_iter().next() {
        None => client.send(upload("/v3/workflows")).await?,
        Some(same) if same.versions.iter().any(|published| published.comments.ends_with(&stamp)) => same.id,
        Some(WorkflowView { id, .. }) => {
            client.send::<Value>(upload(&format!("/v3/workflows/{id}/versions"))).await.map(|_| id)?
        }
    };
    Ok((id, contents.files.into_iter().collect()))
}
