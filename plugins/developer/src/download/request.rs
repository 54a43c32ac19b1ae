//! Making each row's request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sluicebox_sdk::choice::chosen;
use sluicebox_sdk::remote::{Exchange, HttpRequest, SendRules};
use sluicebox_sdk::{Column, Dialect, Packet, Planner, Result, Stream, Value, bail};

use super::paging::Turn;
use super::{Download, Fields};

/// Where part of a request comes from.
enum Part {
    Constant(String),
    Column(usize),
}

/// The settings that shape a request, with fields found.
pub struct Composer {
    url: Part,
    method: String,
    headers: Vec<(String, Part)>,
    query: Vec<(String, Part)>,
    body: Option<Part>,
    connection: Option<String>,
    timeout_seconds: u32,
    per_minute: u32,
    rules: SendRules<'static>,
    dialect: Dialect,
}

impl Composer {
    pub fn new(plan: &Planner, input: &Stream, settings: &Download) -> Result<Self> {
        let parts = |fields: &Fields| {
            let columns = match fields {
                Fields::Listed(names) => chosen(plan, input, Some(names), &[]),
                Fields::AllBut { except } => chosen(plan, input, None, except),
            };
            columns.into_iter().map(|column| (input.fields()[column].name.clone(), Part::Column(column)))
        };
        let login = settings.user.as_ref().map(|user| STANDARD.encode(format!("{user}:{}", settings.password)));
        let headers = (settings.headers.clone().into_iter())
            .chain(login.map(|login| ("Authorization".to_owned(), format!("Basic {login}"))))
            .map(|(name, value)| (name, Part::Constant(value)));
        let constant = |(name, value): (&String, &serde_json::Value)| {
            (name.clone(), Part::Constant(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        };
        Ok(Self {
            url: Part::Column(input.find(&settings.url_field)?),
            method: settings.method.as_deref().unwrap_or("GET").trim().to_ascii_uppercase(),
            headers: headers.chain(parts(&settings.header_fields)).collect(),
            query: settings.query.iter().map(constant).chain(parts(&settings.query_fields)).collect(),
            body: match (&settings.body, &settings.body_field) {
                (Some(_), Some(_)) => bail!("give `body` or `body_field`, not both"),
                (_, Some(name)) => Some(Part::Column(input.find(name)?)),
                (text, None) => text.clone().map(Part::Constant),
            },
            connection: settings.connection.clone(),
            timeout_seconds: settings.timeout.unwrap_or(600),
            per_minute: settings.per_minute,
            rules: SendRules { retries: settings.retries, repeats_unsafe: settings.repeat_unsafe, link: None },
            dialect: plan.context().dialect,
        })
    }

    /// The columns that requests are made from.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let parts = self.headers.iter().chain(&self.query).map(|(_, part)| part).chain(&self.body).chain([&self.url]);
        parts.filter_map(|part| if let Part::Column(column) = part { Some(*column) } else { None })
    }

    /// Those columns of a packet, in their own positions, as text or bytes.
    pub fn read(&self, packet: &Packet) -> Vec<Option<Column>> {
        let mut columns = vec![None; packet.fields().len()];
        for column in self.columns() {
            let is_bytes = packet.fields()[column].kind.is_bytes();
            columns[column] = Some(if is_bytes { packet.read(column) } else { packet.read_text(column, self.dialect) });
        }
        columns
    }

    pub fn send(&self, columns: &[Option<Column>], row: usize, turn: &Turn) -> Result<Exchange> {
        let text = |part| value(part, columns, row).map(str::from_utf8).transpose();
        let Some(url) = text(&self.url)?.map(str::trim).filter(|url| !url.is_empty()) else { bail!("it has no URL") };
        let mut url = url.split('#').next().unwrap_or(url).to_owned();
        if self.dialect != Dialect::Native && !url.contains("://") {
            url.insert_str(0, "http://");
        }
        let mut form = form_urlencoded::Serializer::new(String::new());
        for (name, part) in &self.query {
            form.append_pair(name, text(part)?.unwrap_or_default());
        }
        if let Turn::Parameter(name, value) = turn {
            let mut own = form_urlencoded::parse(url.split_once('?').unwrap_or_default().1.as_bytes());
            if own.any(|(own, _)| own == *name) || self.query.iter().any(|(own, _)| own == name) {
                bail!("{name} is in the URL or the query already, and `paging` is to set it");
            }
            form.extend_pairs(value.as_ref().map(|value| (name, value)));
        }
        let (form, method) = (form.finish(), self.method.as_str());
        let mut body = self.body.as_ref().map(|part| value(part, columns, row).unwrap_or_default());
        let sends_form = body.is_none() && !matches!(method, "GET" | "HEAD" | "DELETE");
        if sends_form {
            body = Some(form.as_bytes()).filter(|form| !form.is_empty() || matches!(method, "POST" | "PUT" | "PATCH"));
        } else {
            add_query(&mut url, &form);
        }
        if let Some(query) = body.take_if(|_| matches!(method, "GET" | "HEAD")) {
            add_query(&mut url, &str::from_utf8(query)?.replace('#', "%23"));
        }

        let mut headers = Vec::new();
        for (name, part) in &self.headers {
            headers.extend(text(part)?.map(|value| (name.as_str(), value)));
        }
        // Alteryx calls any body a form unless it is told otherwise.
        let is_form = body.is_some() && (sends_form || self.dialect != Dialect::Native);
        if is_form && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("Content-Type")) {
            headers.push(("Content-Type", "application/x-www-form-urlencoded"));
        }
        let (connection, timeout_seconds, per_minute) =
            (self.connection.as_deref(), self.timeout_seconds, self.per_minute);
        let request =
            HttpRequest { method, url: &url, headers: &headers, body, connection, timeout_seconds, per_minute };
        let link = if let Turn::Link(link) = turn { Some(link.as_str()) } else { None };
        Exchange::send_with(request, SendRules { link, ..self.rules })
    }
}

fn value<'a>(part: &'a Part, columns: &'a [Option<Column>], row: usize) -> Option<&'a [u8]> {
    match part {
        Part::Constant(text) => Some(text.as_bytes()),
        Part::Column(column) => match columns[*column].as_ref()?.get(row) {
            Value::Text(text) => Some(text.as_bytes()),
            Value::Blob(bytes) => Some(bytes),
            _ => None,
        },
    }
}

fn add_query(url: &mut String, query: &str) {
    if !query.is_empty() {
        url.push(if url.contains('?') { '&' } else { '?' });
        url.push_str(query);
    }
}
