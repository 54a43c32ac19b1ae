//! Packages, inputs, outputs and reports, in a folder or in S3.
//!
//! An object is written once, under a key that nothing else uses, and the database then refers to it. So publishing is
//! a transaction, and the store needs no atomic operation.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::{AsyncWriteExt, BufReader};

use crate::{Location, Result};

/// A stored file, as it arrives.
pub struct Download {
    /// In bytes.
    pub size: u64,
    #[allow(missing_docs)]
    pub content: BoxStream<'static, std::io::Result<Bytes>>,
}

/// Keys hold only ids and numbers, never a name that a user chose.
pub(crate) mod keys {
    /// Holds the id of the database that this store belongs with.
    pub const INSTALLATION: &str = "v1/installation";

    pub fn plugin_folder(id: &str) -> String {
        format!("v1/plugins/{id}")
    }

    pub fn plugin(plugin: &crate::Resource) -> String {
        format!("{}/{}", plugin_folder(&plugin.id), plugin.sha256())
    }

    pub fn workflow(workflow: &str) -> String {
        format!("v1/workflows/{workflow}")
    }

    pub fn version(workflow_id: &str, version: &str) -> String {
        format!("{}/versions/{version}", workflow(workflow_id))
    }

    pub fn package(workflow: &str, version_id: &str) -> String {
        format!("{}/package", version(workflow, version_id))
    }

    pub fn job(workflow_id: &str, job: &str) -> String {
        format!("{}/jobs/{job}", workflow(workflow_id))
    }

    pub fn input(job: &crate::Job, number: usize) -> String {
        format!("{}/inputs/{number}", self::job(&job.workflow_id, &job.id))
    }

    pub fn attempt(job: &crate::Job) -> String {
        format!("{}/{}", self::job(&job.workflow_id, &job.id), job.attempt)
    }

    pub fn output(job: &crate::Job, output: &str) -> String {
        format!("{}/{output}", attempt(job))
    }

    pub fn report(job: &crate::Job) -> String {
        output(job, "report")
    }
}

#[derive(Clone)]
pub(crate) struct Storage(Arc<dyn ObjectStore>);

impl Storage {
    pub fn open(location: &Location) -> anyhow::Result<Self> {
        let Some(url) = location.storage.as_deref().filter(|place| place.contains("://")) else {
            let folder = Self::folder(location);
            crate::cluster::make_private_folder(&folder)?;
            return Ok(Self(Arc::new(
                LocalFileSystem::new_with_prefix(folder)?.with_fsync(true).with_automatic_cleanup(true),
            )));
        };
        let place = url.strip_prefix("s3://").context("the storage is s3://BUCKET/PREFIX, or a folder")?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let store = s3(&location.s3_variables)?.with_bucket_name(bucket).build()?;
        Ok(Self(Arc::new(PrefixStore::new(store, prefix))))
    }

    /// Where the objects are, if they are local.
    pub fn folder(location: &Location) -> std::path::PathBuf {
        location.storage.as_ref().map_or_else(|| location.data_dir.join("objects"), Into::into)
    }

    /// Gives the file's size.
    pub async fn put_file(&self, key: &str, file: &Path) -> Result<u64> {
        let file = tokio::fs::File::open(file).await?;
        let size = file.metadata().await?.len();
        // S3 takes at most 10,000 parts.
        let part = (size as usize / 9_000).max(8 << 20);
        let mut writer = BufWriter::with_capacity(self.0.clone(), key.into(), part).with_max_concurrency(2);
        let mut reader = BufReader::with_capacity(size.clamp(1, 1 << 20) as usize, file);
        if let Err(cause) = tokio::io::copy_buf(&mut reader, &mut writer).await {
            // The first failure is the one to report.
            let _ = writer.abort().await;
            return Err(cause.into());
        }
        writer.shutdown().await?;
        Ok(size)
    }

    pub async fn put_text(&self, key: &str, text: String) -> Result {
        Ok(self.0.put(&key.into(), text.into()).await.map(drop)?)
    }

    pub async fn find(&self, key: &str) -> Result<Option<Download>> {
        let found = match self.0.get(&key.into()).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            found => found?,
        };
        Ok(Some(Download { size: found.meta.size, content: found.into_stream().err_into().boxed() }))
    }

    pub async fn get(&self, key: &str) -> Result<Download> {
        Ok(self.find(key).await?.with_context(|| format!("the storage has lost {key}"))?)
    }

    pub fn list(&self) -> BoxStream<'static, Result<String>> {
        self.0.list(Some(&"v1".into())).map_ok(|found| found.location.into()).err_into().boxed()
    }

    pub async fn delete_folder(&self, folder: &str) -> Result {
        let keys = self.0.list(Some(&Key::from(folder))).map_ok(|found| found.location).boxed();
        let mut deleted = self.0.delete_stream(keys);
        while let Some(outcome) = deleted.next().await {
            if !matches!(outcome, Err(object_store::Error::NotFound { .. })) {
                outcome?;
            }
        }
        Ok(())
    }
}

impl Download {
    /// A file on this machine.
    pub async fn of_file(path: &Path) -> Result<Self> {
        let file = tokio::fs::File::open(path).await?;
        let size = file.metadata().await?.len();
        Ok(Self { size, content: tokio_util::io::ReaderStream::with_capacity(file, 256 << 10).boxed() })
    }

    /// All of it, in memory.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.content.map_ok(Vec::from).try_concat().await?)
    }

    pub(crate) async fn save(mut self, path: &Path) -> Result {
        let mut file = tokio::io::BufWriter::with_capacity(256 << 10, tokio::fs::File::create(path).await?);
        while let Some(piece) = self.content.try_next().await? {
            file.write_all(&piece).await?;
        }
        Ok(file.flush().await?)
    }
}

fn s3(variables: &[(String, String)]) -> anyhow::Result<AmazonS3Builder> {
    // The default limits a whole request to 30 seconds, which a large download outlasts.
    let client = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(60));
    let retry = RetryConfig { retry_timeout: Duration::from_secs(30), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_client_options(client).with_retry(retry);
    for (name, value) in variables {
        if let Ok(key) = name.to_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    // With none of these, the client would ask the cloud's metadata service unbidden.
    let sources = [
        AmazonS3ConfigKey::AccessKeyId,
        AmazonS3ConfigKey::WebIdentityTokenFile,
        AmazonS3ConfigKey::ContainerCredentialsRelativeUri,
        AmazonS3ConfigKey::ContainerCredentialsFullUri,
        AmazonS3ConfigKey::MetadataEndpoint,
    ];
    let is_set = |key: &AmazonS3ConfigKey| builder.get_config_value(key).is_some();
    let is_whole = |key: &AmazonS3ConfigKey| match key {
        AmazonS3ConfigKey::WebIdentityTokenFile => is_set(&AmazonS3ConfigKey::RoleArn),
        AmazonS3ConfigKey::ContainerCredentialsFullUri => is_set(&AmazonS3ConfigKey::ContainerAuthorizationTokenFile),
        _ => true,
    };
    ensure!(
        sources.iter().any(|key| is_set(key) && is_whole(key)),
        "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_METADATA_ENDPOINT for the machine's role"
    );
    let is_plain = builder.get_config_value(&AmazonS3ConfigKey::Endpoint).is_some_and(|url| url.starts_with("http://"));
    Ok(if is_plain { builder.with_allow_http(true) } else { builder })
}
