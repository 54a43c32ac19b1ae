//! Trying a named connection, by the same way that a tool takes to it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sluicebox_contract::Dialect;
use sluicebox_contract::resources::remote as wire;
use sluicebox_files::{NodeFiles, Spelling};

use crate::settings::Service;
use crate::{NodeRemote, Remote};

impl Remote {
    /// Signs in, and changes nothing. Gives what there is to say of it.
    pub fn try_connection(self: &Arc<Self>, spelled: &str) -> crate::Result<String> {
        let (name, connection) = self.settings.find(spelled)?;
        let node = self.for_node(String::new(), Arc::new(drop), [name.to_owned()].into(), true, Dialect::Native);
        if let Service::Http(_) = connection.service(name)? {
            return Ok(try_site(&node, name)?);
        }
        let database = wire::Database::Connection(name.to_owned());
        let session = wire::Session { database, pre_sql: String::new(), post_sql: String::new() };
        // SQLite would answer a constant without looking at its file.
        let is_file = matches!(connection.service(name)?, Service::Sqlite(_));
        let query = if is_file { "SELECT count(*) FROM sqlite_master" } else { "SELECT 1" };
        let reading = wire::Reading { session, source: wire::Source::Query(query.to_owned()), options: Vec::new() };
        node.fields(&NodeFiles::any(self.files.clone(), PathBuf::from("/"), Spelling::Native), reading)?;
        Ok(format!("{name} works"))
    }
}

/// Many services have no page at their own address, so only a refusal or a failure counts against one.
fn try_site(node: &NodeRemote, name: &str) -> Result<String> {
    let options = vec![("connection".to_owned(), name.to_owned()), ("timeout-seconds".to_owned(), "60".to_owned())];
    let request =
        wire::HttpRequest { method: "GET".to_owned(), url: String::new(), headers: Vec::new(), body: None, options };
    let (status, head) = node.send(request)?.head()?;
    let said = format!("{name} answers {}", head.lines().next().unwrap_or_default());
    ensure!(!matches!(status, 401 | 403 | 407 | 500..), "{said}");
    Ok(said)
}
