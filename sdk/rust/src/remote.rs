//! Databases and web hosts, reached by the host inside the run's grants. A tool may use only the connections that its
//! own settings name, and never sees their credentials.

use std::rc::Rc;

use crate::bindings::remote as host;
pub use crate::bindings::remote::{Database, Session, Source};
use crate::field::Lent;
use crate::{Error, Field, Packet, Result, bail};

/// A table or a query to read.
#[derive(Debug, Clone)]
pub struct Reading<'a> {
    /// Where it is.
    pub session: Session<'a>,
    /// Which it is.
    pub source: Source<'a>,
    /// The most rows to read.
    pub limit: Option<u64>,
}

/// What is done if a table exists. One that does not is created.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    /// It is an error.
    Create,
    /// It is dropped, and made again.
    Overwrite,
    /// Its rows are replaced.
    DeleteAndAppend,
    /// The rows are added.
    Append,
    /// A row replaces the one with its key, or is added.
    UpdateOrInsert,
}

/// Further rules for writing tables.
#[derive(Debug, Clone, Copy, Default)]
pub struct TableRules {
    /// A table that does not exist is an error.
    pub must_exist: bool,
    /// The names of tables and of new columns get the letter case that the database gives to names without quotes.
    pub unquoted_names: bool,
}

/// An HTTP request.
#[derive(Debug, Clone)]
pub struct HttpRequest<'a> {
    /// Such as `GET`.
    pub method: &'a str,
    /// The node's settings must hold it, unless the tool computes paths. With a connection it may be a path below that.
    pub url: &'a str,
    /// Names and values.
    pub headers: &'a [(&'a str, &'a str)],
    /// What is sent.
    pub body: Option<&'a [u8]>,
    /// A connection whose credentials the host adds.
    pub connection: Option<&'a str>,
    /// For the whole exchange. 0 is the longest allowed, a day.
    pub timeout_seconds: u32,
    /// The host spaces the node's requests out to this rate. 0 is no limit.
    pub per_minute: u32,
}

/// Further rules for sending a request.
#[derive(Debug, Clone, Copy, Default)]
pub struct SendRules<'a> {
    /// How many more times it may be sent, after a passing fault such as a 429.
    pub retries: u32,
    /// A method that may change something, such as `POST`, is sent again too.
    pub repeats_unsafe: bool,
    /// A reference, from the request's URL, to request instead. It must have the same origin, and the tool must compute
    /// paths.
    pub link: Option<&'a str>,
}

impl Reading<'_> {
    fn lend<T>(self, read: impl FnOnce(host::Reading) -> Result<T, String>) -> Result<T> {
        let limit = self.limit.map(|limit| limit.to_string());
        let options = limit.as_deref().map(|limit| ("limit", limit));
        read(host::Reading { session: self.session, source: self.source, options: options.as_slice() })
            .map_err(Error::new)
    }
}

/// Declares that a setting holds SQL, or a table's name: `#[schemars(transform = remote::holds_sql)]`.
///
/// Parameters and answers then arrive in it between marks, and the functions here quote each for its place.
pub fn holds_sql(schema: &mut schemars::Schema) {
    schema.insert("contentMediaType".to_owned(), "application/sql".into());
}

/// Marks a value, such as a field's, that the tool is about to put into SQL or a table's name. It is then quoted for its
/// place, as an answer is.
pub fn sql_value(text: &str) -> Result<String> {
    if text.contains(|character| ('\u{FDD0}'..='\u{FDEF}').contains(&character)) {
        bail!("{text:?} holds a Unicode noncharacter, and cannot go into SQL");
    }
    Ok(format!("\u{FDD0}{text}\u{FDEF}"))
}

/// The fields of a table or a query. Nothing in the database changes.
pub fn query_fields(reading: Reading) -> Result<Vec<Field>> {
    reading.lend(host::query_fields)
}

