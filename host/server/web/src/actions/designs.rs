//! An artisan's own files, and publishing from them.

use std::path::PathBuf;

use serde_json::json;
use sluicebox_jobs::audit::{Entity, Event};
use sluicebox_jobs::database::Row;
use sluicebox_jobs::{Designs, Link, Upload, Version, Workflow};

use super::{Caller, allow};
use crate::problem::{Problem, Result};
use crate::submit::package::Contents;

impl Caller {
    pub fn designs(&self) -> Result<Designs> {
        allow(self.user.may_publish(), "the designer needs the role Artisan")?;
        Ok(self.cluster.designs(&self.user.id)?)
    }

    pub async fn record_design(&self, event: Event, path: &str) -> Result<()> {
        let change = Entity::Design.change(event, &self.user.id, path).to(Row::default());
        Ok(self.cluster.actor().record(self.cluster.database(), change).await?)
    }

    pub async fn design_file(&self, path: &str) -> Result<PathBuf> {
        let file = self.designs()?.file(path)?;
        self.record_design(Event::Download, path).await.map(|()| file)
    }

    pub async fn delete_design(&self, path: &str) -> Result<()> {
        self.designs()?.delete(path)?;
        self.record_design(Event::Delete, path).await
    }

    /// Gives the path of the caller's copy of the published version.
    pub async fn copy_for_editing(&self, id: &str) -> Result<String> {
        let workflow = self.managed_workflow(id).await?.0;
        let version = self.version(&workflow, None).await?;
        let values = Row::default().with("number", version.number);
        self.record_download(Entity::AppInfo, id, &workflow.settings.name, values).await?;
        Ok(self.cluster.copy_to_designs(&self.user.id, &workflow, &version).await?)
    }

    /// Also gives the files that went with it. What has been published before gains a version.
    pub async fn publish_design(&self, path: &str, comments: &str) -> Result<(Workflow, Vec<PathBuf>)> {
        let designs = self.designs()?;
        let (flow, link) = (designs.file(path)?, designs.links().remove(path));
        let package = link.as_ref().and_then(|link| link.package.clone());
        let whole = package.as_ref().map(|name| designs.folder.join(name)).filter(|folder| flow.starts_with(folder));
        let (own, scratch) = (flow.clone(), designs.folder.clone());
        let pack = move || {
            let contents = whole.map_or_else(|| Contents::gather(&own, &[]), Contents::of_folder)?;
            anyhow::Ok((contents.packed(&scratch)?, contents.files))
        };
        let packed = tokio::task::spawn_blocking(pack).await.map_err(Problem::internal)?;
        let (packed, files) = packed.map_err(|cause| Problem::invalid(format!("{cause:#}")))?;
        let name = |path: &std::path::Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (file, file_name, entry) = match &packed {
            Some(packed) => (packed.path().to_owned(), name(&flow.with_extension("yxzp")), Some(name(&flow))),
            None => (flow.clone(), name(&flow), None),
        };
        let upload = Upload { path: file, file_name, ..Upload::default() };
        let request =
            serde_json::from_value(json!({ "comments": comments, "entry": entry })).map_err(Problem::internal)?;
        let earlier = match link {
            Some(link) if self.cluster.workflow(&link.workflow).await.is_ok() => {
                let earlier = self.managed_workflow(&link.workflow).await?;
                if earlier.0.published_version != link.version {
                    let Version { id, number, .. } = self.version(&earlier.0, None).await?;
                    designs.link(path, Link { version: id, ..link })?;
                    return Err(Problem::conflict(format!(
                        "version {number} has been published since this copy was made, and its changes are not in it; \
                         publish again to replace it all the same"
                    )));
                }
                Some(earlier)
            }
            _ => None,
        };
        let workflow = match earlier {
            Some(earlier) => self.add_version(earlier, upload, request).await?,
            None => self.add_workflow(upload, request).await?,
        };
        designs
            .link(path, Link { workflow: workflow.id.clone(), version: workflow.published_version.clone(), package })?;
        Ok((workflow, files.into_iter().collect()))
    }
}