/// The rows of a table or a query.
pub struct Cursor {
    handle: host::Cursor,
    fields: Rc<[Field]>,
}

impl Cursor {
    /// Starts to read. `fields` are those that [`query_fields`] gave.
    pub fn open(reading: Reading, fields: &[Field]) -> Result<Self> {
        let handle = reading.lend(|own| host::Cursor::open(own, &Lent::new(fields).params().collect::<Vec<_>>()))?;
        Ok(Self { handle, fields: fields.into() })
    }

    /// The next rows; `None` after the last.
    pub fn next_packet(&self) -> Result<Option<Packet>> {
        Ok(self.handle.next().map_err(Error::new)?.map(|handle| Packet::new(handle, self.fields.clone())))
    }
}

/// Writes named tables, whose changes last only if the run succeeds. `fields` are the first columns of the packets,
/// which the step must read. `key` names a new table's primary key, and what [`WriteMode::UpdateOrInsert`] matches on.
pub fn write_tables(
    session: Session,
    mode: WriteMode,
    fields: &[Field],
    key: &[String],
    tables: &[(&str, &[Packet])],
) -> Result {
    write_tables_with(session, mode, TableRules::default(), fields, key, tables)
}

/// As [`write_tables`], under these rules.
pub fn write_tables_with(
    session: Session,
    mode: WriteMode,
    rules: TableRules,
    fields: &[Field],
    key: &[String],
    tables: &[(&str, &[Packet])],
) -> Result {
    let key: Vec<&str> = key.iter().map(String::as_str).collect();
    let handles: Vec<Vec<_>> =
        tables.iter().map(|(_, packets)| packets.iter().map(|packet| &*packet.handle).collect()).collect();
    let tables: Vec<_> =
        tables.iter().zip(&handles).map(|((name, _), packets)| host::TableRows { name, packets }).collect();
    let mode = ["create", "overwrite", "delete-and-append", "append", "update-or-insert"][mode as usize];
    let rules = [("must-exist", rules.must_exist), ("unquoted-names", rules.unquoted_names)];
    let options: Vec<_> =
        rules.iter().filter(|rule| rule.1).map(|rule| (rule.0, "true")).chain([("mode", mode)]).collect();
    let fields = Lent::new(fields);
    let fields: Vec<_> = fields.params().collect();
    host::write_tables(host::Writing { session, fields: &fields, key: &key, options: &options }, &tables)
        .map_err(Error::new)
}

/// One HTTP request and its answer, after any redirects.
pub struct Exchange(host::Exchange);

impl Exchange {
    /// Sends a request. This does not wait for the answer, so several can be under way.
    pub fn send(request: HttpRequest) -> Result<Self> {
        Self::send_with(request, SendRules::default())
    }

    /// As [`Self::send`], under these rules.
    pub fn send_with(request: HttpRequest, SendRules { retries, repeats_unsafe, link }: SendRules) -> Result<Self> {
        let HttpRequest { method, url, headers, body, connection, timeout_seconds, per_minute } = request;
        let [timeout, rate, tries] = [timeout_seconds, per_minute, retries].map(|number| number.to_string());
        let mut options = vec![("timeout-seconds", &*timeout), ("per-minute", &*rate)];
        options.extend(connection.map(|name| ("connection", name)));
        options.extend((retries > 0).then_some(("retries", &*tries)));
        options.extend(repeats_unsafe.then_some(("repeat-unsafe", "true")));
        options.extend(link.map(|link| ("link", link)));
        host::Exchange::send(host::HttpRequest { method, url, headers, body, options: &options })
            .map(Self)
            .map_err(Error::new)
    }

    /// Waits for the status, and for the status line and headers as text.
    pub fn head(&self) -> Result<(u16, String)> {
        self.0.head().map_err(Error::new)
    }

    /// The next piece of the body, with its `Content-Encoding` undone; `None` at its end.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.0.read().map_err(Error::new)?).filter(|piece| !piece.is_empty()))
    }
}
